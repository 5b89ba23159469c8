package convert_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/testkit"
)

// tiered has one function in two tiers and two processes, and a namesake in another file.
func tiered(t *testing.T) *testkit.Recording {
	r := testkit.New(t)
	d := r.Runtime()
	d.Lines(1, code, entry(code, 2, "/a.js"))
	for i, name := range []string{
		"JS:*fib /a.js:1:13", "JS:~fib /a.js:1:13", "JS:~fib /b.js:1:13", "JS:^main /a.js:9:1",
	} {
		d.Load(1, code+uint64(i)*0x10, 0x10, name)
	}
	r.Fork(2, pid, child)
	r.Hit(3, pid, code+4, code+0x31)
	r.Hit(4, child, code+0x10, code+0x31)
	r.Hit(5, pid, code+0x20, code+0x31)
	r.Hit(6, pid, code+0x40, 1<<64-1)
	return r
}

func TestFoldedMergesTiersButNotFiles(t *testing.T) {
	expectFolded(t, runWith(t, tiered(t), convert.Options{}), "vm;main;fib (/a.js) 2", "vm;main;fib (/b.js) 1",
		"vm;[truncated];[unknown] 1")
	expectFolded(t, runWith(t, tiered(t), convert.Options{SplitTiers: true}),
		"vm;main [baseline];fib [turbofan] 1", "vm;main [baseline];fib [interpreter] (/a.js) 1",
		"vm;main [baseline];fib [interpreter] (/b.js) 1", "vm;[truncated];[unknown] 1")
}

func TestJSONLines(t *testing.T) {
	lines := strings.Split(string(export(t, runWith(t, tiered(t), convert.Options{}), "jsonl")), "\n")
	const first = `{"time":500003000000,"pid":5000000,"tid":5000000,"comm":"vm","event":"cpu-clock","period":250000,"frames":[` +
		`{"kind":"jit","symbol":"JS:*fib /a.js:1:13","function":"fib","tier":"turbofan","module":"jit-5000000.dump","offset":"0x4","file":"/a.js","line":2},` +
		`{"kind":"jit","symbol":"JS:^main /a.js:9:1","function":"main","tier":"baseline","module":"jit-5000000.dump","offset":"0x0","file":"/a.js"}]}`
	if len(lines) != 5 || lines[0] != first ||
		!strings.HasSuffix(lines[3], `"truncated":true,"frames":[{"kind":"unknown"}]}`) {
		t.Errorf("got %s", strings.Join(lines, "\n"))
	}
}

func TestPprof(t *testing.T) {
	p, err := profile.ParseData(export(t, runWith(t, tiered(t), convert.Options{}), "pprof"))
	if err != nil {
		t.Fatal(err)
	}
	s := p.Sample[0]
	leaf := s.Location[0]
	if len(p.Sample) != 4 || !slices.Equal(s.Value, []int64{1, testkit.Period}) || s.Label["tier"][0] != "turbofan" ||
		s.Label["thread"][0] != "vm" ||
		leaf.Line[0].Line != 2 || leaf.Line[0].Function.Name != "fib (/a.js)" ||
		!strings.HasSuffix(leaf.Mapping.File, ".dump") {
		t.Errorf("got %v", p)
	}
}

func TestFirefoxProfile(t *testing.T) {
	var p struct {
		Meta    struct{ Categories []struct{ Name string } }
		Threads []struct {
			StringArray []string
			Samples     struct{ Stack []int }
			StackTable  struct {
				Frame  []int
				Prefix []*int
			}
			FrameTable struct{ Func, Category []int }
			FuncTable  struct {
				Name []int
				IsJS []bool
			}
			Markers struct{ Length int }
		}
	}
	if err := json.Unmarshal(export(t, runWith(t, tiered(t), convert.Options{}), "firefox"), &p); err != nil {
		t.Fatal(err)
	}
	var got []string
	markers := 0
	for _, thread := range p.Threads {
		markers += thread.Markers.Length
		for _, leaf := range thread.Samples.Stack {
			text := ""
			for stack := &leaf; stack != nil; stack = thread.StackTable.Prefix[*stack] {
				if prefix := thread.StackTable.Prefix[*stack]; prefix != nil && *prefix >= *stack {
					t.Fatalf("stack %d has prefix %d", *stack, *prefix)
				}
				frame := thread.StackTable.Frame[*stack]
				if function := thread.FrameTable.Func[frame]; thread.FuncTable.IsJS[function] {
					text += thread.StringArray[thread.FuncTable.Name[function]] + "/" +
						p.Meta.Categories[thread.FrameTable.Category[frame]].Name + " "
				}
			}
			got = append(got, text)
		}
	}
	want := []string{
		"fib (/a.js)/turbofan main/baseline ", "fib (/b.js)/interpreter main/baseline ", "",
		"fib (/a.js)/interpreter main/baseline ",
	}
	if !slices.Equal(got, want) || markers != 4 {
		t.Errorf("got %q and %d markers", got, markers)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "a;b\n\x1b[2J\"\\\xff\u202e"
	r := testkit.New(t)
	r.Runtime().Load(1, code, 0x10, name)
	r.Hit(2, pid, code)
	result := runWith(t, r, convert.Options{})
	expectFolded(t, result, `vm;a:b\n\x1b[2J"\\xff\u202e 1`)
	var sample struct{ Frames []struct{ Symbol string } }
	if err := json.Unmarshal(export(t, result, "jsonl"), &sample); err != nil ||
		sample.Frames[0].Symbol != strings.ToValidUTF8(name, "\uFFFD") {
		t.Errorf("JSON Lines: %+v, %v", sample, err)
	}
	if firefox := export(t, result, "firefox"); !json.Valid(firefox) || bytes.ContainsRune(firefox, 0x1b) {
		t.Errorf("Firefox: %s", firefox)
	}
}

func TestInterpreterPlumbingIsHidden(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "py::outer:a.py")
	d.Load(1, code+0x10, 0x10, "py::inner:a.py")
	const eval, start = library + 1, library + 0x1001
	r.Map(1, pid, library, 0x1000,
		r.WriteFile("python3.13", build(1, testkit.Symbol{Name: "eval", Addr: 0x1000, Size: 0x10})), 0x1000)
	r.Map(1, pid, library+0x1000, 0x1000,
		r.WriteFile("other.so", build(2, testkit.Symbol{Name: "c", Addr: 0x1000, Size: 0x10})), 0x1000)
	r.Hit(2, pid, eval, code+0x11, eval, code+1, eval, start)
	r.Hit(3, pid, start, eval, code+1, eval, start)
	r.Hit(4, pid, eval, start)
	expectFolded(t, runWith(t, r, convert.Options{}), "vm;c;outer;inner 1", "vm;c;outer;c 1", "vm;c;eval 1")
	expectFolded(t, runWith(t, r, convert.Options{AllFrames: true}), "vm;c;eval;outer;eval;inner;eval 1",
		"vm;c;eval;outer;eval;c 1", "vm;c;eval 1")
}

func TestFailedWriteKeepsTheEarlierFile(t *testing.T) {
	r := tiered(t)
	result := runWith(t, r, convert.Options{})
	path := filepath.Join(t.TempDir(), "out.json.gz")
	format, err := convert.FormatOf(path)
	if err != nil || os.WriteFile(path, []byte("earlier"), 0o600) != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if result.WriteFile(ctx, path, format) == nil || result.WriteFile(t.Context(), result.Input.Name, format) == nil {
		t.Error("a cancelled write, or one over the recording, succeeded")
	}
	left, _ := os.ReadDir(filepath.Dir(path))
	if content, _ := os.ReadFile(path); string(content) != "earlier" || len(left) != 1 {
		t.Errorf("the folder has %v, and the file %q", left, content)
	}
}

func TestOtherFilesAreDescribed(t *testing.T) {
	for content, want := range map[string]string{
		"":                            "empty",
		"DTiJ\x01\x00\x00\x00":        "jitdump",
		"7f00 40 JS:~f /a.js:1:1\n":   "perf map",
		"0x7f00 0x40 int A.f()\n":     "perf map",
		"\x1f\x8b\x08":                "gzip",
		"\x7fELF\x02":                 "a program",
		"node;main;f 12\n":            "folded",
		"some notes\n":                "text",
		"PERFILE2\x68\x00":            "cut off",
		"dd 4242 100.000123:  1 cpu:": "perf script",
		"node 4242 [001] 100.000123:     250000 cpu-clock: \n\t7f00 f+0x1 (a.so)\n": "perf script",
	} {
		path := testkit.New(t).WriteFile("input", []byte(content))
		if _, err := convert.Run(t.Context(), path, convert.Options{}); err == nil ||
			!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestOnlyARuntimesColdMachineCodeIsLeftOut(t *testing.T) {
	r := testkit.New(t)
	functions := func(prefix string) []testkit.Symbol {
		return []testkit.Symbol{
			{Name: prefix + "hot", Addr: 0x1000, Size: 8}, {Name: prefix + "cold", Addr: 0x1010, Size: 8},
		}
	}
	r.Map(1, pid, library, 0x1000, r.WriteFile("node", build(1, functions("node_")...)), 0x1000)
	r.Map(1, pid, library+0x1000, 0x1000, r.WriteFile("addon.so", build(2, functions("addon_")...)), 0x1000)
	for i := range 1000 {
		r.Hit(float64(2+i), pid, library+1, library+0x12, library+0x1012)
	}
	r.Hit(2000, pid, library+0x11)
	for want, options := range map[string]convert.Options{
		"node_cold": {LessRuntimeCode: true}, "": {LessRuntimeCode: true, AllFrames: true},
	} {
		result := runWith(t, r, options)
		path := r.WriteFile("a.jitpack", export(t, result, "jitpack"))
		packed, err := convert.Run(t.Context(), path, convert.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range []*convert.Result{result, packed} {
			missing := ""
			for row, symbol := range p.Symbols {
				if _, err := p.Code.Bytes(int32(row)); err != nil {
					missing += symbol.Name
				}
			}
			if missing != want || len(p.Symbols) != 3 {
				t.Errorf("of %d symbols, %q have no code, want %q", len(p.Symbols), missing, want)
			}
		}
		_ = packed.Close()
	}
}
