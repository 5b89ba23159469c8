package compare

import (
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// Tree is the stacks of all runs. Its items are indexes into Changes.
type Tree struct {
	model.Tree
	// Self is what ends at each node, as the mean of each side.
	Self [2][]float64
	// Significant says of each node that what passes through it changed beyond noise.
	Significant []bool
}

// Tree merges the sampled stacks. The nodes of each depth share one risk of a false mark.
func (r *Result) Tree() *Tree {
	var merged model.Interner
	nodeOf := map[*Run][]int32{}
	for _, run := range r.allRuns() {
		nodeOf[run] = run.mergeInto(&merged)
	}
	t := &Tree{Tree: merged.Tree, Significant: make([]bool, merged.Len())}
	total := map[*Run][]float64{}
	for side, runs := range r.Runs {
		t.Self[side] = make([]float64, t.Len())
		for _, run := range runs {
			total[run] = make([]float64, t.Len())
			for call, weight := range run.self {
				if weight > 0 {
					node, value := nodeOf[run][call], float64(weight)*run.scale
					total[run][node] += value
					t.Self[side][node] += value / float64(len(runs))
				}
			}
			addUp(t.Parent, total[run])
		}
	}
	for node := range t.Significant {
		through := func(run *Run) float64 { return total[run][node] }
		t.Significant[node] = r.measure(through, r.partOf(through)).Significant
	}
	return t
}

// mergeInto returns the node of each call, or None for one without samples.
func (r *Run) mergeInto(merged *model.Interner) []int32 {
	calls := &r.Profile.Calls
	through := slices.Clone(r.self)
	addUp(calls.Parent, through)
	nodeOf := slices.Repeat([]int32{model.None}, calls.Len())
	for call, parent := range calls.Parent {
		if through[call] == 0 {
			continue
		}
		if parent != model.None {
			parent = nodeOf[parent]
		}
		nodeOf[call] = merged.Intern(parent, r.changeAt(calls.Item[call]))
	}
	return nodeOf
}

// addUp adds to each node all that is below it.
func addUp[T int64 | float64](parents []int32, values []T) {
	for node, parent := range slices.Backward(parents) {
		if parent != model.None {
			values[parent] += values[node]
		}
	}
}
