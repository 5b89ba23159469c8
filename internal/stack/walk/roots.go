package walk

import "github.com/jitscope/jitscope/internal/code/image"

// The C library's start of a thread keeps no frame pointer, so a callchain ends a frame earlier than a copy does.
// One thread's stacks would then have two roots.

// A root is the one caller of a thread's start, and its distance from there.
type root struct {
	site     int32
	distance uint64
}

// roots has the root of each thread's start that was seen, by its site.
type roots map[int32]root

// learn takes the frames of a stack that was unwound to its end.
func (r roots) learn(frames []image.Frame, images *image.Registry, book *ruleBook) {
	if len(frames) < 2 {
		return
	}
	start, caller := frames[len(frames)-2], frames[len(frames)-1]
	if _, known := r[start.Site]; known {
		return
	}
	binary := images.Sites[start.Site].Binary
	if binary.IsCLibrary() && binary == images.Sites[caller.Site].Binary && book.ending(start.Site) == startsThread {
		r[start.Site] = root{caller.Site, caller.Addr - start.Addr}
	}
}

// complete adds the root to a stack that has ended at a thread's start.
func (r roots) complete(frames []image.Frame) []image.Frame {
	start := frames[len(frames)-1]
	if root, known := r[start.Site]; known {
		return append(frames, image.Frame{Site: root.site, Addr: start.Addr + root.distance})
	}
	return frames
}
