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
	for i, count := range apportion(lines, weights, &p.Events[p.Meta.Event]) {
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

// apportion returns each line's weight in samples of the mean period. The largest
// remainders are rounded up, so that the counts add up to the number of samples.
func apportion(lines []line, weights map[line]int64, event *model.Event) []int64 {
	counts := make([]int64, len(lines))
	var whole int64
	for i, l := range lines {
		counts[i] = weights[l]
		whole += weights[l]
	}
	if !event.Varies {
		return counts
	}
	remainders, order := make([]float64, len(lines)), make([]int, len(lines))
	left := int64(event.Samples)
	for i, weight := range counts {
		exact := float64(weight) / float64(whole) * float64(event.Samples)
		counts[i], order[i] = int64(exact), i
		remainders[i] = exact - float64(counts[i])
		left -= counts[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, i := range order[:min(max(left, 0), int64(len(order)))] {
		counts[i]++
	}
	return counts
}

func field(name string) string { return strings.ReplaceAll(model.Printable(name), ";", ":") }
