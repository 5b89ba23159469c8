package convert_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/testkit"
)

const libjvm = 0x10_0000

func withJVM(t *testing.T) *testkit.Recording {
	r := testkit.New(t)
	r.Start(0, pid)
	file := testkit.ELF{TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{
		{Name: "_ZN9CodeCache4freeEP8CodeBlob", Addr: 0x1000, Size: 8},
	}}
	r.Map(0, pid, libjvm, 0x1000, r.WriteFile("libjvm.so", file.Bytes()), 0x1000)
	return r
}

// packed returns a conversion's pack, converted.
func packed(t *testing.T, r *testkit.Recording, result *convert.Result) *convert.Result {
	again, err := convert.Run(t.Context(), r.WriteFile("run.jitpack", export(t, result, "jitpack")), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = again.Close() })
	return again
}

func TestFactsGiveInlinedFramesAtEachSamplesTime(t *testing.T) {
	r, file := withJVM(t), facts.Header()
	for _, record := range []facts.Record{
		facts.Function{Symbol: "void a.B$$Lambda$1/0x08.run()"},
		facts.Function{Symbol: "int a.B.hot(int)", File: "a/B.java", Line: 2},
		facts.Function{Symbol: "int a.B.secret()"},
		facts.Code{Time: testkit.At(1), Addr: code, Size: 8},
		facts.Span{End: 8, Places: []facts.Place{{}, {Function: 1, Line: 3}}},
		facts.Code{Time: testkit.At(1), Addr: code + 8, Size: 8, Function: 2},
		facts.Thread{Time: testkit.At(0), TID: pid, Name: "order-processing-import"},
		facts.Free{Time: testkit.At(3)},
	} {
		file = facts.Append(file, record)
	}
	r.WriteFile("perf.data"+locate.KeptSuffix+"/"+runtimes.FactsName(pid), file)
	r.WriteFile("src/main/java/a/B.java", []byte("package a;\nint hot(int x) {\n  return x;\n}\n"))
	r.WriteFile("B.java", []byte("package other;\nint hot() {}\n"))
	r.Hit(2, pid, code)
	r.Hit(4, pid, code)
	original := expectStacks(t, r, "int a.B.hot(int)@a/B.java:3 < void a.B$$Lambda$1/0x08.run()", "?")
	for _, result := range []*convert.Result{original, packed(t, r, original)} {
		expectFolded(t, result, "order-processing-import;a.B.hot 1", "order-processing-import;[unknown] 1")
		source, err := result.Sources.Read("a/B.java")
		if err != nil || source.Lines[2] != "  return x;" || strings.Contains(fmt.Sprint(result.Functions), "secret") {
			t.Errorf("%v, %v, %v", source, err, result.Functions)
		}
	}
}

func TestLittleUnreadCodeGivesNoWarning(t *testing.T) {
	file := facts.Append(facts.Header(), facts.Function{Symbol: "void a.B.run()"})
	file = facts.Append(file, facts.Code{Time: testkit.At(1), Addr: code, Size: 8})
	for named, want := range map[int]int{50: 1, 200: 0} {
		r := withJVM(t)
		r.WriteFile("perf.data"+locate.KeptSuffix+"/"+runtimes.FactsName(pid), file)
		r.Hit(2, pid, code+0x100)
		for range named {
			r.Hit(3, pid, code)
		}
		if warnings := runWith(t, r, convert.Options{}).Diagnostics; len(warnings) != want {
			t.Errorf("beside %d named samples: %+v", named, warnings)
		}
	}
}

func TestMapFromTheExitIsNoNameBeforeCodeWasFreed(t *testing.T) {
	r := withJVM(t)
	r.PerfMap(pid, fmt.Sprintf("%x 8 void Late.work()\n", code))
	r.Hit(1, pid, code)
	r.Sample(perfdata.ModeUser, &perfdata.Sample{
		IP: libjvm, PID: pid, TID: pid, Time: testkit.At(2), Period: testkit.Period,
	})
	r.Hit(3, pid, code)
	original := runWith(t, r, convert.Options{})
	for _, result := range []*convert.Result{original, packed(t, r, original)} {
		if got := testkit.Stacks(result.Profile); !slices.Equal([]string{got[0], got[2]},
			[]string{"?", "void Late.work()"}) {
			t.Errorf("got %q", got)
		}
		expectFolded(t, result, "vm;Late.work or other code 1", "vm;CodeCache::free 1", "vm;Late.work 1")
		expectWarning(t, result, "ambiguous-map", "one moment")
	}
}
