package report

import (
	"strings"

	"github.com/rivo/uniseg"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	nameWidth  = 56
	whereWidth = 60
)

// A functionTable has rows of figures, a function and its place. Names line up in a terminal, whatever their script.
type functionTable [][3]string

// add takes the figures as they are printed, and the rest untrusted.
func (t *functionTable) add(figures, name, where string) {
	*t = append(*t, [3]string{figures, Clip(name, nameWidth), Clip(where, whereWidth)})
}

func (t functionTable) write(b *strings.Builder) {
	width := 0
	for _, row := range t {
		width = max(width, uniseg.StringWidth(row[1]))
	}
	for _, row := range t {
		padding := strings.Repeat(" ", width-uniseg.StringWidth(row[1]))
		b.WriteString(strings.TrimRight(row[0]+"  "+row[1]+padding+"  "+row[2], " ") + "\n")
	}
}

// Clip makes an untrusted name printable, and cuts its middle to fit a width in a terminal's columns.
func Clip(name string, width int) string {
	name = model.Printable(name)
	rest := uniseg.StringWidth(name)
	if rest <= width {
		return name
	}
	tail := width / 2
	var head strings.Builder
	room := width - tail - 1
	for rest > tail && name != "" {
		cluster, after, columns, _ := uniseg.FirstGraphemeClusterInString(name, -1)
		room -= columns
		if room >= 0 {
			head.WriteString(cluster)
		}
		name, rest = after, rest-columns
	}
	return head.String() + "…" + name
}
