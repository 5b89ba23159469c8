package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Write writes the first most of the functions that have samples of their own, or all if most is 0.
func (d *Diff) Write(dst io.Writer, most int) error {
	var b strings.Builder
	for side, p := range d.Profiles {
		fmt.Fprintf(&b, "%-7s %s of %s, %s\n", [...]string{"Before:", "After:"}[side],
			Count(int(d.Samples[side]), "sample", "samples"), model.Printable(p.Events[d.Events[side]].Name),
			Clip(p.Meta.Title, 80))
	}
	rows := slices.DeleteFunc(slices.Clone(d.Changes), func(c Change) bool { return c.Self == [2]int64{} })
	rest := len(rows)
	if most > 0 {
		rows = rows[:min(len(rows), most)]
	}
	const figures = "%7s %-5s %7s %7s"
	var table functionTable
	table.add(fmt.Sprintf(figures, "Change", "", "Before", "After"), "Function", "Where")
	for _, c := range rows {
		shares, mark := [2]string{"-", "-"}, ""
		for side, total := range c.Total {
			if total > 0 {
				shares[side] = Share(c.Self[side], d.Whole[side])
			}
		}
		if c.Noise {
			mark = "noise"
		}
		table.add(fmt.Sprintf(figures, signedShare(c.Delta), mark, shares[Before], shares[After]), c.Label, c.Where)
	}
	b.WriteString("\n")
	table.write(&b)
	b.WriteString("\nEach figure is a function's own share of its run's samples.\n")
	if slices.ContainsFunc(rows, func(c Change) bool { return c.Noise }) {
		b.WriteString("noise: the change is within what sampling alone would cause; longer runs tell more.\n")
	}
	rest -= len(rows)
	if rest > 0 {
		fmt.Fprintf(&b, "Not shown: %s that changed less; --top 0 lists all.\n", Count(rest, "function", "functions"))
	}
	_, err := io.WriteString(dst, b.String())
	return err
}

func signedShare(delta float64) string {
	if math.Abs(delta) < 0.0005 {
		return "0.0%"
	}
	return fmt.Sprintf("%+.1f%%", 100*delta)
}
