package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// NoiseLimit is the number of standard errors that chance stays within 99 times in 100.
const NoiseLimit = 2.576

// The sides of a Diff, as indexes into its pairs.
const (
	Before = iota
	After
)

// Diff compares two profiles, function by function.
type Diff struct {
	Profiles [2]*model.Profile
	Events   [2]int   // the one compared in each; of the same name if both have one
	Samples  [2]int64 // of those events
	Whole    [2]int64 // their weight
	// Effective is how many samples of equal weight would tell as much.
	Effective [2]float64
	// Changes has a row for each function of either profile. The largest change in self share is first.
	Changes []Change
	// ChangeOf gives the index in Changes for each function of each profile.
	ChangeOf [2][]int32
}

// Change is one function in both profiles.
type Change struct {
	Label, Where string
	Function     [2]int32 // None where it was not sampled
	Self, Total  [2]int64
	// Delta is the change in self share, from -1 to 1. Noise says that chance alone could explain it.
	Delta float64
	Noise bool
}

// Compare matches the functions of two profiles.
func Compare(before, after *model.Profile) *Diff {
	d := &Diff{Profiles: [2]*model.Profile{before, after}, Events: commonEvent(before, after)}
	var rows [2][]Row
	for side, p := range d.Profiles {
		d.Samples[side] = int64(p.Events[d.Events[side]].Samples)
		d.Whole[side] = p.Events[d.Events[side]].Whole()
		d.Effective[side] = effectiveSamples(p, d.Events[side])
		d.ChangeOf[side], rows[side] = make([]int32, len(p.Functions)), make([]Row, len(p.Functions))
		for _, row := range Top(p, d.Events[side]) {
			rows[side][row.Function] = row
		}
	}
	for _, pair := range matchFunctions(d.Profiles) {
		c := Change{Function: pair}
		for side, function := range pair {
			if function != model.None {
				p := d.Profiles[side]
				c.Label, c.Where = p.Functions[function].Label, Where(p, &p.Functions[function])
				c.Self[side], c.Total[side] = rows[side][function].Self, rows[side][function].Total
			}
		}
		c.Delta, c.Noise = d.Shift(c.Self)
		d.Changes = append(d.Changes, c)
	}
	slices.SortStableFunc(d.Changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(math.Abs(b.Delta), math.Abs(a.Delta)), cmp.Compare(b.Delta, a.Delta),
			cmp.Compare(a.Label, b.Label))
	})
	for i, c := range d.Changes {
		for side, function := range c.Function {
			if function != model.None {
				d.ChangeOf[side][function] = int32(i)
			}
		}
	}
	return d
}

func commonEvent(before, after *model.Profile) [2]int {
	like := func(p *model.Profile, name string) int {
		return slices.IndexFunc(p.Events, func(e model.Event) bool { return e.Name == name && e.Samples > 0 })
	}
	b, a := before.Meta.Event, after.Meta.Event
	if same := like(after, before.Events[b].Name); same >= 0 {
		return [2]int{b, same}
	}
	if same := like(before, after.Events[a].Name); same >= 0 {
		return [2]int{same, a}
	}
	return [2]int{b, a}
}

// effectiveSamples is Kish's effective sample size.
func effectiveSamples(p *model.Profile, event int) float64 {
	var sum, squares float64
	for i, e := range p.Samples.Event {
		if int(e) == event {
			weight := float64(p.Weight(i))
			sum += weight
			squares += weight * weight
		}
	}
	return max(sum*sum/max(squares, 1), 1)
}

// Shift returns the change in share between two weights, and whether
// it is within sampling noise, by a two-proportion z-test.
func (d *Diff) Shift(weights [2]int64) (delta float64, noise bool) {
	wholeBefore, wholeAfter := float64(max(d.Whole[Before], 1)), float64(max(d.Whole[After], 1))
	before, after := float64(weights[Before]), float64(weights[After])
	delta = (after*wholeBefore - before*wholeAfter) / (wholeBefore * wholeAfter)
	n, m := d.Effective[Before], d.Effective[After]
	pooled := min((before/wholeBefore*n+after/wholeAfter*m)/(n+m), 1)
	// Half a sample on each side allows for counts being whole, which matters when they are small.
	return delta, math.Abs(delta)-(1/n+1/m)/2 <= NoiseLimit*math.Sqrt(pooled*(1-pooled)*(1/n+1/m))
}

// Tree merges the calls of both profiles. Its items are indexes into Changes.
// self has, for each side, the weight that ends at each node.
func (d *Diff) Tree() (tree model.Tree, self [2][]int64) {
	var merged model.Interner
	var nodeOf [2][]int32
	for side, p := range d.Profiles {
		nodeOf[side] = make([]int32, p.Calls.Len())
		for call, parent := range p.Calls.Parent {
			if parent != model.None {
				parent = nodeOf[side][parent]
			}
			nodeOf[side][call] = merged.Intern(parent, d.ChangeOf[side][p.Frames[p.Calls.Item[call]].Function])
		}
	}
	for side, p := range d.Profiles {
		self[side] = make([]int64, merged.Len())
		for call, count := range p.SelfWeights(d.Events[side]) {
			self[side][nodeOf[side][call]] += count
		}
	}
	return merged.Tree, self
}
