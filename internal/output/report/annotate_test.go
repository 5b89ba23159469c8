package report_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	base   = testkit.Code
	script = "// first\n\n\n\n\nfunction hot(n) {\n\tleaf(n);\n\treturn n \x1b[2J;\n}\n\n\n\nconst unrelated = 1;\n"
)

func converted(t testing.TB, path string, options convert.Options) *model.Profile {
	t.Helper()
	result, err := convert.Run(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return result.Profile
}

// annotated returns the text for a function, with runs of spaces folded.
func annotated(t *testing.T, p *model.Profile, function string) string {
	t.Helper()
	found := report.Find(p, function)
	if len(found) != 1 {
		t.Fatalf("%d functions fit %s", len(found), function)
	}
	var raw bytes.Buffer
	if err := report.Annotate(&raw, p, found[0], false); err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for line := range strings.Lines(raw.String()) {
		text.WriteString(strings.Join(strings.Fields(line), " ") + "\n")
	}
	return text.String()
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// twoTiers records hot in two versions. The second calls leaf, at an address that other code had and will have.
func twoTiers(t *testing.T) (r *testkit.Recording, source string) {
	r = testkit.New(t)
	source = r.WriteFile("app.js", []byte(script))
	d := r.Runtime()
	d.Load(1, base+0x200, 0x10, "JS:^gone "+source+":1:1")
	d.LoadCode(1, base+0x100, make([]byte, 8), "JS:^hot "+source+":6:13")
	d.Load(2, base+0x200, 0x10, "JS:*leaf "+source+":2:1")
	d.Lines(3, base, jitdump.DebugEntry{Addr: base, Line: 7, File: source},
		jitdump.DebugEntry{Addr: base + 6, Line: 8, File: source})
	d.LoadCode(3, base, []byte{0x55, 0xe8, 0xfa, 0x01, 0, 0, 0x5d, 0xc3}, "JS:*hot "+source+":6:13")
	d.Load(9, base+0x200, 0x10, "JS:*later "+source+":3:1")
	r.Hit(2, testkit.PID, base+0x104)
	r.Hit(4, testkit.PID, base+0x200, base+6)
	r.Hit(5, testkit.PID, base)
	r.Hit(6, testkit.PID, base+6)
	r.Hit(7, testkit.PID, base+6)
	return r, source
}

func TestAnnotate(t *testing.T) {
	r, _ := twoTiers(t)
	wantParts(t, annotated(t, converted(t, r.Save(), convert.Options{}), "hot"),
		"4 samples of cpu-clock in it (80.0%), 5 samples with",
		"\n6 function hot(n) {\n1 25.0% 2 7 leaf(n);\n2 50.0% 2 8 return n \\x1b[2J;\n9 }\n",
		"1 25.0% (code without a line)",
		"Version 1 of 2: turbofan, 8 bytes",
		"\n1 25.0% 1 +0x0 7 push rbp\n1 +0x1 7 call 0x7e0000000200 <leaf>\n2 50.0% 2 +0x6 8 pop rbp\n+0x7 8 ret\n",
		"Version 2 of 2: baseline", "all zero", "\n1 25.0% 1 +0x4\n", "!unrelated", "!changed")
}

func TestSourceThatIsNotAsRecorded(t *testing.T) {
	later := time.Now().Add(time.Hour)
	for want, change := range map[string]func(string) error{
		"is missing": os.Remove,
		"has changed since the program read it, ": func(path string) error { return os.Chtimes(path, later, later) },
		"line 8, and the file has only 1": func(path string) error {
			return os.WriteFile(path, []byte("hot\n"), 0o600)
		},
	} {
		r, source := twoTiers(t)
		path := r.Save()
		if err := change(source); err != nil {
			t.Fatal(err)
		}
		wantParts(t, annotated(t, converted(t, path, convert.Options{}), "hot"), want, "\n2 50.0% 2 8", "pop rbp")
	}
}

func TestOnlySampledSourceIsRead(t *testing.T) {
	r, source := twoTiers(t)
	other := r.WriteFile("other.js", []byte(script))
	path := r.Save()
	p := converted(t, path, convert.Options{})
	if _, err := p.Sources.Read(other); err == nil || !slices.Equal(p.Sources.Paths(), []string{source}) {
		t.Errorf("error %v, paths %v", err, p.Sources.Paths())
	}
	wantParts(t, annotated(t, converted(t, path, convert.Options{NoSource: true}), "hot"), "--no-source",
		"\n2 50.0% 2 8\n", "!leaf(n)")
}

func TestFunctionOfAMapIsFoundInItsFile(t *testing.T) {
	r := testkit.New(t)
	source := r.WriteFile("app.py",
		[]byte("def run():\n    one()\nclass A:\n    def run(self):\n        two()\nclass B:\n    def "+
			"run(self):\n        three()\n"))
	r.Start(0, testkit.PID)
	r.PerfMap(testkit.PID, fmt.Sprintf("%x 10 py::A.run:%s\n%x 10 py::run:%[2]s\n", base, source, base+0x10))
	r.Hit(1, testkit.PID, base+4)
	r.Hit(2, testkit.PID, base+0x14)
	p := converted(t, r.Save(), convert.Options{})
	wantParts(t, annotated(t, p, "A.run"), "\n5 two()\n", "!one()", "!three()", "no line table",
		"a perf map holds no machine code")
	wantParts(t, annotated(t, p, "run"), "\n2 one()\n", "!two()")
}

func TestNativeCodeAndCallsIntoIt(t *testing.T) {
	r := testkit.New(t)
	library := r.WriteFile("libvm.so", testkit.ELF{TextOffset: 0x1000, TextAddr: 0x2000, Symbols: []testkit.Symbol{
		{Name: "_ZN2vm8allocateEm", Addr: 0x2100, Size: 0x400},
	}}.Bytes())
	d := r.Runtime()
	r.Map(0, testkit.PID, 0x50000, 0x1000, library, 0x1000)
	d.LoadCode(1, base, []byte{0x48, 0xb8, 0, 1, 5, 0, 0, 0, 0, 0, 0xff, 0xd0, 0xc3}, "caller")
	r.Hit(2, testkit.PID, 0x50180, base+12)
	p := converted(t, r.Save(), convert.Options{})
	wantParts(t, annotated(t, p, "caller"), "\n1 +0xa call rax <vm::allocate>\n")
	wantParts(t, annotated(t, p, "allocate"), "no debug information", "\n...\n+0x78 nop\n",
		"\n1 100.0% 1 +0x80 nop\n", "+0x88 nop\n...\n")
}

func TestFind(t *testing.T) {
	p := profileOf(t, 0, map[string]int{
		"JS:*run /a.js:1:1": 4, "JS:*run /b.js:7:1": 3, "JS:*Game.step /a.js:9:1": 2, "JS:*stepper /a.js:20:1": 1,
	})
	for query, want := range map[string]string{
		"run": "run (/a.js), run (/b.js)", "run (/b.js)": "run (/b.js)", "b.js:7": "run (/b.js)",
		"JS:*run /a.js:1:1": "run (/a.js)",
		"step":              "Game.step", "STEP": "Game.step, stepper", "walk": "",
	} {
		var labels []string
		for _, row := range report.Find(p, query) {
			f := &p.Functions[row.Function]
			labels = append(labels, f.Label)
			if !slices.Equal(report.Find(p, report.Selector(p, f)), []report.Row{row}) {
				t.Errorf("%s does not select its function", report.Selector(p, f))
			}
		}
		if got := strings.Join(labels, ", "); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

// BenchmarkListings lists every function of the file in $RECORDING.
func BenchmarkListings(b *testing.B) {
	path := os.Getenv("RECORDING")
	if path == "" {
		b.Skip("set RECORDING to the path of a recording")
	}
	p := converted(b, path, convert.Options{})
	for b.Loop() {
		lister := report.NewLister(p, report.Limits{Instructions: 300, Lines: 150})
		for function := range p.Functions {
			lister.List(int32(function))
		}
	}
	b.ReportMetric(float64(len(p.Symbols)), "versions")
}
