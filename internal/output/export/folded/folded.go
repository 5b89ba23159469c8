// Package folded writes stacks as text, one line for each, as flame graph tools read them.
package folded

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

type line struct {
	thread string
	node   int32
}

// Write writes "THREAD;root;...;leaf COUNT" for the profile's main event.
func Write(dst io.Writer, p *model.Profile) error {
	tree, nodeOf := p.FunctionTree()
	var lines []line
	weights := map[line]int64{}
	for _, t := range p.Tallies(p.Meta.Event) {
		l := line{cmp.Or(t.Name, "[unknown]"), model.None}
		if t.Call != model.None {
			l.node = nodeOf[t.Call]
		}
		if weights[l] == 0 {
			lines = append(lines, l)
		}
		weights[l] += t.Weight
	}
	labels := make([]string, len(p.Functions))
	for i, f := range p.Functions {
		labels[i] = ";" + field(f.Label)
	}
	w := bufio.NewWriterSize(dst, 256<<10)
	var path []int32
	inOrder := make([]int64, len(lines))
	for i, l := range lines {
		inOrder[i] = weights[l]
	}
	for i, count := range p.Events[p.Meta.Event].Apportion(inOrder) {
		l := lines[i]
		if count == 0 {
			continue
		}
		path = path[:0]
		for node := l.node; node != model.None; node = tree.Parent[node] {
			path = append(path, tree.Item[node])
		}
		text := append(w.AvailableBuffer(), field(l.thread)...)
		for _, function := range slices.Backward(path) {
			text = append(text, labels[function]...)
		}
		text = strconv.AppendInt(append(text, ' '), count, 10)
		if _, err := w.Write(append(text, '\n')); err != nil {
			return err
		}
	}
	return w.Flush()
}

func field(name string) string { return strings.ReplaceAll(model.Printable(name), ";", ":") }
