package cpython

import (
	"slices"
	"time"
)

const (
	maxThreads, maxSnapshots = 1 << 14, 1024
	// A thread's state is looked for again after this time, since it can enter another interpreter.
	searchTime = uint64(250 * time.Millisecond)
)

// A snapshot is a thread's frames, from leaf to root, a moment after a sample.
type snapshot struct {
	frames []frame
	// running is set if the thread held the GIL, and so was not blocked.
	running bool
	// isTorn is set if it lacks the inner frames.
	isTorn bool
	time   uint64
	// The newest part of the data stack lay between these addresses.
	chunk, limit uint64
}

func (s *snapshot) holds(addr uint64) bool { return addr >= s.chunk && addr < s.limit }

type thread struct {
	inner    int32
	state    uint64 // 0 if it has none
	searched uint64 // when
	// snapshots has those that samples may still need, from the oldest on.
	snapshots []snapshot
	// frames are those of the latest.
	frames []rawFrame
	// spares has the storage of snapshots that were let go.
	spares [][]frame
}

func (t *thread) takeSpare() (spare []frame) {
	if n := len(t.spares); n > 0 {
		spare, t.spares = t.spares[n-1], t.spares[:n-1]
	}
	return spare
}

// Catch implements runtimes.Teller.
func (r *reader) Catch(tid int32, sampled, now uint64) {
	r.epoch++
	if r.layout.minor != 0 {
		r.catch(tid, sampled, now)
	}
}

// catch returns a thread that has a snapshot from after a sample.
func (r *reader) catch(tid int32, sampled, now uint64) *thread {
	r.now = max(r.now, now)
	t := r.threads[tid]
	if t == nil {
		if len(r.threads) == maxThreads {
			clear(r.threads) // Most have ended.
		}
		t = &thread{inner: r.InnerTID(tid), snapshots: make([]snapshot, 1)}
		r.threads[tid] = t
	}
	last := t.snapshots[len(t.snapshots)-1]
	if last.time >= sampled {
		return t
	}
	isStale := t.state != 0 && r.Memory.Word(t.state+r.layout.nativeID) != uint64(t.inner)
	if isStale || t.searched+searchTime < now || t.state == 0 && t.searched+searchTime/64 < now {
		t.state, t.searched = r.findState(t.inner, tid == r.PID), now
	}
	next := snapshot{time: max(now, sampled)}
	if t.state != 0 {
		r.read(t, &next)
		r.learn(t, len(t.frames)-sharedCount(next.frames, last.frames))
	}
	if len(t.snapshots) == maxSnapshots {
		t.snapshots = slices.Delete(t.snapshots, 0, maxSnapshots/2)
	}
	t.snapshots = append(t.snapshots, next)
	return t
}

// around returns the last snapshot before a time and the first after it, and lets go of older ones.
func (t *thread) around(time uint64) (before, after snapshot) {
	i := slices.IndexFunc(t.snapshots, func(s snapshot) bool { return s.time >= time })
	if i <= 0 {
		return before, t.snapshots[0]
	}
	const mostSpares = 64
	for _, old := range t.snapshots[:min(i-1, mostSpares-len(t.spares))] {
		t.spares = append(t.spares, old.frames[:0])
	}
	t.snapshots = slices.Delete(t.snapshots, 0, i-1)
	return t.snapshots[0], t.snapshots[1]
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
