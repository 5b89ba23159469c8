// Package report_test drives the HTML report in headless Chromium, as its reader would.
package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

// A page is a browser tab. Its test fails if the page makes a request, or anything reaches the console.
type page struct {
	t   testing.TB
	ctx context.Context

	mu        sync.Mutex
	url       string
	incidents []string
}

func newPage(t testing.TB) *page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(harness.Need(t, "chromium")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", false), chromedp.StartTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	p := &page{t: t}
	p.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(p.notice))
	t.Cleanup(func() {
		_ = chromedp.Cancel(p.ctx)
		release()
		expire()
		for _, incident := range p.takeIncidents() {
			t.Error(incident)
		}
	})
	p.do(chromedp.EmulateViewport(1280, 800))
	return p
}

func (p *page) notice(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != p.url {
			p.incidents = append(p.incidents, "request for "+e.Request.URL)
		}
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *cdplog.EventEntryAdded:
		text, _ := json.Marshal(e)
		p.incidents = append(p.incidents, "console: "+string(text))
	}
}

func (p *page) takeIncidents() (incidents []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	incidents, p.incidents = p.incidents, nil
	return incidents
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

// eval returns the value of an expression, in which each %q is one of args.
func eval[T any](p *page, format string, args ...any) T {
	p.t.Helper()
	expression := fmt.Sprintf(format, args...)
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		p.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (p *page) open(path string) {
	p.t.Helper()
	p.mu.Lock()
	p.url = "file://" + path
	p.mu.Unlock()
	p.do(chromedp.Navigate("file://" + path))
	p.settle()
}

// settle waits until the page has painted what it was asked for.
func (p *page) settle() {
	p.t.Helper()
	eval[bool](p, `(async () => {
		const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
		do await frame(); while (!document.querySelector('#app > *') || document.querySelector('[aria-busy]'));
		return true;
	})()`)
}

func (p *page) text(selector string) string {
	p.t.Helper()
	return eval[string](p, `document.querySelector(%q).innerText`, selector)
}

// expect fails unless an element shows each of the texts.
func (p *page) expect(selector string, texts ...string) {
	p.t.Helper()
	got := strings.Join(strings.Fields(p.text(selector)), " ")
	for _, want := range texts {
		if !strings.Contains(got, want) {
			p.t.Errorf("%s shows %.600q, want %q in it", selector, got, want)
		}
	}
}

// rows returns the cells of a table's body.
func (p *page) rows(selector string) [][]string {
	p.t.Helper()
	return eval[[][]string](p,
		`[...document.querySelectorAll(%q)].map((row) => [...row.cells].map((cell) => cell.textContent))`,
		selector+" tbody tr:not(.gap)")
}

type rect struct{ X, Y, Width, Height float64 }

func (p *page) rect(selector string) rect {
	p.t.Helper()
	return eval[rect](p, `{
		const element = document.querySelector(%q);
		element.scrollIntoView({block: 'nearest'});
		const {x, y, width, height} = element.getBoundingClientRect();
		({X: x, Y: y, Width: width, Height: height});
	}`, selector)
}

func (p *page) clickAt(x, y float64) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(x, y))
	p.settle()
}

func (p *page) click(selector string) {
	p.t.Helper()
	r := p.rect(selector)
	p.clickAt(r.X+min(r.Width/2, 100), r.Y+r.Height/2)
}

func (p *page) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
	p.settle()
}

// enter replaces a field's text and confirms it.
func (p *page) enter(selector, text string) {
	p.t.Helper()
	eval[bool](p, `document.querySelector(%q).focus(), document.activeElement.select(), true`, selector)
	p.press("\b" + text + "\r")
}

// choose picks the first option of a menu that holds a text.
func (p *page) choose(selector, text string) {
	p.t.Helper()
	eval[bool](p, `{
		const menu = document.querySelector(%q);
		menu.value = [...menu.options].find((option) => option.text.includes(%q)).value;
		menu.dispatchEvent(new Event('change'));
	}`, selector, text)
	p.settle()
}

// drag selects between two fractions of the timeline's width.
func (p *page) drag(from, to float64) {
	p.t.Helper()
	r := p.rect("#overview")
	y := r.Y + r.Height/2
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, r.X+from*r.Width, y, chromedp.ButtonLeft,
		chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, r.X+to*r.Width, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, r.X+to*r.Width, y, chromedp.ButtonLeft,
			chromedp.ClickCount(1)))
	p.settle()
}

// hover moves the pointer, and returns the name in the tooltip.
func (p *page) hover(x, y float64) string {
	p.t.Helper()
	p.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	return eval[string](p, `document.querySelector('#tooltip:not([hidden]) .name')?.textContent ?? ''`)
}

// findBox moves the pointer down the flame graph, at a fraction of its width, until it is on a function's box.
func (p *page) findBox(name string, across float64) (x, y float64) {
	p.t.Helper()
	r := p.rect(".flame canvas")
	var seen []string
	for x, y = r.X+across*r.Width, r.Y+10; y < r.Y+r.Height; y += 20 {
		seen = append(seen, p.hover(x, y))
		if seen[len(seen)-1] == name {
			return x, y
		}
	}
	p.t.Fatalf("no box of %s among %q", name, seen)
	return 0, 0
}

// findLeaf moves the pointer along the first row of an inverted graph, until it is on a function's box.
func (p *page) findLeaf(name string) (x, y float64) {
	p.t.Helper()
	r := p.rect(".flame canvas")
	for x, y = r.X+1, r.Y+30; x < r.X+r.Width; x += r.Width / 50 {
		if p.hover(x, y) == name {
			return x, y
		}
	}
	p.t.Fatalf("no box of %s in the first row", name)
	return 0, 0
}

func (p *page) screenshot(path string) {
	p.t.Helper()
	image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(path, image, 0o600)
	}
	if err != nil {
		p.t.Fatal(err)
	}
}
