package report

import (
	"io"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// SummaryMarkdown writes the summary, and the warnings, as GitHub's Markdown.
func SummaryMarkdown(dst io.Writer, p *model.Profile, shape Shape) error {
	var b strings.Builder
	o := newOverview(p, shape, nativeRows)
	b.WriteString("## " + verbatim(Clip(p.Meta.Title, 100)) + "\n")
	for _, line := range o.heading() {
		b.WriteString("\n" + inert(line) + "\n")
	}
	for _, s := range append(o.sections(), warningSection(p)) {
		s.writeMarkdown(&b)
	}
	_, err := io.WriteString(dst, b.String())
	return err
}

func warningSection(p *model.Profile) (s section) {
	seen, reach := map[string]int{}, newReach(p)
	for _, d := range p.Diagnostics {
		seen[d.Code]++
		if seen[d.Code] <= perCode {
			s.title = "Warnings"
			s.notes = append(s.notes, note{d.Code, reach.text(d), model.Printable(d.Fix)})
		}
	}
	return s
}

func (s section) writeMarkdown(b *strings.Builder) {
	if s.title != "" {
		b.WriteString("\n### " + inert(s.title) + "\n")
	}
	if len(s.rows) > 0 {
		b.WriteString("\n| " + strings.Join(s.figures, " | ") + " | Function | Where |\n")
		b.WriteString(strings.Repeat("| ---: ", len(s.figures)) + "| --- | --- |\n")
	}
	for _, r := range s.rows {
		// A bar ends a cell even inside a code span.
		cell := func(text string) string { return strings.ReplaceAll(verbatim(Clip(text, 200)), "|", `\|`) }
		cells := slices.Concat(r.figures, []string{cell(r.function), cell(r.where)})
		b.WriteString("| " + strings.Join(cells, " | ") + " |\n")
	}
	if len(s.notes) > 0 {
		b.WriteString("\n")
	}
	for _, n := range s.notes {
		b.WriteString("- ")
		if n.label != "" {
			b.WriteString("**" + inert(n.label) + ":** ")
		}
		b.WriteString(inert(n.text))
		if n.fix != "" {
			b.WriteString(". Fix: " + inert(n.fix))
		}
		b.WriteString("\n")
	}
}

// verbatim puts printable text in a code span that nothing in it can end.
func verbatim(text string) string {
	if text == "" {
		return ""
	}
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// inert makes a printable sentence plain text. Each word that could be markup, a link or a mention becomes code.
func inert(sentence string) string {
	words := strings.Split(sentence, " ")
	for i, word := range words {
		isFigure := strings.Trim(word, "<0123456789.%,;") == ""
		isLink := strings.Contains(strings.TrimSuffix(word, ":"), ":") || strings.Contains(word, "www.")
		startsBlock := i == 0 && strings.IndexAny(word, "-+=") == 0
		if !isFigure && (isLink || startsBlock || strings.ContainsAny(word, "\\`*_[]<>&|~#@$!")) {
			words[i] = verbatim(word)
		}
	}
	return strings.Join(words, " ")
}
