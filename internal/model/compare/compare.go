// Package compare tells what changed between the runs before and after an edit. It follows
// functions from run to run, measures them, and says which changes are beyond noise.
// Every output of a comparison shows these verdicts, and makes none of its own.
package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// The sides of a comparison, as indexes into its pairs.
const (
	Before = iota
	After
)

// By says what is compared.
type By string

// Time is the sum of the periods: seconds for a clock, and the count of any other event.
// Share is the fraction of a run's whole. Auto is Time where that compares, and otherwise Share.
const (
	Auto  By = ""
	Time  By = "time"
	Share By = "share"
)

// The units, besides the name of an event that is not a clock.
const (
	Seconds  = "seconds"
	Fraction = "fraction"
)

// Result is a comparison. It is valid for as long as its profiles are.
type Result struct {
	By   By
	Unit string
	Runs [2][]*Run
	// Whole is 1 on both sides of a comparison by share.
	Whole Measure
	// Outside is the part of it that no function has: in the program's view, the runtime's own threads and start-up.
	Outside Measure
	// Changes has each function that a run sampled. The largest change in Self is first.
	Changes []Change

	noise noise
}

// A Measure is the mean of each side's runs.
type Measure struct {
	Mean [2]float64
	// Significant says that the two differ by more than noise.
	Significant bool
}

// Delta is how much it grew.
func (m Measure) Delta() float64 { return m.Mean[After] - m.Mean[Before] }

// Change is one function on both sides.
type Change struct {
	// Function is a row of Profile, which is a later run if one has it.
	Function    *model.Function
	Profile     *model.Profile
	Self, Total Measure
	// Uncertain says that the two sides may be different functions.
	Uncertain bool
}

// Compare needs at least one profile on each side. It reads their sources to follow functions that moved.
func Compare(before, after []*model.Profile, by By) *Result {
	r := &Result{By: by}
	event := commonEvent(slices.Concat(before, after))
	for side, profiles := range [2][]*model.Profile{before, after} {
		for _, p := range profiles {
			r.Runs[side] = append(r.Runs[side], newRun(p, event))
		}
	}
	r.chooseUnit()
	r.noise = newNoise(r.By, r.Runs)
	r.Whole = r.measure(func(run *Run) float64 { return run.whole }, 1)
	outside := func(run *Run) float64 { return float64(run.outside) * run.scale }
	r.Outside = r.measure(outside, r.partOf(outside))
	r.Changes = follow(r.Runs)
	r.measureFunctions()
	r.sortChanges()
	return r
}

// SameEvent reports whether all runs sampled the same event.
func (r *Result) SameEvent() bool {
	name := r.Runs[Before][0].Event.Name
	return !slices.ContainsFunc(r.allRuns(), func(run *Run) bool { return run.Event.Name != name })
}

// RanToEnd reports whether every run shows a command from its start to its end.
func (r *Result) RanToEnd() bool {
	return !slices.ContainsFunc(r.allRuns(), func(run *Run) bool { return !run.Profile.RanToEnd() })
}

func (r *Result) allRuns() []*Run { return slices.Concat(r.Runs[Before], r.Runs[After]) }

// CanTime reports whether the runs' periods are in one unit.
func (r *Result) CanTime() bool {
	clocks := !slices.ContainsFunc(r.allRuns(), func(run *Run) bool { return !run.Event.IsTime })
	periods := !slices.ContainsFunc(r.allRuns(), func(run *Run) bool { return run.Event.Period == 0 })
	return periods && (clocks || r.SameEvent())
}

func (r *Result) chooseUnit() {
	event := r.Runs[Before][0].Event
	switch {
	case r.By == Share || !r.CanTime() || r.By == Auto && !r.RanToEnd():
		r.By, r.Unit = Share, Fraction
	case event.IsTime:
		r.By, r.Unit = Time, Seconds
	default:
		r.By, r.Unit = Time, event.Name
	}
	for _, run := range r.allRuns() {
		run.setUnit(r.By)
	}
}

// measure tests a quantity, which gets the given part of the risk of a false mark.
func (r *Result) measure(of func(*Run) float64, part float64) Measure {
	var values [2][]float64
	var m Measure
	for side, runs := range r.Runs {
		for _, run := range runs {
			values[side] = append(values[side], of(run))
		}
		m.Mean[side] = mean(values[side])
	}
	m.Significant = r.noise.exceeded(values, risk*part)
	return m
}

// partOf returns a quantity's share of all runs together.
func (r *Result) partOf(of func(*Run) float64) float64 {
	var part, whole float64
	for _, runs := range r.Runs {
		for _, run := range runs {
			part += of(run)
			whole += run.whole
		}
	}
	if whole == 0 {
		return 0
	}
	return part / whole
}

// measureFunctions divides the risk among the functions by their size (a weighted Bonferroni correction).
// So thousands of cold functions cannot raise false marks, nor hide a change in a hot one.
func (r *Result) measureFunctions() {
	self, total := map[*Run][]float64{}, map[*Run][]float64{}
	for _, run := range r.allRuns() {
		self[run], total[run] = run.byChange(len(r.Changes))
	}
	var depth float64
	for i := range r.Changes {
		depth += r.partOf(func(run *Run) float64 { return total[run][i] })
	}
	for i := range r.Changes {
		own := func(run *Run) float64 { return self[run][i] }
		held := func(run *Run) float64 { return total[run][i] }
		r.Changes[i].Self = r.measure(own, r.partOf(own))
		r.Changes[i].Total = r.measure(held, r.partOf(held)/max(depth, 1))
	}
}

// sortChanges also drops the functions that have no samples of the event.
func (r *Result) sortChanges() {
	var order []int32
	for i, c := range r.Changes {
		if c.Total.Mean != [2]float64{} {
			order = append(order, int32(i))
		}
	}
	slices.SortStableFunc(order, func(i, j int32) int {
		a, b := &r.Changes[i], &r.Changes[j]
		return cmp.Or(cmp.Compare(math.Abs(b.Self.Delta()), math.Abs(a.Self.Delta())),
			cmp.Compare(b.Self.Delta(), a.Self.Delta()), cmp.Compare(b.Self.Mean[After], a.Self.Mean[After]),
			cmp.Compare(a.Function.Label, b.Function.Label))
	})
	sorted, moved := make([]Change, len(order)), slices.Repeat([]int32{model.None}, len(r.Changes))
	for to, from := range order {
		sorted[to], moved[from] = r.Changes[from], int32(to)
	}
	r.Changes = sorted
	for _, run := range r.allRuns() {
		for function, change := range run.changeOf {
			run.changeOf[function] = moved[change]
		}
	}
}
