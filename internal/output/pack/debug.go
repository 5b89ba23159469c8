package pack

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// maxInlining is far deeper than compilers go.
const maxInlining = 1024

// A lineTable is the content of a module's "lines" entry. Addresses are link-time ones.
type lineTable struct {
	Symbols   []symbol   `json:"symbols,omitempty"` // by address; only in version 1
	Files     []text     `json:"files"`
	Functions []function `json:"functions"`
	Frames    []frame    `json:"frames"`
	Ranges    []lineRow  `json:"ranges"` // by address

	symbols debuginfo.Table
}

type symbol struct {
	Name  text    `json:"name"`
	Start address `json:"start"`
	Size  uint64  `json:"size"`
	Unit  text    `json:"unit,omitempty"`
}

type function struct {
	Name    text  `json:"name,omitempty"`
	Linkage text  `json:"linkage,omitempty"`
	Scope   text  `json:"scope,omitempty"`
	File    int32 `json:"file"`
	Line    int32 `json:"line,omitempty"`
	Column  int32 `json:"column,omitempty"`
}

// A frame is the frame that it was inlined into or -1, a function, a file, a line and a column.
type frame [5]int32

// A lineRow is an address, a size, and the innermost frame of that code.
type lineRow [3]uint64

// An interned table holds each value once.
type interned[T comparable] struct {
	rows  *[]T
	index map[T]int32
}

func (t *interned[T]) add(v T) int32 {
	i, seen := t.index[v]
	if !seen {
		i = int32(len(*t.rows))
		*t.rows = append(*t.rows, v)
		t.index[v] = i
	}
	return i
}

func intern[T comparable](rows *[]T) *interned[T] { return &interned[T]{rows, map[T]int32{}} }

// excerpt returns the lines of the sampled functions.
func (s *storedBinary) excerpt() *lineTable {
	t := &lineTable{}
	files, functions, frames := intern(&t.Files), intern(&t.Functions), intern(&t.Frames)
	// Neighbours share most frames. So the last span's are kept, with their rows.
	var last []debuginfo.Frame
	var rows []int32
	add := func(depth int, f debuginfo.Frame) {
		row := frame{model.None, 0, 0, f.Line, f.Column}
		if depth > 0 {
			row[0] = rows[depth-1]
		}
		if of := f.Function; depth < len(last) && last[depth].Function == of {
			row[1] = t.Frames[rows[depth]][1]
		} else {
			file := files.add(text(of.File))
			row[1] = functions.add(function{text(of.Name), text(of.Linkage), text(of.Scope), file, of.Line, of.Column})
		}
		row[2] = files.add(text(f.File))
		last, rows = append(last[:depth], f), append(rows[:depth], frames.add(row))
	}
	for _, code := range merge(s.native) {
		for span := range s.binary.Source().Spans(code[0], code[1]) {
			stack := span.Frames[:min(len(span.Frames), maxInlining)]
			for depth, f := range stack {
				if depth == len(last) || last[depth] != f {
					add(depth, f)
				}
			}
			if len(stack) > 0 {
				t.addRange(lineRow{span.Start, span.End - span.Start, uint64(rows[len(stack)-1])})
			}
		}
	}
	return t
}

func (t *lineTable) addRange(row lineRow) {
	if n := len(t.Ranges); n > 0 && t.Ranges[n-1][0]+t.Ranges[n-1][1] == row[0] && t.Ranges[n-1][2] == row[2] {
		t.Ranges[n-1][1] += row[1]
		return
	}
	t.Ranges = append(t.Ranges, row)
}

// check makes a table that was read safe to use.
func (t *lineTable) check() error {
	bad := errors.New("an index is out of range")
	within := func(i int32, n int) bool { return i >= 0 && int(i) < n }
	for _, f := range t.Functions {
		if !within(f.File, len(t.Files)) {
			return bad
		}
	}
	depths := make([]uint16, len(t.Frames))
	for i, f := range t.Frames {
		if f[0] != model.None && !within(f[0], i) || !within(f[1], len(t.Functions)) || !within(f[2], len(t.Files)) {
			return bad
		}
		if f[0] != model.None {
			depths[i] = depths[f[0]] + 1
			if depths[i] >= maxInlining {
				return errors.New("its frames nest too deeply")
			}
		}
	}
	var end uint64
	for _, row := range t.Ranges {
		if row[2] >= uint64(len(t.Frames)) {
			return bad
		}
		if row[0] < end || row[0]+row[1] < row[0] {
			return errors.New("its ranges are out of order")
		}
		end = row[0] + row[1]
	}
	for _, s := range t.Symbols {
		t.symbols.Symbols = append(t.symbols.Symbols, objfile.Symbol{
			Name: string(s.Name), Addr: uint64(s.Start), Size: s.Size, Unit: string(s.Unit),
		})
	}
	slices.SortStableFunc(t.symbols.Symbols, func(a, b objfile.Symbol) int { return cmp.Compare(a.Addr, b.Addr) })
	return nil
}

// packedLines is the debuginfo.Source of a checked table.
type packedLines struct{ t *lineTable }

func (p packedLines) Symbol(addr uint64) (objfile.Symbol, bool) { return p.t.symbols.Symbol(addr) }

func (p packedLines) Frames(addr uint64) []debuginfo.Frame {
	for span := range p.Spans(addr, addr+1) {
		return span.Frames
	}
	return nil
}

func (p packedLines) Spans(start, end uint64) iter.Seq[debuginfo.Span] {
	t := p.t
	first := sort.Search(len(t.Ranges), func(i int) bool { return t.Ranges[i][0]+t.Ranges[i][1] > start })
	return func(yield func(debuginfo.Span) bool) {
		for _, row := range t.Ranges[first:] {
			span := debuginfo.Span{Start: max(row[0], start), End: min(row[0]+row[1], end)}
			if row[0] >= end {
				return
			}
			span.Frames = t.stack(int32(row[2]))
			if !yield(span) {
				return
			}
		}
	}
}

// stack returns a frame with those that it was inlined into, outermost first.
func (t *lineTable) stack(innermost int32) (frames []debuginfo.Frame) {
	for i := innermost; i != model.None; i = t.Frames[i][0] {
		f := t.Frames[i]
		of := &t.Functions[f[1]]
		frames = append(frames,
			debuginfo.Frame{File: string(t.Files[f[2]]), Line: f[3], Column: f[4], Function: debuginfo.Function{
				Name: string(of.Name), Linkage: string(of.Linkage), Scope: string(of.Scope),
				File: string(t.Files[of.File]), Line: of.Line, Column: of.Column,
			}})
	}
	slices.Reverse(frames)
	return frames
}
