package compare

import (
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// Run is one recording of a side.
type Run struct {
	Profile *model.Profile
	Event   *model.Event // the one that is compared

	event    int
	self     []int64 // the weight that ends at each call
	outside  int64   // the weight without a stack
	changeOf []int32 // for each function
	// These are in the comparison's unit: all samples, a weight of 1, and what one sample stands for.
	whole, scale, grain float64
}

// commonEvent names an event that all profiles sampled, if it is the main one of any. Otherwise it returns "".
func commonEvent(profiles []*model.Profile) string {
	for _, p := range profiles {
		name := p.Events[p.Meta.Event].Name
		if !slices.ContainsFunc(profiles, func(other *model.Profile) bool { return findEvent(other, name) < 0 }) {
			return name
		}
	}
	return ""
}

func findEvent(p *model.Profile, name string) int {
	return slices.IndexFunc(p.Events, func(e model.Event) bool { return e.Name == name && e.Samples > 0 })
}

func newRun(p *model.Profile, name string) *Run {
	event := findEvent(p, name)
	if event < 0 {
		event = p.Meta.Event
	}
	r := &Run{Profile: p, Event: &p.Events[event], event: event, self: p.SelfWeights(event)}
	for i, e := range p.Samples.Event {
		if int(e) == event && p.Call(i) == model.None {
			r.outside += p.Weight(i)
		}
	}
	return r
}

func (r *Run) setUnit(by By) {
	switch {
	case by == Share:
		r.whole = 1
	case r.Event.IsTime:
		r.whole = float64(r.Event.Period) / 1e9
	default:
		r.whole = float64(r.Event.Period)
	}
	r.scale = r.whole / float64(max(r.Event.Whole(), 1))
	r.grain = r.whole / r.effectiveSamples()
}

// effectiveSamples is how many samples of equal weight would tell as much: Kish's effective sample size.
func (r *Run) effectiveSamples() float64 {
	var sum, squares float64
	for i, e := range r.Profile.Samples.Event {
		if int(e) == r.event {
			weight := float64(r.Profile.Weight(i))
			sum += weight
			squares += weight * weight
		}
	}
	return max(sum*sum/max(squares, 1), 1)
}

// changeAt returns the change that a frame belongs to.
func (r *Run) changeAt(frame int32) int32 { return r.changeOf[r.Profile.Frames[frame].Function] }

// byChange returns what ends in each function, and what passes through it.
func (r *Run) byChange(changes int) (self, total []float64) {
	own := make([]int64, changes)
	for call, weight := range r.self {
		own[r.changeAt(r.Profile.Calls.Item[call])] += weight
	}
	return r.inUnit(own), r.inUnit(r.Profile.Calls.Totals(r.self, changes, r.changeAt))
}

func (r *Run) inUnit(weights []int64) []float64 {
	values := make([]float64, len(weights))
	for i, weight := range weights {
		values[i] = float64(weight) * r.scale
	}
	return values
}
