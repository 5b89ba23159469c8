// Package walk turns one sample into frames, by its callchain, its stack copy or its branches.
// It needs only the sample and an address space, so it serves a recorder as well as a replay.
package walk

import (
	"math"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Space is the address space of a sample's process, at the sample's time.
type Space interface {
	// Site and KernelSite return the number of the site at an address.
	Site(addr uint64) int32
	KernelSite(addr uint64) int32
	// Sites is Site for many frames, whose addresses are set.
	Sites(frames []image.Frame)
	// UnknownSite stands for the code of a guest or a hypervisor.
	UnknownSite() int32
	// HasMappings reports whether it is known where the process has code.
	HasMappings() bool
	// AddressBits returns the width of the highest address of any user code.
	AddressBits() int
	// Stepper returns nil unless a reader has described the process's frames.
	Stepper() runtimes.Stepper
	// ObjectSite is Site for an object of the runtime that a frame refers to.
	ObjectSite(addr uint64) int32
}

// Stack is a walked stack.
type Stack struct {
	// Frames runs from leaf to root. It is valid until the next walk.
	Frames []image.Frame
	Cut    model.Cut
	// Rebuilt is the number of frames, at the root end, that do not come straight from the callchain.
	Rebuilt int
}

// Walker walks stacks, and remembers how to step out of each site. It belongs to the goroutine that fills its registry.
type Walker struct {
	images *image.Registry
	info   *perfdata.Info
	book   *ruleBook
	cursor unwind.Cursor
	// These are the depths of the deepest branch stack and callchain so far.
	branchDepth, chainDepth int

	// These are about the current sample.
	space  Space
	sample *perfdata.Sample
	order  binread.Order
	// regsMask says which registers the sample has.
	regsMask uint64
	frames   []image.Frame
	// firstRebuilt is the index of the first frame that does not come straight from the callchain.
	firstRebuilt int
	tail         []uint64
	// brokenChain is set once the stack has shown that a callchain cannot be followed through it.
	brokenChain bool
	// shortCopy is set if a larger copy would have held no more.
	shortCopy bool
	// mayImprove is set once a step has done without a table, in a binary that is stripped.
	mayImprove bool
	// gateways has those of the sites at which stacks were cut, or nil for any other such site.
	gateways map[int32]*runtimes.Gateway
	roots    roots
	tracker  *Tracker // may be nil
	// splicer is set while one is walking.
	splicer *Splicer
}

// New returns a Walker. info may fill up as the records come.
func New(images *image.Registry, info *perfdata.Info) *Walker {
	return &Walker{images: images, info: info, gateways: map[int32]*runtimes.Gateway{}, roots: roots{}}
}

// Sample walks the stack of a sample, which was decoded from the record.
func (w *Walker) Sample(space Space, record *perfdata.Record, s *perfdata.Sample) Stack {
	w.space, w.sample, w.order = space, s, record.Order
	w.frames, w.firstRebuilt, w.mayImprove = w.frames[:0], math.MaxInt, false
	cut := w.walk(record)
	if record.Misc&perfdata.MiscExactIP != 0 || record.Event.Flags&perfdata.FlagsPrecise != 0 {
		w.takeExactLeaf(record)
	}
	return Stack{Frames: w.frames, Cut: cut, Rebuilt: w.rebuilt()}
}

// UserChain walks a user callchain that came in a record of its own.
func (w *Walker) UserChain(space Space, event *perfdata.Event, chain []uint64) Stack {
	w.space, w.frames = space, w.frames[:0]
	cut := w.followChain(chain, perfdata.ContextUser)
	if w.isAtLimit(event, len(w.frames)) {
		cut = model.CutDepthLimit
	}
	return Stack{Frames: w.frames, Cut: cut}
}

func (w *Walker) addFrame(site int32, addr uint64) {
	w.frames = append(w.frames, image.Frame{Site: site, Addr: addr})
}

func (w *Walker) last() image.Frame { return w.frames[len(w.frames)-1] }

func (w *Walker) rebuilt() int { return max(len(w.frames)-w.firstRebuilt, 0) }

// walk finds the current sample's frames, and says why they stop early.
func (w *Walker) walk(record *perfdata.Record) model.Cut {
	s, event := w.sample, record.Event
	context := contextOf(record.Mode())
	if s.RegsABI != 0 || s.Walked || len(s.Branches) > 0 {
		if cut, done := w.rebuild(event, context); done {
			return cut
		}
	}
	cut := w.followChain(s.Callchain, context)
	if w.isAtLimit(event, len(w.frames)) {
		cut = model.CutDepthLimit
	}
	w.ensureLeaf(event, context)
	if event.Flags&perfdata.FlagExcludeCallchainUser == 0 || context != perfdata.ContextUser && s.RegsABI == 0 {
		return cut
	}
	// simpleperf unwinds on the device, and leaves the flag set.
	if _, user := splitChain(s.Callchain, context); len(user) > 0 {
		return cut
	}
	if len(s.Stack) > 0 {
		return model.CutArchitecture
	}
	return model.CutUserPartMissing
}

func (w *Walker) ensureLeaf(event *perfdata.Event, context uint64) {
	if len(w.frames) == 0 && event.SampleType&perfdata.SampleIP != 0 {
		w.addFrame(w.siteIn(context, w.sample.IP), w.sample.IP)
	}
}

// takeExactLeaf puts the instruction that caused a precise event in place of the one that was interrupted later.
func (w *Walker) takeExactLeaf(record *perfdata.Record) {
	context, ip := contextOf(record.Mode()), w.sample.IP
	if ip == 0 || len(w.frames) == 0 {
		return
	}
	// The thread may have entered or left the kernel in between.
	user := slices.IndexFunc(w.frames, func(f image.Frame) bool { return w.images.Sites[f.Site].Kind != model.Kernel })
	leaf := image.Frame{Addr: ip, Site: w.siteIn(context, ip)}
	switch {
	case context == perfdata.ContextKernel && user == 0:
		w.frames = slices.Insert(w.frames, 0, leaf)
		w.firstRebuilt = min(w.firstRebuilt, len(w.frames)) + 1
		return
	case context == perfdata.ContextUser && user > 0:
		w.frames = slices.Delete(w.frames, 0, user)
		w.firstRebuilt -= user
	}
	w.frames[0] = leaf
}

// rebuild finds the user frames from more than the callchain, if the sample allows that.
func (w *Walker) rebuild(event *perfdata.Event, context uint64) (cut model.Cut, done bool) {
	s := w.sample
	kernel, user := splitChain(s.Callchain, context)
	var follow func(*perfdata.Event, []uint64) model.Cut
	switch {
	case context != perfdata.ContextUser && context != perfdata.ContextKernel:
		return cut, false
	case s.Walked:
		follow = w.followFinal
	case s.RegsABI == abi64 && Unwinds(event, w.info.Arch):
		follow = w.followCopy
	case len(s.Branches) > 0 && event.BranchSampleType&perfdata.BranchCallStack != 0:
		if len(user) == 0 && context == perfdata.ContextUser && s.IP != 0 {
			user = []uint64{s.IP}
		}
		follow = w.followBranches
	case s.RegsABI == abi64 && event.RegsUser&arm64LR != 0 && len(user) > 0 &&
		archOf(event, w.info.Arch) == unwind.ARM64:
		follow = w.followLinkRegister
	default:
		return cut, false
	}
	if context == perfdata.ContextKernel {
		w.followChain(kernel, context)
		w.ensureLeaf(event, context)
	}
	w.firstRebuilt = len(w.frames)
	return w.passGateway(follow(event, user)), true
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
