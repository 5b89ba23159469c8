package pack_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
)

// version1 must never be written anew: it stands for the packs that users keep.
//
// Its registers and stack copies are those of a run of testdata/ticks.c, which was stripped,
// so that only its debug file can unwind and name it. The dump, the map, the kernel frame
// and the missing plug-in are made up.
const version1 = "testdata/version1.jitpack"

// version2 is version1, packed again. It must never be written anew either.
const version2 = "testdata/version2.jitpack"

func TestEveryVersionStillOpens(t *testing.T) {
	const (
		callers = "spin@/opt/ticks/ticks.c:20 < inner < outer@/opt/ticks/main.toy:2 < " +
			"enter@/opt/ticks/ticks.c:29 < run@/opt/ticks/ticks.c:33 < _start"
		fold = "fold@/opt/ticks/ticks.c:14 < " + callers
		mix  = "mix@/opt/ticks/ticks.c:9 < " + fold
	)
	first := open(t, version1, convert.Options{})
	again := open(t, save(t, export(t, first, "jitpack")), convert.Options{})
	for _, result := range []*convert.Result{first, again, open(t, version2, convert.Options{})} {
		expectStacks(t, result, fold, "on_timer < "+fold, mix, mix, mix, "? < ...")
		if d := result.Diagnostics; len(d) != 1 || d[0].Code != "missing-binary" ||
			d[0].Path != "/opt/ticks/plugin.so" {
			t.Errorf("warnings: %v", d)
		}
		if source, err := result.Sources.Read("/opt/ticks/ticks.c"); err != nil ||
			!strings.Contains(source.Lines[8], "% 1000003") {
			t.Errorf("source: %v, %v", source, err)
		}
		// The second instruction of spin is of line 20.
		spin := int32(slices.IndexFunc(result.Symbols, func(s model.Symbol) bool { return s.Name == "spin" }))
		code, err := result.Code.Bytes(spin)
		if at := result.Code.Positions(spin, 9); err != nil || len(code) != 107 || code[106] != 0xc3 ||
			len(at) != 1 || at[0].Line != 20 {
			t.Errorf("%s has the code %x at %v: %v", result.Symbols[spin].Name, code, at, err)
		}
	}
	expectStacks(t, open(t, version1, convert.Options{NoLines: true}),
		"spin < inner < outer < run < _start", "on_timer < spin < inner < outer < run < _start",
		"spin < inner < outer < run < _start",
		"spin < inner < outer < run < _start", "spin < inner < outer < run < _start", "? < ...")
}
