package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
)

// SideNames are the captions of a comparison's sides.
var SideNames = [2]string{"Before", "After"}

// Diff is a comparison, and how to show it.
type Diff struct {
	*compare.Result
	// Verdict is nil without a gate.
	Verdict  *compare.Gate
	Warnings []model.Diagnostic
	// Top is the most functions to list, or 0 for all. ByTotal ranks them with their callees.
	Top     int
	ByTotal bool
}

// ranked returns the measure that the tables go by.
func (d *Diff) ranked(c *compare.Change) compare.Measure {
	if d.ByTotal {
		return c.Total
	}
	return c.Self
}

// rows returns the functions to list, the largest change first, and how many more there are.
func (d *Diff) rows(withCallers bool) (rows []*compare.Change, rest int) {
	for i := range d.Changes {
		if c := &d.Changes[i]; withCallers || d.ranked(c).Mean != [2]float64{} {
			rows = append(rows, c)
		}
	}
	slices.SortStableFunc(rows, func(a, b *compare.Change) int {
		return cmp.Compare(math.Abs(d.ranked(b).Delta()), math.Abs(d.ranked(a).Delta()))
	})
	if d.Top == 0 || d.Top >= len(rows) {
		return rows, 0
	}
	return rows[:d.Top], len(rows) - d.Top
}

// DescribeSide says how much a side has, such as "3 runs, 6,000 samples of cpu-clock".
func DescribeSide(runs []*compare.Run) string {
	samples := 0
	for _, run := range runs {
		samples += run.Event.Samples
	}
	text := Count(samples, "sample", "samples") + " of " + model.Printable(runs[0].Event.Name)
	if len(runs) > 1 {
		return Count(len(runs), "run", "runs") + ", " + text
	}
	return text
}

// amount spells a value in the comparison's unit.
func (d *Diff) amount(x float64) string {
	switch {
	case d.Unit == compare.Fraction && x > 0 && x < 0.0005:
		return "<0.1%"
	case d.Unit == compare.Fraction:
		return fmt.Sprintf("%.1f%%", 100*x)
	case d.Unit == compare.Seconds && x >= 1:
		return fmt.Sprintf("%.2f s", x)
	case d.Unit == compare.Seconds && x > 0 && x < 0.0005:
		return "<1 ms"
	case d.Unit == compare.Seconds:
		return fmt.Sprintf("%.0f ms", 1000*x)
	case x >= 1e9:
		return fmt.Sprintf("%.2f G", x/1e9)
	case x >= 1e6:
		return fmt.Sprintf("%.2f M", x/1e6)
	}
	return fmt.Sprintf("%.0f", x)
}

func (d *Diff) signed(m compare.Measure) string {
	size, zero := d.amount(math.Abs(m.Delta())), d.amount(0)
	switch {
	case size == zero || size[0] == '<':
		return zero
	case m.Delta() < 0:
		return "-" + size
	}
	return "+" + size
}

// sides spells a function's two values. One that a side never sampled is a dash.
func (d *Diff) sides(c *compare.Change) (values [2]string) {
	for side, x := range d.ranked(c).Mean {
		values[side] = "-"
		if c.Total.Mean[side] > 0 {
			values[side] = d.amount(x)
		}
	}
	return values
}

// movement spells a change, and its size against the earlier whole.
func (d *Diff) movement(m compare.Measure) string {
	text := d.amount(m.Mean[compare.Before]) + " to " + d.amount(m.Mean[compare.After])
	text += fmt.Sprintf(" (%+.1f%%", 100*m.Delta()/d.Whole.Mean[compare.Before])
	if m != d.Whole {
		text += " of the whole"
	}
	if !m.Significant {
		text += ", within noise"
	}
	return text + ")"
}

// facts are the labelled lines above the table, after those of the sides.
func (d *Diff) facts() (facts [][2]string) {
	if d.By == compare.Time {
		facts = append(facts, [2]string{"Whole", d.movement(d.Whole)})
	}
	if d.Outside.Significant {
		facts = append(facts, [2]string{"Outside the program", d.movement(d.Outside)})
	}
	return facts
}

// GateHeadline says in a sentence how a gate decided.
func GateHeadline(g *compare.Gate) string {
	if g.Failed() {
		return fmt.Sprintf("Regression: growth beyond noise, by more than %.4g%% of the earlier whole", 100*g.Limit)
	}
	return fmt.Sprintf("No regression: nothing grew, beyond noise, by more than %.4g%% of the earlier whole",
		100*g.Limit)
}

// Reasons lists why the gate failed. quote makes a function's label safe to show.
func (d *Diff) Reasons(quote func(label string) string) (reasons []string) {
	const most = 10
	if d.Verdict.Whole {
		reasons = append(reasons, "the whole: "+d.movement(d.Whole))
	}
	for _, c := range d.Verdict.Self {
		reasons = append(reasons, quote(c.Function.Label)+": "+d.movement(c.Self))
	}
	for _, c := range d.Verdict.Total {
		reasons = append(reasons, quote(c.Function.Label)+" with its callees: "+d.movement(c.Total))
	}
	if len(reasons) > most {
		return append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return reasons
}

// notes explain a table's figures and marks.
func (d *Diff) notes(rows []*compare.Change, rest int) []string {
	what := "share of its run's samples"
	if d.Unit == compare.Seconds {
		what = "time in a run"
	} else if d.By == compare.Time {
		what = "count of the event in a run"
	}
	notes := []string{"Each figure is a function's own " + what + "."}
	if d.ByTotal {
		notes[0] = "Each figure is a function's " + what + ", with its callees."
	}
	if d.Runs[compare.After][0].Profile.Meta.ProgramOnly {
		notes = append(notes, "Native code counts for its caller; --program-only=false lists it.")
	}
	if d.By == compare.Share {
		notes = append(notes, "Shares add up, so when one grows the others shrink.")
	}
	if slices.ContainsFunc(rows, func(c *compare.Change) bool { return !d.ranked(c).Significant }) {
		notes = append(notes, "noise: runs of the same code can differ as much; more runs tell more.")
	}
	if slices.ContainsFunc(rows, func(c *compare.Change) bool { return c.Uncertain }) {
		notes = append(notes, "uncertain match: it moved or was edited, and may have been taken for one of its name.")
	}
	if rest > 0 {
		notes = append(notes,
			fmt.Sprintf("Not shown: %s that changed less; --top 0 lists all.", Count(rest, "function", "functions")))
	}
	return notes
}
