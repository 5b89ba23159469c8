package cpython

import (
	"encoding/binary"
	"slices"
)

const (
	maxDepth, maxThreads = 512, 1 << 14
	// A thread's state is looked for again after so many rounds, since it can enter another interpreter.
	searchRounds = 64
)

// A frame is a Python call.
type frame struct {
	code   *code
	offset uint64
	// at is its address in the data stack. It is 0 for a generator's or a coroutine's, which can be anywhere.
	at uint64
	// anchor is an address in the native frame of the evaluator that runs it.
	anchor uint64
}

// A snapshot is a thread's frames, from leaf to root, a moment after a sample.
type snapshot struct {
	frames []frame
	// running is set if the thread held the GIL, and so was not blocked.
	running bool
	time    uint64 // of the sample
}

type thread struct {
	inner          int32
	state          uint64 // 0 if it has none
	searched, read int    // rounds
	now, before    snapshot
}

// threadOf returns a thread, with this round's snapshot.
func (r *reader) threadOf(tid int32, time uint64) *thread {
	t, round := r.threads[tid], r.Journal.Round()
	if t == nil {
		if len(r.threads) == maxThreads {
			clear(r.threads) // Most have ended.
		}
		t = &thread{inner: r.InnerTID(tid)}
		r.threads[tid] = t
	}
	if t.read == round {
		return t
	}
	isStale := t.state != 0 && r.Memory.Word(t.state+r.layout.nativeID) != uint64(t.inner)
	if t.read == 0 || isStale || t.searched+searchRounds < round || t.state == 0 && t.searched+searchRounds/16 < round {
		t.state, t.searched = r.findState(t.inner, tid == r.PID), round
	}
	t.read, t.before, t.now = round, t.now, snapshot{time: time}
	if t.state != 0 {
		t.now.running, t.now.frames = r.isRunning(t.state), r.readFrames(t.state)
		remember(t.now.frames, t.before.frames)
	}
	return t
}

func (r *reader) findState(inner int32, isFirst bool) (found uint64) {
	m, l := r.Memory, &r.layout
	var last uint64
	count := 0
	interpreter := m.Word(r.runtime + l.interpreters)
	for n := 0; interpreter != 0 && n < maxThreads; n++ {
		state := m.Word(interpreter + l.threads)
		for ; state != 0 && count < maxThreads; state = m.Word(state + l.nextThread) {
			last, count = state, count+1
			if m.Word(state+l.nativeID) == uint64(inner) && (found == 0 || r.isRunning(state)) {
				found = state
			}
		}
		interpreter = m.Word(interpreter + l.nextInterpreter)
	}
	if found == 0 && count == 1 && isFirst && l.minor == 11 {
		return last // Its first releases keep the parent's id after a fork.
	}
	return found
}

func (r *reader) isRunning(state uint64) bool {
	const active = 1 << 4
	if r.layout.minor == 11 {
		return r.Memory.Word(r.runtime+runningThread) == state
	}
	return r.Memory.Uint(state+r.layout.status, 1)&active != 0
}

// copyDataStack returns a reader of words that has the newest frames from one instant.
func (r *reader) copyDataStack(state uint64) (word func(addr uint64) uint64) {
	const margin, largest = 1100, 64 << 10
	m := r.Memory
	chunk, top, limit := m.Word(state+r.layout.chunk), m.Word(state+r.layout.chunk+8), m.Word(state+r.layout.chunk+16)
	var data []byte
	if size := min(top+margin, limit) - chunk; size <= largest {
		data = m.Bytes(chunk, size)
	}
	return func(addr uint64) uint64 {
		if at := addr - chunk; at < uint64(len(data)) && at+8 <= uint64(len(data)) {
			return binary.LittleEndian.Uint64(data[at:])
		}
		return m.Word(addr)
	}
}

// readFrames returns nil if the thread changed its frames so much meanwhile that they make no sense.
func (r *reader) readFrames(state uint64) []frame {
	const byGenerator, byInterpreter, tagBits = 1, 3, 7
	m, l := r.Memory, &r.layout
	holder := state
	if l.cFrame != 0 {
		holder = m.Word(state + l.cFrame)
	}
	at, word := m.Word(holder+l.topFrame), r.copyDataStack(state)
	frames, anchored := r.scratch[:0], 0
	anchor := func(addr uint64) {
		for ; anchored < len(frames); anchored++ {
			frames[anchored].anchor = addr
		}
	}
	// All that is kept of the frames are the numbers and offsets of their code.
	type raw struct{ object, instruction uint64 }
	var read []raw
	for steps := 0; at != 0 && len(frames) < maxDepth && steps < 2*maxDepth; steps++ {
		owner := byte(word(at + l.owner))
		if owner >= byInterpreter {
			anchor(at) // The evaluator keeps this frame among its variables.
		} else {
			read = append(read, raw{word(at+l.code) &^ tagBits, word(at + l.instruction)})
			frames = append(frames, frame{at: at})
		}
		if owner == byGenerator {
			frames[len(frames)-1].at = 0
		}
		if l.minor == 11 && byte(word(at+entryMark)) != 0 {
			anchor(holder)
			holder = m.Word(holder + outerCFrame)
		}
		at = word(at + l.previous)
	}
	r.scratch = frames
	// Code objects come last, since they change far less often than frames.
	for i := range frames {
		c := r.codeAt(read[i].object, read[i].instruction)
		if c == nil || !c.holds(read[i].instruction) && read[i].instruction != c.start-unitSize {
			return nil
		}
		frames[i].code, frames[i].offset = c, max(read[i].instruction, c.start)-c.start
	}
	if at != 0 {
		frames = append(frames, r.gap(0))
		anchor(tooDeep)
	}
	if anchored < len(frames) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(frames), func(f frame) bool { return f.code.isShim })
}

// tooDeep is the anchor of frames whose evaluator was not reached. It lies above every stack.
const tooDeep = 1 << 62
