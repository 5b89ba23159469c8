package v8

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A dump's line tables are wrong in two ways. Those of baseline code count bytecode, not machine code. And an
// inlined function's lines come with its caller's file, or with that of the entry before. So a line is
// believed only if it lies in the code's own function, or if another function of that file is known to have it.

// A point is a line and a column, in an order-keeping form.
type point int64

func pointAt(line, column int32) point { return point(line)<<32 | point(uint32(column)) }

func (p point) line() int32 { return int32(p >> 32) }

// A dumped function is one that a dump has code for.
type dumped struct {
	start point
	// end is the start of the next function with a name. Those without one are often inside this one.
	end   point
	named bool
	// baseline code has all its positions and no others, while optimized code has those of its callees too.
	baseline  *jitcode.Code
	optimized []*jitcode.Code

	once sync.Once
	own  []point // in order
}

// A screen drops the lines of one dump that cannot be believed.
type screen struct {
	tableOf func(*jitcode.Code) jitcode.Lines
	// files has the functions of each script, by their starts.
	files func() map[string][]*dumped
}

func newScreen(dump *jitcode.Catalog, tableOf func(*jitcode.Code) jitcode.Lines) jitcode.Screen {
	s := &screen{tableOf: tableOf, files: sync.OnceValue(func() map[string][]*dumped { return functionsOf(dump) })}
	return s.lines
}

func functionsOf(dump *jitcode.Catalog) map[string][]*dumped {
	type key struct {
		file  string
		start point
	}
	files, known := map[string][]*dumped{}, map[key]*dumped{}
	for i := range dump.Codes {
		code := &dump.Codes[i]
		name, _ := parse(code.Name())
		if name.Line == 0 {
			continue
		}
		k := key{name.File, pointAt(name.Line, name.Column)}
		f := known[k]
		if f == nil {
			f = &dumped{start: k.start, named: name.Function != runtimes.Anonymous}
			known[k], files[k.file] = f, append(files[k.file], f)
		}
		switch name.Tier.Level {
		case model.Baseline:
			f.baseline = code
		case model.MidTier, model.Optimized:
			f.optimized = append(f.optimized, code)
		}
	}
	scripts := 0
	for file := range files {
		if !strings.HasPrefix(file, builtIn) {
			scripts++
		}
	}
	for _, functions := range files {
		setEnds(functions, scripts == 1)
	}
	return files
}

// setEnds sorts a script's functions. isAlone is set if the program has no other script.
func setEnds(functions []*dumped, isAlone bool) {
	slices.SortFunc(functions, func(a, b *dumped) int { return cmp.Compare(a.start, b.start) })
	end := point(math.MaxInt64)
	for _, f := range slices.Backward(functions) {
		f.end = end
		if f.named {
			end = f.start
		}
		if isAlone && f.start == topLevel {
			f.end = math.MaxInt64
		}
	}
}

var topLevel = pointAt(1, 1)

// has reports whether a point is known to be one of a function's own.
func (s *screen) has(f *dumped, at point) bool {
	f.once.Do(func() { f.own = s.ownPoints(f) })
	_, found := slices.BinarySearch(f.own, at)
	return found
}

func (s *screen) ownPoints(f *dumped) []point {
	// A function's lines lie close together, so one that is far beyond them is another's.
	const longestGap, mostTables = 50, 16
	points := []point{f.start}
	add := func(code *jitcode.Code, end point) {
		for _, l := range s.tableOf(code) {
			if at := pointAt(l.Line, l.Column); l.Line > 0 && at >= f.start && at < end {
				points = append(points, at)
			}
		}
		slices.Sort(points)
		points = slices.Compact(points)
	}
	if f.baseline != nil {
		add(f.baseline, math.MaxInt64)
	}
	if len(points) > 1 {
		return points
	}
	for _, code := range f.optimized[:min(len(f.optimized), mostTables)] {
		add(code, f.end)
	}
	for i := 1; i < len(points) && f.start != topLevel; i++ {
		if points[i].line()-points[i-1].line() > longestGap {
			return points[:i]
		}
	}
	return points
}

// isKnown reports whether a point belongs to one of the functions that start just before it, or to the given one.
func (s *screen) isKnown(functions []*dumped, start, at point) bool {
	const nearest = 8
	after := func(p point) int {
		return sort.Search(len(functions), func(i int) bool { return functions[i].start > p })
	}
	if i := after(start); i > 0 && s.has(functions[i-1], at) {
		return true
	}
	end := after(at)
	return slices.ContainsFunc(functions[max(end-nearest, 0):end], func(f *dumped) bool { return s.has(f, at) })
}

func (s *screen) lines(c *jitcode.Code) jitcode.Lines {
	name, _ := parse(c.Name())
	switch {
	case name.Line == 0:
		return s.tableOf(c) // It is not JavaScript.
	case name.Tier.Level == model.Interpreted, name.Tier.Level == model.Baseline:
		return nil
	}
	lines := s.tableOf(c)
	// Only a V8 that writes the callees' files has several in a table.
	hasFiles := slices.ContainsFunc(lines, func(l jitcode.Line) bool { return l.File != "" && l.File != name.File })
	isIn := func(file string, l *jitcode.Line) bool {
		start := point(0)
		if file == name.File {
			start = pointAt(name.Line, name.Column)
		}
		return s.isKnown(s.files()[file], start, pointAt(l.Line, l.Column))
	}
	for i := range lines {
		l, next := &lines[i], name.File
		if i+1 < len(lines) {
			next = lines[i+1].File
		}
		if hasFiles && i+1 < len(lines) && l.File == next {
			continue
		}
		switch inThis, inNext := isIn(l.File, l), next != l.File && isIn(next, l); {
		case inThis == inNext:
			*l = jitcode.Line{Offset: l.Offset}
		case inNext:
			l.File = next
		}
	}
	return lines
}
