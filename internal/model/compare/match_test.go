package compare_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// profileOf samples each symbol so many times. Each run has its own pid, addresses and folder.
// APP in a symbol stands for a file with the given source.
func profileOf(t *testing.T, run int32, source string, samples map[string]int) []*model.Profile {
	r, pid := testkit.New(t), testkit.PID+run
	app := r.WriteFile("app.js", []byte(source))
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{})
	for i, symbol := range slices.Sorted(maps.Keys(samples)) {
		addr := testkit.Code + uint64(run)<<12 + uint64(i)<<4
		d.Load(1, addr, 0x10, strings.Replace(symbol, "APP", app, 1))
		for range samples[symbol] {
			r.Hit(2, pid, addr)
		}
	}
	result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return []*model.Profile{result.Profile}
}

// pairs lists each function's samples before and after, sorted. An uncertain match has a question mark.
func pairs(before, after []*model.Profile) string {
	var got []string
	for _, c := range compare.Compare(before, after, compare.Time).Changes {
		if c.Self.Mean == [2]float64{} {
			continue
		}
		text := fmt.Sprintf("%.0f>%.0f", c.Self.Mean[0]*1e9/testkit.Period, c.Self.Mean[1]*1e9/testkit.Period)
		if c.Uncertain {
			text += "?"
		}
		got = append(got, text)
	}
	slices.Sort(got)
	return strings.Join(got, " ")
}

func TestFunctionsAreMatchedAcrossRuns(t *testing.T) {
	type run = map[string]int
	for name, test := range map[string]struct {
		before, after run
		want          string
	}{
		"tiers":      {run{"JS:~f /a.js:1:1": 1, "JS:^f /a.js:1:1": 2}, run{"JS:*f /a.js:1:1": 5}, "3>5"},
		"two files":  {run{"JS:*f /a.js:1:1": 1, "JS:*f /b.js:1:1": 2}, run{"JS:*f /b.js:1:1": 5}, "1>0 2>5"},
		"other file": {run{"JS:*f /a.js:1:1": 1}, run{"JS:*f /b.js:1:1": 5}, "0>5 1>0"},
		"edited": {
			run{"JS:*f /a.js:1:1": 1, "JS:* /a.js:5:1": 2, "JS:* /a.js:9:1": 3},
			run{"JS:*f /a.js:3:1": 4, "JS:* /a.js:7:1": 5, "JS:* /a.js:11:1": 6}, "1>4 2>5? 3>6?",
		},
		"other closures": {
			run{"JS:* /a.js:2:1": 1, "JS:*f /a.js:9:1": 2},
			run{"JS:* /a.js:5:1": 3, "JS:*f /a.js:9:1": 4}, "0>3 1>0 2>4",
		},
		"two checkouts": {
			run{"JS:*f /old/x/i.js:1:1": 1, "JS:*f /old/y/i.js:1:1": 2},
			run{"JS:*f /new/x/i.js:1:1": 3, "JS:*f /new/y/i.js:4:1": 4}, "1>3 2>4",
		},
		"overloads":      {run{"int A.f(int)": 1}, run{"int A.f(int)": 2, "int A.f(double)": 3}, "0>3 1>2"},
		"other overload": {run{"int A.f(int)": 1}, run{"int A.f(double)": 3}, "0>3 1>0"},
		"unnamed":        {run{"": 1}, run{"": 2}, "1>2"},
	} {
		if got := pairs(profileOf(t, 0, "", test.before), profileOf(t, 1, "", test.after)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

// marked samples the functions of a source. Each starts at a mark such as "@3", which gives its samples.
// Its name is the word before the mark.
func marked(t *testing.T, run int32, source string) []*model.Profile {
	samples := map[string]int{"JS:*main APP:1:14": 9}
	lines := strings.Split("function main() {}\n"+source, "\n")
	for i := range lines {
		for at := strings.Index(lines[i], "@"); at >= 0; at = strings.Index(lines[i], "@") {
			name := lines[i][strings.LastIndexAny(lines[i][:at], " (")+1 : at]
			samples[fmt.Sprintf("JS:*%s APP:%d:%d", name, i+1, at+1)] = int(lines[i][at+1] - '0')
			lines[i] = lines[i][:at] + lines[i][at+2:]
		}
	}
	return profileOf(t, run, strings.Join(lines, "\n"), samples)
}

func TestFunctionsAreFollowedByTheirText(t *testing.T) {
	class := func(name, mark, body string) string {
		return "class " + name + " {\n  run" + mark + "(n) {\n    " + body + ";\n  }\n}\n"
	}
	for name, test := range map[string]struct{ before, after, want string }{
		"callbacks change places": {
			"on(@1(s) => s + 1);\non(@2(s) => s * 2);", "on(@4(s) => s * 2);\n\n\non(@3(s) => s + 1);", "1>3 2>4",
		},
		"on one line": {
			"on(@1(s)=>{a(s)});on(@2(s)=>{b(s)})", "on(@4(s)=>{b(s)});x();on(@3(s)=>{a(s)})", "1>3 2>4",
		},
		"methods change places": {
			class("A", "@1", "a()") + class("B", "@2", "b()"), class("B", "@4", "b()") + class("A", "@3", "a()"),
			"1>3 2>4",
		},
		"with equal bodies": {
			class("A", "@1", "a()") + class("B", "@2", "a()"), class("B", "@4", "a()") + class("A", "@3", "a()"),
			"1>3 2>4",
		},
		"and both are edited": {
			class("A", "@1", "a()") + class("B", "@2", "b()"), class("B", "@4", "c()") + class("A", "@3", "d()"),
			"1>3 2>4",
		},
		"with other line ends": {
			class("A", "@1", "a()") + class("B", "@2", "b()"),
			strings.ReplaceAll(class("B", "@4", "b()")+class("A", "@3", "a()"), "\n", "\r\n"), "1>3 2>4",
		},
		"each run sampled another": {
			class("A", "@1", "a()") + class("B", "", "b()"), class("A", "", "a()") + class("B", "@4", "b()"),
			"0>4 1>0",
		},
		"a new callback takes the line": {
			"on(@1(s) => a(s));", "on(@4(s) => b(s));\non(@3(s) => a(s));", "0>4 1>3",
		},
		"edited callbacks": {
			"on(@1(s) => a(s, x, y, 1));\non(@2(t) => b(t, v, w, 1));",
			"on(@4(t) => b(t, v, w, 2));\non(@3(s) => a(s, x, y, 2));", "1>3? 2>4?",
		},
		"twins": {
			"on(@1() => a());\non(@2() => a());", "\non(@3() => a());\non(@4() => a());", "1>3? 2>4?",
		},
		"twins in an unchanged file": {
			"on(@1() => a());\non(@2() => a());", "on(@3() => a());\non(@4() => a());", "1>3 2>4",
		},
	} {
		if got := pairs(marked(t, 0, test.before), marked(t, 1, test.after)); got != test.want+" 9>9" {
			t.Errorf("%s: got %s, want %s 9>9", name, got, test.want)
		}
	}
}

func TestRunsOfASideAreAveraged(t *testing.T) {
	before := slices.Concat(marked(t, 0, "on(@2() => a());\non(() => b());"),
		marked(t, 1, "on(@4() => a());\non(@2() => b());"))
	if got, want := pairs(before, marked(t, 2, "on(@5() => b());\non(@6() => a());")), "1>5 3>6 9>9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLambdasAreNotFollowedByTheirNumbers(t *testing.T) {
	asLambdas := func(run int32, source string) []*model.Profile {
		runs := marked(t, run, source)
		for i := range runs[0].Functions {
			if f := &runs[0].Functions[i]; f.Line > 1 {
				f.Name, f.Variant, f.Column = "A.lambda in main", fmt.Sprintf("A.lambda$main$%d()", f.Line), 0
			}
		}
		return runs
	}
	before := asLambdas(0, "on(@1() -> a());\non(@2() -> b());")
	if got, want := pairs(before, asLambdas(1, "on(@4() -> b());\non(@3() -> a());")), "1>3 2>4 9>9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
