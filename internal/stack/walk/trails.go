package walk

import (
	"bytes"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Most of a deep stack is as it was at the thread's last sample, and a reader has to look at a live process for
// each frame that is walked. After a runtime's own step, the rest depends only on three registers and
// the bytes above them. Where those are as before, so are the frames.

const (
	// So many threads can take turns before they push out each other's trails.
	trailSlots = 64
	// After trailLife a stack is walked whole again, so that its reader sees that the code is still there.
	trailLife = uint64(100 * time.Millisecond)
)

// A trail is a thread's last walk, which reached its root.
type trail struct {
	space Space // nil for none
	tid   int32
	// began is the time of the last walk that joined no trail.
	began uint64
	// stack is the copy, from base up to the root's frame.
	stack      []byte
	base       uint64
	frames     []image.Frame
	marks      []mark
	mayImprove bool
}

// A mark is where a runtime's step arrived, and the number of user frames before it.
type mark struct {
	unwind.Frame
	depth int
}

// Tracker spares a recorder's Walker what it has done before, and tells which walks need not be done again.
type Tracker struct {
	w      *Walker
	trails [trailSlots]trail
	// These are about the current walk, which began at base. It can join own at any of the marks ahead.
	own          *trail
	base         uint64
	ahead, marks []mark
	isJoined     bool
	// unsure counts the user frames up to the last whose step asked for code that the reader did not have.
	unsure int
}

// NewTracker makes a Tracker follow all later walks of w.
func NewTracker(w *Walker) *Tracker {
	w.tracker = &Tracker{w: w}
	return w.tracker
}

// begin is called before the first step. t may be nil.
func (t *Tracker) begin() {
	if t == nil {
		return
	}
	s := t.w.sample
	t.own, t.base = &t.trails[uint32(s.TID)%trailSlots], t.w.cursor.Frame().SP
	t.ahead, t.marks, t.isJoined, t.unsure = nil, t.marks[:0], false, 0
	if t.own.space == t.w.space && t.own.tid == s.TID && s.Time-t.own.began <= trailLife {
		t.ahead = marksFrom(t.own.marks, t.own.sameFrom(s.Stack, t.base))
	}
}

// noteMiss is called for a step that later facts could change. t may be nil.
func (t *Tracker) noteMiss() {
	if t != nil {
		t.unsure = t.w.rebuilt() + 1
	}
}

func (t *Tracker) hasReachedRoot(cut model.Cut) bool {
	return cut == model.NotCut && t.w.book.rule(t.w.last().Site).Root
}

func marksFrom(marks []mark, sp uint64) []mark {
	for len(marks) > 0 && marks[0].SP < sp {
		marks = marks[1:]
	}
	return marks
}

// sameFrom returns an address from which on a copy has the trail's bytes.
func (t *trail) sameFrom(stack []byte, base uint64) uint64 {
	const stride = 128
	at := t.base + uint64(len(t.stack))
	if at-base > uint64(len(stack)) {
		return at
	}
	// The interrupted frame may lie partly in registers, so the lowest bytes never count.
	for ; at > max(base, t.base)+stride; at -= stride {
		if !bytes.Equal(stack[at-stride-base:][:stride], t.stack[at-stride-t.base:][:stride]) {
			break
		}
	}
	return at
}

// join is called after a runtime's step. It reports whether it has added all further frames, up to a root.
func (t *Tracker) join() bool {
	w := t.w
	here := mark{w.cursor.Frame(), w.rebuilt()}
	t.ahead = marksFrom(t.ahead, here.SP)
	if len(t.ahead) == 0 || t.ahead[0].Frame != here.Frame {
		t.marks = append(t.marks, here)
		return false
	}
	depth := t.ahead[0].depth
	for _, m := range t.ahead {
		t.marks = append(t.marks, mark{m.Frame, m.depth - depth + here.depth})
	}
	w.frames = append(w.frames, t.own.frames[depth:]...)
	w.mayImprove = w.mayImprove || t.own.mayImprove
	t.isJoined = true
	return true
}

// end keeps the walk as its thread's trail, if it has reached a root. t may be nil.
func (t *Tracker) end(cut model.Cut) {
	if t == nil || len(t.marks) == 0 || !t.hasReachedRoot(cut) {
		return
	}
	w, own, s := t.w, t.own, t.w.sample
	began, top := s.Time, w.cursor.Frame().SP
	if t.isJoined {
		began, top = own.began, own.base+uint64(len(own.stack))
	}
	user := w.frames[w.firstRebuilt:]
	// Code without a name is tried again at the next sample.
	if top-t.base > uint64(len(s.Stack)) || t.hasUnknown(user) {
		return
	}
	own.space, own.tid, own.began, own.base, own.mayImprove = w.space, s.TID, began, t.base, w.mayImprove
	own.stack = append(own.stack[:0], s.Stack[:top-t.base]...)
	own.frames = append(own.frames[:0], user...)
	own.marks, t.marks = slices.DeleteFunc(t.marks, func(m mark) bool { return m.depth < t.unsure }), own.marks
}

func (t *Tracker) hasUnknown(frames []image.Frame) bool {
	sites := t.w.images.Sites
	return slices.ContainsFunc(frames, func(f image.Frame) bool { return sites[f.Site].Kind == model.Unknown })
}
