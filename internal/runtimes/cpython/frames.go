package cpython

import (
	"encoding/binary"
	"slices"

	"github.com/jitscope/jitscope/internal/code/memory"
)

const maxDepth, usualChunk = 512, 16 << 10

// tooDeep is the anchor of frames whose evaluator was not reached. It lies above every stack.
const tooDeep = 1 << 62

// A frame is a Python call.
type frame struct {
	code   *code
	offset uint64
	// at is its address, or 0 if that is unknown. end is where the data stack ended while it was the innermost.
	at, end uint64
	// anchor is an address in the native frame of the evaluator that runs it.
	anchor uint64
	// isResumed is set if it lies in a generator or coroutine, and not in the data stack.
	isResumed bool
}

// A rawFrame is all that is kept of a frame's memory: nothing of its variables.
type rawFrame struct {
	frame
	object, instruction, previous, copyIndex uint64
}

// A chunk is a copy of a part of the data stack, from one instant.
type chunk struct {
	start uint64
	data  []byte
}

// scratch is reused for each snapshot.
type scratch struct {
	// chunks has the newest part, which is used up to top, and the one before.
	chunks [2]chunk
	top    uint64
	frames []rawFrame
}

func (s *scratch) drop() {
	for i := range s.chunks {
		s.chunks[i].data = s.chunks[i].data[:0]
	}
}

func (c *chunk) fill(m *memory.Memory, start, size uint64) {
	const largest = 64 << 10
	c.start, c.data = start, c.data[:0]
	if start == 0 || size > largest {
		return
	}
	c.data = slices.Grow(c.data, int(size))[:size]
	if !m.ReadAfresh(c.data, start) {
		c.data = c.data[:0]
	}
}

// copyDataStack copies the newest part, from an address on if that is in it. It returns the innermost frame, and for
// 3.11 the evaluator's C frame.
func (r *reader) copyDataStack(state, from uint64, s *snapshot) (at, holder uint64) {
	const margin = 1100
	m, l, c := r.Memory, &r.layout, &r.scratch
	holder = state
	if l.cFrame != 0 {
		holder = m.Word(state + l.cFrame)
	}
	s.chunk, c.top, s.limit = m.Word(state+l.chunk), m.Word(state+l.chunk+8), m.Word(state+l.chunk+16)
	if !s.holds(from) {
		from = s.chunk
	}
	at = m.Word(holder + l.topFrame)
	c.chunks[0].fill(m, from, min(c.top+margin, s.limit)-from)
	return at, holder
}

// word prefers the copies of the data stack.
func (r *reader) word(addr uint64) uint64 {
	for i := range r.scratch.chunks {
		c := &r.scratch.chunks[i]
		if at := addr - c.start; at < uint64(len(c.data)) && at+8 <= uint64(len(c.data)) {
			return binary.LittleEndian.Uint64(c.data[at:])
		}
	}
	return r.Memory.Word(addr)
}

func (r *reader) rawAt(at uint64) rawFrame {
	const tagBits = 7
	l := &r.layout
	f := rawFrame{
		frame: frame{at: at}, object: r.word(at+l.code) &^ tagBits,
		instruction: r.word(at + l.instruction), previous: r.word(at + l.previous),
	}
	if l.copies != 0 {
		f.copyIndex = uint64(uint32(r.word(at + l.copyIndex)))
	}
	return f
}

// unchanged returns the outer ones of a thread's earlier frames that still wait for the same calls.
// Most do, and to follow their chain would take a read of the native stack for each evaluator.
func (r *reader) unchanged(earlier []rawFrame, s *snapshot) []rawFrame {
	for i, old := range slices.Backward(earlier) {
		if old.anchor == tooDeep || s.holds(old.at) && old.at >= r.scratch.top {
			return earlier[i+1:]
		}
		f := r.rawAt(old.at)
		if f.object != old.object || f.instruction != old.instruction || f.previous != old.previous {
			return earlier[i+1:]
		}
	}
	return earlier
}

// read fills a snapshot. It is torn if the thread kept changing its frames so fast that they make no sense.
func (r *reader) read(t *thread, s *snapshot) {
	const mostTries = 4
	r.scratch.drop()
	at, holder := r.copyDataStack(t.state, 0, s)
	r.scratch.chunks[1].fill(r.Memory, r.word(s.chunk), usualChunk)
	c := chain{reader: r, kept: r.unchanged(t.frames, s)}
	for try := 1; ; try++ {
		s.isTorn = !c.follow(at, holder) || !c.resolveAll(s)
		if !s.isTorn || try == mostTries {
			break
		}
		r.glean(c.fresh)
		// A shorter read is less likely to mix two instants.
		var from uint64
		if i := slices.IndexFunc(c.kept, func(f rawFrame) bool { return !f.isResumed }); i >= 0 {
			from = c.kept[i].at
		}
		r.Memory.Forget()
		at, holder = r.copyDataStack(t.state, from, s)
	}
	if s.isTorn {
		c.fresh, c.joined, c.isCut = nil, c.kept, false
	}
	s.running = r.isRunning(t.state)
	t.frames = slices.Replace(t.frames, 0, len(t.frames)-len(c.joined), c.fresh...)
	s.frames = slices.Grow(t.takeSpare(), len(t.frames)+1)
	for i := range t.frames {
		s.frames = append(s.frames, t.frames[i].frame)
	}
	if c.isCut {
		s.frames = append(s.frames, r.gap(tooDeep))
	}
}

// A chain is a thread's frames as they are being read.
type chain struct {
	*reader
	// kept has the outer frames that have not changed. The fresh ones lead to those of them that are joined.
	kept, fresh, joined []rawFrame
	isCut               bool
}

// resolveAll comes last, since code objects change far less often than frames.
func (c *chain) resolveAll(s *snapshot) bool {
	var caller frame
	if len(c.joined) > 0 {
		caller = c.joined[0].frame
	}
	for i := range slices.Backward(c.fresh) {
		f := &c.fresh[i]
		if f.anchor == 0 || !c.resolve(f) {
			return false
		}
		f.end = caller.end
		if !f.isResumed {
			// Frames abut, unless a caller has just made way for another function.
			if f.anchor == caller.anchor && s.holds(caller.end) && f.at != caller.end {
				return false
			}
			f.end = f.at + f.code.frameSize
		}
		caller = f.frame
	}
	return true
}

// follow walks from the innermost frame to one that was kept, or to the end. It reports whether it got there.
func (c *chain) follow(at, holder uint64) bool {
	const byGenerator, byInterpreter = 1, 3
	l, anchored := &c.layout, 0
	c.fresh, c.joined, c.isCut = c.scratch.frames[:0], nil, false
	anchor := func(addr uint64) {
		for ; anchored < len(c.fresh); anchored++ {
			c.fresh[anchored].anchor = addr
		}
	}
	isNext := func(f rawFrame) bool { return f.at == at }
	for steps := 0; at != 0 && len(c.fresh) < maxDepth && steps < 2*maxDepth; steps++ {
		if i := slices.IndexFunc(c.kept, isNext); i >= 0 {
			c.joined = c.kept[i:]
			anchor(c.joined[0].anchor)
			return true
		}
		f, owner := c.rawAt(at), byte(c.word(at+l.owner))
		f.isResumed = owner == byGenerator
		if owner >= byInterpreter {
			anchor(at) // The evaluator keeps this frame among its variables.
		} else {
			c.fresh = append(c.fresh, f)
			c.scratch.frames = c.fresh
		}
		if l.minor == 11 && byte(c.word(at+entryMark)) != 0 {
			anchor(holder)
			holder = c.Memory.Word(holder + outerCFrame)
		}
		at = f.previous
	}
	if at == 0 {
		return len(c.kept) == 0
	}
	c.isCut = true
	anchor(tooDeep)
	return len(c.fresh) == maxDepth && !slices.ContainsFunc(c.fresh, isNext)
}

// resolve finds a frame's code and offset, and reports whether they fit each other.
func (r *reader) resolve(f *rawFrame) bool {
	// From 3.14 on, a frame that has just returned has lost its code, but not its place.
	if f.object == 0 {
		place := r.placeAt(f.instruction)
		f.code, f.offset = place.code, place.offset
		return f.code != nil
	}
	f.code = r.codeAt(f.object)
	if f.code == nil {
		return false
	}
	start := f.code.start
	if f.copyIndex != 0 {
		known, ok := r.bytecodes.Find(f.instruction)
		start = known.Start
		if !ok || known.Value != f.code {
			start = r.startOfCopy(f.code, f.copyIndex)
		}
	}
	f.offset = max(f.instruction, start) - start
	return f.offset < f.code.size() && f.instruction+unitSize >= start
}

// runOf returns the first of some frames, as far as they have one evaluator.
func runOf(frames []frame) []frame {
	end := slices.IndexFunc(frames, func(f frame) bool { return f.anchor != frames[0].anchor })
	if end < 0 {
		return frames
	}
	return frames[:end]
}

// commonRoot returns the outer frames that two snapshots share. The innermost of them has no line if it has moved on.
func commonRoot(a, b []frame) []frame {
	n := sharedCount(a, b)
	if n == min(len(a), len(b)) {
		return a[len(a)-n:]
	}
	moved, other := a[len(a)-1-n], b[len(b)-1-n]
	moved.offset, other.offset = moved.code.noLine(), moved.code.noLine()
	if moved != other {
		return a[len(a)-n:]
	}
	return append([]frame{moved}, a[len(a)-n:]...)
}

// sharedCount counts the outer frames that are just the same in two snapshots.
func sharedCount(a, b []frame) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}
