package convert_test

import (
	"os"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

func TestCodeOwnsItsAddressesFromItsLoad(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(5, code, 0x20, "second") // threads write out of order
	d.Load(2, code, 0x80, "first")
	r.Hit(1, pid, code+4)
	r.Hit(3, pid, code+4)
	r.Hit(6, pid, code+4)
	r.Hit(7, pid, code+0x7f)
	r.Hit(8, pid, code+0x80)
	expectStacks(t, r, "?", "first", "second", "first", "?")
}

func TestReturnAddressBelongsToTheCall(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "caller")
	d.Load(1, code+0x10, 0x10, "next")
	r.Hit(2, pid, code+0x10, code+0x10)
	expectStacks(t, r, "next < caller")
}

func TestMoveTakesNameAndLinesAlong(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Lines(1, code, jitdump.DebugEntry{Addr: code, Line: 3, File: "a"},
		jitdump.DebugEntry{Addr: code + 8, Line: 4, File: "a"})
	index := d.Load(1, code, 0x10, "moved")
	d.Move(2, index, code, code+0x100, 0x10)
	d.Load(4, code+0x100, 0x10, "newcomer") // logged just before the move that makes room for it
	d.Move(4, index, code+0x100, code+0x200, 0x10)
	d.Move(4, 99, code+0x900, code+0x300, 0x10)
	r.Hit(3, pid, code+0x109)
	r.Hit(3.5, pid, code)
	r.Hit(5, pid, code+0x200, code+0x108, code+0x308)
	expectStacks(t, r, "moved@a:4", "?", "moved@a:3 < newcomer < ?")
}

func TestCloseEndsOnlyItsOwnDump(t *testing.T) {
	r := testkit.New(t)
	closing, other := r.Runtime(), r.Dump(0, pid, jitdump.Header{PID: 9})
	closing.Load(1, code, 0x10, "gone")
	other.Load(1, code+0x10, 0x10, "stays")
	if err := closing.WriteClose(testkit.At(3)); err != nil {
		t.Fatal(err)
	}
	r.Hit(2, pid, code, code+0x18)
	r.Hit(4, pid, code, code+0x18)
	expectStacks(t, r, "gone < stays", "? < stays")
}

func TestOnlyANewFileEvictsCode(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	lib := r.WriteFile("lib.so", testkit.ELF{
		TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{{Name: "native", Addr: 0x1000, Size: 0x100}},
	}.Bytes())
	d.Load(1, code, 0x10, "jit")
	r.Map(2, pid, code, 0x2000, "//anon", 0)
	r.Map(2, pid, code, 0x2000, "/memfd:code (deleted)", 0)
	r.Hit(3, pid, code)
	r.Map(4, pid, code, 0x1000, lib, 0x1000)
	r.Hit(5, pid, code)
	d.Load(6, code, 0x10, "builtin")
	r.Map(7, pid, code, 0x1000, lib, 0x1000) // reported again after mprotect
	r.Hit(8, pid, code, code+0x20)
	expectStacks(t, r, "jit", "native", "builtin < native")
}

func writeLoadAt(t *testing.T, d *testkit.Dump, time uint64, name string) {
	t.Helper()
	if err := d.WriteLoad(time, jitdump.Load{PID: pid, Addr: code, Name: name, Code: make([]byte, 16)}); err != nil {
		t.Fatal(err)
	}
}

func TestUnrelatedClocksMatchByAddress(t *testing.T) {
	for name, c := range map[string]struct {
		monotonic bool
		stamp     uint64
	}{
		"recorded without -k mono": {false, testkit.At(900)},
		"dump without times":       {true, 0},
		"dump on the wall clock":   {true, 1_790_000_000e9},
		"dump in microseconds":     {true, 1_790_000_000e6},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t)
			if !c.monotonic {
				r.Event.Flags &^= perfdata.FlagUseClockID
			}
			writeLoadAt(t, r.Runtime(), c.stamp, "f")
			r.Hit(1, pid, code)
			if d := expectWarning(t, expectStacks(t, r, "f"), "unrelated-clock", "-k mono"); d.Samples != 0 {
				t.Errorf("%d samples affected, want none", d.Samples)
			}
		})
	}
}

func TestOtherClocksAreConverted(t *testing.T) {
	const wall = 1_790_000_000e9
	t.Run("counter", func(t *testing.T) {
		r := testkit.New(t)
		start := r.Begin(perfdata.RecordTimeConv, 0)
		r.U64(2, 1, testkit.At(0)) // four ticks to the nanosecond
		r.End(start)
		r.Start(0, pid)
		d := r.Dump(0, pid, jitdump.Header{Flags: jitdump.FlagCounterTime})
		writeLoadAt(t, d, 4e6, "old")
		writeLoadAt(t, d, 12e6, "new")
		r.Hit(2, pid, code)
		r.Hit(4, pid, code)
		expectStacks(t, r, "old", "new")
	})
	t.Run("wall", func(t *testing.T) {
		r := testkit.New(t)
		r.Info.WallTime, r.Info.ClockTime = wall, testkit.At(0)
		d := r.Runtime()
		writeLoadAt(t, d, wall+1e6, "old")
		writeLoadAt(t, d, wall+3e6, "new")
		r.Hit(2, pid, code)
		r.Hit(4, pid, code)
		expectStacks(t, r, "old", "new")
	})
}

func TestFilesOfAnotherRunAreRefused(t *testing.T) {
	t.Run("earlier dump", func(t *testing.T) {
		r := testkit.New(t)
		writeLoadAt(t, r.Runtime(), testkit.At(0)-60e9, "stale")
		r.Hit(1, pid, code)
		expectWarning(t, expectStacks(t, r, "?"), "missing-dump", "another run")
	})
	t.Run("later dump", func(t *testing.T) {
		r := testkit.New(t)
		r.Event.Flags &^= perfdata.FlagUseClockID
		r.Info.WallTime, r.Info.ClockTime = 1_790_000_000e9, testkit.At(0)
		r.Start(0, pid)
		r.Dump(0, pid, jitdump.Header{Timestamp: 1_790_000_600e6}).Load(0.5, code, 16, "stale")
		r.Hit(1, pid, code)
		expectWarning(t, expectStacks(t, r, "?"), "missing-dump", "another run")
	})
	t.Run("older map in a shared folder", func(t *testing.T) {
		r := testkit.New(t)
		r.Info.WallTime, r.Info.ClockTime = uint64(time.Now().Add(time.Hour).UnixNano()), testkit.At(0)
		if err := os.Chmod(r.Dir, 0o777|os.ModeSticky); err != nil {
			t.Fatal(err)
		}
		r.Start(0, pid)
		r.PerfMap(pid, "7e0000000000 10 stale\n")
		r.Hit(1, pid, code)
		expectWarning(t, expectStacks(t, r, "?"), "untrusted-map", "older than the process")
	})
}
