package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/jitscope/jitscope/internal/model/compare"
)

// Write writes the comparison for a terminal.
func (d *Diff) Write(dst io.Writer) error {
	var b strings.Builder
	for side, runs := range d.Runs {
		fmt.Fprintf(&b, "%-7s %s, %s\n", SideNames[side]+":", DescribeSide(runs), Clip(runs[0].Profile.Meta.Title, 80))
	}
	for _, fact := range d.facts() {
		fmt.Fprintf(&b, "%-7s %s\n", fact[0]+":", fact[1])
	}
	rows, rest := d.rows(false)
	const figures = "%9s %-5s %8s %8s"
	var table functionTable
	table.add(fmt.Sprintf(figures, "Change", "", "Before", "After"), "Function", "Where")
	for _, c := range rows {
		mark, where, values := "noise", Where(c.Profile, c.Function), d.sides(c)
		if d.ranked(c).Significant {
			mark = ""
		}
		if c.Uncertain {
			where += " (uncertain match)"
		}
		table.add(fmt.Sprintf(figures, d.signed(d.ranked(c)), mark, values[compare.Before], values[compare.After]),
			c.Function.Label, where)
	}
	b.WriteString("\n")
	table.write(&b)
	b.WriteString("\n" + strings.Join(d.notes(rows, rest), "\n") + "\n")
	if d.Verdict != nil {
		b.WriteString("\n" + GateHeadline(d.Verdict) + "\n")
		for _, reason := range d.Reasons(func(label string) string { return Clip(label, nameWidth) }) {
			b.WriteString("  " + reason + "\n")
		}
	}
	_, err := io.WriteString(dst, b.String())
	return err
}
