package v8

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Node 24's Maglev keeps no positions. But each call and each check has an exit to the interpreter, with its frames.

// These are indexes into the deoptimization data. Each exit has a bytecode offset, a translation and a pc.
const (
	translationsIndex = 0
	firstExit         = 12
	exitFields        = 3
)

// An anchor is an instruction that has an exit.
type anchor struct {
	start, end uint64
	exit       uint64
	isCall     bool
	// source is that of the innermost frame. A check may have that of an earlier one, in the same function.
	source source
}

// callAnchors reads the table of safepoints, which follows the instructions.
func (h *heap) callAnchors(instructions []byte, tableAddr uint64) (anchors []anchor) {
	const header, mostEntries, directCall = 16, 1 << 16, 0xe8
	count, shape := h.Uint(tableAddr+4, 4), h.Uint(tableAddr+8, 4)
	registerSize, pcSize, exitSize := shape>>1&7, shape>>4&7, shape>>7&7
	if hasExits := shape&1 != 0; !hasExits || count > mostEntries {
		return nil
	}
	for i := range count {
		entry := tableAddr + header + i*(2*pcSize+exitSize+1+registerSize)
		end, exit := h.Uint(entry, int(pcSize)), h.Uint(entry+pcSize, int(exitSize))
		if exit == 0 || end < 5 || end > uint64(len(instructions)) {
			continue
		}
		start := end - 2
		if instructions[end-5] == directCall {
			start = end - 5
		}
		anchors = append(anchors, anchor{start: start, end: end, exit: exit - 1, isCall: true})
	}
	return anchors
}

// checkAnchors finds the conditional jumps to the exits, whose offsets are in order.
func checkAnchors(instructions []byte, exits []uint64) (anchors []anchor) {
	const size = 6
	for at := 0; at+size <= len(instructions); at++ {
		if instructions[at] != 0x0f || instructions[at+1]&0xf0 != 0x80 {
			continue
		}
		end := uint64(at + size)
		target := end + uint64(int32(binread.Little.U32(instructions[at+2:])))
		if exit, found := slices.BinarySearch(exits, target); found {
			anchors = append(anchors, anchor{start: uint64(at), end: end, exit: uint64(exit)})
		}
	}
	return anchors
}

// An exitReader fills the table of some code from its exits.
type exitReader struct {
	*library
	table    *table
	literals object
	// callees are by literal, and calls has the number of each inlining.
	callees map[int64]*table
	calls   map[inlining]int
}

// addExits gives a table the positions that the code's exits show.
func (l *library) addExits(t *table, code object) {
	const mostExits = 1 << 14
	start, size := l.field(code, codeStream).at(l.streamHeader), l.instructionSize(code)
	data := l.field(code, l.codeData)
	fields := l.length(data)
	if fields <= firstExit || fields > exitFields*mostExits || size > maxTable {
		return
	}
	var offsets, exits []uint64
	for entry := range slices.Chunk(l.Bytes(data.at(16+8*firstExit), 8*(fields-firstExit)), 8*exitFields) {
		if len(entry) == 8*exitFields {
			offsets = append(offsets, uint64(object(binary.LittleEndian.Uint64(entry[8:])).integer()))
			exits = append(exits, uint64(object(binary.LittleEndian.Uint64(entry[16:])).integer()))
		}
	}
	instructions, translations := l.Bytes(start, size), l.byteArray(l.element(data, translationsIndex))
	anchors := append(l.callAnchors(instructions, start+size), checkAnchors(instructions, exits)...)
	slices.SortFunc(anchors, func(a, b anchor) int { return cmp.Compare(a.start, b.start) })
	r := exitReader{l, t, l.element(data, l.literals), map[int64]*table{}, map[inlining]int{}}
	sources := make([]source, len(exits))
	for i := range anchors {
		exit := anchors[i].exit
		if exit >= uint64(len(exits)) {
			return
		}
		if sources[exit] == 0 {
			sources[exit] = r.sourceOf(framesAt(translations, offsets[exit]))
		}
		anchors[i].source = sources[exit]
	}
	t.positions = t.positionsAround(anchors)
}

// sourceOf returns 0 if the frames cannot be read.
func (r *exitReader) sourceOf(frames []virtualFrame) (at source) {
	for depth, frame := range frames {
		callee := r.callee(frame.literal)
		if callee.own.script == nil || depth == 0 && callee.own.id != r.table.own.id {
			return 0
		}
		if len(r.table.inlinings) == mostInlinings {
			return 0
		}
		number := -1
		if depth > 0 {
			number = r.numberOf(inlining{call: at, callee: callee.own})
		}
		next := sort.Search(len(callee.positions), func(i int) bool {
			return i > 0 && int64(callee.positions[i].start) > frame.offset
		})
		at = newSource(-1, number)
		if next > 0 {
			at = newSource(callee.positions[next-1].source.offset(), number)
		}
	}
	return at
}

func (r *exitReader) callee(literal int64) *table {
	if r.callees[literal] == nil {
		shared := r.element(r.literals, uint64(literal))
		read, _ := r.bytecodeTable(shared, r.bytecodeOf(shared)) // Without a script, it is not used.
		r.callees[literal] = &read
	}
	return r.callees[literal]
}

func (r *exitReader) numberOf(in inlining) int {
	number, seen := r.calls[in]
	if !seen {
		number = len(r.table.inlinings)
		r.calls[in], r.table.inlinings = number, append(r.table.inlinings, in)
	}
	return number
}

// positionsAround gives calls their own positions, and the code between two anchors what both agree on.
func (t *table) positionsAround(anchors []anchor) (positions []position) {
	add := func(start uint64, at source) {
		if n := len(positions); n == 0 || positions[n-1].source != at && positions[n-1].start <= start {
			positions = append(positions, position{start, at})
		}
	}
	before, exact := anchor{}, 0
	for i, a := range anchors {
		// A check whose position is new is the first to have it, and so stands right there.
		exact = max(exact, i)
		for exact < len(anchors) && !anchors[exact].isCall && anchors[exact].source == before.source {
			exact++
		}
		shared := t.commonTo(before.source, a.source)
		if exact < len(anchors) && t.isOneLine(before.source, anchors[exact].source) {
			shared = before.source
		}
		add(before.end, shared)
		if a.isCall {
			add(a.start, a.source)
		}
		before = a
	}
	add(before.end, 0)
	return positions
}

// commonTo returns the innermost function that holds two positions, without an offset.
func (t *table) commonTo(a, b source) source {
	first, second := a.inlining(), b.inlining()
	for first != second { // A callee has a higher number than its caller.
		first, second = min(first, second), t.inlinings[max(first, second)].call.inlining()
	}
	return newSource(-1, first)
}

func (t *table) isOneLine(a, b source) bool {
	if a.inlining() != b.inlining() {
		return false
	}
	in := t.own
	if a.inlining() >= 0 {
		in = t.inlinings[a.inlining()].callee
	}
	return in.place(a.offset()).Line == in.place(b.offset()).Line
}
