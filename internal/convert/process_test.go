package convert_test

import (
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

const child, grandchild, stranger = pid + 1, pid + 2, pid + 3

func TestForkCopiesAndExecForgets(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	r.PerfMap(pid, "7e0000000100 10 parent's map\n")
	d.Load(1, code, 0x10, "inherited")
	r.Fork(2, pid, child)
	d.Load(3, code, 0x10, "parent's own")
	r.Hit(4, child, code, code+0x101)
	r.Hit(5, pid, code)
	r.Start(6, child)
	r.Hit(7, child, code, code+0x101)
	expectStacks(t, r, "inherited < parent's map", "parent's own", "? < ?")
}

func TestReusedPIDStartsAfresh(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "first life")
	r.Start(1, stranger)
	r.Task(perfdata.RecordExit, testkit.At(2), perfdata.Task{PID: pid, TID: pid})
	r.Hit(3, pid, code) // on its way out
	r.Fork(4, stranger, pid)
	r.Hit(5, pid, code)
	expectStacks(t, r, "first life", "?")
}

func TestMapBelongsToTheLastProgramOfItsPID(t *testing.T) {
	r := testkit.New(t)
	r.PerfMap(pid, "7e0000000000 10 second program\n")
	r.Start(0, pid)
	r.Hit(1, pid, code)
	r.Start(2, pid)
	r.Hit(3, pid, code)
	expectWarning(t, expectStacks(t, r, "?", "second program"), "ambiguous-map", "in turn")
}

func TestWorkersWriteToTheirParentsDump(t *testing.T) {
	const shared = code + 0x10000
	r := testkit.New(t)
	d := r.Runtime()
	r.Mmap(testkit.At(1), perfdata.Mmap{
		PID: pid, Addr: shared, Size: 0x1000, Prot: perfdata.ProtExec, Flags: perfdata.MapShared,
		Path: "/dev/zero (deleted)",
	})
	d.Load(1, code, 0x10, "parent's")
	r.Fork(2, pid, child)
	r.Fork(2, pid, stranger)
	for addr, name := range map[uint64]string{code: "child's", shared: "everyone's"} {
		if err := d.WriteLoad(testkit.At(3), jitdump.Load{
			PID: child, Addr: addr, Name: name, Code: make([]byte, 16),
		}); err != nil {
			t.Fatal(err)
		}
	}
	for _, p := range []int32{pid, child, stranger} {
		r.Hit(4, p, code, shared+1)
	}
	expectStacks(t, r, "parent's < everyone's", "child's < everyone's", "parent's < everyone's")
}

func TestPIDFilterFollowsDescendants(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "f")
	r.Start(1, stranger)
	r.Fork(2, pid, child)
	r.Fork(3, child, grandchild)
	r.Start(4, grandchild)
	for _, p := range []int32{pid, child, grandchild, stranger} {
		r.Hit(5, p, code)
	}
	r.Fork(6, stranger, grandchild) // the number is no longer in the family
	r.Hit(7, grandchild, code)
	result := runWith(t, r, convert.Options{PIDs: []int32{child}})
	if got := testkit.Stacks(result.Profile); !slices.Equal(got, []string{"f", "?"}) {
		t.Errorf("got %q", got)
	}
	if _, err := convert.Run(t.Context(), r.Save(), convert.Options{PIDs: []int32{77}}); err == nil {
		t.Error("a pid without samples is no error")
	}
}

func TestThreadsHaveTheNameOfTheMoment(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "f")
	hit := func(ms float64) {
		r.Sample(perfdata.ModeUser, &perfdata.Sample{IP: code, PID: pid, TID: child, Time: testkit.At(ms)})
	}
	r.Task(perfdata.RecordFork, testkit.At(2), perfdata.Task{PID: pid, ParentPID: pid, TID: child, ParentTID: pid})
	hit(3)
	r.Comm(testkit.At(4), perfdata.Comm{PID: pid, TID: child, Name: "worker"})
	r.Task(perfdata.RecordExit, testkit.At(5), perfdata.Task{PID: pid, TID: pid}) // the main thread may leave first
	hit(6)
	hit(7)
	expectFolded(t, runWith(t, r, convert.Options{}), "vm;f 1", "worker;f 2")
}

func TestEvents(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "f")
	r.Events = append(r.Events, testkit.NewEvent("page-faults:u", 2), testkit.NewEvent("cpu_core/cycles/", 3),
		testkit.NewEvent("cpu_atom/cycles/", 4))
	for _, event := range []int{1, 1, 1, 2, 2, 3, 3} {
		r.Event = r.Events[event]
		r.Hit(2, pid, code)
	}
	expectFolded(t, runWith(t, r, convert.Options{}), "vm;f 4")
	expectFolded(t, runWith(t, r, convert.Options{Event: "page-faults"}), "vm;f 3")
	expectFolded(t, runWith(t, r, convert.Options{Event: "cpu_atom/cycles/"}), "vm;f 2")
	if _, err := convert.Run(t.Context(), r.Save(), convert.Options{Event: "branches"}); err == nil {
		t.Error("an event that was not recorded is no error")
	}
}

func TestLateSamplesAreSortedAndLossesCounted(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "early")
	d.Load(1, code+0x10, 0x10, "late")
	r.Hit(9, pid, code+0x10)
	for range 3 {
		r.FinishedRound()
	}
	r.Hit(2, pid, code)
	r.Lost(testkit.At(10), 321)
	expectWarning(t, expectStacks(t, r, "early", "late"), "lost-samples", "321")
}

func TestJunkEndsACallchain(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "f")
	r.Hit(2, pid, code, 1<<64-1)
	r.Hit(3, pid, code, code+1, 0x1234, 0x7ffc0000)
	r.Hit(4, pid, code, 0x1234, code+1)
	r.Hit(5, pid, code, code+1, 0)
	expectStacks(t, r, "f < ...", "f < f < ...", "f < ? < f", "f < f")
}

func TestSkippedSamplesDoNotBlameTheRecorder(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, "hot")
	r.Hit(2, pid, code)
	r.LostSamples(testkit.At(3), 40)
	expectWarning(t, expectStacks(t, r, "hot"), "lost-samples", "the kernel skipped 40 samples")
	r.Lost(testkit.At(4), 30)
	expectWarning(t, expectStacks(t, r, "hot"), "lost-samples",
		"30 records, because the recorder fell behind, and skipped 10")
}
