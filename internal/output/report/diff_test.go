package report_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// profileOf samples each symbol so many times. Each run has its own pid and addresses.
func profileOf(t *testing.T, run int32, samples map[string]int) *model.Profile {
	r, pid := testkit.New(t), testkit.PID+run
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{})
	for i, symbol := range slices.Sorted(maps.Keys(samples)) {
		addr := base + uint64(run)<<12 + uint64(i)<<4
		d.Load(1, addr, 0x10, symbol)
		for range samples[symbol] {
			r.HitFor(1e6, 2, pid, addr)
		}
	}
	return converted(t, r.Save(), convert.Options{})
}

func diffOf(t *testing.T, by compare.By, before, after map[string]int) *report.Diff {
	runs := []*model.Profile{profileOf(t, 0, before), profileOf(t, 1, after)}
	return &report.Diff{Result: compare.Compare(runs[:1], runs[1:], by)}
}

func TestDiffLeadsWithTheLargestChange(t *testing.T) {
	d := diffOf(t, compare.Share, map[string]int{"fixed": 500, "steady": 400, "grew": 100},
		map[string]int{"steady": 820, "grew": 900, "new": 278, "rare": 2})
	d.Top = 4
	var text strings.Builder
	if err := d.Write(&text); err != nil {
		t.Fatal(err)
	}
	wantParts(t, strings.Join(strings.Fields(text.String()), " "),
		"Where -50.0% 50.0% - fixed", "+35.0% 10.0% 45.0% grew", "+13.9% - 13.9% new",
		"+1.0% noise 40.0% 41.0% steady", "!rare", "1 function that changed less")
}

func TestDiffMarkdownKeepsNamesText(t *testing.T) {
	const hostile = "a|b`@team<img>"
	d := diffOf(t, compare.Time, map[string]int{hostile: 100, "steady": 900},
		map[string]int{hostile: 400, "steady": 910})
	d.Verdict = d.Gate(0.1)
	var text strings.Builder
	if err := d.WriteMarkdown(&text); err != nil {
		t.Fatal(err)
	}
	wantParts(t, text.String(), "### Regression", "1. `` a|b`@team<img> ``: 100 ms to 400 ms (+30.0% of the whole)",
		"- Whole: 1.00 s to 1.31 s (+31.0%, within noise)", "| +300 ms | 100 ms | 400 ms | `` a\\|b`@team<img> `` |",
		"<summary>1 change within noise", "| +10 ms | 900 ms | 910 ms | `steady` |")
}
