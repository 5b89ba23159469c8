package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

const defaultMaxStack = 127

// walk fills r.frames with the current sample's sites, and says why they stop early.
func (r *replayer) walk(p *process, record *perfdata.Record) model.Cut {
	s, event := &r.sample, record.Event
	r.frames, r.addrs = r.frames[:0], r.addrs[:0]
	context := contextOf(record.Mode())
	if s.RegsABI != 0 || len(s.Branches) > 0 {
		if cut, done := r.rebuild(p, event, context); done {
			return cut
		}
	}
	cut := r.followChain(p, s.Callchain, context)
	if len(r.frames) == maxStack(event) {
		cut = model.CutDepthLimit
	}
	r.ensureLeaf(p, event, context)
	if event.Flags&perfdata.FlagExcludeCallchainUser == 0 || context != perfdata.ContextUser && s.RegsABI == 0 {
		return cut
	}
	if len(s.Stack) > 0 {
		return model.CutArchitecture
	}
	return model.CutUserPartMissing
}

func maxStack(e *perfdata.Event) int { return int(cmp.Or(e.MaxStack, defaultMaxStack)) }

func (r *replayer) ensureLeaf(p *process, event *perfdata.Event, context uint64) {
	if len(r.frames) == 0 && event.SampleType&perfdata.SampleIP != 0 {
		r.frames = append(r.frames, r.siteIn(context, p, r.sample.IP))
	}
}

// rebuild finds the user frames from more than the callchain, if the sample allows that.
func (r *replayer) rebuild(p *process, event *perfdata.Event, context uint64) (cut model.Cut, done bool) {
	s := &r.sample
	kernel, user := splitChain(s.Callchain, context)
	var follow func(*process, *perfdata.Event, []uint64) model.Cut
	switch {
	case context != perfdata.ContextUser && context != perfdata.ContextKernel:
		return cut, false
	case s.RegsABI == abi64 && Unwinds(event, r.file.Info.Arch):
		follow = r.followCopy
	case len(s.Branches) > 0 && event.BranchSampleType&perfdata.BranchCallStack != 0:
		if len(user) == 0 && context == perfdata.ContextUser && s.IP != 0 {
			user = []uint64{s.IP}
		}
		follow = r.followBranches
	case s.RegsABI == abi64 && event.RegsUser&arm64LR != 0 && len(user) > 0 && archOf(event, r.file.Info.Arch) == unwind.ARM64:
		follow = r.followLinkRegister
	default:
		return cut, false
	}
	if context == perfdata.ContextKernel {
		r.followChain(p, kernel, context)
		r.ensureLeaf(p, event, context)
	}
	return follow(p, event, user), true
}

// splitChain returns a callchain's entries up to its user part, and the addresses of that part.
func splitChain(chain []uint64, context uint64) (kernel, user []uint64) {
	for i, entry := range chain {
		switch {
		case entry == perfdata.ContextDeferred:
			return chain[:i], nil
		case isContext(entry):
			context = entry
		case context == perfdata.ContextUser:
			user = chain[i:]
			if end := slices.IndexFunc(user, isContext); end >= 0 {
				user = user[:end]
			}
			return chain[:i], user
		}
	}
	return chain, nil
}

// chainIsFull reports whether the kernel stopped the sample's callchain at its limit.
func (r *replayer) chainIsFull(event *perfdata.Event) bool {
	n := 0
	for _, entry := range r.sample.Callchain {
		if !isContext(entry) {
			n++
		}
	}
	return n == maxStack(event)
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
