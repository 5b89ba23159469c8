package convert_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

func TestNotesGiveTiersAndInlinedCalls(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	at := func(addr uint64, file string, line int32) jitdump.DebugEntry {
		return jitdump.DebugEntry{Addr: addr, File: file, Line: line}
	}
	d.Details(1, code, "baseline")
	d.Lines(1, code, at(code, "lib", 20))
	d.Load(1, code, 0x10, "inner")
	d.Details(1, code+0x10, "stub")
	d.Load(1, code+0x10, 0x10, "glue")
	// The inner call is listed first, and the code starts with it.
	const outer = code + 0x100
	d.Details(1, outer, "optimized",
		jitnote.Inline{Name: "inner", Start: 0, End: 8, CallFile: "mid", CallLine: 11},
		jitnote.Inline{Name: "middle", Start: 0, End: 16, CallFile: "app", CallLine: 2},
		jitnote.Inline{Name: "inner", Start: 24, End: 99, CallFile: "app", CallLine: 4})
	d.Lines(1, outer, at(outer, "lib", 21), at(outer+8, "mid", 12), at(outer+16, "app", 3), at(outer+24, "lib", 22))
	d.Load(1, outer, 32, "outer")
	r.Hit(2, pid, code, code+0x11)
	for _, offset := range []uint64{7, 8, 16, 24} {
		r.Hit(3+float64(offset), pid, outer+offset)
	}
	result := expectStacks(t, r, "inner@lib:20 < glue", "inner@lib:21 < middle@mid:11 < outer@app:2",
		"middle@mid:12 < outer@app:2", "outer@app:3", "inner@lib:22 < outer@app:4")

	var functions []string
	for _, f := range result.Functions {
		if f.Kind == model.JIT {
			functions = append(functions, fmt.Sprint(f.Label, " ", f.File, " ", f.Managed))
		}
	}
	slices.Sort(functions)
	want := []string{"glue  false", "inner lib true", "middle mid true", "outer app true"}
	if !slices.Equal(functions, want) {
		t.Errorf("the functions are %q", functions)
	}
	got := report.Compilations(result.Profile)[2].Tier
	if got != (model.Tier{Name: "optimized", Level: model.Optimized}) {
		t.Errorf("the tier of outer is %v", got)
	}

	path := filepath.Join(t.TempDir(), "p.jitpack")
	if err := os.WriteFile(path, export(t, result, "jitpack"), 0o600); err != nil {
		t.Fatal(err)
	}
	packed, err := convert.Run(t.Context(), path, convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	if got, want := export(t, packed, "jsonl"), export(t, result, "jsonl"); !bytes.Equal(got, want) {
		t.Errorf("the pack gives\n%s\nand the recording\n%s", got, want)
	}
}

func TestUnloadedCodeLosesItsName(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	for i, name := range []string{"first", "second", "stays"} {
		d.Load(1, code+0x10*uint64(i), 0x10, name)
	}
	d.Note(3, jitnote.Unload, code, 0x20, pid)
	d.Load(5, code, 0x10, "later")
	r.Hit(2, pid, code, code+0x11, code+0x21)
	r.Hit(4, pid, code, code+0x11, code+0x21)
	r.Hit(6, pid, code, code+0x11, code+0x21)
	expectStacks(t, r, "first < second < stays", "? < ? < stays", "later < ? < stays")
}

func TestCodeThatIsWrittenAnewInAMoveIsOneCompilation(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Details(1, code, "optimized")
	index := d.Load(1, code, 0x10, "moved")
	for i := range uint64(30) {
		d.Note(2, jitnote.Moved, code+0x10*(i+1), code+0x10*i, index)
		index = d.Load(2, code+0x10*(i+1), 0x10, "moved")
	}
	r.Hit(3, pid, code+0x10*30, code+1)
	all := report.Compilations(expectStacks(t, r, "moved < ?").Profile)
	if len(all) != 1 || all[0].Tier.Name != "optimized" {
		t.Errorf("the compilations are %+v", all)
	}
}
