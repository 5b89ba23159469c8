package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Share formats part of a whole as a percentage. Something is never shown as nothing.
func Share(part, whole int64) string {
	percent := 100 * float64(part) / float64(max(whole, 1))
	if part > 0 && percent < 0.05 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", percent)
}

// Count formats a number of things, such as "1 thread" or "1,200 samples".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits + " " + many
}

// Summary writes the overview of a profile's main event, for a terminal.
func Summary(dst io.Writer, p *model.Profile, shape Shape) error {
	var b strings.Builder
	o := newOverview(p, shape, nativeRows)
	b.WriteString(Clip(p.Meta.Title, 100) + "\n" + strings.Join(o.heading(), "\n") + "\n")
	for _, s := range o.sections() {
		s.writeText(&b)
	}
	_, err := io.WriteString(dst, b.String())
	return err
}

func (s section) writeText(b *strings.Builder) {
	b.WriteString("\n")
	if s.title != "" {
		b.WriteString(s.title + "\n")
	}
	if len(s.rows) > 0 {
		s.table().write(b)
	}
	for _, n := range s.notes {
		if n.label == "" {
			b.WriteString("  " + n.text + "\n")
			continue
		}
		fmt.Fprintf(b, "%-12s%s\n", n.label+":", n.text)
		if n.fix != "" {
			fmt.Fprintf(b, "%-12sfix: %s\n", "", n.fix)
		}
	}
}

func (s section) table() (table functionTable) {
	widths := slices.Repeat([]int{len(" 100.0%")}, len(s.figures))
	for _, r := range s.rows {
		for i, figure := range r.figures {
			widths[i] = max(widths[i], len(figure))
		}
	}
	for _, r := range slices.Concat([]sectionRow{{s.figures, "Function", "Where"}}, s.rows) {
		var figures []string
		for i, figure := range r.figures {
			figures = append(figures, fmt.Sprintf("%*s", widths[i], figure))
		}
		table.add(strings.Join(figures, " "), r.function, r.where)
	}
	return table
}

// Where says where a function is: its source position, or else its module.
func Where(p *model.Profile, f *model.Function) string {
	switch {
	case f.File != "" && f.Line > 0:
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	case f.File != "":
		return f.File
	case f.Module != model.None && f.Name != "" && !p.Modules[f.Module].FromMemory:
		return p.Modules[f.Module].Name
	}
	return ""
}

func byCount[K cmp.Ordered](counts map[K]int64) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// shares lists the largest counts, and adds up the others.
func shares(counts map[string]int64, total int64, most int) string {
	var parts []string
	var rest int64
	for i, name := range byCount(counts) {
		if i < most {
			parts = append(parts, Share(counts[name], total)+" "+Clip(name, 100))
		} else {
			rest += counts[name]
		}
	}
	if rest > 0 {
		parts = append(parts, Share(rest, total)+" elsewhere")
	}
	return strings.Join(parts, ", ")
}
