// Package debuginfo gives the source positions and inlined calls of native code,
// from DWARF 2 to 5.
//
// A profile touches little of a program, so nothing is read before it is asked
// for: a unit is indexed at its first address, a function is decoded at its
// first address, and a compressed section is unpacked only as far as needed.
// Damage costs the part that it is in, and is reported by Info.Err.
package debuginfo

import (
	"iter"
	"sort"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// Function is a function of the source. All its copies, inlined or not, are equal.
type Function struct {
	Name    string // unqualified; empty if the debug data has only lines for the code
	Linkage string // its symbol, if the compiler noted one
	// Scope qualifies a Name without Linkage, as in "(anonymous namespace)::Parser::".
	Scope        string
	File         string // of its definition
	Line, Column int32
}

// Frame is a function, and the place in it that an address comes from.
type Frame struct {
	Function     Function
	File         string
	Line, Column int32
}

// Span is a range of addresses that have the same frames.
type Span struct {
	Start, End uint64
	Frames     []Frame
}

// Source is all that is known of a binary's code, by link-time address.
// It is safe for concurrent use. Callers do not change what it returns.
type Source interface {
	// Symbol returns the symbol that holds an address.
	Symbol(addr uint64) (objfile.Symbol, bool)
	// Frames returns the symbol's own frame and then each inlined one, or nil.
	Frames(addr uint64) []Frame
	// Spans returns the frames of every address in a range that has any, in order.
	// A Span's frames are valid until the next one, which may have the same.
	Spans(start, end uint64) iter.Seq[Span]
}

// Table is a Source of plain data, such as an excerpt of another Source.
type Table struct {
	Symbols []objfile.Symbol // by address
	Lines   []Span           // by address, without overlaps
}

// Symbol implements Source. Of nested symbols, it returns the innermost.
func (t *Table) Symbol(addr uint64) (objfile.Symbol, bool) {
	const maxOverlap = 64
	last := sort.Search(len(t.Symbols), func(i int) bool { return t.Symbols[i].Addr > addr }) - 1
	for i := last; i >= 0 && last-i < maxOverlap; i-- {
		if s := t.Symbols[i]; addr-s.Addr < s.Size {
			return s, true
		}
	}
	return objfile.Symbol{}, false
}

// Frames implements Source.
func (t *Table) Frames(addr uint64) []Frame {
	if rest := t.from(addr); len(rest) > 0 && rest[0].Start <= addr {
		return rest[0].Frames
	}
	return nil
}

// Spans implements Source.
func (t *Table) Spans(start, end uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, s := range t.from(start) {
			if s.Start >= end || !yield(Span{max(s.Start, start), min(s.End, end), s.Frames}) {
				return
			}
		}
	}
}

func (t *Table) from(addr uint64) []Span {
	return t.Lines[sort.Search(len(t.Lines), func(i int) bool { return t.Lines[i].End > addr }):]
}
