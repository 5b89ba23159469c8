package cpython

import "slices"

// maxLinks bounds the callers that are remembered of one function.
const maxLinks = 64

// A link is a caller that a function has been seen with.
type link struct {
	caller *code
	// offset is that of the call. It is on no line if there have been calls from several.
	offset uint64
	// These are about the two frames.
	isResumed, callerIsResumed bool
	// isEntry is set if native code stood between them.
	isEntry bool
	// isChecked is set if a second read has borne the offset out.
	isChecked bool
}

func (l link) joins(other link) bool {
	l.offset, l.isChecked = other.offset, other.isChecked
	return l == other
}

func linkOf(callee, caller frame) link {
	return link{caller.code, caller.offset, callee.isResumed, caller.isResumed, callee.anchor != caller.anchor, false}
}

// learn notes the callers of a thread's frames that are new since the snapshot before.
func (r *reader) learn(t *thread, fresh int) {
	isReread := false
	for i := range min(fresh, len(t.frames)-1) {
		callee, caller := &t.frames[i], &t.frames[i+1]
		c, seen := callee.code, linkOf(callee.frame, caller.frame)
		at := slices.IndexFunc(c.links, seen.joins)
		if at >= 0 && r.covers(c.links[at], seen) {
			continue
		}
		// A read can mix two instants, and one false link would spoil many later samples.
		if !isReread {
			r.Memory.Forget()
			r.scratch.drop()
			isReread = true
		}
		seen.isChecked = r.isStill(t, callee) && r.rawAt(caller.at).instruction == caller.instruction
		// Frames that abut came from one copy.
		isPlausible := !seen.isResumed && !seen.callerIsResumed && !seen.isEntry
		switch {
		case at >= 0:
			c.links[at].merge(seen)
		case seen.isChecked || isPlausible || r.mentions(caller.code, c):
			c.addLink(seen)
		}
	}
}

// covers reports whether a known link says all that another sighting of it does.
func (r *reader) covers(known, seen link) bool {
	lineOf := func(l link) line { return r.lineOf(frame{code: l.caller, offset: l.offset}) }
	return known.offset == seen.offset || known.isChecked && known.offset == known.caller.noLine() ||
		lineOf(known) == lineOf(seen)
}

// merge takes in a call from another line.
func (l *link) merge(seen link) {
	if l.isChecked == seen.isChecked {
		l.offset = l.caller.noLine()
	} else if seen.isChecked {
		*l = seen
	}
}

// isStill reports whether a frame has neither returned nor yielded.
func (r *reader) isStill(t *thread, f *rawFrame) bool {
	now := r.rawAt(f.at)
	chunk, top := r.Memory.Word(t.state+r.layout.chunk), r.Memory.Word(t.state+r.layout.chunk+8)
	isPopped := !f.isResumed && f.at >= top && f.at-chunk < usualChunk
	return !isPopped && now.object == f.object && now.previous == f.previous
}

func (c *code) addLink(l link) { c.links = append(c.links[max(len(c.links)+1-maxLinks, 0):], l) }

// glean notes the links in a torn chain whose callers name their callees. The shortest calls show in no other.
func (r *reader) glean(frames []rawFrame) {
	const mostFrames = 8
	for i := range min(len(frames)-1, mostFrames) {
		callee, caller := &frames[i], &frames[i+1]
		if callee.previous != caller.at || !r.resolve(callee) || !r.resolve(caller) {
			continue
		}
		seen := linkOf(callee.frame, caller.frame)
		seen.offset = caller.code.noLine()
		isNew := !slices.ContainsFunc(callee.code.links, seen.joins)
		if isNew && !seen.isEntry && r.mentions(caller.code, callee.code) {
			callee.code.addLink(seen)
		}
	}
}
