package report_test

import (
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

func TestDiff(t *testing.T) {
	s, p := harness.NewSession(t), newPage(t)
	s.Run(harness.Jitscope, "diff", knownRecording(t, 25), knownRecording(t, 125), "--program-only=false",
		"-o", "diff.html")
	p.open(s.Path("diff.html"))
	p.expect("#leaders", "+37.5% Add −30.0% walk")
	p.expectBoxShade("main", 0.3, "same")
	p.expectBoxShade("stuck", 0.6, "more-3")
	p.expect("#tooltip", "Before 25.0%", "After 62.5%", "Change +37.5%")
	p.click(`button[value="before"]`)
	p.expectBoxShade("walk", 0.55, "less-3")
	p.click(`button[value="inverted"]`)
	p.clickAt(p.findBox("increment", 0.9))
	p.expect("#flame-status", "10.0% → 5.0% (−5.0%, within noise)")
	p.click("#tab-functions")
	p.enter("#search", "walk")
	p.expect("#matched", "60.0% → 30.0%")
}

// fourFunctions is a command that ran to its end. main calls outer, which calls parse, and three others.
func fourFunctions(t *testing.T, parse int) string {
	const pid = testkit.PID
	r := testkit.New(t)
	d := r.Runtime()
	at := map[string]uint64{}
	for i, name := range []string{"main", "outer", "parse", "parseArguments", "render", "lint"} {
		at[name] = testkit.Code + 0x10*uint64(i)
		d.Load(0, at[name], 0x10, "JS:*"+name+" /gone/app.js:1:1")
	}
	for range parse {
		r.HitFor(1e6, 1, pid, at["parse"], at["outer"]+1, at["main"]+1)
	}
	for range 400 {
		for _, name := range []string{"parseArguments", "render", "lint"} {
			r.HitFor(1e6, 2, pid, at[name], at["main"]+1)
		}
	}
	r.Task(perfdata.RecordExit, testkit.At(3), perfdata.Task{PID: pid, TID: pid})
	return r.Save()
}

func TestDiffMarksOnlyWhatDoubled(t *testing.T) {
	s, p := harness.NewSession(t), newPage(t)
	s.Run(harness.Jitscope, "diff", fourFunctions(t, 400), fourFunctions(t, 800), "--fail-above", "50%",
		"-o", "diff.html")
	p.open(s.Path("diff.html"))
	p.expect("#whole", "1.6 s → 2 s")
	p.expect("#gate", "No regression")
	if got := p.text("#leaders"); got != "+400 ms parse" {
		t.Errorf("the leaders are %q", got)
	}
	p.expectBoxShade("parse", 0.1, "more-3")
	p.expect("#tooltip", "Before 400 ms", "After 800 ms", "Change +400 ms")
	for _, across := range []float64{0.45, 0.65, 0.9} {
		r := p.rect(".flame canvas")
		p.expectBoxShade(p.hover(r.X+across*r.Width, r.Y+50), across, "same")
	}
	p.click("#tab-functions")
	p.click("#hide-noise")
	columns := []int{0, 1, 2, 3, 5}
	const parse = "+400 ms|400 ms|800 ms|parse|+400 ms"
	p.expectRows("#changes", columns, parse, "noise 0 ms|0 ms|0 ms|outer|+400 ms")
	p.click("#hide-noise")
	p.click("#leaders button")
	p.expectRows("#changes", columns, parse)
	p.expect("#matched", "400 ms → 800 ms")
	p.click("#leaders button")
	if rows := p.rows("#changes"); len(rows) != 6 {
		t.Errorf("without the chip, the table has %q", rows)
	}
}
