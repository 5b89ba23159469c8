package report_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/jitscope/jitscope/e2e/harness"
)

// stopwatch notes when the frame is on screen that follows the page's first drawing, and each release of the mouse.
const stopwatch = `
	const afterPaint = (note) => requestAnimationFrame(() => setTimeout(() => note(performance.now())));
	new MutationObserver((_, observer) => {
		if (!document.querySelector('.flame canvas')) return;
		observer.disconnect();
		afterPaint((now) => { window.firstDrawn = now; });
	}).observe(document, {childList: true, subtree: true});
	addEventListener('pointerup', (event) => afterPaint((now) => { window.answered = now - event.timeStamp; }), true);`

// BenchmarkDeepReport measures the report of deep stacks: its size, and the time of the first drawing, zoom and
// range selection. It records about 290,000 samples, unless JITSCOPE_RECORDING names a recording.
func BenchmarkDeepReport(b *testing.B) {
	s, recording := harness.NewSession(b), os.Getenv("JITSCOPE_RECORDING")
	if recording == "" {
		recording = s.Perf("-g", "-F", "29000", "-m", "4096", "--", harness.Need(b, "node"), "--perf-prof", "--interpreted-frames-native-stack",
			harness.Root("e2e", "bench", "workloads", "deep.js"), "10")
	}
	s.Run(harness.Jitscope, "convert", recording, "-o", "report.html")
	info, err := os.Stat(s.Path("report.html"))
	if err != nil {
		b.Fatal(err)
	}
	p := newPage(b)
	if _, err := chromedp.Call(p.ctx, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: stopwatch}); err != nil {
		b.Fatal(err)
	}
	times := map[string][]float64{}
	note := func(metric, variable string) {
		p.settle()
		times[metric] = append(times[metric], eval[float64](p, "%s", variable))
	}
	for b.Loop() {
		p.open(s.Path("report.html"))
		note("first-drawn-ms", "firstDrawn")
		for _, direction := range []string{"down", "inverted"} {
			p.click(`button[value="` + direction + `"]`)
			r := p.rect(".flame canvas")
			for y := r.Y + 50; y < r.Y+r.Height; y += 40 {
				if name := p.hover(r.X+2, y); name != "" {
					p.clickAt(r.X+2, y)
					note("zoom-ms", "answered")
					p.expect("#flame-status", name)
				}
			}
			p.click("#reset-zoom")
			note("zoom-ms", "answered")
		}
		p.click(`button[value="down"]`)
		p.drag(0.1, 0.9)
		note("range-ms", "answered")
	}
	p.click("#whole-run")
	samples, _, _ := strings.Cut(p.text("#selected"), " ")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(number(samples)), "samples")
	b.ReportMetric(float64(info.Size())/1e6, "MB")
	for metric, values := range times {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], "median-"+metric)
		b.ReportMetric(values[len(values)-1], "worst-"+metric)
	}
}
