package convert_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

func entry(addr uint64, line int32, file string) jitdump.DebugEntry {
	return jitdump.DebugEntry{Addr: addr, Line: line, File: file}
}

func TestLineBiasIsFoundFromTheTables(t *testing.T) {
	for name, c := range map[string]struct {
		pad         uint32
		bias, first uint64
		size        int
	}{
		"none":                      {0, 0, 0, 0x200},
		"none, after a long prolog": {0, 0, 0x50, 0x200},
		"none, with V8's pad":       {0xDEADBEEF, 0, 8, 0x200},
		"exactly at the bias":       {0, 0x40, 0, 0x200},
		"V8's pad":                  {0xDEADBEEF, 0x40, 8, 0x200},
		"past the end of the code":  {0, 0x40, 8, 0x30},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t)
			r.Start(0, pid)
			d := r.Dump(0, pid, jitdump.Header{Pad: c.pad})
			d.Lines(1, code, entry(code+c.bias+c.first, 1, "s"), entry(code+c.bias+c.first+0x10, 2, "s"))
			d.Load(1, code, c.size, "f")
			r.Hit(2, pid, code+c.first+0xf)
			r.Hit(3, pid, code+c.first+0x10)
			expectStacks(t, r, "f@s:1", "f@s:2")
		})
	}
}

func TestLineTablesFindTheirCode(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Lines(1, code, entry(code-0x20, 1, "a"), entry(code+8, 2, "="), entry(code+0xc, 0, ""))
	// repeats the name
	d.Edit = func(b []byte) []byte { return bytes.Replace(b, []byte("\x00=\x00"), []byte("\x00\xff\x00"), 1) }
	d.Lines(1, code+0x100, entry(code+0x100, 5, "b"))
	d.Load(1, code+0x100, 0x10, "batched")
	d.Load(1, code, 0x10, "early")
	d.Load(1, code+0x200, 0x10, "late")
	d.Lines(1, code+0x200, entry(code+0x200, 9, "c"))
	d.Load(3, code+0x100, 0x10, "none")
	r.Hit(2, pid, code, code+9, code+0xd, code+0x101, code+0x201)
	r.Hit(4, pid, code+0x100)
	expectStacks(t, r, "early@a:1 < early@a:2 < early < batched@b:5 < late@c:9", "none")
	if got := testkit.Stacks(
		runWith(t, r, convert.Options{NoLines: true}).Profile)[0]; got != "early < early < early < batched < late" {
		t.Errorf("without lines: %s", got)
	}
}

func TestOverwrittenScriptNamesAreRestored(t *testing.T) {
	const own, inlined = "/srv/shop/src/checkout.js", "/srv/shop/src/lib/money.js"
	const short, unknown = "/a/b.js", "/srv/shop/src/not/loaded.js"
	r := testkit.New(t)
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{Pad: 0xDEADBEEF})
	d.Load(1, code+0x1000, 8, "JS:~round "+inlined+":1:1")
	d.Load(1, code+0x1100, 8, "JS:~tiny "+short+":1:1")
	files := []string{own, inlined, "node:internal/util", short, unknown, own}
	var entries []jitdump.DebugEntry
	for i, file := range files {
		// The last line before another file is in doubt.
		at := code + 0x40 + uint64(i)*0x10
		entries = append(entries, entry(at, int32(10+i), file), entry(at+8, int32(10+i), file))
		r.Hit(2, pid, code+uint64(i)*0x10)
	}
	d.Lines(1, code, entries...)
	name := "JS:*pay " + own + ":9:1"
	d.Load(1, code, 0x100, name)
	d.Edit = func(b []byte) []byte {
		junk := binary.LittleEndian.AppendUint64([]byte{0x99, 2, 0, 0, 0, 0, 0, 0}, 0xa1b0_0000_8922_3327)
		for _, file := range []string{own, inlined, short, unknown} {
			b = bytes.ReplaceAll(b, []byte("\x00"+file+"\x00"), slices.Concat([]byte{0}, junk[:min(16, len(file))],
				[]byte(file[min(16, len(file)):]+"\x00")))
		}
		return b
	}
	expectStacks(t, r, name+"@"+own+":10", name+"@"+inlined+":11", name+"@node:internal/util:12",
		name+"@"+short+":13", name, name+"@"+own+":15")
}

// A forked child can write any part of its parent's buffer a second time.
func TestRepeatedBytesNeverCostOrChangeAName(t *testing.T) {
	const functions = 10
	for cut := 300; cut < 420; cut += 7 {
		for _, repeated := range []int{90, 131, 200} {
			r := testkit.New(t)
			d := r.Runtime()
			var want []string
			for i := range uint64(functions) {
				want = append(want, fmt.Sprintf("py::function_%d:a.py", i))
				d.Load(1+float64(i)/100, code+i*0x20, 11, want[i])
				r.Hit(2, pid, code+i*0x20)
			}
			d.Edit = func(b []byte) []byte { return slices.Concat(b[:cut], b[cut-repeated:]) }
			t.Logf("cut at %d, %d repeated", cut, repeated)
			expectWarning(t, expectStacks(t, r, want...), "damaged-dump", d.Path)
		}
	}
}

func TestMapFillsInWhereTheDumpHasNothing(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "from dump")
	d.Load(1, code+0x10, 0x400, "cut off")
	d.Edit = func(b []byte) []byte { return b[:len(b)-0x100] }
	r.Map(1, pid, code+0x1000, 0x1000, r.WriteFile("System.dll", []byte("MZ")), 0)
	r.PerfMap(pid, "7e0000000000 20 from map\n0x7E0000001000\t0x10\tprecompiled\r\nnot an entry\n")
	r.Hit(2, pid, code, code+0x11, code+0x1001)
	result := expectStacks(t, r, "from dump < from map < precompiled")
	expectWarning(t, result, "damaged-dump", d.Path)
	expectWarning(t, result, "damaged-map", "line 3")
}

func TestDumpIsFoundElsewhere(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{PID: 1, BigEndian: true})
	d.Load(1, code, 0x10, "contained")
	r.Hit(2, pid, code)
	r.Hit(3, pid, code+0x10)
	path, elsewhere := r.Save(), t.TempDir()
	if err := os.Rename(d.Path, filepath.Join(elsewhere, "jit-1.dump")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(elsewhere, "perf-1.map"), []byte("7e0000000010 8 mapped\n"),
		0o600); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string][]string{elsewhere: {"contained", "mapped"}, t.TempDir(): {"?", "?"}} {
		result, err := convert.Run(t.Context(), path, convert.Options{SymbolDirs: []string{dir}})
		if err != nil {
			t.Fatal(err)
		}
		if got := testkit.Stacks(result.Profile); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if dir != elsewhere && expectWarning(t, result, "missing-dump", d.Path).Samples != 2 {
			t.Errorf("want both samples affected: %+v", result.Diagnostics)
		}
		_ = result.Close()
	}
}

func TestUnnamedCodeGetsItsRuntimesSwitch(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.Map(1, pid, 0x400000, 0x1000, "/opt/otp/bin/beam.smp", 0)
	r.Hit(2, pid, code)
	expectWarning(t, expectStacks(t, r, "?"), "no-jit-names", "+JPperf true")
}
