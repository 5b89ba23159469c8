package report

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/jitscope/jitscope/internal/model"
)

// columnContext is how much is shown before a column, which often points just past a function's name.
const columnContext = 40

type lineKey struct {
	path   string
	number int32
}

// units returns a long line in UTF-16, in which JavaScript's runtimes count columns.
func (l *Lister) units(key lineKey, text string) []uint16 {
	if l.longLines[key] == nil {
		l.longLines[key] = utf16.Encode([]rune(text))
	}
	return l.longLines[key]
}

// pieces cuts a long line down to the text at the function's own column, if it starts there, and at its frames'.
func (l *Lister) pieces(f *model.Function, key lineKey, text string, frames []int32) []Line {
	units := l.units(key, text)
	var start int32
	if f.File == key.path && f.Line == key.number && int(f.Column) <= len(units) {
		start = f.Column
	}
	columnOf := func(frame int32) int32 {
		if column := l.p.Frames[frame].Column; column > 0 && int(column) <= len(units) {
			return column
		}
		return start
	}
	var lines []Line
	add := func(column int32) {
		if n := len(lines); n > 0 && column <= lines[n-1].skipped+maxLineText-columnContext {
			return
		}
		line := Line{Number: key.number, skipped: max(column-1-columnContext, 0), Text: lineText(text)}
		if line.skipped > 0 {
			end := min(int(line.skipped)+maxLineText, len(units))
			line.Text = "…" + string(utf16.Decode(units[line.skipped:end]))
			if end < len(units) {
				line.Text += "…"
			}
		}
		lines = append(lines, line)
	}
	columns := []int32{start}
	if start == 0 && len(frames) > 0 {
		columns = nil
	}
	for _, frame := range frames {
		columns = append(columns, columnOf(frame))
	}
	slices.Sort(columns)
	for _, column := range columns {
		add(column)
	}
	for _, frame := range frames {
		at := slices.IndexFunc(lines, func(line Line) bool {
			return columnOf(frame) <= line.skipped+maxLineText-columnContext
		})
		lines[at].Frames = append(lines[at].Frames, frame)
	}
	return lines
}

// onlyPieces returns a long line with its start and its pieces in their columns, and blanks for the rest.
func onlyPieces(text string, skipped []int32) string {
	if len(skipped) == 0 {
		return lineText(text)
	}
	units := utf16.Encode([]rune(text))
	kept := slices.Repeat([]uint16{' '}, min(int(slices.Max(skipped))+maxLineText+1, len(units)))
	copy(kept, utf16.Encode([]rune(strings.TrimSuffix(lineText(text), "…"))))
	for _, from := range skipped {
		copy(kept[from:], units[from:min(int(from)+maxLineText, len(units))])
	}
	return string(utf16.Decode(kept))
}
