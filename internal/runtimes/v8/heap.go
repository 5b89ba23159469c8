package v8

import (
	"unicode/utf16"

	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/format/binread"
)

const (
	maxName  = 4 << 10
	maxTable = 16 << 20
)

// An object is a tagged word: the address of an object plus 1, or else a small integer in the upper half.
type object uint64

func (o object) isPointer() bool { return o&7 == 1 && o>>48 == 0 }

// at returns the address of a field.
func (o object) at(offset uint64) uint64 { return uint64(o) - 1 + offset }

func (o object) integer() int64 { return int64(o) >> 32 }

// A heap reads objects. The collector may have moved any of them, so each is checked before it is believed.
type heap struct {
	*memory.Memory
	layout
	classes map[uint64]class
	sizes   [3][]byte // empty if the binary does not show them
	// moved counts the strings that were not where their owners said.
	moved int
	// run is reused for each part of a string.
	run []byte
}

// Faults also counts moved strings, which would otherwise pass for empty ones.
func (h *heap) Faults() int { return h.Memory.Faults() + h.moved }

// field reads a weak reference like a strong one.
func (h *heap) field(o object, offset uint64) object {
	const weak = 2
	if !o.isPointer() {
		return 0
	}
	return object(h.Word(o.at(offset)) &^ weak)
}

func (h *heap) instanceType(o object) (number uint64, ok bool) {
	const typeInMap = 12
	shape := h.field(o, 0)
	if !shape.isPointer() {
		return 0, false
	}
	// The map of a map is its own map.
	if meta := h.field(shape, 0); !meta.isPointer() || h.field(meta, 0) != meta {
		return 0, false
	}
	return h.Uint(shape.at(typeInMap), 2), true
}

func (h *heap) classOf(o object) class {
	const firstNonString = 128
	number, ok := h.instanceType(o)
	if ok && number < firstNonString {
		return stringClass
	}
	return h.classes[number]
}

// unwrap returns an object of a class, or the first such among the fields of a small one that stands for it, or 0.
func (h *heap) unwrap(o object, want class, fields uint64) object {
	if h.classOf(o) == want {
		return o
	}
	for i := range fields {
		if inner := h.field(o, 8+8*i); h.classOf(inner) == want {
			return inner
		}
	}
	return 0
}

func (h *heap) length(array object) uint64 { return uint64(max(h.field(array, 8).integer(), 0)) }

const firstElement = 16

func (h *heap) element(array object, index uint64) object {
	if index >= h.length(array) {
		return 0
	}
	return h.field(array, firstElement+8*index)
}

func (h *heap) byteArray(array object) []byte {
	size := h.length(array)
	if size == 0 || size > maxTable {
		return nil
	}
	return h.Bytes(array.at(16), size)
}

func (h *heap) stringLength(s object) uint64 {
	if h.classOf(s) == stringClass {
		return h.Uint(s.at(12), 4)
	}
	if _, isObject := h.instanceType(s); s.isPointer() && !isObject {
		h.moved++
	}
	return 0
}

// A piece is a range of a string.
type piece struct {
	of         object
	from, size uint64
}

// eachUnit visits the UTF-16 units of a string in runs, which have one or two bytes for each.
// A run is valid until visit returns. It reports whether it could read them all.
func (h *heap) eachUnit(s object, visit func(run []byte, width int)) bool {
	const (
		flat, joined, external, sliced, thin = 0, 1, 2, 3, 5
		formMask, oneByte, uncached          = 7, 8, 16
		mostPieces, longestRun               = 1 << 16, 64 << 10
	)
	pending := []piece{{s, 0, h.stringLength(s)}}
	for steps := 0; len(pending) > 0; steps++ {
		p := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if p.size == 0 {
			continue
		}
		if steps == mostPieces || p.from+p.size > h.stringLength(p.of) {
			return false
		}
		kind, _ := h.instanceType(p.of)
		first, second, data := h.field(p.of, 16), h.field(p.of, 24), p.of.at(16)
		switch form := kind & formMask; {
		case form == thin:
			pending = append(pending, piece{first, p.from, p.size})
			continue
		case form == sliced:
			pending = append(pending, piece{first, p.from + uint64(uint32(second.integer())), p.size})
			continue
		case form == joined:
			split := h.stringLength(first)
			head := min(p.size, split-min(split, p.from))
			tail := piece{second, max(p.from, split) - split, p.size - head}
			pending = append(pending, tail, piece{first, p.from, head})
			continue
		case form == external && kind&uncached == 0:
			data = h.Word(p.of.at(24))
		case form != flat:
			return false
		}
		width, size := 2-kind&oneByte/oneByte, min(p.size, longestRun)
		h.run = h.BytesInto(h.run, data+p.from*width, size*width)
		if h.run == nil {
			return false
		}
		visit(h.run, int(width))
		pending = append(pending, piece{p.of, p.from + size, p.size - size})
	}
	return true
}

func unitAt(run []byte, at, width int) uint16 {
	if width == 1 {
		return uint16(run[at])
	}
	return binread.Little.U16(run[at:])
}

// text returns a short string, or "" for anything else.
func (h *heap) text(s object) string {
	if h.stringLength(s) > maxName {
		return ""
	}
	units := make([]uint16, 0, 64)
	whole := h.eachUnit(s, func(run []byte, width int) {
		for at := 0; at < len(run); at += width {
			units = append(units, unitAt(run, at, width))
		}
	})
	if !whole {
		return ""
	}
	return string(utf16.Decode(units))
}

// bytecodeOf returns the bytecode of a SharedFunctionInfo, or 0.
func (h *heap) bytecodeOf(shared object) object {
	data := h.field(shared, sharedData)
	if h.classOf(data) == codeClass {
		data = h.field(data, h.codeData)
	}
	return h.unwrap(data, bytecodeClass, 1)
}

// codeAround returns the Code whose instructions hold an address, and where they start. It looks back to a limit.
func (h *heap) codeAround(addr, lowest uint64) (code object, start uint64) {
	const alignment = 32
	for start = addr &^ (alignment - 1); start > lowest; start -= alignment {
		faults, stream := h.Faults(), object(start-h.streamHeader+1)
		code = h.field(stream, streamCode)
		if h.Faults() > faults {
			break
		}
		if !code.isPointer() || h.classOf(stream) != streamClass {
			continue
		}
		if !h.owns(code, start) || addr-start >= h.instructionSize(code) {
			break
		}
		return code, start
	}
	return 0, 0
}

// owns reports whether an object is the Code of the instructions that start at an address.
func (h *heap) owns(code object, start uint64) bool {
	return h.classOf(code) == codeClass && h.field(code, codeStream).at(h.streamHeader) == start
}

func (h *heap) instructionSize(code object) uint64 { return h.Uint(code.at(h.codeSize), 4) }
