package report_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/performance"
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
// range selection; the cpu figures are the page's main thread alone, which a busy machine disturbs less.
// It records about 290,000 samples, unless JITSCOPE_RECORDING names a recording.
func BenchmarkDeepReport(b *testing.B) {
	s, recording := harness.NewSession(b), os.Getenv("JITSCOPE_RECORDING")
	if recording == "" {
		recording = s.Perf("-g", "-F", "29000", "-m", "4096", "--", harness.Need(b, "node"), "--perf-prof",
			"--interpreted-frames-native-stack",
			harness.Root("e2e", "bench", "workloads", "deep.js"), "10")
	}
	s.Run(harness.Jitscope, "convert", recording, "-o", "report.html")
	info, err := os.Stat(s.Path("report.html"))
	if err != nil {
		b.Fatal(err)
	}
	p := newPage(b)
	if _, err := chromedp.Call(p.ctx, cdppage.AddScriptToEvaluateOnNewDocument,
		cdppage.AddScriptToEvaluateOnNewDocumentParams{Source: stopwatch}); err != nil {
		b.Fatal(err)
	}
	countCPU(p)
	times := map[string][]float64{}
	measure := func(metric, variable string, act func()) {
		spent := cpuMillis(p)
		if metric == "first-drawn" {
			spent = 0
		}
		act()
		p.settle()
		times[metric+"-cpu-ms"] = append(times[metric+"-cpu-ms"], cpuMillis(p)-spent)
		times[metric+"-ms"] = append(times[metric+"-ms"], eval[float64](p, "%s", variable))
	}
	for b.Loop() {
		measure("first-drawn", "firstDrawn", func() { p.open(s.Path("report.html")) })
		for _, direction := range []string{"down", "inverted"} {
			p.click(`button[value="` + direction + `"]`)
			r := p.rect(".flame canvas")
			for y := r.Y + 50; y < r.Y+r.Height; y += 40 {
				if name := p.hover(r.X+2, y); name != "" {
					measure("zoom", "answered", func() { p.clickAt(r.X+2, y) })
					p.expect("#flame-status", name)
				}
			}
			measure("zoom", "answered", func() { p.click("#reset-zoom") })
		}
		p.click(`button[value="down"]`)
		measure("range", "answered", func() { p.drag(0.1, 0.9) })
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

func countCPU(p *page) {
	if _, err := chromedp.Call(p.ctx, performance.Enable,
		performance.EnableParams{TimeDomain: "threadTicks"}); err != nil {
		p.t.Fatal(err)
	}
}

// cpuMillis returns the CPU time of the page's main thread since the page was opened. It needs countCPU.
func cpuMillis(p *page) float64 {
	counters, err := chromedp.Call(p.ctx, performance.GetMetrics, cdp.Empty{})
	if err != nil {
		p.t.Fatal(err)
	}
	at := slices.IndexFunc(counters.Metrics, func(m *performance.Metric) bool { return m.Name == "TaskDuration" })
	return 1000 * counters.Metrics[at].Value
}
