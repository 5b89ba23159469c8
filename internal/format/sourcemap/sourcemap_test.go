package sourcemap_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/testkit"
)

func parse(t *testing.T, data string) *sourcemap.Map {
	t.Helper()
	m, err := sourcemap.Parse([]byte(data), "/app/dist/a.js.map")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func plain(mappings string) string {
	return `{"version":3,"sources":["../a.ts",null],"names":["f"],"mappings":"` + mappings + `"}`
}

func expectPositions(t *testing.T, m *sourcemap.Map, want map[[2]int32]string) {
	t.Helper()
	for at, origin := range want {
		got := ""
		if o, found := m.Position(sourcemap.Point{Line: at[0], Column: at[1]}); found {
			got = fmt.Sprintf("%s:%d:%d", o.File, o.Line, o.Column)
		}
		if got != origin {
			t.Errorf("%v comes from %q, want %q", at, got, origin)
		}
	}
}

func TestPositions(t *testing.T) {
	expectPositions(t, parse(t, "\uFEFF)]}'\r\n"+plain("EAAA,gBACE,E,ECAA;;IDCA,FAAD")), map[[2]int32]string{
		{1, 2}: "", {1, 3}: "/app/a.ts:1:1", {1, 18}: "/app/a.ts:1:1", {1, 19}: "/app/a.ts:2:3",
		{1, 21}: "", {1, 23}: "", // without a source, and with a null one
		{2, 5}: "", {3, 1}: "", {4, 1}: "", // A segment ends with its line.
		{3, 3}: "/app/a.ts:3:2", {3, 5}: "/app/a.ts:3:3", // out of order
		{1, 0}: "", {3, 0}: "/app/a.ts:3:0", {0, 0}: "",
	})
}

func TestSectionsShiftOnlyTheirFirstLine(t *testing.T) {
	second := `{"version":3,"sourceRoot":"src","sources":["b%20c.ts"],"mappings":"EAIA;AACA"}`
	expectPositions(t, parse(t, `{"version":3,"sections":[{"offset":{"line":1,"column":0},"map":`+plain("AAAA")+
		`},{"offset":{"line":1,"column":10},"map":`+second+`}]}`), map[[2]int32]string{
		{1, 1}: "", {2, 10}: "/app/a.ts:1:1", {2, 11}: "",
		{2, 13}: "/app/dist/src/b c.ts:5:1", {3, 1}: "/app/dist/src/b c.ts:6:1",
	})
}

func TestDamageIsAnErrorThatQuotesNothing(t *testing.T) {
	nested := plain("AAAA")
	for range 20 {
		nested = `{"version":3,"sections":[{"map":` + nested + `}]}`
	}
	for _, data := range []string{
		"", "SECRET", plain("AAAA")[:30], `["SECRET"]`, `{"version":2,"mappings":""}`, `{"version":3}`,
		plain("AA"), plain("AAAAAA"), plain("AEAA"), plain("AAAAC"), plain("AADA"), plain("AAAg"), plain("A!AA"),
		plain("ggggggggggggggggggA"), `{"version":3,"sections":[{"url":"SECRET"}]}`, nested,
		`{"version":3,"sections":[{"offset":{"line":-1},"map":` + plain("") + `}]}`,
		`{"version":3,"mappings":"","sections":[` + strings.Repeat("{},", 5<<20) + `{}]}`,
	} {
		if _, err := sourcemap.Parse([]byte(data), "a.map"); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.80s gives %v", data, err)
		}
	}
}

func TestLink(t *testing.T) {
	for script, want := range map[string]string{
		"f()\r\n//# sourceMappingURL=a.map\r\n//# debugId=1\r\n":    "a.map",
		"f()//# sourceMappingURL=a.map\n//@ sourceMappingURL=b.map": "b.map",
		"f()\n/*# sourceMappingURL=a.map */":                        "a.map",
		"(function(){\n//# sourceMappingURL=a.map\n});":             "a.map",
		"f('//# sourceMappingURL=a.map')":                           "",
		"//# sourceMappingURL=pasted.map\nf()":                      "",
		" sourceMappingURL=a.map":                                   "",
	} {
		if got := sourcemap.Link([]byte(script)); got != want {
			t.Errorf("%q links to %q, want %q", script, got, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, c := range [][3]string{
		{"file:///my%20app/dist/a.mjs", "../a.ts", "/my app/a.ts"},
		{"/app/a.map", "file:///src/a.ts", "/src/a.ts"},
		{"/app/a.map", "webpack://shop/./src/a.ts", "webpack://shop/src/a.ts"},
	} {
		if got := sourcemap.Resolve(c[0], c[1]); got != c[2] {
			t.Errorf("%q resolves to %q", c, got)
		}
	}
}

func TestFunctionsGetTheNamesOfTheirDefinitions(t *testing.T) {
	const script = `var t=class{constructor(e){"}"}run(a){}},c=n=>n,d=async(r)=>r;function p(o){[].map(i=>p)}` +
		`function g(){};c(x=>1)`
	var marks []testkit.Mark
	for _, m := range [][2]string{
		{"t=", "Parser"}, {"run", ""}, {"c=", "double"}, {"n=>", "parameter"}, {"d=", "later"},
		{"p(o", "render"}, {"i=>", "item"}, {"g()", "not a name"}, {"c(x", "double"},
	} {
		marks = append(marks, testkit.Mark{Line: 1, Text: m[0], FromLine: 1, Name: m[1]})
	}
	m := parse(t, string(testkit.SourceMap(script, []string{"a"}, nil, marks...)))
	s, err := sourcemap.NewScript([]byte(script), m)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"t", "(e)", "Parser"}, {"t.run", "(a)", "Parser.run"}, {"c", "n=>", "double"}, {"d", "async", "later"},
		{"p", "(o)", "render"}, {"(anonymous)", "i=>", "callback in render"}, {"run", "(a)", "Parser.run"},
		{"g", "(){};", "g"}, {"c", "x=>", "c"},
	} {
		at := sourcemap.Point{Line: 1, Column: int32(strings.Index(script, c[1]) + 1)}
		if got, _ := s.Function(sourcemap.Function{Name: c[0], Point: at}); got.Name != c[2] {
			t.Errorf("%q is named %q", c, got.Name)
		}
	}
}

func TestColumnsCountUTF16AndAnyLineEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r", "\u2028"} {
		s, err := sourcemap.NewScript([]byte("\uFEFF;"+end+`"😀é";function n(){}`), parse(t, plain(";eAAAA")))
		if err != nil {
			t.Fatal(err)
		}
		f := sourcemap.Function{Name: "n", Point: sourcemap.Point{Line: 2, Column: 17}}
		if got, _ := s.Function(f); got.Name != "f" {
			t.Errorf("after %q: %v", end, got)
		}
	}
}

func TestMapOfAnotherTextDoesNotFit(t *testing.T) {
	m := parse(t, plain("AAAA,SAAA"))
	for script, fits := range map[string]bool{
		"function f(){}": true, "\nfunction f(){}": false, "var another=1": false,
	} {
		if _, err := sourcemap.NewScript([]byte(script), m); (err == nil) != fits {
			t.Errorf("%q: %v", script, err)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add("function n(){}", plain("AAAA,SAAAA"), "n", int32(1), int32(11))
	f.Fuzz(func(t *testing.T, script, data, name string, line, column int32) {
		m, err := sourcemap.Parse([]byte(data), sourcemap.Link([]byte(script)))
		if err != nil {
			return
		}
		s, err := sourcemap.NewScript([]byte(script), m)
		if err != nil {
			return
		}
		o, found := s.Function(sourcemap.Function{Name: name, Point: sourcemap.Point{Line: line, Column: column}})
		if found && (o.File == "" || o.Line < 1) {
			t.Errorf("%+v", o)
		}
	})
}
