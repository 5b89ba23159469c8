package replay

import (
	"cmp"
	"strings"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/perfdata"
)

const defaultMaxStack = 127

// walk fills r.frames with the current sample's sites, and says why they stop early.
func (r *replayer) walk(p *process, record *perfdata.Record) model.Cut {
	s, event := &r.sample, record.Event
	r.frames = r.frames[:0]
	context := contextOf(record.Mode())
	cut := r.followChain(p, s.Callchain, context)
	if len(r.frames) == int(cmp.Or(event.MaxStack, defaultMaxStack)) {
		cut = model.CutDepthLimit
	}
	if len(r.frames) == 0 && event.SampleType&perfdata.SampleIP != 0 {
		r.frames = append(r.frames, r.siteIn(context, p, s.IP))
	}
	if event.Flags&perfdata.FlagExcludeCallchainUser != 0 && (context == perfdata.ContextUser || s.RegsABI != 0) {
		return model.CutUserPartMissing
	}
	return cut
}

func contextOf(mode int) uint64 {
	switch mode {
	case perfdata.ModeKernel:
		return perfdata.ContextKernel
	case perfdata.ModeUser, 0:
		return perfdata.ContextUser
	}
	return perfdata.ContextMin // a guest or hypervisor, whose code is not known
}

func (r *replayer) siteIn(context uint64, p *process, addr uint64) int32 {
	switch context {
	case perfdata.ContextUser:
		return r.userSite(p, addr)
	case perfdata.ContextKernel:
		return r.kernelSite(addr)
	}
	return r.images.Intern(image.Site{Kind: model.Unknown, Program: p.program})
}

func isContext(entry uint64) bool {
	switch -entry {
	case 32, 128, 512, 640, 2048, 2176, 2560:
		return true
	}
	return false
}

// followChain appends the sites of a callchain to r.frames.
func (r *replayer) followChain(p *process, chain []uint64, context uint64) model.Cut {
	// The first address of a context is a pc. The others are return addresses,
	// which can lie past the end of their function.
	back, start := uint64(0), len(r.frames)
	for _, entry := range chain {
		switch {
		case entry-1 < perfdata.ContextMin-1 && context == perfdata.ContextUser:
			r.frames, back = append(r.frames, r.userSite(p, entry-back)), 1
		case entry-1 < perfdata.ContextMin-1:
			r.frames, back = append(r.frames, r.siteIn(context, p, entry-back)), 1
		case entry == perfdata.ContextDeferred:
			return model.CutUserPartMissing
		case isContext(entry):
			context, back, start = entry, 0, len(r.frames)
		case entry == 0:
			return r.dropJunk(p, start, false)
		default:
			return r.dropJunk(p, start, true)
		}
	}
	if context != perfdata.ContextUser {
		return model.NotCut
	}
	return r.dropJunk(p, start, false)
}

// dropJunk removes what the kernel read after it lost the frame pointer:
// trailing return addresses that point at no code. The frame at start stays.
func (r *replayer) dropJunk(p *process, start int, lost bool) model.Cut {
	n := len(r.frames)
	for ; n > start+1 && p.mappings.Len() > 0; n-- {
		if s := &r.images.Sites[r.frames[n-1]]; s.Kind != model.Unknown || s.Anonymous {
			break
		}
		lost = true
	}
	r.frames = r.frames[:n]
	// The C library starts every thread, and leaves anything in the frame pointer when it does.
	if !lost || (n > start+1 && isCLibrary(r.images.Sites[r.frames[n-1]].Binary)) {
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

// intern returns the node of the stack in r.frames.
func (r *replayer) intern(t *thread, cut model.Cut) int32 {
	if cut != model.NotCut {
		r.frames = append(r.frames, model.TruncatedSite)
	}
	last, common := len(r.frames)-1, 0
	for common <= last && common < len(t.sites) && t.sites[common] == r.frames[last-common] {
		common++
	}
	t.sites, t.nodes = t.sites[:common], t.nodes[:common]
	node := int32(model.None)
	if common > 0 {
		node = t.nodes[common-1]
	}
	for i := last - common; i >= 0; i-- {
		node = r.stacks.Intern(node, r.frames[i])
		t.sites, t.nodes = append(t.sites, r.frames[i]), append(t.nodes, node)
	}
	return node
}
