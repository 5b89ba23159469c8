package cpython

import (
	"encoding/binary"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const (
	unitSize = 2 // of bytecode
	// These bound what is read of an object that may be none.
	maxUnits, maxText, maxLineTable, maxSearch = 8 << 20, 4096, 16 << 20, 32 << 10
)

// codes has the code objects of a process.
type codes struct {
	*runtimes.Process
	layout               layout // zero until the interpreter is mapped
	codeType, stringType uint64
	// now is when memory was last seen afresh, and epoch counts those times.
	now   uint64
	epoch int

	byObject  map[uint64]*code
	bytecodes addrmap.Map[*code]
	unknown   *code
}

// An identity tells a code object from a later one at its address.
type identity struct{ name, file, lines, firstLine, units uint64 }

// A code is a code object that the journal has.
type code struct {
	identity
	id int32
	// object is its address, and start that of its bytecode.
	object, start uint64
	// frameSize is what a call of it takes in the data stack.
	frameSize uint64
	// isShim is set for the interpreter's own code, which no source has.
	isShim bool
	// isBody is set for a module or a class, whose code is freed soon after it has run.
	isGenerator, isBody bool
	// since is when it was first seen.
	since uint64
	epoch int // in which it was last seen
	links []link
}

func (c *code) size() uint64 { return c.units * unitSize }

// noLine returns an offset that is on no line.
func (c *code) noLine() uint64 { return c.size() }

// codeAt returns the code object at an address, or nil.
func (cs *codes) codeAt(addr uint64) *code {
	known := cs.byObject[addr]
	if known != nil && known.epoch == cs.epoch {
		return known
	}
	m, l := cs.Memory, &cs.layout
	if cs.typeOf(addr) != cs.codeType {
		return nil
	}
	found := identity{
		name: m.Word(addr + l.name), file: m.Word(addr + l.file), lines: m.Word(addr + l.lines),
		firstLine: m.Uint(addr+l.firstLine, 4), units: m.Word(addr + l.header + objectSize),
	}
	if known == nil || known.identity != found {
		known = cs.load(addr, found)
	}
	if known != nil {
		known.epoch = cs.epoch
	}
	return known
}

func (cs *codes) load(addr uint64, found identity) *code {
	m := cs.Memory
	faults := m.Faults()
	name, file, size := cs.text(found.name), cs.text(found.file), m.Word(found.lines+cs.layout.header+objectSize)
	if name == "" || found.units == 0 || found.units > maxUnits || size > maxLineTable {
		return nil
	}
	table := m.Bytes(found.lines+cs.layout.header+bytesData, size)
	if m.Faults() > faults {
		return nil
	}
	const isFunction, generators = 1, 0x20 | 0x80 | 0x200 // plain ones, coroutines and asynchronous ones
	flags := m.Uint(addr+cs.layout.header+codeFlags, 4)
	c := &code{
		identity: found, object: addr, start: addr + cs.layout.bytecode, frameSize: cs.frameSizeOf(addr),
		isShim: name == "__init__" && file == name, isGenerator: flags&generators != 0, isBody: flags&isFunction == 0,
		since: cs.now,
	}
	function := cs.Journal.Function(facts.Function{
		Symbol: "py::" + name + ":" + file, File: file, Line: int32(c.firstLine),
	})
	c.id = cs.Journal.Load(facts.Code{Addr: c.start, Size: c.noLine() + unitSize, Function: function})
	for _, run := range lineRuns(table, int32(c.firstLine)) {
		cs.Journal.AddSpan(facts.Span{
			Code: c.id, Start: run.start, End: run.end, Places: []facts.Place{{Function: function, Line: run.line}},
		})
	}
	cs.byObject[addr] = c
	cs.bytecodes.Set(c.start, c.start+c.size(), c)
	return c
}

func (cs *codes) frameSizeOf(object uint64) uint64 {
	field := func(distance int) uint64 { return cs.Memory.Uint(object+cs.layout.firstLine+uint64(distance), 4) }
	const stackSize, locals, frameSize, specials = -4, 4, 8, 9
	if cs.layout.minor == 11 {
		return 8 * (field(stackSize) + field(locals) + specials)
	}
	return 8 * field(frameSize)
}

// placeAt returns the code and offset at an address in bytecode. The code is nil if unknown.
func (cs *codes) placeAt(addr uint64) frame {
	faults := cs.Memory.Faults()
	if known, ok := cs.bytecodes.Find(addr); ok {
		c := cs.codeAt(known.Value.object)
		// Nothing can be read once the process has ended.
		if c == known.Value || cs.Memory.Faults() > faults {
			return frame{code: known.Value, offset: addr - known.Start}
		}
	}
	// Most addresses that are no bytecode are those of objects.
	if addr%8 == 0 && cs.isObject(addr) {
		return frame{}
	}
	faults = cs.Memory.Faults()
	nearest := (addr - cs.layout.bytecode) &^ 7
	for object := nearest; addr-object < maxSearch && cs.Memory.Faults() == faults; object -= 8 {
		if cs.typeOf(object) != cs.codeType {
			continue
		}
		if c := cs.codeAt(object); c != nil && addr-c.start < c.size() {
			return frame{code: c, offset: addr - c.start}
		}
		break
	}
	return frame{}
}

// startOfCopy returns where a thread's own copy of some bytecode lies, or 0.
func (cs *codes) startOfCopy(c *code, index uint64) uint64 {
	array := cs.Memory.Word(c.object + cs.layout.copies)
	if index >= cs.Memory.Word(array) {
		return 0
	}
	start := cs.Memory.Word(array + 8 + 8*index)
	cs.bytecodes.Set(start, start+c.size(), c)
	return start
}

// mentions reports whether a function has another's name among those that it uses, or defines it.
func (cs *codes) mentions(caller, callee *code) bool {
	const mostItems = 1024
	m, l := cs.Memory, &cs.layout
	has := func(field, item uint64) bool {
		tuple := m.Word(caller.object+l.header+field) + l.header
		first := tuple + tupleItems
		if l.minor >= 14 {
			first += 8
		}
		for i := range min(m.Word(tuple+objectSize), mostItems) {
			if m.Word(first+8*i) == item {
				return true
			}
		}
		return false
	}
	// Names are interned. The short one comes just before the qualified one.
	name := m.Word(callee.object + l.name - 8)
	return name != 0 && has(codeNames, name) || has(codeConstants, callee.object)
}

// text reads a compact string, or else returns "".
func (cs *codes) text(addr uint64) string {
	const isCompact, isASCII = 1 << 5, 1 << 6
	m := cs.Memory
	state, length := m.Uint(addr+cs.layout.header+stringState, 2), m.Word(addr+cs.layout.header+objectSize)
	if cs.layout.copies != 0 {
		state >>= 6 // The first field has a whole byte there, and not two bits.
	}
	width := state >> 2 & 7
	switch {
	case cs.typeOf(addr) != cs.stringType, state&isCompact == 0, length > maxText, width == 0, width > 4:
		return ""
	case state&isASCII != 0:
		return string(m.Bytes(addr+cs.layout.ascii, length))
	}
	var text []rune
	for data := m.Bytes(addr+cs.layout.compact, length*width); len(data) > 0; data = data[width:] {
		var character [4]byte
		copy(character[:], data[:width])
		text = append(text, rune(binary.LittleEndian.Uint32(character[:])))
	}
	return string(text)
}

// isObject reports whether an object with a plain type lies at an address.
func (cs *codes) isObject(addr uint64) bool {
	own := cs.typeOf(addr)
	return own%8 == 0 && own>>48 == 0 && own > 0 && cs.typeOf(own) == cs.typeOf(cs.codeType)
}

func (cs *codes) typeOf(object uint64) uint64 {
	return cs.Memory.Word(object + cs.layout.header + objectType)
}

// A line is a line of some code.
type line struct {
	code   *code
	number int32
}

func (cs *codes) lineOf(f frame) line {
	if f.code != nil {
		if span := cs.Journal.Codes[f.code.id].Details().SpanAt(f.offset); span != nil {
			return line{f.code, span.Places[0].Line}
		}
	}
	return line{code: f.code}
}

// gap returns a frame that stands for any number of unknown ones.
func (cs *codes) gap(anchor uint64) frame {
	if cs.unknown == nil {
		function := cs.Journal.Function(facts.Function{Symbol: "py::[unknown caller]"})
		cs.unknown = &code{id: cs.Journal.Load(facts.Code{Addr: 1, Size: 1, Function: function})}
	}
	return frame{code: cs.unknown, anchor: anchor}
}
