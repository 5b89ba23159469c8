package report_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/jitscope/jitscope/e2e/harness"
)

// look returns all that the page shows as text, and what its controls hold.
func (p *page) look() string {
	p.t.Helper()
	return eval[string](p, `document.querySelector('#app').innerText + [...document.querySelectorAll(
		'#filters > select, #filters > * > input, #search, .switcher button, #reset-zoom, #magnify, #versions button,'
		+ '#only-version, .grid th')]
		.filter((e) => e.checkVisibility()).map((e) => [e.value, e.checked, e.disabled, e.ariaPressed, e.ariaSort])
		.join(';')`)
}

func (p *page) back() {
	p.t.Helper()
	eval[bool](p, `new Promise((done) => { addEventListener('popstate', () => done(true)); history.back(); })`)
	p.settle()
}

// follow opens an address in a tab that has shown something else.
func (p *page) follow(address string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
	p.settle()
}

func (p *page) expectFocus(selector string, texts ...string) {
	p.t.Helper()
	if !eval[bool](p, `document.activeElement.matches(%q)`, selector) {
		p.t.Fatalf("the focus is on %.200s, want %s", eval[string](p, `document.activeElement.outerHTML`), selector)
	}
	p.expect(":focus", texts...)
}

func (p *page) expectRange(want string) {
	p.t.Helper()
	if got := eval[string](p, `['from', 'to'].map((id) => document.getElementById(id).value).join('-')`); got != want {
		p.t.Errorf("the range is %s, want %s", got, want)
	}
}

func TestReaderKeepsTheirPlace(t *testing.T) {
	s, p := harness.NewSession(t), newPage(t)
	s.Run(harness.Jitscope, "convert", knownRecording(t, 25), "-o", "report.html")
	step := p.stepper(t, s.Path("report.html"))
	step("address, reload and Back", func() {
		var looks, addresses []string
		for _, act := range []func(){
			func() {},
			func() { p.click(".tracks button") },
			func() { p.enter("#to", "80") },
			func() { p.click("#magnify") },
			func() { p.clickAt(p.findBox("stuck", 0.9)) },
			func() { p.click("#program-only") },
			func() { p.click(`button[value="inverted"]`) },
			func() { p.enter("#search", "walk") },
			func() { p.click(`#flame-status [value="code"]`) },
			func() { p.click("#versions button:first-child") },
			func() { p.click("#only-version") },
			func() { p.click("#tab-functions") },
			func() { p.enter("#search", "") },
			func() { p.click("#function-table th.name button") },
			func() { p.click("#function-table th.name button") },
			func() { p.choose("#event", "task-clock") },
		} {
			act()
			if last := len(looks) - 1; last >= 0 && p.look() == looks[last] {
				p.t.Errorf("step %d changes nothing", last+1)
			}
			looks, addresses = append(looks, p.look()), append(addresses, eval[string](p, `location.href`))
		}
		for i := len(looks) - 2; i >= 0; i-- {
			p.back()
			if got := p.look(); got != looks[i] {
				p.t.Errorf("Back to step %d shows\n%s\nwant\n%s", i, got, looks[i])
			}
		}
		for _, i := range []int{5, 7, 9, 10, 13, 14, 15} {
			p.follow(addresses[i])
			if got := p.look(); got != looks[i] {
				p.t.Errorf("%s shows\n%s\nwant\n%s", addresses[i], got, looks[i])
			}
		}
		p.follow(addresses[0] + "#no?event=x&threads=9-99999999999&time=7-x&span=5-1&function=%&zoom=..z" +
			"&sort=functions_no&version=-9")
		if got := p.look(); got != looks[0] {
			p.t.Errorf("a damaged address shows\n%s", got)
		}
	})
	step("zoom and process stay", func() {
		p.click(".tracks button")
		p.clickAt(p.findBox("stuck", 0.8))
		for _, detour := range []func(){
			func() { p.click(`button[value="inverted"]`); p.click(`button[value="down"]`) },
			func() { p.click("#program-only") },
			func() { p.enter("#to", "20"); p.click("#whole-run") }, // There, stuck has no samples.
			func() { p.choose("#event", "task-clock") },
			func() { p.choose("#event", "cpu-clock") },
		} {
			detour()
			p.findBox("stuck", 0.01)
			p.expect("#thread summary", "vm (pid")
		}
	})
	step("search", func() {
		p.clickAt(p.findBox("stuck", 0.7))
		p.enter("#search", "/walk|blank/")
		p.expect("#flame-status", "walk")
		p.expect("#matched", "1 of 2")
		p.findBox("walk", 0.01)
		p.press("\r")
		p.expect("#flame-status", "blank")
		p.enter("#search", "/walk(/")
		p.expect("#matched", "Not a valid pattern: Unterminated group")
	})
	step("typed range", func() {
		p.enter("#to", "20")
		p.enter("#from", "50")
		p.enter("#to", "0.07s")
		p.expectRange("50-70")
		p.expect("#selected", "20 samples in 20 ms")
		for text, problem := range map[string]string{"soon": "such as 250 or 1.5s", "1.5s": "ends at 104 ms"} {
			p.enter("#from", text)
			p.expect("#range-problem", problem)
			p.expect("#selected", "20 samples in 20 ms")
		}
		p.enter("#to", "10 ms")
		p.expectRange("0-10")
	})
	step("keyboard", func() {
		eval[bool](p, `addEventListener('copy', (e) => { window.copied = e.clipboardData.getData('text/plain'); }),
			document.querySelector('#hottest button:last-child').focus(), true`)
		p.press(kb.Tab)
		p.expectFocus(".flame canvas")
		p.expect("#flame-status", "walk")
		p.press("c")
		p.expectFocus("#callers tr", "main")
		p.press(kb.ArrowDown + kb.Enter)
		p.expectFocus("#callers tr")
		p.press("o")
		p.expectFocus("#source tr", "step();")
		for _, copyIt := range []func(){
			func() { p.press("y") }, func() { p.click(`#view-code [value="copy"]`) },
		} {
			eval[bool](p, `window.copied = '', true`)
			copyIt()
			got := eval[string](p, `copied`)
			if !strings.HasPrefix(got, "walk /") || !strings.HasSuffix(got, "/app.js:4") {
				p.t.Errorf("the clipboard got %q", got)
			}
		}
		p.press("g")
		p.expectFocus(".flame canvas")
	})
}
