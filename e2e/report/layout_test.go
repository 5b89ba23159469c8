package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/jitscope/jitscope/e2e/harness"
)

// TestLayout shows every view in both themes, wide and narrow. It saves what it
// sees in the folder JITSCOPE_SCREENSHOTS, if that is set.
func TestLayout(t *testing.T) {
	before, after := harness.NewSession(t), harness.NewSession(t)
	fast := recordNode(t, before, harness.Workload("orders.js"), "800")
	slow := recordNode(t, after, harness.Workload("orders.js"), "800", "slow")
	before.Run(harness.Jitscope, "convert", fast, "-o", "report.html")
	before.Run(harness.Jitscope, "diff", fast, slow, "-o", "diff.html")
	p := newPage(t)
	for file, views := range map[string][]string{
		"report": {"flame", "functions", "code", "jit"}, "diff": {"flame", "functions"},
	} {
		for _, width := range []int64{1280, 390} {
			p.do(chromedp.EmulateViewport(width, 900))
			p.open(before.Path(file + ".html"))
			backgrounds := map[string]bool{}
			for _, view := range views {
				p.click("#tab-" + view)
				for range 2 {
					p.click("#theme")
					backgrounds[eval[string](p, `getComputedStyle(document.body).backgroundColor`)] = true
					name := fmt.Sprintf("%s-%s-%d-%s", file, view, width,
						eval[string](p, `document.documentElement.dataset.theme`))
					if over := eval[int](p,
						`document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
						t.Errorf("%s is %d pixels wider than the window", name, over)
					}
					if height := eval[int](p, `document.getElementById(%q).clientHeight`, "view-"+view); height < 300 {
						t.Errorf("%s has only %d pixels for its view", name, height)
					}
					if folder := os.Getenv("JITSCOPE_SCREENSHOTS"); folder != "" {
						p.screenshot(filepath.Join(folder, name+".png"))
					}
				}
			}
			if len(backgrounds) != 2 {
				t.Errorf("the two themes have the backgrounds %v", backgrounds)
			}
		}
	}
}
