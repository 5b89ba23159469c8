//go:build linux

package jitlog_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/jitlog"
)

const frameless = "\x48\x83\xec\x18\x90\x48\x83\xc4\x18\xc3" // sub rsp,24; nop; add rsp,24; ret

func monotonic(t *testing.T) uint64 {
	var now unix.Timespec
	must(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return uint64(now.Nano())
}

func TestRecordsOfAFunction(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Both)
		d.do("func", 0, "first fn", 0x1000, "0123456789", "/src/a.x", 0)
		d.do("line", 0, 2, 7, "")
		d.do("line", 0, 4, 30, "/src/inlined.x")
		d.do("line", 0, 6, 8, "")
		before := monotonic(t)
		d.do("load", 0, 0)
		d.do("move", 0, 0, 0x2000)
		after := monotonic(t)

		got, pid := sound(t, d.dump()), uint32(d.pid)
		for i := range got {
			if got[i].Time < before || got[i].Time > after {
				t.Errorf("time %d is not between %d and %d", got[i].Time, before, after)
			}
			got[i].Time = 0
		}
		want := []record{
			{Type: jitdump.TypeDebugInfo, Lines: jitdump.DebugInfo{Addr: 0x1000, Entries: []jitdump.DebugEntry{
				{Addr: 0x1000, File: "/src/a.x"}, {Addr: 0x1002, Line: 7, File: "/src/a.x"}, {
					Addr: 0x1004, Line: 30, File: "/src/inlined.x",
				},
				{Addr: 0x1006, Line: 8, File: "/src/a.x"}, {Addr: 0x100a, Line: 8, File: "/src/a.x"},
			}}},
			{
				Type: jitdump.TypeUnwindingInfo, Unwind: jitdump.UnwindingInfo{
					Data: append([]byte{1, 0x1b, 3, 0x3b}, make([]byte, 16)...), HeaderSize: 20,
				},
			},
			{
				Type: jitdump.TypeLoad, Load: jitdump.Load{
					PID: pid, TID: pid, VMA: 0x1000, Addr: 0x1000, Index: 1, Name: "first fn",
					Code: []byte("0123456789"),
				},
			},
			{
				Type: jitdump.TypeMove, Move: jitdump.Move{
					PID: pid, TID: pid, VMA: 0x2000, OldAddr: 0x1000, NewAddr: 0x2000, Size: 10, Index: 1,
				},
			},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
		expect(t, "map", read(t, d.perfMap()), "1000 a first fn\n2000 a first fn\n")
		if !regexp.MustCompile(`r-xp .* ` + regexp.QuoteMeta(d.dump())).MatchString(read(t,
			fmt.Sprintf("/proc/%d/maps", d.pid))) {
			t.Error("the dump is not mapped executable")
		}
		d.do("close", 0)
		d.passesCheck(d.dump(), d.perfMap())
	})
}

func (d *driver) passesCheck(paths ...string) { d.t.Helper(); passesCheck(d.t, d.Session, paths...) }

func passesCheck(t *testing.T, s *harness.Session, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if out, errOut := s.Run(harness.Jitscope, "check", path); !strings.Contains(out, "no faults") {
			t.Errorf("check finds fault with %s:\n%s%s", path, out, errOut)
		}
	}
}

func TestUnwindTables(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Dump)
		d.do("func", 0, "sized", 0x1000, frameless, "", 0)
		table, _ := hex.DecodeString(d.do("table", 0, jitlog.AMD64, 0, 24))
		for id, room := range []int{len(table) + 5, len(table) + 6} {
			d.do("func", id, "f", 0x1000*(id+1), frameless, "", room)
			d.do("table", id, jitlog.AMD64, 0, 24)
		}
		d.do("loadall", 0, 2)
		d.do("move", 0, 1, 0x3000)
		expect(t, "a move that would lose its table", story(t, d.dump()), "f@1000 f@2000 f@3000")
		records := sound(t, d.dump())
		expect(t, "table", string(records[0].Unwind.Data), string(table))
		expect(t, "mapped without room", records[0].Unwind.MappedSize, 0)
		expect(t, "mapped with room", records[2].Unwind.MappedSize, uint64(len(table)))
	})
}

func TestMoves(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Dump)
		d.define(0, "a", 0x10)
		d.define(1, "b", 0x20)
		d.define(2, "never loaded", 0x30)
		d.do("loadall", 0, 0)
		d.do("loadall", 0, 2)
		d.do("move", 0, 1, 0x40)
		d.do("move", 0, 0, 0x20)
		d.do("move", 0, 1, 0x50)
		d.do("move", 0, 2, 0x60)
		expect(t, "dump", story(t, d.dump()), "a@10 b@20 20>40 10>20 40>50 never loaded@60")
		d.passesCheck(d.dump())
	})
}

func TestAddressDefaultsToTheCode(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Dump)
		d.do("func", 0, "f", 0, "some machine code", "", 0)
		d.do("load", 0, 0)
		memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", d.pid))
		must(t, err)
		defer memory.Close()
		code := make([]byte, 17)
		_, err = memory.ReadAt(code, int64(sound(t, d.dump())[1].Load.Addr))
		must(t, err)
		expect(t, "memory at the address", string(code), "some machine code")
	})
}

func TestNamesCannotBreakAFile(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Both)
		d.do("func", 0, "a\n20 4 forged\r\x00é", 0x10, "code", "x\ny", 0)
		d.do("line", 0, 0, 1, "")
		d.do("line", 0, 1, 2, "p\rq")
		d.do("load", 0, 0)
		expect(t, "dump", story(t, d.dump()), "a 20 4 forged  é@10")
		expect(t, "map", read(t, d.perfMap()), "10 4 a 20 4 forged  é\n")
		entries := sound(t, d.dump())[0].Lines.Entries
		expect(t, "files", entries[0].File+"|"+entries[1].File, "x y|p q")
	})
}

func TestFileNamesOfAnyLength(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		name := func(size int) string { return strings.Repeat("0123456789", 10)[:size] }
		d.open(0, jitlog.Dump)
		for size := range 100 {
			d.do("func", size, "f", 0x1000*(size+1), "code", name(size), 0)
			d.do("line", size, 0, 1, "")
			d.do("line", size, 1, 1, "")
		}
		d.do("loadall", 0, 100)
		for i, r := range sound(t, d.dump()) {
			expect(t, "entries", len(r.Lines.Entries), []int{3, 0, 0}[i%3])
			for _, e := range r.Lines.Entries {
				expect(t, "file", e.File, name(i/3))
			}
		}
	})
}

func TestInvalidFunctionsWriteNothing(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		d.open(0, jitlog.Both)
		d.define(0, "good", 0x10)
		for _, spoil := range []func(){
			func() { d.define(1, "", 0x20) },
			func() { d.do("func", 1, "empty", 0x20, "", "", 0) },
			func() { d.do("line", 1, 5, 1, "") },
			func() { d.do("inline", 1, "", 0, 1, 1, "") },
			func() { d.do("inline", 1, "g", 0, 5, 1, "") },
			func() { d.do("inline", 1, "g", -1, 1, 1, "") },
			func() { d.do("inline", 1, "g", 0, 1, -1, "") },
			func() { d.do("line", 1, -1, 1, "") },
			func() { d.do("line", 1, 0, -1, "") },
			func() { d.do("line", 1, 2, 1, ""); d.do("line", 1, 1, 1, "") },
		} {
			d.define(1, "bad", 0x20)
			spoil()
			d.fail("load", 0, 1)
			d.fail("loadall", 0, 2)
		}
		d.do("load", 0, 0)
		expect(t, "dump", story(t, d.dump()), "good@10")
		expect(t, "map", read(t, d.perfMap()), "10 4 good\n")
	})
}

func TestOneWriteForEachCall(t *testing.T) {
	eachWriter(t, func(t *testing.T, d *driver) {
		writes := func() int {
			stats, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", d.pid))
			if err != nil {
				harness.Missing(t, "this kernel does not count a process's writes")
			}
			n, _ := strconv.Atoi(regexp.MustCompile(`syscw: (\d+)`).FindStringSubmatch(string(stats))[1])
			return n
		}
		d.open(0, jitlog.Dump)
		for id := range 100 {
			d.do("func", id, "f", 0x1000*(id+1), strings.Repeat("x", 1000), "f.x", 0)
			d.do("line", id, 0, 1, "")
		}
		// The kernel may count an answer after it has arrived, so each count can be one short.
		const rounds, calls = 10, 3
		before := writes()
		for range rounds {
			d.do("load", 0, 0)
			d.do("loadall", 0, 100)
			d.do("move", 0, 1, 0x800)
		}
		if n := writes() - before - rounds*calls; n < rounds*calls-1 || n >= rounds*(calls+1) {
			t.Errorf("%d calls made %d writes", rounds*calls, n)
		}
	})
}
