package jitcode

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/jitnote"
)

// Inlining is the tree of the calls that were inlined into some code.
type Inlining struct {
	calls   []jitnote.Inline // by start, and outer ones first
	parents []int32          // -1 for a call in the code's own function
}

// NewInlining nests calls by their ranges. One that runs past the end of its caller is cut there.
func NewInlining(calls []jitnote.Inline) *Inlining {
	byStart := func(a, b jitnote.Inline) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) }
	t := &Inlining{}
	var open []int32
	for _, call := range slices.SortedStableFunc(slices.Values(calls), byStart) {
		for len(open) > 0 && t.calls[open[len(open)-1]].End <= call.Start {
			open = open[:len(open)-1]
		}
		if call.Start >= call.End || call.Name == "" || len(open) == MaxFrames {
			continue
		}
		parent := int32(-1)
		if len(open) > 0 {
			parent = open[len(open)-1]
			call.End = min(call.End, t.calls[parent].End)
		}
		open = append(open, int32(len(t.calls)))
		t.calls, t.parents = append(t.calls, call), append(t.parents, parent)
	}
	return t
}

// At returns the calls that hold an offset, outermost first.
func (t *Inlining) At(offset uint64) (calls []*jitnote.Inline) {
	after := sort.Search(len(t.calls), func(i int) bool { return uint64(t.calls[i].Start) > offset })
	for i := int32(after - 1); i >= 0; i = t.parents[i] {
		if offset < uint64(t.calls[i].End) {
			calls = append(calls, &t.calls[i])
		}
	}
	slices.Reverse(calls)
	return calls
}
