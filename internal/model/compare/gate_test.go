package compare_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/model/compare"
)

// flat returns a finished run in which a root, function 0, calls each other one. A sample is a millisecond.
func flat(root string, samples []int) *model.Profile {
	p := &model.Profile{
		Events:    []model.Event{{Name: "cpu-clock", IsTime: true}},
		Processes: []model.Process{{PID: 1, Parent: model.None, Start: 1, End: 2}},
		Threads:   []model.Thread{{TID: 1}},
	}
	for i, count := range slices.Concat([]int{0}, samples) {
		name, parent := fmt.Sprint("f", i), int32(0)
		if i == 0 {
			name, parent = root, model.None
		}
		p.Functions = append(p.Functions, model.Function{Name: name, Label: name, Kind: model.JIT})
		p.Frames = append(p.Frames, model.Frame{Function: int32(i)})
		p.CallOf = append(p.CallOf, p.Calls.Add(parent, int32(i)))
		for range count {
			p.Samples.Stack = append(p.Samples.Stack, int32(i))
		}
	}
	n := len(p.Samples.Stack)
	p.Samples.Time, p.Samples.Event = make([]uint64, n), make([]uint16, n)
	p.Samples.Period = slices.Repeat([]uint64{1e6}, n)
	p.CountSamples()
	return p
}

func once(samples ...int) []*model.Profile { return []*model.Profile{flat("main", samples)} }

// A world makes runs of a program whose functions' times fall off as 1/rank.
type world struct {
	functions, samples, runs int
	// machine is the spread of the speed of whole runs, and own that of each function.
	machine, own float64
}

// side makes the third function, or else the last, slower by a part of the whole.
func (w world) side(random *rand.Rand, slower float64) (runs []*model.Profile) {
	var sum float64
	for rank := range w.functions {
		sum += 1 / float64(rank+1)
	}
	for range w.runs {
		speed := math.Exp(w.machine * random.NormFloat64())
		samples := make([]int, w.functions)
		for rank := range samples {
			share := 1 / float64(rank+1) / sum
			if rank == min(2, w.functions-1) {
				share += slower
			}
			left := share * float64(w.samples) * speed * math.Exp(w.own*random.NormFloat64())
			for left -= random.ExpFloat64(); left > 0; left -= random.ExpFloat64() {
				samples[rank]++
			}
		}
		runs = append(runs, flat("main", samples))
	}
	return runs
}

func TestGateInSimulatedRuns(t *testing.T) {
	const trials = 100
	for name, w := range map[string]world{
		"quiet machine": {functions: 50, samples: 2000, runs: 3, machine: 0.02, own: 0.02},
		"busy machine":  {functions: 50, samples: 2000, runs: 3, machine: 0.10, own: 0.05},
		"wild machine":  {functions: 50, samples: 2000, runs: 3, machine: 0.15, own: 0.10},
		"single runs":   {functions: 50, samples: 2000, runs: 1, machine: 0.05, own: 0.05},
		"one function":  {functions: 1, samples: 2000, runs: 3, machine: 0.05},
		"short runs":    {functions: 50, samples: 200, runs: 3, machine: 0.05, own: 0.05},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		var alarms, caught int
		for range trials {
			before := w.side(random, 0)
			if compare.Compare(before, w.side(random, 0), compare.Auto).Gate(0.1).Failed() {
				alarms++
			}
			if compare.Compare(before, w.side(random, 0.3), compare.Auto).Gate(0.1).Failed() {
				caught++
			}
		}
		t.Logf("%s: %d false alarms and %d regressions caught, of %d", name, alarms, caught, trials)
		if alarms > trials/20 || caught < trials*19/20 {
			t.Errorf("%s: the gate errs more than once in 20", name)
		}
	}
}

func TestThousandsOfUnchangedFunctionsStayUnmarked(t *testing.T) {
	const trials = 20
	w, random := world{functions: 3000, samples: 30_000, runs: 1, machine: 0.05, own: 0.08}, rand.New(rand.NewPCG(3, 4))
	marks := 0
	for range trials {
		for _, c := range compare.Compare(w.side(random, 0), w.side(random, 0), compare.Auto).Changes {
			if c.Self.Significant {
				marks++
			}
		}
	}
	t.Logf("%d marks in %d comparisons", marks, trials)
	if marks > 1 {
		t.Error("that is too many")
	}
}

func TestOnlyTheDoubledFunctionIsMarked(t *testing.T) {
	r := compare.Compare(once(500, 500, 500, 500), once(500, 1000, 500, 500), compare.Auto)
	first := r.Changes[0]
	if r.Unit != compare.Seconds || first.Function.Name != "f2" || math.Abs(first.Self.Delta()-0.5) > 1e-9 {
		t.Errorf("%+v leads, in %s", first, r.Unit)
	}
	tree := r.Tree()
	for node, change := range tree.Item {
		c := r.Changes[change]
		if want := change == 0; c.Self.Significant != want || tree.Significant[node] != want {
			t.Errorf("%s: marked %v, and its box %v", c.Function.Name, c.Self.Significant, tree.Significant[node])
		}
		if got := [2]float64{tree.Self[0][node], tree.Self[1][node]}; got != c.Self.Mean {
			t.Errorf("the tree has %v for %+v", got, c)
		}
	}
	if !r.Gate(0.24).Failed() || r.Gate(0.26).Failed() {
		t.Error("it grew by 25% of the earlier whole")
	}
}

func TestGateSeesTheWholeAndIgnoresGains(t *testing.T) {
	fast, slow := once(slices.Repeat([]int{50}, 40)...), once(slices.Repeat([]int{100}, 40)...)
	if g := compare.Compare(fast, slow, compare.Auto).Gate(0.1); !g.Whole || len(g.Self) > 0 {
		t.Errorf("all doubled: %+v", g)
	}
	if compare.Compare(slow, fast, compare.Auto).Gate(0).Failed() {
		t.Error("a gain fails")
	}
	if compare.Compare(fast, slow, compare.Share).Gate(0).Failed() {
		t.Error("equal shares fail")
	}
	renamed := []*model.Profile{flat("start", slices.Repeat([]int{50}, 40))}
	if compare.Compare(fast, renamed, compare.Auto).Gate(0.1).Failed() {
		t.Error("a renamed caller fails")
	}
}

func TestTimeIsForCommandsThatRanToTheirEnd(t *testing.T) {
	const none = model.None
	for name, test := range map[string]struct {
		processes []model.Process // The last one is sampled.
		want      compare.By
	}{
		"launched": {[]model.Process{{PID: 1, Parent: none, End: 1}, {PID: 1, Start: 1, End: 5}}, compare.Time},
		"cut off":  {[]model.Process{{PID: 1, Parent: none, End: 1}, {PID: 1, Start: 1}}, compare.Share},
		"attached": {[]model.Process{{PID: 1, Parent: none, End: 5}}, compare.Share},
		"a server's worker": {
			[]model.Process{{PID: 1, Parent: none}, {PID: 2, Start: 1, End: 5}}, compare.Share,
		},
		"a child stays": {
			[]model.Process{{PID: 1, Parent: none, Start: 1, End: 5}, {PID: 2, Start: 2}}, compare.Time,
		},
	} {
		after := once(10)
		after[0].Processes, after[0].Threads[0].Process = test.processes, int32(len(test.processes)-1)
		if got := compare.Compare(once(10), after, compare.Auto).By; got != test.want {
			t.Errorf("%s: by %s", name, got)
		}
	}
}
