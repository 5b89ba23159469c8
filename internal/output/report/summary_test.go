package report_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
)

// A sketch builds a profile from stacks in words.
type sketch struct {
	model.Profile
	functions, sites map[string]int32
}

func newSketch() *sketch {
	s := &sketch{functions: map[string]int32{}, sites: map[string]int32{}}
	s.Events = []model.Event{{Name: "cpu-clock"}}
	s.Processes = []model.Process{{PID: 1}}
	s.site("cut")
	return s
}

// site takes "js:NAME:TIER:VERSION", "kernel:NAME", "ROLE:NAME" or a native function's name.
func (s *sketch) site(word string) int32 {
	if row, seen := s.sites[word]; seen {
		return row
	}
	fields := strings.Split(word, ":")
	f := model.Function{Name: fields[min(1, len(fields)-1)], Kind: model.Native, Module: model.None}
	frame, symbol := model.Frame{Site: int32(len(s.Sites))}, model.Symbol{}
	switch fields[0] {
	case "js":
		levels := map[string]model.Level{"int": model.Interpreted, "base": model.Baseline, "opt": model.Optimized}
		f.Kind, f.Managed, f.File, f.Line, frame.Line = model.JIT, true, "/a.js", 1, 2
		symbol.Tier = model.Tier{Name: fields[2], Level: levels[fields[2]]}
	case "kernel":
		f.Kind = model.Kernel
	case model.Collector, model.Compiler:
		f.Role = fields[0]
	}
	if _, seen := s.functions[f.Name]; !seen {
		f.Label, s.functions[f.Name] = f.Name, int32(len(s.Functions))
		s.Functions = append(s.Functions, f)
	}
	row := frame.Site
	frame.Function, symbol.Function, s.sites[word] = s.functions[f.Name], s.functions[f.Name], row
	s.Sites = append(s.Sites, model.Site{Kind: f.Kind, Module: model.None, Symbol: row, Frame: row, FrameCount: 1})
	s.Frames, s.Symbols = append(s.Frames, frame), append(s.Symbols, symbol)
	return row
}

// add takes a stack from its root on.
func (s *sketch) add(samples int, thread int32, stack string) *sketch {
	for int(thread) >= len(s.Threads) {
		s.Threads = append(s.Threads, model.Thread{})
	}
	node := int32(model.None)
	for word := range strings.FieldsSeq(stack) {
		node = s.Stacks.Add(node, s.site(word))
		s.CallOf = append(s.CallOf, node)
	}
	for c := &s.Samples; samples > 0; samples-- {
		c.Time, c.Period, c.Stack = append(c.Time, 0), append(c.Period, 1), append(c.Stack, node)
		c.Thread, c.Event, c.Cut = append(c.Thread, thread), append(c.Event, 0), append(c.Cut, model.NotCut)
	}
	return s
}

func (s *sketch) done() *model.Profile {
	s.Calls = s.Stacks
	s.CountSamples()
	return &s.Profile
}

type summaryRow struct {
	Function, Code string
	Line           int
	Self, Total    float64
}

type parsedSummary struct {
	Program, Functions, Lines, Findings []summaryRow
	Parts                               map[string]float64
}

func summed(t *testing.T, write func(io.Writer, *model.Profile, report.Shape) error, p *model.Profile) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b, p, report.Shape{}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func parseSummary(t *testing.T, p *model.Profile, shape report.Shape) (parsed parsedSummary) {
	t.Helper()
	var b strings.Builder
	if err := report.SummaryJSON(&b, p, shape); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(b.String()), &parsed); err != nil {
		t.Fatal(err)
	}
	return parsed
}

func mixedRun() *model.Profile {
	s := newSketch().add(40, 0, "start js:main:opt js:render:opt stringify")
	s.add(20, 0, "start js:main:opt js:parse:opt")
	s.add(10, 0, "start js:main:opt js:render:opt write kernel:copy").add(10, 1, "loop")
	s.add(5, 0, "start js:main:opt collector:scavenge compiler:patch memcpy").add(15, 0, "start")
	s.Threads[1].Role = model.Compiler
	return s.done()
}

func TestNativeTimeCountsForItsCaller(t *testing.T) {
	p := mixedRun()
	got := parseSummary(t, p, report.Shape{})
	want := []summaryRow{{"render", "", 1, .5, .5}, {"parse", "", 1, .2, .2}, {"main", "", 1, .05, .75}}
	if !slices.Equal(got.Program, want) || got.Lines[0] != (summaryRow{"render", "", 2, .5, 0}) {
		t.Errorf("the program is %v, and its lines are %v", got.Program, got.Lines)
	}
	only := parseSummary(t, model.Select(p, model.Filter{ProgramOnly: true}), report.Shape{})
	if !slices.Equal(only.Functions, want) {
		t.Errorf("the selection of the program has %v", only.Functions)
	}
	parts := map[string]float64{"program": .2, "collector": .05, "compiler": .1, "runtime": .55, "kernel": .1}
	if !maps.Equal(got.Parts, parts) {
		t.Errorf("the parts are %v", got.Parts)
	}
	text := summed(t, report.Summary, p)
	if strings.Index(text, "render") > strings.Index(text, "stringify") || strings.Contains(text, "stands out") {
		t.Errorf("the summary is\n%s", text)
	}
}

func TestShapeCutsAndOrdersTheTables(t *testing.T) {
	got := parseSummary(t, mixedRun(), report.Shape{Rows: 1, ByTotal: true})
	if fmt.Sprint(got.Program, got.Functions, len(got.Lines)) != "[{main  1 0.05 0.75}] [{start  0 0.15 0.9}] 1" {
		t.Errorf("got %+v", got)
	}
}

func TestNativeCodeAloneIsTheProgram(t *testing.T) {
	got := parseSummary(t, newSketch().add(3, 0, "main solve").add(1, 0, "main kernel:read").done(), report.Shape{})
	if got.Program == nil || len(got.Program) > 0 || got.Parts["program"] != .75 {
		t.Errorf("got %+v", got)
	}
}

func TestWhatStandsOut(t *testing.T) {
	versions := func(threads int32) *sketch {
		s := newSketch()
		for i := range int32(6) {
			s.add(20, i%threads, fmt.Sprint("js:f:opt:", i))
		}
		return s
	}
	for name, c := range map[string]struct {
		run  *sketch
		want string
	}{
		"interpreted":         {newSketch().add(100, 0, "js:f:int").add(5, 0, "js:f:opt"), "interpreted f"},
		"warming up":          {newSketch().add(100, 0, "js:f:int").add(100, 0, "js:f:opt"), ""},
		"calling native code": {newSketch().add(100, 0, "js:f:int sort"), ""},
		"too few samples":     {newSketch().add(10, 0, "js:f:int"), ""},
		"baseline":            {newSketch().add(100, 0, "js:f:base").add(9, 0, "js:g:opt"), "unoptimized f"},
		"no better tier":      {newSketch().add(100, 0, "js:f:base"), ""},
		"recompiled":          {versions(1), "recompiled f"},
		"once in each worker": {versions(6), ""},
		"collector":           {newSketch().add(60, 0, "js:f:opt collector:gc"), "collector  allocates f"},
		"compiler":            {newSketch().add(60, 0, "compiler:run"), "compiler"},
	} {
		var got []string
		for _, f := range parseSummary(t, c.run.done(), report.Shape{}).Findings {
			got = append(got, f.Code, f.Function)
		}
		if strings.TrimSpace(strings.Join(got, " ")) != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMarkdownSummaryKeepsNamesAsText(t *testing.T) {
	p := newSketch().add(100, 0, "js:a|`<b>@c:int").done()
	text := summed(t, report.SummaryMarkdown, p)
	for _, want := range []string{
		"| 100.0% | 100.0% | `` a\\|`<b>@c `` | `/a.js:1` |\n", "- `` a|`<b>@c `` `(/a.js:1)` stays",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestAdviceFitsTheRecorder(t *testing.T) {
	p := newSketch().add(1, 0, "main").done()
	for cut := model.NotCut + 1; model.IsCut(uint32(cut)); cut++ {
		p.Samples.Cut[0] = cut
		for command, foreign := range map[string][]string{
			"jitscope record": {"--call-graph", " -g", "(-g)", "(-m)"}, "perf record": {"--stacks"},
		} {
			p.Meta.Command = strings.Fields(command)
			text := summed(t, report.Summary, p)
			isThere := func(flag string) bool { return strings.Contains(text, flag) }
			if !isThere("fix: ") || slices.ContainsFunc(foreign, isThere) {
				t.Errorf("%s is advised:\n%s", command, text)
			}
		}
	}
}

func TestFlatProgramFillsItsTable(t *testing.T) {
	s := newSketch().add(960, 0, "compiler:run")
	for i := range 10 {
		s.add(4, 0, fmt.Sprintf("js:f%d:opt", i))
	}
	p := s.done()
	p.Functions[s.functions["f9"]].Label = "f9 (/a.js:1)"
	p.Samples.Cut[0] = model.CutStackCopy
	program, rest, _ := strings.Cut(summed(t, report.Summary, p), "Its hottest lines")
	wantParts(t, program, "The program (4.0%)", "f9  ", "!f9 (")
	wantParts(t, rest, "Truncated:  0.1%, deeper", "!fix:")
}

func TestOnlyReplacedCodeStandsOut(t *testing.T) {
	for code, want := range map[string]string{"\x55\xc3\xcc": "replaced 7 times", "\x55\xcc\x90": "!stands out"} {
		r := testkit.New(t)
		d := r.Runtime()
		for i := range 8 {
			d.LoadCode(float64(2*i+1), base, []byte(code), "JS:*f /app.js:1:1")
			for range 10 {
				r.Hit(float64(2*i+2), testkit.PID, base)
			}
		}
		wantParts(t, summed(t, report.Summary, converted(t, r.Save(), convert.Options{})), want)
	}
}

func TestWarningsCountEachEventApart(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, base, 0x10, "JS:*f /app.js:1:1")
	r.Hit(2, testkit.PID, base)
	r.Hit(3, testkit.PID, base+0x800)
	r.Events = append(r.Events, testkit.NewEvent("task-clock", 2))
	r.Event = r.Events[1]
	r.Event.Config = 1
	for i := range 98 {
		r.Hit(float64(4+i), testkit.PID, base)
	}
	var text strings.Builder
	if err := report.Warnings(&text, converted(t, r.Save(), convert.Options{})); err != nil {
		t.Fatal(err)
	}
	wantParts(t, text.String(), "(50.0% of cpu-clock)")
}

func TestInterpreterInTheRuntimesBinaryRunsTheProgram(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, base, 0x10, "JS:~f /app.js:1:1")
	node := testkit.ELF{TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{
		{Name: "Builtins_AddHandler", Addr: 0x1000, Size: 0x10},
	}}
	r.Map(0, testkit.PID, 0x400000, 0x1000, r.WriteFile("node", node.Bytes()), 0x1000)
	for i := range 60 {
		r.Hit(float64(2+i), testkit.PID, 0x400000, base+1)
	}
	text := summed(t, report.Summary, converted(t, r.Save(), convert.Options{}))
	wantParts(t, text, "100.0% program", "100.0% interpreter", "f (/app.js:1) stays interpreted")
}
