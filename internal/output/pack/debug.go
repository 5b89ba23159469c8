package pack

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/disasm"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// maxInlining is far deeper than compilers go.
const maxInlining = 1024

// A lineTable is the content of a module's "lines" entry. Addresses are link-time ones.
type lineTable struct {
	Symbols   []symbol   `json:"symbols"` // by address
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
		i, *t.rows = int32(len(*t.rows)), append(*t.rows, v)
		t.index[v] = i
	}
	return i
}

func intern[T comparable](rows *[]T) *interned[T] { return &interned[T]{rows, map[T]int32{}} }

// excerpt returns the lines of the sampled functions, or nil if they have none.
func (s *storedBinary) excerpt(noLines bool) *lineTable {
	t, source := &lineTable{Symbols: []symbol{}, Files: []text{}, Functions: []function{}, Frames: []frame{}, Ranges: []lineRow{}}, s.sampled.Source()
	files, functions, frames := intern(&t.Files), intern(&t.Functions), intern(&t.Frames)
	for _, code := range merge(s.native) {
		if noLines {
			break
		}
		for _, row := range source.Spans(code[0], code[1]) {
			inner := int32(model.None)
			for _, f := range row.Frames[:min(len(row.Frames), maxInlining)] {
				of := f.Function
				id := functions.add(function{text(of.Name), text(of.Linkage), text(of.Scope), files.add(text(of.File)), of.Line, of.Column})
				inner = frames.add(frame{inner, id, files.add(text(f.File)), f.Line, f.Column})
			}
			if inner != model.None {
				t.Ranges = append(t.Ranges, lineRow{row.Start, row.End - row.Start, uint64(inner)})
			}
		}
	}
	symbols := s.symbolsFromDWARF()
	for _, addr := range slices.Sorted(maps.Keys(symbols)) {
		found := symbols[addr]
		t.Symbols = append(t.Symbols, symbol{text(found.Name), address(addr), found.Size, text(found.Unit)})
	}
	if len(t.Ranges)+len(t.Symbols) == 0 {
		return nil
	}
	return t
}

// symbolsFromDWARF returns the sampled functions and their callees, for a binary that has no table to name them.
func (s *storedBinary) symbolsFromDWARF() map[uint64]objfile.Symbol {
	symbols, source := map[uint64]objfile.Symbol{}, s.sampled.Source()
	if separate := s.sampled.DebugFile(); s.object.HasFullSymbols() || separate != nil && separate.HasFullSymbols() {
		return nil
	}
	add := func(addr uint64) {
		if _, listed := s.object.Lookup(addr); !listed {
			if found, ok := source.Symbol(addr); ok {
				symbols[found.Addr] = found
			}
		}
	}
	for _, code := range s.native {
		add(code[0])
		bytes, err := s.object.ReadAddr(code[0], code[1]-code[0])
		if err != nil {
			continue
		}
		if decoded, err := disasm.Decode(objfile.Arch(s.object.ELF.Machine), bytes, code[0]); err == nil {
			for _, in := range decoded.Instructions {
				if in.Target != 0 && !decoded.Holds(in.Target) {
					add(in.Target)
				}
			}
		}
	}
	return symbols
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
			if depths[i] = depths[f[0]] + 1; depths[i] >= maxInlining {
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
		t.symbols.Symbols = append(t.symbols.Symbols, objfile.Symbol{Name: string(s.Name), Addr: uint64(s.Start), Size: s.Size, Unit: string(s.Unit)})
	}
	slices.SortStableFunc(t.symbols.Symbols, func(a, b objfile.Symbol) int { return cmp.Compare(a.Addr, b.Addr) })
	return nil
}

// packedLines is the debuginfo.Source of a checked table.
type packedLines struct{ t *lineTable }

func (p packedLines) Symbol(addr uint64) (objfile.Symbol, bool) { return p.t.symbols.Symbol(addr) }

func (p packedLines) Frames(addr uint64) []debuginfo.Frame {
	if spans := p.Spans(addr, addr+1); len(spans) > 0 {
		return spans[0].Frames
	}
	return nil
}

func (p packedLines) Spans(start, end uint64) (spans []debuginfo.Span) {
	t := p.t
	for _, row := range t.Ranges[sort.Search(len(t.Ranges), func(i int) bool { return t.Ranges[i][0]+t.Ranges[i][1] > start }):] {
		if row[0] >= end {
			break
		}
		var frames []debuginfo.Frame
		for i := int32(row[2]); i != model.None; i = t.Frames[i][0] {
			f := t.Frames[i]
			of := &t.Functions[f[1]]
			frames = append(frames, debuginfo.Frame{File: string(t.Files[f[2]]), Line: f[3], Column: f[4], Function: debuginfo.Function{
				Name: string(of.Name), Linkage: string(of.Linkage), Scope: string(of.Scope), File: string(t.Files[of.File]), Line: of.Line, Column: of.Column,
			}})
		}
		slices.Reverse(frames)
		spans = append(spans, debuginfo.Span{Start: max(row[0], start), End: min(row[0]+row[1], end), Frames: frames})
	}
	return spans
}

// A warning is about a module's debug data, which the pack has no more of than was readable.
type warning struct {
	Code    warningCode `json:"code"`
	Path    text        `json:"path,omitempty"`
	Message text        `json:"message"`
	Fix     text        `json:"fix"`
}

// A warningCode is printed as it is, unlike the other fields.
type warningCode string

func (c *warningCode) UnmarshalText(b []byte) error {
	if plain, _ := regexp.Match(`^[a-z0-9-]{1,64}$`, b); !plain {
		return errors.New("a warning has a malformed code")
	}
	*c = warningCode(b)
	return nil
}
