package convert_test

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/convert/symbolize"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/runtimes/all"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/internal/testkit/madeup"
)

// madeUp records a process whose facts, which beat its dump and its map, change the name of an address.
func madeUp(t *testing.T) (*testkit.Recording, runtimes.List) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "from the dump")
	r.Map(1, pid, 0x400000, 0x1000, "/opt/bin/madeup", 0)
	r.PerfMap(pid, "7e0000000000 10 from the map\n7e0000000100 10 main\n")
	facts := fmt.Sprintln(testkit.At(2), code, 16, "JS:madeup/early") +
		fmt.Sprintln(testkit.At(60), code, 16, "JS:madeup/late")
	r.WriteFile(fmt.Sprintf("perf.data.files/madeup-%d.facts", pid), []byte(facts))
	r.Fork(3, pid, pid+1)
	for ms := range 100 {
		r.Hit(10+float64(ms), pid+int32(ms%10/9), code+uint64(ms%3), code+0x101)
	}
	return r, append(all.Runtimes(), madeup.Runtime)
}

func TestARuntimeNeedsOnlyItsPackageAndTheList(t *testing.T) {
	r, known := madeUp(t)
	// The child keeps the code that it inherited.
	want := []string{"vm;main;early 55", "vm;main;late 45"}
	result := runWith(t, r, convert.Options{Runtimes: known})
	expectFolded(t, result, want...)
	packed, err := convert.Run(t.Context(), "-", convert.Options{
		Runtimes: known, Stdin: bytes.NewReader(export(t, result, "jitpack")),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	expectFolded(t, packed, want...)
}

func TestTwoWindowsAddUpToTheWhole(t *testing.T) {
	r, known := madeUp(t)
	whole := runWith(t, r, convert.Options{Runtimes: known})
	input, err := convert.Open(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	images := image.NewRegistry(input.Files, known)
	playing := replay.New(input.Recording, images, replay.Options{})
	defer playing.Stop()
	var stacks []string
	var sizes []int
	cut := func(end uint64) error {
		window := playing.Cut(end)
		names := symbolize.Start(t.Context(), images, symbolize.Options{})
		defer names.Stop()
		err := names.Finish(t.Context(), window.Profile, window.View)
		stacks = append(stacks, testkit.Stacks(window.Profile)...)
		sizes = append(sizes, window.Profile.Samples.Len(), len(window.Profile.Symbols))
		return err
	}
	err = input.Recording.Ordered(t.Context(), func(record *perfdata.Record) error {
		if record.Time == testkit.At(40) {
			if err := cut(record.Time); err != nil {
				return err
			}
		}
		return playing.Apply(record)
	})
	if err := errors.Join(err, cut(0)); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(stacks, testkit.Stacks(whole.Profile)) || !slices.Equal(sizes, []int{30, 2, 70, 3}) {
		t.Errorf("the windows have these samples and symbols: %v\n%q", sizes, stacks)
	}
}

// What a conversion keeps may follow the number of samples, but not their size.
func TestMemoryDoesNotFollowTheSizeOfTheRecording(t *testing.T) {
	const copySize, perSample = 8192, 200
	peak := func(samples int) (most uint64) {
		r := testkit.New(t)
		r.Event.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
		r.Event.RegsUser, r.Event.StackUser = 7<<6, copySize
		r.Runtime().Load(1, code, 0x10, "f")
		s := perfdata.Sample{
			IP: code, PID: pid, TID: pid, RegsABI: 2, Regs: []uint64{0, 1 << 40, code}, Stack: make([]byte, copySize),
		}
		for i := range samples {
			s.Time = testkit.At(2 + float64(i))
			r.Sample(perfdata.ModeUser, &s)
			if i%100 == 99 {
				r.FinishedRound()
			}
		}
		path := r.Save()
		r.Buf = nil
		input, err := convert.Open(t.Context(), path, convert.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer input.Close()
		records := 0
		measure := func() {
			records++
			if records%1000 == 0 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				most = max(most, stats.HeapAlloc)
			}
		}
		if _, err := replay.Run(t.Context(), input.Recording, image.NewRegistry(input.Files, nil),
			replay.Options{After: measure}); err != nil {
			t.Fatal(err)
		}
		return most
	}
	const few, many, buffers = 2000, 12000, 8 << 20
	if small, large := peak(few), peak(many); large > small+(many-few)*perSample+buffers {
		t.Errorf("the heap grows from %d to %d bytes with %d MB more of records", small, large, (many-few)*copySize>>20)
	}
}
