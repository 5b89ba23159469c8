package walk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

const defaultMaxStack = 127

func maxStack(e *perfdata.Event) int { return int(cmp.Or(e.MaxStack, defaultMaxStack)) }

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
	return n == maxStack(event)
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

// followChain appends the frames of a callchain.
func (w *Walker) followChain(chain []uint64, context uint64) model.Cut {
	// The first address of a context is a pc. The others are return addresses,
	// which can lie past the end of their function.
	back, start := uint64(0), len(w.frames)
	for _, entry := range chain {
		switch {
		case entry-1 < perfdata.ContextMin-1 && context == perfdata.ContextUser:
			w.addFrame(w.space.Site(entry-back), entry-back)
			back = 1
		case entry-1 < perfdata.ContextMin-1:
			w.addFrame(w.siteIn(context, entry-back), entry-back)
			back = 1
		case entry == perfdata.ContextDeferred:
			return model.CutUserPartMissing
		case perfdata.IsContext(entry):
			context, back, start = entry, 0, len(w.frames)
		case entry == 0:
			return w.dropJunk(start, false)
		default:
			return w.dropJunk(start, true)
		}
	}
	if context != perfdata.ContextUser {
		return model.NotCut
	}
	return w.dropJunk(start, false)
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
	if !lost || (n > start+1 && isCLibrary(w.images.Sites[w.frames[n-1].Site].Binary)) {
		return model.NotCut
	}
	return model.CutFramePointer
}

func isCLibrary(b *image.Binary) bool {
	for _, prefix := range []string{"libc.so", "libc-", "libpthread", "ld-"} {
		if b != nil && strings.HasPrefix(b.Name, prefix) {
			return true
		}
	}
	return false
}
