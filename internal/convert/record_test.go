package convert_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
)

// blockedRecording has one sample of CPU time, and waits at three places.
func blockedRecording(t *testing.T) *testkit.Recording {
	r := testkit.New(t)
	r.Start(0, testkit.PID)
	r.PerfMap(testkit.PID,
		"7e0000000000 10 work\n7e0000000010 10 sleep\n7e0000000020 10 poll\n7e0000000030 10 preempted\n")
	r.Hit(1, testkit.PID, testkit.Code)
	r.Event = testkit.NewEvent(perfdata.OffCPUEvent, 2)
	r.Events = append(r.Events, r.Event)
	wait := func(from, to float64, offset uint64, misc uint16) {
		r.Hit(from, testkit.PID, testkit.Code+offset)
		r.EndWithTrailer(r.Begin(perfdata.RecordSwitch, perfdata.MiscSwitchOut|misc), testkit.PID,
			testkit.PID, testkit.At(from))
		r.EndWithTrailer(r.Begin(perfdata.RecordSwitch, 0), testkit.PID, testkit.PID, testkit.At(to))
	}
	wait(2, 32, 0x10, 0)
	wait(33, 39, 0x30, 1<<14)
	for i := range 20 {
		wait(float64(40+i), float64(40+i)+0.25, 0x20, 0)
	}
	return r
}

func TestBlockedTimeIsWeighedByItsLength(t *testing.T) {
	result := runWith(t, blockedRecording(t), convert.Options{Event: "off-cpu"})
	got := map[string]uint64{}
	for i, stack := range testkit.Stacks(result.Profile) {
		got[stack] += result.Samples.Period[i]
	}
	if want := map[string]uint64{"sleep": 30e6, "poll": 5e6}; !maps.Equal(got, want) {
		t.Errorf("blocked for %v, want %v", got, want)
	}
	expectFolded(t, result, "vm;sleep 30", "vm;poll 5")
}

func TestBlockedTimeIsNotTheMainEvent(t *testing.T) {
	result := runWith(t, blockedRecording(t), convert.Options{})
	expectFolded(t, result, "vm;work 1")
	var summary strings.Builder
	if err := report.Summary(&summary, result.Profile, report.Shape{}); err != nil ||
		!strings.Contains(summary.String(), "Blocked for 35ms") || !strings.Contains(summary.String(), "30ms  sleep") {
		t.Errorf("%v\n%s", err, &summary)
	}
}

func TestMapTakesOverWhereAKilledRuntimesDumpEnds(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, testkit.Code, 16, "freed")
	d.Load(3, testkit.Code+16, 16, "stays")
	d.Load(4, testkit.Code, 16, "lost")
	d.Edit = func(b []byte) []byte { return b[:len(b)-9] }
	r.PerfMap(testkit.PID, "7e0000000000 10 freed\n7e0000000010 10 stays\n7e0000000000 10 lost\n")
	r.Hit(2, testkit.PID, testkit.Code)
	r.Hit(9, testkit.PID, testkit.Code)
	r.Hit(9, testkit.PID, testkit.Code+16)
	// Nothing tells when the map's last line was written, unless the recorder watched the map.
	expectFolded(t, expectStacks(t, r, "freed", "?", "stays"), "vm;freed 1", "vm;freed or lost 1", "vm;stays 1")
	r.MapTimes(testkit.PID, locate.Growth{Latest: testkit.At(3.5), Size: 44}, locate.Growth{
		Earliest: testkit.At(3.5), Latest: testkit.At(5), Size: 65,
	})
	expectStacks(t, r, "freed", "lost", "stays")
}
