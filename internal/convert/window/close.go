package window

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Result is a closed window. Its profile has events, processes, threads, samples and stacks, but no names yet.
//
// Every table is in the order in which the samples first use its rows, and has no other rows.
// So equal samples give an equal profile, however they were recorded.
type Result struct {
	Profile *model.Profile
	View    *image.View
	// Events has the recording's event for each of the profile's.
	Events []*perfdata.Event
	// Blocked has the threads that were still blocked at the end, for Block of the next window.
	Blocked []Sample
}

// Close cuts the samples into a profile. end is when the window ends, or 0 if that is not known.
func (w *Window) Close(end uint64) *Result {
	tree, nodes := w.stacks.finish()
	for i, ticket := range w.samples.Stack {
		w.samples.Stack[i] = nodes[ticket]
	}
	r := &Result{Blocked: w.endWaits(end, &tree, nodes)}
	w.addBlockedTime()
	if !slices.IsSorted(w.samples.Time) {
		sortByTime(&w.samples)
		w.disordered = true
	}
	if w.disordered {
		tree = inOrderOfUse(&tree, w.samples.Stack)
	}
	p := &model.Profile{Samples: w.samples, Stacks: tree}
	r.Profile = p
	r.Events = w.events.fill(p)

	var threads []*image.Thread
	var sampled []*image.Program
	for _, number := range renumber(p.Samples.Thread, len(w.threads)) {
		threads = append(threads, w.threads[number])
		sampled = append(sampled, w.threads[number].Program)
	}
	sites := renumber(p.Stacks.Item, len(w.images.Sites), model.TruncatedSite)
	r.View = image.NewView(w.images, sites, sampled, w.isChosen)
	describeTasks(p, r.View, threads)
	if n := p.Samples.Len(); n > 0 {
		p.Meta.Start, p.Meta.End = p.Samples.Time[0], p.Samples.Time[n-1]
	}
	return r
}

func describeTasks(p *model.Profile, view *image.View, threads []*image.Thread) {
	for _, program := range view.Programs {
		p.Processes = append(p.Processes, model.Process{
			PID: program.PID, Name: program.Name, Parent: view.Row(program.Parent),
			Start: program.Start, End: program.End,
		})
	}
	for _, t := range threads {
		p.Threads = append(p.Threads, model.Thread{
			Process: view.Row(t.Program), TID: t.TID, Name: t.Name, Earlier: slices.Clip(t.Earlier),
			Role: t.Role(), Start: t.Start, End: t.End,
		})
	}
}

// renumber gives the values of a column, which are below n, new numbers in order of first use.
// It returns the old value of each new number. The reserved ones come first.
func renumber[T int32 | uint16](column []T, n int, reserved ...T) (old []T) {
	next := make([]int32, n) // It holds the new number plus one.
	number := func(value T) T {
		if next[value] == 0 {
			old = model.Append(old, value)
			next[value] = int32(len(old))
		}
		return T(next[value] - 1)
	}
	for _, value := range reserved {
		number(value)
	}
	for i, value := range column {
		column[i] = number(value)
	}
	return old
}

// inOrderOfUse returns the tree that interning just these stacks in turn would give, and moves them to it.
func inOrderOfUse(tree *model.Tree, stacks []int32) (ordered model.Tree) {
	moved := make([]int32, tree.Len()) // It holds the new node plus one.
	var path []int32
	for i, node := range stacks {
		path = path[:0]
		for ; node != model.None && moved[node] == 0; node = tree.Parent[node] {
			path = append(path, node)
		}
		if node != model.None {
			node = moved[node] - 1
		}
		for _, old := range slices.Backward(path) {
			node = ordered.Add(node, tree.Item[old])
			moved[old] = node + 1
		}
		stacks[i] = node
	}
	return ordered
}

// sortByTime puts in place the blocked time, and the samples that came too late for the reorder window.
func sortByTime(s *model.Samples) {
	order := make([]int32, s.Len())
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(s.Time[a], s.Time[b]), cmp.Compare(a, b)) })
	*s = model.Samples{
		Time: permuted(s.Time, order), Period: permuted(s.Period, order), Stack: permuted(s.Stack, order),
		Thread: permuted(s.Thread, order), Event: permuted(s.Event, order), Cut: permuted(s.Cut, order),
	}
}

func permuted[T any](column []T, order []int32) []T {
	sorted := make([]T, len(column))
	for to, from := range order {
		sorted[to] = column[from]
	}
	return sorted
}
