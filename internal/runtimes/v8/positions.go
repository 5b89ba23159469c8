package v8

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/facts"
)

// A source is V8's packed position: an offset in a script, and the inlined call that it belongs to.
type source int64

// mostInlinings is as many as a source can tell apart.
const mostInlinings = 0xffff

func newSource(offset int32, inlining int) source {
	return source(offset+1)<<1 | source(inlining+1)<<31
}

// offset is negative if there is none.
func (s source) offset() int32 {
	const external = 1 // It is a line of V8's own source.
	if s&external != 0 {
		return -1
	}
	return int32(s>>1&(1<<30-1)) - 1
}

// inlining is negative for the code's own function.
func (s source) inlining() int { return int(s>>31&mostInlinings) - 1 }

// A position holds from an offset in some code up to the next one.
type position struct {
	start  uint64
	source source
}

// An inlining is a call whose callee is part of the caller's code.
type inlining struct {
	call   source
	callee function // without a script if it could not be read
}

// A table says where the parts of some code come from.
type table struct {
	own       function
	positions []position // in order
	inlinings []inlining
}

// decodePositions reads pairs of differences. The function's entry has the offset -1, which becomes 0.
func decodePositions(encoded []byte, flagBits uint) (positions []position) {
	offset, at := int64(-1), int64(0)
	positions = make([]position, 0, len(encoded)/2)
	for len(encoded) > 0 {
		step, n := binary.Uvarint(encoded)
		if n <= 0 || step >= facts.MaxCode {
			return nil
		}
		move, m := binary.Varint(encoded[n:])
		if m <= 0 {
			return nil
		}
		offset, at, encoded = offset+int64(step>>flagBits), at+move, encoded[n+m:]
		positions = append(positions, position{uint64(max(offset, 0)), source(at)})
	}
	return positions
}

// firstPosition is positions for a caller that needs no others.
func (h *heap) firstPosition(array object) (first source, ok bool) {
	const longestPair = 2 * binary.MaxVarintLen64
	encoded := h.Bytes(array.at(firstElement), min(h.length(array), longestPair))
	_, n := binary.Uvarint(encoded)
	at, m := binary.Varint(encoded[max(n, 0):])
	return source(at), n > 0 && m > 0
}

func (h *heap) positions(array object) []position {
	return decodePositions(h.byteArray(array), h.positionFlags)
}

// baselinePositions turns positions in bytecode into those in its baseline code. lengths has the size of
// the prologue, and then that of each bytecode's instructions. The result is nil unless the two fit exactly.
func baselinePositions(positions []position, bytecode, lengths []byte, sizes [3][]byte) (moved []position) {
	const wide, extraWide = 0, 1
	pc, n := binary.Uvarint(lengths)
	if n <= 0 || len(positions) == 0 {
		return nil
	}
	moved = append(make([]position, 0, len(positions)), position{0, positions[0].source})
	positions = positions[1:]
	at := 0
	for lengths = lengths[n:]; at < len(bytecode); lengths = lengths[n:] {
		row := sizes[0]
		if prefix := bytecode[at]; (prefix == wide || prefix == extraWide) && at+1 < len(bytecode) {
			row = sizes[1+prefix]
			at++
		}
		var length uint64
		length, n = binary.Uvarint(lengths)
		if n <= 0 || length >= facts.MaxCode || int(bytecode[at]) >= len(row) {
			return nil
		}
		at += int(row[bytecode[at]])
		for ; len(positions) > 0 && positions[0].start < uint64(at); positions = positions[1:] {
			moved = append(moved, position{pc, positions[0].source})
		}
		pc += length
	}
	if at != len(bytecode) || len(lengths) > 0 {
		return nil
	}
	return moved
}

// spanAt returns the span around an offset in code of some size.
func (t *table) spanAt(offset, size uint64) facts.Span {
	next := sort.Search(len(t.positions), func(i int) bool { return t.positions[i].start > offset })
	span := facts.Span{End: size, Places: []facts.Place{{Function: t.own.id}}}
	if next < len(t.positions) {
		span.End = min(t.positions[next].start, size)
	}
	if next > 0 {
		span.Start, span.Places = t.positions[next-1].start, t.places(t.positions[next-1].source)
	}
	return span
}

// places starts with the code's own function. It stops before a callee that is not known.
func (t *table) places(at source) (places []facts.Place) {
	const deepest = 256
	for at.inlining() >= 0 {
		if at.inlining() >= len(t.inlinings) || len(places) == deepest {
			return []facts.Place{{Function: t.own.id}}
		}
		in := t.inlinings[at.inlining()]
		if in.callee.script == nil {
			places = nil
		} else {
			places = append(places, in.callee.place(at.offset()))
		}
		at = in.call
	}
	places = append(places, t.own.place(at.offset()))
	slices.Reverse(places)
	return places
}

// optimizedTable reads the table of Maglev's or TurboFan's code.
func (l *library) optimizedTable(code object) (t table, ok bool) {
	const inliningSize, itself = 16, -1
	data := l.field(code, l.codeData)
	t.own, ok = l.function(l.unwrap(l.element(data, l.owner), sharedClass, 1))
	if !ok {
		return t, false
	}
	t.positions = l.positions(l.field(code, l.codePositions))
	if len(t.positions) == 0 && l.readsExits {
		l.addExits(&t, code)
		return t, true
	}
	literals, callees := l.element(data, l.literals), map[int32]function{itself: t.own}
	for rest := l.byteArray(l.element(data, l.inlinings)); len(rest) >= inliningSize; rest = rest[inliningSize:] {
		index := int32(binary.LittleEndian.Uint32(rest[8:]))
		if _, seen := callees[index]; !seen {
			callees[index] = function{}
			if callee, ok := l.function(l.element(literals, uint64(index))); ok {
				callees[index] = callee
			}
		}
		t.inlinings = append(t.inlinings, inlining{source(binary.LittleEndian.Uint64(rest)), callees[index]})
	}
	return t, true
}

func (l *library) bytecodeTable(shared, bytecode object) (t table, ok bool) {
	t.own, ok = l.function(shared)
	t.positions = l.positions(l.field(bytecode, l.bytecodePositions))
	return t, ok
}

func (l *library) baselineTable(shared, code, bytecode object) (t table, ok bool) {
	t, ok = l.bytecodeTable(shared, bytecode)
	instructions := l.Bytes(bytecode.at(l.bytecodes), min(l.length(bytecode), maxTable))
	t.positions = baselinePositions(t.positions, instructions, l.byteArray(l.field(code, l.codePositions)), l.sizes)
	return t, ok
}
