package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

// AllRows is the Shape.Rows that cuts no table.
const AllRows = -1

// Shape says how a summary's tables are cut. The zero value gives each its usual length, by self time.
type Shape struct {
	Rows    int
	ByTotal bool
}

// first returns the rows that a table shows.
func first[T any](rows []T, shape Shape, usual int) []T {
	most := cmp.Or(shape.Rows, usual)
	if most == AllRows {
		return rows
	}
	return rows[:min(len(rows), most)]
}

// An overview is what a summary says of the main event, before it is put as text, Markdown or JSON.
type overview struct {
	p     *model.Profile
	shape Shape
	event *model.Event
	// inProgram is the part of the whole that has the program on its stack.
	whole, inProgram int64

	// program is the view of Filter.ProgramOnly, and functions that of all frames.
	program, functions []Row
	lines              []hotLine
	// parts is nil where it would tell nothing: without the other frames, or for time spent blocked.
	parts          map[string]int64
	tiers, unnamed map[string]int64
	cuts           map[model.Cut]int64
	findings       []finding
}

// A hotLine is a line of the program, with the weight of the samples in it and in what it calls outside the program.
type hotLine struct {
	function int32
	model.Position
	self int64
}

// newOverview works out at least the rows of a table that has usual rows by default.
func newOverview(p *model.Profile, shape Shape, usual int) *overview {
	o := &overview{p: p, shape: shape, event: &p.Events[p.Meta.Event]}
	o.whole = o.event.Whole()
	if o.whole == 0 {
		return o
	}
	self, own, innermost := p.SelfWeights(p.Meta.Event), p.ProgramFunctions(), p.ProgramFrames()
	byFrame, byProgramFrame := make([]int64, len(p.Frames)), make([]int64, len(p.Frames))
	for call, weight := range self {
		byFrame[p.Calls.Item[call]] += weight
		if frame := innermost[call]; frame != model.None {
			byProgramFrame[frame] += weight
			o.inProgram += weight
		}
	}
	shape.Rows = cmp.Or(shape.Rows, usual)
	o.functions = rankedRows(p, byFrame, self, shape, func(int32) bool { return true })
	o.program = rankedRows(p, byProgramFrame, self, shape, func(function int32) bool { return own[function] })
	o.lines = hotLines(p, byProgramFrame)
	o.addLeaves(byFrame)
	o.addCuts()
	if !p.Meta.ProgramOnly && !o.event.OffCPU {
		parts := p.Parts()
		o.addParts(parts)
		o.findings = find(o, parts, innermost, byProgramFrame)
	}
	return o
}

func hotLines(p *model.Profile, byFrame []int64) (lines []hotLine) {
	index := map[hotLine]int{}
	for i, weight := range byFrame {
		frame := &p.Frames[i]
		if weight == 0 || frame.Line <= 0 {
			continue
		}
		file := cmp.Or(frame.File, p.Functions[frame.Function].File)
		line := hotLine{function: frame.Function, Position: model.Position{File: file, Line: frame.Line}}
		at, seen := index[line]
		if !seen {
			at = len(lines)
			index[line] = at
			lines = append(lines, line)
		}
		lines[at].self += weight
	}
	slices.SortStableFunc(lines, func(a, b hotLine) int { return cmp.Compare(b.self, a.self) })
	return lines
}

func (o *overview) addLeaves(byFrame []int64) {
	o.tiers, o.unnamed = map[string]int64{}, map[string]int64{}
	for i, weight := range byFrame {
		if weight == 0 {
			continue
		}
		frame := &o.p.Frames[i]
		o.tiers[o.p.Category(frame.Site).Name] += weight
		if f := &o.p.Functions[frame.Function]; f.Name == "" {
			o.unnamed[whyUnnamed(o.p, f)] += weight
		}
	}
}

func whyUnnamed(p *model.Profile, f *model.Function) string {
	if f.Module == model.None {
		return "in code that no file, dump or map lists"
	}
	m := &p.Modules[f.Module]
	if slices.ContainsFunc(p.Diagnostics, func(d model.Diagnostic) bool { return d.Path == m.Path }) {
		return "in " + m.Name + " (see its warning)"
	}
	return "in " + m.Name + " (no symbol; install its debug symbols)"
}

func (o *overview) addCuts() {
	o.cuts = map[model.Cut]int64{}
	for i, cut := range o.p.Samples.Cut {
		if cut != model.NotCut && o.shows(i) {
			o.cuts[cut] += o.p.Weight(i)
		}
	}
}

func (o *overview) addParts(parts []model.Part) {
	var weights [model.PartCount]int64
	for i, part := range parts {
		if o.shows(i) {
			weights[part] += o.p.Weight(i)
		}
	}
	o.parts = map[string]int64{}
	for part, weight := range weights {
		if weight > 0 {
			o.parts[model.Part(part).String()] = weight
		}
	}
}

func (o *overview) shows(sample int) bool { return int(o.p.Samples.Event[sample]) == o.p.Meta.Event }

func (o *overview) share(weight int64) string { return Share(weight, o.whole) }

// outside returns the weight of the samples that have none of the program's frames.
func outside(p *model.Profile) (weight int64) {
	for i, stack := range p.Samples.Stack {
		if stack == model.None && int(p.Samples.Event[i]) == p.Meta.Event {
			weight += p.Weight(i)
		}
	}
	return weight
}

// blockedTime is summed over threads. It is 0 if it was not recorded.
func blockedTime(p *model.Profile) (sum time.Duration) {
	for _, e := range p.Events {
		if e.OffCPU {
			sum += time.Duration(e.Period)
		}
	}
	return sum
}
