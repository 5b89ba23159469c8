package replay

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/perfdata"
	"github.com/jitscope/jitscope/internal/unwind"
)

// An unwinder is the state for stacks that are more than one callchain.
type unwinder struct {
	book   *ruleBook
	cursor unwind.Cursor
	// addrs has the addresses of the last frames of the sample, if they did not come straight from its callchain.
	addrs       []uint64
	tail        []uint64
	highestCode uint64                   // the end of the highest user mapping
	branchDepth int                      // of the deepest branch stack so far
	deferred    map[int32]*deferredChain // by thread
	abandoned   []waitingSample
}

// rulesFor returns the rules for an event's samples, or nil.
func (r *replayer) rulesFor(e *perfdata.Event) *ruleBook {
	arch := archOf(e, r.file.Info.Arch)
	if arch == nil {
		return nil
	}
	if r.book == nil || r.book.arch != arch {
		r.book = newRuleBook(arch, r.images)
	}
	return r.book
}

func (r *replayer) addFrame(site int32, addr uint64) {
	r.frames, r.addrs = append(r.frames, site), append(r.addrs, addr)
}

// followCopy appends the user frames of a sample with a stack copy. chain is its user callchain, if any.
func (r *replayer) followCopy(p *process, event *perfdata.Event, chain []uint64) model.Cut {
	book, c := r.rulesFor(event), &r.cursor
	r.loadRegisters(book.arch, event.RegsUser)
	firstFP, _ := c.Register(uint64(book.arch.FP))
	cut := r.unwind(p, book)
	site := r.frames[len(r.frames)-1]
	if book.rule(site).Root || cut != model.NotCut && book.ending(site) == startsThread {
		return model.NotCut
	}
	if len(r.sample.Stack) == 0 {
		cut = model.CutUserPartMissing
	}
	before := len(r.frames)
	chainCut := r.extend(p, r.chainBeyond(chain, firstFP, book.rule(site)))
	if len(r.frames) == before {
		return cut
	}
	switch end := book.ending(r.frames[len(r.frames)-1]); {
	case end == startsThread:
		return model.NotCut
	case r.chainIsFull(event):
		return model.CutDepthLimit
	case end == mayEnd && chainCut == model.NotCut:
		return model.NotCut
	}
	return cmp.Or(cut, model.CutFramePointer)
}

// unwind appends the frames that the cursor passes, and leaves it at the last.
func (r *replayer) unwind(p *process, book *ruleBook) model.Cut {
	c, arch := &r.cursor, book.arch
	addr, byFP := c.PC(), false
	site := r.userSite(p, addr)
	// Every frame but a leaf takes a word of stack, so only tables that lie can reach this limit.
	for range len(r.sample.Stack)/8 + 2 {
		rule := book.rule(site)
		if rule.Method == unwind.FramePointer && r.inUnreadVDSO(book, site) && c.AtSignalFrame() {
			rule = arch.SignalFrame()
		}
		if rule.Signal && !c.Exact() {
			// A handler returns to the start of the kernel's code, which no call precedes.
			addr = c.PC()
			site = r.userSite(p, addr)
		}
		r.addFrame(site, addr)
		to, result := c.Peek(rule)
		nextAddr, next := r.callerSite(p, rule, to, &result)
		if (result == unwind.Lost || result == unwind.AtRoot) && rule.Method == unwind.MachineCode && !rule.UsesFramePointer() {
			// The code may be no whole function, and run in a frame that other code built.
			first := result
			rule = arch.FramePointer()
			to, result = c.Peek(rule)
			nextAddr, next = r.callerSite(p, rule, to, &result)
			if result != unwind.Stepped && first == unwind.AtRoot && len(r.addrs) > 1 {
				result = first
			}
		}
		if result != unwind.Stepped {
			return r.whyStopped(book, site, rule, result, byFP)
		}
		c.Step(rule, to)
		site, addr, byFP = next, nextAddr, rule.UsesFramePointer()
	}
	return model.CutWrongRule
}

func (r *replayer) inUnreadVDSO(book *ruleBook, site int32) bool {
	b := r.images.Sites[site].Binary
	return b != nil && b.Request.Path == image.VDSOPath && book.whyNoRule(site) == model.CutMissingFile
}

// callerSite resolves a step's destination. One that lies in no code turns the result to Lost.
func (r *replayer) callerSite(p *process, rule *unwind.Rule, to unwind.Caller, result *unwind.Result) (addr uint64, site int32) {
	if *result != unwind.Stepped {
		return 0, 0
	}
	if addr = to.PC; !rule.Signal {
		addr-- // a return address can lie past the end of its function
	}
	if site = r.userSite(p, addr); !r.isCode(site) {
		*result = unwind.Lost
	}
	return addr, site
}

func (r *replayer) isCode(site int32) bool {
	s := &r.images.Sites[site]
	return s.Kind != model.Unknown || s.Anonymous
}

// whyStopped explains a step that failed. byFP says how the frame itself was reached.
func (r *replayer) whyStopped(book *ruleBook, site int32, rule *unwind.Rule, result unwind.Result, byFP bool) model.Cut {
	fp, hasFP := r.cursor.Register(uint64(book.arch.FP))
	guessed := rule.Method == unwind.FramePointer
	switch {
	case result == unwind.AtRoot, guessed && byFP && hasFP && fp == 0:
		return model.NotCut
	case guessed && (result != unwind.PastCopy || book.whyNoRule(site) == model.CutMissingFile):
		return book.whyNoRule(site)
	case result == unwind.PastCopy:
		return model.CutStackCopy
	case result == unwind.OtherStack:
		return model.CutOtherStack
	case rule.Method == unwind.MachineCode:
		return book.whyNoRule(site)
	}
	return model.CutWrongRule
}

// chainBeyond returns the part of the kernel's callchain that holds the callers of the cursor's frame.
func (r *replayer) chainBeyond(chain []uint64, firstFP uint64, rule *unwind.Rule) []uint64 {
	if len(chain) < 2 {
		return nil
	}
	callers, last := chain[1:], len(r.addrs)-1
	if last == 0 {
		return callers
	}
	// The kernel took one return address from each frame record, so counting records is exact even in a recursion.
	records, reached := r.cursor.Records(firstFP)
	reached = reached && rule.UsesFramePointer() && records <= len(callers)
	if reached && (records > 0 || !slices.Contains(callers, r.cursor.PC())) {
		return callers[records:]
	}
	for _, addr := range r.addrs[1:] {
		if addr == r.addrs[last] {
			at := slices.Index(callers, r.cursor.PC())
			if at < 0 {
				return nil
			}
			callers = callers[at+1:]
		}
	}
	return callers
}

// extend appends the callers of the last frame, given as return addresses.
func (r *replayer) extend(p *process, callers []uint64) model.Cut {
	r.tail = append(append(r.tail[:0], r.addrs[len(r.addrs)-1]), callers...)
	r.frames = r.frames[:len(r.frames)-1]
	start := len(r.frames)
	cut := r.followChain(p, r.tail, perfdata.ContextUser)
	for _, entry := range callers[:max(len(r.frames)-start-1, 0)] {
		r.addrs = append(r.addrs, entry-1)
	}
	return cut
}
