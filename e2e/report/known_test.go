package report_test

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// Where knownRecording puts its functions.
const (
	mainAt = testkit.Code + 0x100*iota
	slowWalkAt
	walkAt
	walkAgainAt
	stuckAt
	stubAt
	blankAt
)

// knownRecording has a sample each millisecond: 90 of main's process, then 10 of an arm64 one, and 5 of another event.
// walk runs in the interpreter, is optimized, and is optimized again. stuck gets the given number of samples.
func knownRecording(t *testing.T, stuck int) string {
	r := testkit.New(t)
	r.Events = append(r.Events, testkit.NewEvent("task-clock", 2))
	r.Events[1].Config = 1
	r.Info.Arch = "" // Each dump then says what its code is for.
	app := r.WriteFile("app.js",
		[]byte("function main() {\n  walk();\n}\nfunction walk() {\n  step();\n  walk();\n}\n"))
	d := r.Runtime()
	// call walkAt; nop
	d.LoadCode(0, mainAt, []byte{0xe8, 0xfb, 0x01, 0, 0, 0x90}, "JS:^main "+app+":1:14")
	d.Load(0, slowWalkAt, 8, "JS:~walk "+app+":4:14")
	d.Load(0, stuckAt, 8, "JS:^stuck /gone/lib.js:1:1")
	d.Load(0, stubAt, 8, "Builtin:Add")
	d.LoadCode(0, blankAt, make([]byte, 8), "JS:*blank /gone/lib.js:9:1")
	now := 1.0
	hit := func(times int, pid int32, chain ...uint64) {
		for range times {
			r.Hit(now, pid, chain...)
			now++
		}
	}
	optimize := func(at uint64) {
		d.Lines(now, at, jitdump.DebugEntry{Addr: at, Line: 5, File: app},
			jitdump.DebugEntry{Addr: at + 2, Line: 6, File: app})
		// nop; nop; nop; jmp +0x0
		d.LoadCode(now-0.5, at, []byte{0x90, 0x90, 0x90, 0xeb, 0xfb}, "JS:*walk "+app+":4:14")
	}
	const inMain = mainAt + 5
	hit(10, testkit.PID, slowWalkAt, inMain)
	optimize(walkAt)
	hit(30, testkit.PID, walkAt+1, walkAt+3, walkAt+3, inMain)
	optimize(walkAgainAt)
	hit(20, testkit.PID, walkAgainAt+2, inMain)
	hit(stuck, testkit.PID, stubAt, stuckAt+1, inMain)
	hit(5, testkit.PID, blankAt, inMain)

	const other = testkit.PID + 1
	r.Start(now-0.5, other)
	// add x0, x0, #1; ret
	r.Dump(now-0.5, other, jitdump.Header{Machine: uint32(elf.EM_AARCH64)}).
		LoadCode(now-0.5, mainAt, []byte{0x00, 0x04, 0x00, 0x91, 0xc0, 0x03, 0x5f, 0xd6}, "increment")
	hit(10, other, mainAt)
	r.Event = r.Events[1]
	hit(5, testkit.PID, stuckAt, inMain)
	return r.Save()
}

func (p *page) expectRows(selector string, columns []int, want ...string) {
	p.t.Helper()
	var got []string
	for _, row := range p.rows(selector) {
		var cells []string
		for _, column := range columns {
			cells = append(cells, row[column])
		}
		got = append(got, strings.Join(cells, "|"))
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("%s has %q, want %q", selector, got, want)
	}
}

// expectShade fails unless a canvas has a colour of the style sheet at fractions of its width and height.
func (p *page) expectShade(selector string, x, y float64, shade string) {
	p.t.Helper()
	colours := eval[[2]string](p, `{
		const canvas = document.querySelector(%q);
		const copy = new OffscreenCanvas(1, 1).getContext('2d');
		copy.drawImage(canvas, -Math.floor(%f * canvas.width), -Math.floor(%f * canvas.height));
		const pixel = copy.getImageData(0, 0, 1, 1).data.slice(0, 3);
		['#' + [...pixel].map((n) => n.toString(16).padStart(2, '0')).join(''), getComputedStyle(canvas).getPropertyValue('--' + %q)];
	}`, selector, x, y, shade)
	if colours[0] != colours[1] {
		p.t.Errorf("%s at %.2f, %.2f is %s, want %s (%s)", selector, x, y, colours[0], colours[1], shade)
	}
}

func (p *page) expectBoxShade(name string, across float64, shade string) {
	p.t.Helper()
	_, y := p.findBox(name, across)
	r := p.rect(".flame canvas")
	p.expectShade(".flame canvas", across, (y-r.Y-8)/r.Height, shade)
}

// stepper returns a function that runs a subtest on a freshly opened report.
func (p *page) stepper(t *testing.T, report string) func(name string, check func()) {
	return func(name string, check func()) {
		t.Run(name, func(t *testing.T) {
			defer func(outer testing.TB) { p.t = outer }(p.t)
			p.t = t
			p.open(report)
			check()
		})
	}
}

func TestKnownRecording(t *testing.T) {
	s, p := harness.NewSession(t), newPage(t)
	s.Run(harness.Jitscope, "convert", knownRecording(t, 25), "-o", "report.html")
	step := p.stepper(t, s.Path("report.html"))
	step("flame graph", func() {
		p.expect("#legend", "interpreter 10.0%", "turbofan 55.0%", "builtin 25.0%")
		p.expectBoxShade("stuck", 0.7, "baseline")
		p.expectBoxShade("walk", 0.3, "optimized")
		p.expect("#tooltip", "Total 60.0% 60 samples", "Self 30.0% 30 samples", "interpreter 16.7% 10 samples",
			"turbofan 83.3% 50 samples")
		p.clickAt(p.findBox("stuck", 0.7))
		p.findBox("Add", 0.01)
		p.enter("#to", "70")
		p.expect("#flame-status", "stuck", "Total 14.3% (10 samples)")
		p.findBox("Add", 0.01) // the zoom outlasts a new range
		p.click("#reset-zoom")
		p.findBox("walk", 0.01)
		p.enter("#search", "WALK")
		p.expect("#matched", "85.7% (60 samples)")
		p.enter("#search", "/(/")
		p.expect("#matched", "Not a valid pattern")
	})
	step("keyboard", func() {
		eval[bool](p, `document.querySelector('.flame canvas').focus(), true`)
		p.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowRight + kb.Enter)
		p.expect("#flame-status", "stuck", "Total 25.0% (25 samples), self 0.0%")
		p.findBox("stuck", 0.01)
		p.press(kb.Backspace)
		p.findBox("blank", 0.99)
		p.press(kb.Escape + kb.ArrowDown + "o")
		p.expect("#view-code h2", "walk")
		p.press("/")
		p.press("\bblank\r") // the driver types a key even if the page has taken it
		p.expect("#view-code h2", "blank")
	})
	step("timeline and filters", func() {
		p.expectShade("#overview", 0.05, 0.9, "interpreted")
		p.expectShade("#overview", 0.3, 0.9, "optimized")
		p.expectShade("#overview", 0.7, 0.9, "stub")
		p.expectShade(".ribbon canvas", 0.7, 0.5, "baseline")
		p.enter("#to", "10")
		p.click("#magnify")
		p.expectShade("#overview", 0.91, 0.9, "interpreted")
		p.click("#whole-run")
		p.click(".tracks .track:last-child button")
		p.expect("#selected", "10 samples in")
		p.findBox("increment", 0.1)
		p.click(".tracks .track:last-child button")
		p.choose("#event", "task-clock")
		p.expect("#selected", "5 samples in", "1.25 ms of task-clock")
		p.findBox("stuck", 0.1)
		p.enter("#to", "50")
		p.expect("#view-flame", "No samples are selected")
	})
	step("table", func() {
		p.click("#tab-functions")
		p.expectRows("#function-table", []int{5, 1, 3}, "walk|60|60", "Add|25|25", "increment|10|10", "blank|5|5",
			"main|0|90", "stuck|0|25")
		p.expectRows("#callers", []int{2, 1}, "main|60", "walk|30")
		p.click("#callers tbody tr")
		p.expectRows("#callees", []int{2, 1}, "walk|60", "stuck|25", "blank|5")
		p.click("#program-only")
		p.click("#function-table th.name button")
		p.expectRows("#function-table", []int{5, 1}, "blank|5", "increment|10", "main|0", "stuck|25", "walk|60")
	})
	step("source and code", func() {
		p.click("#tab-code")
		p.expectRows("#machine-code", []int{3, 1, 2}, "+0x0||", "+0x1|30|30", "+0x2||30", "+0x3||")
		lines := func(want string) {
			p.t.Helper()
			if got := fmt.Sprint(p.rows("#source")); !strings.Contains(got, want) {
				p.t.Errorf("the source is %s, want %s in it", got, want)
			}
		}
		lines("[50.0% 30 30 5   step();] [33.3% 20 50 6   walk();]")
		lines("[16.7% 10 10  (code without a line)]")
		p.click("#only-version")
		lines("[100.0% 30 30 5   step();] [  30 6   walk();]")
		p.click("#machine-code tbody tr:nth-child(3)")
		p.expect("#source .current", "6 walk();")
		p.click("#source .sampled")
		if got := eval[[]string](p,
			`[...document.querySelectorAll('#machine-code .current .label')].map((cell) => cell.textContent)`); fmt.Sprint(got) != "[+0x0 +0x1]" {
			p.t.Errorf("line 5 is linked to %v", got)
		}
		p.enter("#search", "main")
		p.click("#machine-code .target button")
		p.expect("#view-code h2", "walk")
		p.enter("#search", "blank")
		p.expect("#source", "/gone/lib.js")
		p.expect("#machine-code", "all zero")
		p.enter("#search", "increment")
		p.expect("#machine-code", "100.0% 10 10 +0x0 add x0, x0, #0x1")
	})
	step("JIT activity", func() {
		p.click("#tab-jit")
		p.expect("#compilations", "6")
		p.expect("#code-size", "40 B")
		p.expectRows("#recompiled", []int{0, 3}, "1×|walk")
		p.expectRows("#stuck", []int{0, 1, 2}, "25.0%|baseline|stuck")
		p.click("#chart-builtin")
		p.expect("#compilations", "7")
		p.enter("#to", "30")
		p.expectRows("#recompiled", nil)
		p.expectRows("#stuck", nil)
	})
	step("start-up frames", func() {
		for shallow, inSight := range map[int]string{0: "main", 5: "all"} {
			r := testkit.New(p.t)
			d := r.Runtime()
			d.Load(0, mainAt, 8, "JS:*main /app.js:1:1")
			d.Load(0, stubAt, 8, "Builtin:Entry")
			for i := range 10 + shallow {
				chain := append([]uint64{mainAt}, slices.Repeat([]uint64{stubAt + 1}, 30)...)
				if i < shallow {
					chain = chain[30:]
				}
				r.Hit(float64(i+1), testkit.PID, chain...)
			}
			s.Run(harness.Jitscope, "convert", r.Save(), "-o", "deep.html")
			p.open(s.Path("deep.html"))
			p.findBox(inSight, 0.1)
		}
	})
	step("a version that was left out", func() {
		r := testkit.New(p.t)
		d := r.Runtime()
		for i := range 51 {
			d.Load(float64(i+1), mainAt, 8, "JS:*main /app.js:1:1")
			r.Hit(float64(i)+1.5, testkit.PID, mainAt)
		}
		s.Run(harness.Jitscope, "convert", r.Save(), "-o", "many.html")
		p.open(s.Path("many.html"))
		p.click("#tab-code")
		eval[bool](p, `{
			const menu = document.querySelector('select[aria-label="Compiled version"]');
			menu.selectedIndex = 50;
			menu.dispatchEvent(new Event('change'));
		}`)
		p.expect("#machine-code", "was left out to keep the report small", "annotate --full")
	})
	step("policy", func() {
		if eval[bool](p, `fetch('data:,x').then(() => true, () => false)`) {
			p.t.Error("the policy lets the page fetch")
		}
		p.settle()
		if len(p.takeIncidents()) == 0 {
			p.t.Error("the refusal was not noticed, so other console errors would not be")
		}
	})
}

func TestWarningsAndEmptyRecording(t *testing.T) {
	s, p := harness.NewSession(t), newPage(t)
	r := testkit.New(t)
	r.Start(0, testkit.PID)
	s.Run(harness.Jitscope, "convert", r.Save(), "-o", "report.html")
	p.open(s.Path("report.html"))
	p.expect("#warnings", "no-samples", "it has no samples", "Fix: run the program for longer")
	p.drag(0.2, 0.6)
	for view, text := range map[string]string{
		"flame": "No samples", "functions": "No samples", "code": "No samples", "jit": "No compilations",
	} {
		p.click("#tab-" + view)
		p.expect("#view-"+view, text)
	}
}
