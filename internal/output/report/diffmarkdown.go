package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/jitscope/jitscope/internal/model/compare"
)

// WriteMarkdown writes the comparison for a pull request: the verdict, then the real changes, and the rest folded away.
func (d *Diff) WriteMarkdown(dst io.Writer) error {
	var b strings.Builder
	if d.Verdict == nil {
		b.WriteString("### Before and after\n\n")
	} else {
		b.WriteString("### " + GateHeadline(d.Verdict) + "\n\n")
		for _, reason := range d.Reasons(func(label string) string { return diffCode(label, nameWidth) }) {
			b.WriteString("1. " + reason + "\n")
		}
		if d.Verdict.Failed() {
			b.WriteString("\n")
		}
	}
	for side, runs := range d.Runs {
		fmt.Fprintf(&b, "- %s: %s, %s\n", SideNames[side], diffCode(runs[0].Profile.Meta.Title, 80),
			diffCode(DescribeSide(runs), 80))
	}
	for _, fact := range d.facts() {
		fmt.Fprintf(&b, "- %s: %s\n", fact[0], fact[1])
	}
	for _, w := range d.Warnings {
		fmt.Fprintf(&b, "- Warning: %s\n", diffCode(w.Message, 200))
	}
	rows, rest := d.rows(false)
	var changed, noise []*compare.Change
	for _, c := range rows {
		if d.ranked(c).Significant {
			changed = append(changed, c)
		} else {
			noise = append(noise, c)
		}
	}
	if len(changed) == 0 {
		b.WriteString("\nNone of the largest changes is beyond noise.\n")
	}
	d.markdownTable(&b, changed)
	if len(noise) > 0 {
		fmt.Fprintf(&b, "\n<details><summary>%s within noise</summary>\n", Count(len(noise), "change", "changes"))
		d.markdownTable(&b, noise)
		b.WriteString("\n</details>\n")
	}
	b.WriteString("\n" + strings.Join(d.notes(rows, rest), "\n") + "\n")
	_, err := io.WriteString(dst, b.String())
	return err
}

func (d *Diff) markdownTable(b *strings.Builder, rows []*compare.Change) {
	if len(rows) == 0 {
		return
	}
	b.WriteString("\n| Change | Before | After | Function | Where |\n| ---: | ---: | ---: | --- | --- |\n")
	cell := func(text string, width int) string { return strings.ReplaceAll(diffCode(text, width), "|", `\|`) }
	for _, c := range rows {
		name, values := cell(c.Function.Label, nameWidth), d.sides(c)
		if c.Uncertain {
			name += " (uncertain match)"
		}
		fmt.Fprintf(b, "| %s | %s | %s | %s | %s |\n", d.signed(d.ranked(c)), values[compare.Before],
			values[compare.After], name, cell(Where(c.Profile, c.Function), whereWidth))
	}
}

// diffCode makes a code span of untrusted text, so that it cannot link, mention anyone or add markup.
func diffCode(text string, width int) string {
	if text == "" {
		return ""
	}
	// A backslash before a bar would undo the bar's escape in a table.
	text = strings.ReplaceAll(Clip(text, width), `\|`, `\ |`)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
