package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// These keep an ordinary run from having findings, which would only teach people to skip them.
const (
	// leastSamples is how many a finding must rest on.
	leastSamples     = 50
	collectorPercent = 15
	compilerPercent  = 40
	// A function stays slow if it has slowPercent of all samples, and nine tenths of its own, in one slow tier.
	slowPercent = 5
	// A healthy function gets a few versions in a tier: one for calls, and one for each loop that it is entered at.
	manyVersions      = 6
	recompiledPercent = 1
	// findingsPerCode bounds the functions that are named for one reason.
	findingsPerCode = 3
)

// A finding is something that stands out.
type finding struct {
	code     string
	function int32 // or None
	weight   int64
	// text follows the function's name, if there is one. It holds nothing untrusted but printable tiers.
	text string
}

// A running is how the program's functions ran.
type running struct {
	*overview
	// own is each function's weight in its own code, by level, and collected that of the collections that it set off.
	own       map[int32]*[model.Stub + 1]int64
	collected map[int32]int64
	versions  map[versionKey]map[int32]bool
	// compiled is the weight in each function's compiled versions, with what was inlined into them.
	compiled  map[int32]int64
	optimizes bool
}

// Each thread can have a heap of its own, and so compile a function once for itself.
type versionKey struct {
	function, thread int32
	tier             string
}

// find takes each sample's part, each call's innermost frame of the program, and the weight at each such frame.
func find(o *overview, parts []model.Part, innermost []int32, byFrame []int64) []finding {
	r := &running{
		overview: o, own: map[int32]*[model.Stub + 1]int64{}, collected: map[int32]int64{},
		versions: map[versionKey]map[int32]bool{}, compiled: map[int32]int64{},
	}
	r.optimizes = slices.ContainsFunc(o.p.Symbols, func(s model.Symbol) bool { return s.Tier.Level == model.Optimized })
	// Few functions have enough samples for any finding, and only those are looked into.
	weights := make([]int64, len(o.p.Functions))
	for i, weight := range byFrame {
		frame := &o.p.Frames[i]
		weights[frame.Function] += weight
		if host := r.hostOf(frame); host != frame.Function {
			weights[host] += weight
		}
	}
	matters := make([]bool, len(byFrame))
	for i, weight := range byFrame {
		frame := &o.p.Frames[i]
		matters[i] = weight > 0 && r.reaches(max(weights[frame.Function], weights[r.hostOf(frame)]), recompiledPercent)
	}
	// Most samples repeat an earlier one.
	type key struct {
		frame, thread int32
		part          model.Part
	}
	sums := map[key]int64{}
	for i, part := range parts {
		call := o.p.Call(i)
		if o.shows(i) && call != model.None && innermost[call] != model.None && matters[innermost[call]] {
			sums[key{innermost[call], o.p.Samples.Thread[i], part}] += o.p.Weight(i)
		}
	}
	for k, weight := range sums {
		r.add(&o.p.Frames[k.frame], k.thread, k.part, weight)
	}
	return slices.Concat(r.overheads(), worst(r.slow()), worst(r.recompiled()))
}

// hostOf returns the function whose code holds a frame.
func (r *running) hostOf(frame *model.Frame) int32 {
	if symbol := r.p.Sites[frame.Site].Symbol; symbol != model.None {
		return r.p.Symbols[symbol].Function
	}
	return frame.Function
}

func (r *running) add(frame *model.Frame, thread int32, part model.Part, weight int64) {
	if part == model.InCollector {
		r.collected[frame.Function] += weight
	}
	symbol := r.p.Sites[frame.Site].Symbol
	if symbol == model.None {
		return
	}
	s := &r.p.Symbols[symbol]
	if part == model.InProgram {
		if r.own[frame.Function] == nil {
			r.own[frame.Function] = new([model.Stub + 1]int64)
		}
		r.own[frame.Function][s.Tier.Level] += weight
	}
	if s.Tier.Level == model.MidTier || s.Tier.Level == model.Optimized {
		key := versionKey{s.Function, thread, s.Tier.Name}
		if r.versions[key] == nil {
			r.versions[key] = map[int32]bool{}
		}
		r.versions[key][symbol] = true
		r.compiled[s.Function] += weight
	}
}

func (r *running) reaches(weight int64, percent int64) bool {
	return 100*weight >= percent*r.whole && r.event.InSamples(weight) >= leastSamples
}

func (r *running) overheads() (found []finding) {
	if weight := r.parts[model.Collector]; r.reaches(weight, collectorPercent) {
		found = append(found, finding{"collector", model.None, weight,
			"The collector takes " + r.share(weight) + "; allocate less, or give the heap more room"})
		if functions := byCount(r.collected); len(functions) > 0 && 4*r.collected[functions[0]] >= weight {
			caused := r.collected[functions[0]]
			found = append(found, finding{"allocates", functions[0], caused,
				"sets off collections that take " + r.share(caused)})
		}
	}
	if weight := r.parts[model.Compiler]; r.reaches(weight, compilerPercent) {
		found = append(found, finding{"compiler", model.None, weight,
			"The compiler takes " + r.share(weight) + "; if that is warm-up, leave it out with --from"})
	}
	return found
}

func (r *running) ownWeight(function int32) (sum int64) {
	if levels := r.own[function]; levels != nil {
		for _, weight := range levels {
			sum += weight
		}
	}
	return sum
}

func (r *running) slow() (found []finding) {
	for function, levels := range r.own {
		if r.p.Functions[function].Tier != "" {
			continue // With tiers split, it is only one tier of a function.
		}
		stays := func(weight int64) bool {
			return r.reaches(weight, slowPercent) && 10*weight >= 9*r.ownWeight(function)
		}
		interpreted := levels[model.Interpreted]
		switch unoptimized := interpreted + levels[model.Baseline]; {
		case stays(interpreted):
			found = append(found, finding{"interpreted", function, interpreted,
				"stays interpreted, and takes " + r.share(interpreted) + " there"})
		case r.optimizes && stays(unoptimized):
			found = append(found, finding{"unoptimized", function, unoptimized,
				"stays unoptimized, and takes " + r.share(unoptimized) + " there"})
		}
	}
	return found
}

// recompiled suspects the functions that were sampled in many versions. Only then does it ask for all
// compilations, which cost far more, and tell replaced code from that for loops and workers.
func (r *running) recompiled() (found []finding) {
	suspects := map[int32]versionKey{}
	for key, versions := range r.versions {
		most, seen := suspects[key.function]
		more := cmp.Or(cmp.Compare(len(versions), len(r.versions[most])), cmp.Compare(most.tier, key.tier)) > 0
		if len(versions) >= manyVersions && r.reaches(r.compiled[key.function], recompiledPercent) && (!seen || more) {
			suspects[key.function] = key
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	replaced := replacements(r.p)
	for function, key := range suspects {
		text := "is compiled again and again: "
		switch times, announced := replaced[function]; {
		case !announced: // A perf map has no times.
			text += fmt.Sprintf("at least %d times by %s", len(r.versions[key]), Clip(key.tier, 20))
		case times >= manyVersions-1:
			text += fmt.Sprintf("its optimized code was replaced %d times", times)
		default:
			continue
		}
		found = append(found, finding{"recompiled", function, r.compiled[function], text})
	}
	return found
}

func worst(found []finding) []finding {
	slices.SortFunc(found, func(a, b finding) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.function, b.function))
	})
	return found[:min(len(found), findingsPerCode)]
}

// message returns the finding as a printable sentence.
func (f finding) message(p *model.Profile) string {
	if f.function == model.None {
		return f.text
	}
	function := &p.Functions[f.function]
	row := rowOf(p, function)
	name := Clip(row.function, nameWidth)
	if function.File != "" {
		name += " (" + Clip(row.where, whereWidth) + ")"
	}
	return name + " " + f.text
}
