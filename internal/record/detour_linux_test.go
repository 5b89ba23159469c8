package record

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/sampler"
	"github.com/jitscope/jitscope/internal/record/spool"
	"github.com/jitscope/jitscope/internal/runtimes"
)

func TestSamplesOfASlowFollowerAreReplayedInOrder(t *testing.T) {
	const read, other, rounds, perRound, lag = 1, 2, 40, 80, 9
	event := &perfdata.Event{Attr: perfdata.Attr{SampleType: perfdata.SampleIdentifier | perfdata.SampleIP |
		perfdata.SampleTID | perfdata.SampleTime | perfdata.SamplePeriod | perfdata.SampleCallchain}, IDs: []uint64{1}}
	file, err := os.Create(filepath.Join(t.TempDir(), "spool"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	s := &session{detour: new(Options).newDetour()}
	s.tap = tap{known: runtimes.List{}, read: map[int32]*runtimes.Runtime{read: {}}, next: new(batch)}
	if s.spool, err = spool.New(file, []*perfdata.Event{event}, 1<<30); err != nil {
		t.Fatal(err)
	}
	var waiting []*batch
	var want []uint64
	for round := range rounds {
		s.endRound()
		for i := range perRound {
			e := perfdata.Encoder{Order: spool.Order, Event: event}
			want = append(want, uint64(len(want)+1))
			e.Sample(perfdata.ModeUser, &perfdata.Sample{
				PID: []int32{read, other}[i%2], Time: uint64(len(want)), Callchain: make([]uint64, 1000),
			})
			if r := sampler.Frame(event, e.Buf); s.pass(&r) {
				sampler.Spool(s.spool, &r)
			}
		}
		s.endRound()
		waiting = append(waiting, s.tap.take())
		if len(waiting) == lag || round == rounds-1 {
			for _, b := range waiting {
				s.detour.release(b)
			}
			waiting = nil
		}
	}
	s.endRound()
	if err := s.spool.Finish(perfdata.Info{}, 1, 0, 0); err != nil {
		t.Fatal(err)
	}
	info, _ := file.Stat()
	recording, err := perfdata.Open(perfdata.Part{Data: file, Size: info.Size()})
	if err != nil {
		t.Fatal(err)
	}
	var got []uint64
	err = recording.Ordered(t.Context(), func(r *perfdata.Record) error {
		if r.Type == perfdata.RecordSample {
			got = append(got, r.Time)
		}
		return nil
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("%d of %d samples, sorted: %v: %v", len(got), len(want), slices.IsSorted(got), err)
	}
}
