package walk

import (
	"slices"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

const defaultMaxStack = 127

// isAtLimit reports whether the kernel stopped a callchain of some depth, whose frames have been added.
func (w *Walker) isAtLimit(e *perfdata.Event, depth int) bool {
	if e.MaxStack != 0 {
		return depth == int(e.MaxStack)
	}
	// The limit is then a sysctl, which the recording does not hold. No chain is deeper.
	w.chainDepth = max(w.chainDepth, depth, defaultMaxStack)
	if depth < w.chainDepth {
		return false
	}
	root := w.last().Site
	if book := w.rulesFor(e); book != nil && book.ending(root) == startsThread {
		return false
	}
	return !w.images.Sites[root].Binary.IsCLibrary()
}

// splitChain returns a callchain's entries up to its user part, and the addresses of that part.
func splitChain(chain []uint64, context uint64) (kernel, user []uint64) {
	for i, entry := range chain {
		switch {
		case entry == perfdata.ContextDeferred:
			return chain[:i], nil
		case perfdata.IsContext(entry):
			context = entry
		case context == perfdata.ContextUser:
			user = chain[i:]
			if end := slices.IndexFunc(user, perfdata.IsContext); end >= 0 {
				user = user[:end]
			}
			return chain[:i], user
		}
	}
	return chain, nil
}

// chainIsFull reports whether the kernel stopped the sample's callchain at its limit.
func (w *Walker) chainIsFull(event *perfdata.Event) bool {
	n := 0
	for _, entry := range w.sample.Callchain {
		if !perfdata.IsContext(entry) {
			n++
		}
	}
	return w.isAtLimit(event, n)
}

func (w *Walker) siteIn(context, addr uint64) int32 {
	switch context {
	case perfdata.ContextUser:
		return w.space.Site(addr)
	case perfdata.ContextKernel:
		return w.space.KernelSite(addr)
	}
	return w.space.UnknownSite()
}

// isAddress reports whether a callchain entry is neither a marker nor the 0 that ends a chain.
func isAddress(entry uint64) bool { return entry-1 < perfdata.ContextMin-1 }

// followChain appends the frames of a callchain.
func (w *Walker) followChain(chain []uint64, context uint64) model.Cut {
	start := len(w.frames)
	for {
		chain = chain[w.addRun(chain, context):]
		switch {
		case len(chain) == 0 && context != perfdata.ContextUser:
			return model.NotCut
		case len(chain) == 0, chain[0] == 0:
			return w.dropJunk(start, false)
		case chain[0] == perfdata.ContextDeferred:
			return model.CutUserPartMissing
		case !perfdata.IsContext(chain[0]):
			return w.dropJunk(start, true)
		}
		context, chain, start = chain[0], chain[1:], len(w.frames)
	}
}

// addRun appends the frames of the addresses at the start of a chain, and returns their number.
func (w *Walker) addRun(chain []uint64, context uint64) int {
	start := len(w.frames)
	run := slices.Grow(w.frames, len(chain))[:start+len(chain)]
	w.frames, run = run, run[start:]
	// The first address is a pc. The others are return addresses, which can lie past the end of their function.
	back := uint64(0)
	for i, entry := range chain {
		if !isAddress(entry) {
			run = run[:i]
			break
		}
		run[i].Addr = entry - back
		back = 1
	}
	w.frames = w.frames[:start+len(run)]
	if context == perfdata.ContextUser {
		w.space.Sites(run)
		return len(run)
	}
	for i := range run {
		run[i].Site = w.siteIn(context, run[i].Addr)
	}
	return len(run)
}

// dropJunk removes what the kernel read after it lost the frame pointer:
// trailing return addresses that point at no code. The frame at start stays.
func (w *Walker) dropJunk(start int, lost bool) model.Cut {
	n := len(w.frames)
	for ; n > start+1 && w.space.HasMappings(); n-- {
		if w.isCode(w.frames[n-1].Site) {
			break
		}
		lost = true
	}
	w.frames = w.frames[:n]
	// The C library starts every thread, and leaves anything in the frame pointer when it does.
	if !lost || (n > start+1 && w.images.Sites[w.frames[n-1].Site].Binary.IsCLibrary()) {
		return model.NotCut
	}
	return model.CutFramePointer
}
