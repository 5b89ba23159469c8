package walk

// The C library's start of a thread keeps no frame pointer, so a callchain ends a frame earlier than a copy does.
// One thread's stacks would then have two roots.

// A root is the one caller of a thread's start, and its distance from there.
type root struct {
	site     int32
	distance uint64
}

// noteRoot learns from a stack that was unwound to its end.
func (w *Walker) noteRoot() {
	if w.rebuilt() < 2 {
		return
	}
	start, caller := w.frames[len(w.frames)-2], w.last()
	if _, known := w.roots[start.Site]; known {
		return
	}
	binary := w.images.Sites[start.Site].Binary
	if isCLibrary(binary) && binary == w.images.Sites[caller.Site].Binary && w.book.ending(start.Site) == startsThread {
		w.roots[start.Site] = root{caller.Site, caller.Addr - start.Addr}
	}
}

// addRoot completes a stack that has ended at a thread's start.
func (w *Walker) addRoot() {
	if r, known := w.roots[w.last().Site]; known {
		w.addFrame(r.site, w.last().Addr+r.distance)
	}
}
