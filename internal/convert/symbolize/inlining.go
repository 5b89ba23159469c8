package symbolize

import (
	"cmp"

	"github.com/jitscope/jitscope/internal/code/jitcode"
)

// inliningOf returns nil unless a dump lists inlined calls for the code.
func inliningOf(code *jitcode.Code) *jitcode.Inlining {
	if calls := code.Inlined(); len(calls) > 0 {
		return jitcode.NewInlining(calls)
	}
	return nil
}

// positionsAt returns the position of an offset in the code's own function, and then in each one inlined there.
func positionsAt(tree *jitcode.Inlining, lines jitcode.Lines, offset uint64) (positions []position) {
	for _, call := range tree.At(offset) {
		at := position{file: call.CallFile, line: max(call.CallLine, 0)}
		if at.line == 0 {
			at.file = ""
		}
		positions = append(positions, at)
	}
	line, _ := lines.At(offset)
	return append(positions, position{line.File, line.Line, line.Column})
}

// ownLines returns the first line that is the code's own, and not an inlined function's.
func ownLines(tree *jitcode.Inlining, lines jitcode.Lines) jitcode.Lines {
	if tree == nil {
		return lines
	}
	for _, l := range lines {
		if at := positionsAt(tree, lines, uint64(max(l.Offset, 0)))[0]; at.line > 0 {
			return jitcode.Lines{{File: at.file, Line: at.line}}
		}
	}
	return nil
}

// addInlining gives a site the position and inlined calls that its dump lists.
func (s *Symbolizer) addInlining(n *naming, lines jitcode.Lines) {
	tree := n.symbol.inlining
	positions := positionsAt(tree, lines, n.offset)
	if positions[0].line > 0 {
		n.position = positions[0]
	}
	for i, call := range tree.At(n.offset) {
		at := positions[i+1]
		// As for a function that was not inlined, its first line tells its file.
		var first position
		if len(lines) > 0 {
			first = cmp.Or(positionsAt(tree, lines, uint64(call.Start))[i+1], at)
		}
		n.inlined = append(n.inlined, inlined{call.Name, s.notedFunction(n.symbol, call.Name, first), at})
	}
}

func (s *Symbolizer) notedFunction(in *symbol, name string, first position) *function {
	f := jitFunction(in.feed.Runtimes.Parse(name), jitcode.Lines{{File: first.file, Line: first.line}})
	if s.options.SplitTiers {
		f.tier = in.Tier.Name
	}
	return &f
}
