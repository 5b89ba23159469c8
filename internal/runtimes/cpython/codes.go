package cpython

import (
	"encoding/binary"

	"github.com/jitscope/jitscope/internal/format/facts"
)

const (
	unitSize = 2 // of bytecode
	// These bound what is read of an object that may be none.
	maxUnits, maxText, maxLineTable, maxSearch = 8 << 20, 4096, 16 << 20, 32 << 10
)

// An identity tells a code object from a later one at its address.
type identity struct{ name, file, lines, firstLine, units uint64 }

// A code is a code object that the journal has.
type code struct {
	identity
	id    int32
	start uint64 // of its bytecode
	// isShim is set for the interpreter's own code, which no source has.
	isShim bool
	// It was last seen in a round, with a frame at an instruction.
	round       int
	instruction uint64
	chains      []chain
}

func (c *code) holds(addr uint64) bool { return addr-c.start < c.units*unitSize }

// codeAt returns the code object at an address, or nil. A frame is at the instruction, or that is 0.
func (r *reader) codeAt(addr, instruction uint64) *code {
	const recentRounds = 4
	known, round := r.codes[addr], r.Journal.Round()
	// Most frames wait for a call, and have not moved since they were last read.
	if known != nil && (known.round == round || known.round+recentRounds > round && known.instruction == instruction) {
		known.round = round
		return known
	}
	m, l := r.Memory, &r.layout
	if m.Word(addr+objectType) != r.codeType {
		return nil
	}
	found := identity{
		name: m.Word(addr + l.name), file: m.Word(addr + l.file), lines: m.Word(addr + l.lines),
		firstLine: m.Uint(addr+l.firstLine, 4), units: m.Word(addr + objectSize),
	}
	if known == nil || known.identity != found {
		known = r.load(addr, found)
	}
	if known != nil {
		known.round, known.instruction = round, instruction
	}
	return known
}

func (r *reader) load(addr uint64, found identity) *code {
	m := r.Memory
	faults := m.Faults()
	name, file, size := r.text(found.name), r.text(found.file), m.Word(found.lines+objectSize)
	if name == "" || found.units == 0 || found.units > maxUnits || size > maxLineTable {
		return nil
	}
	table := m.Bytes(found.lines+bytesData, size)
	if m.Faults() > faults {
		return nil
	}
	c := &code{identity: found, start: addr + r.layout.bytecode, isShim: name == "__init__" && file == name}
	function := r.Journal.Function(facts.Function{
		Symbol: "py::" + name + ":" + file, File: file, Line: int32(c.firstLine),
	})
	c.id = r.Journal.Load(facts.Code{Addr: c.start, Size: c.units * unitSize, Function: function})
	for _, run := range lineRuns(table, int32(c.firstLine)) {
		r.Journal.AddSpan(facts.Span{
			Code: c.id, Start: run.start, End: run.end, Places: []facts.Place{{Function: function, Line: run.line}},
		})
	}
	r.codes[addr] = c
	return c
}

// codeAround returns the code object whose bytecode holds an address, or nil.
func (r *reader) codeAround(addr uint64) *code {
	holder := func(object uint64) *code {
		if c := r.codeAt(object, 0); c != nil && c.holds(addr) {
			return c
		}
		return nil
	}
	if id, _ := r.Journal.Placed(addr); id >= 0 {
		if c := holder(r.Journal.Codes[id].Addr - r.layout.bytecode); c != nil {
			return c
		}
	}
	faults := r.Memory.Faults()
	for object := (addr - r.layout.bytecode) &^ 7; addr-object < maxSearch && r.Memory.Faults() == faults; object -= 8 {
		if r.Memory.Word(object+objectType) == r.codeType {
			return holder(object)
		}
	}
	return nil
}

// text reads a compact string, or else returns "".
func (r *reader) text(addr uint64) string {
	const isCompact, isASCII = 1 << 5, 1 << 6
	m := r.Memory
	state, length := m.Uint(addr+stringState, 1), m.Word(addr+objectSize)
	width := state >> 2 & 7
	switch {
	case m.Word(addr+objectType) != r.stringType || state&isCompact == 0 || length > maxText || width == 0 || width > 4:
		return ""
	case state&isASCII != 0:
		return string(m.Bytes(addr+r.layout.ascii, length))
	}
	var text []rune
	for data := m.Bytes(addr+r.layout.compact, length*width); len(data) > 0; data = data[width:] {
		var character [4]byte
		copy(character[:], data[:width])
		text = append(text, rune(binary.LittleEndian.Uint32(character[:])))
	}
	return string(text)
}
