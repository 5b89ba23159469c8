package replay

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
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
	book := r.rulesFor(event)
	r.loadRegisters(book.arch, event.RegsUser)
	firstFP, _ := r.cursor.Register(uint64(book.arch.FP))
	cut := r.unwind(p, book)
	site, found := r.frames[len(r.frames)-1], len(r.addrs)
	if book.rule(site).Root || cut != model.NotCut && book.ending(site) == startsThread {
		return model.NotCut
	}
	if len(r.sample.Stack) == 0 {
		cut = model.CutUserPartMissing
	}
	if len(chain) < 2 {
		return cut
	}
	callers, adjacent := r.chainBeyond(chain[1:], firstFP, book.rule(site))
	end := r.extendToEnd(p, event, callers)
	switch {
	case len(r.addrs) > found && end != model.CutFramePointer:
		return end
	case len(r.addrs) > found && adjacent:
		return cmp.Or(cut, end)
	}
	r.keepFrames(found)
	if cut == model.NotCut || cut == model.CutStackCopy {
		return cut
	}
	// A rule has led astray. The callchain alone is better, if it is whole.
	frames, addrs := slices.Clone(r.frames), slices.Clone(r.addrs)
	r.keepFrames(1)
	if end = r.extendToEnd(p, event, chain[1:]); len(r.addrs) > found && end != model.CutFramePointer {
		return end
	}
	r.frames, r.addrs = frames, addrs
	return cut
}

// keepFrames drops all but the first n user frames.
func (r *replayer) keepFrames(n int) {
	r.frames, r.addrs = r.frames[:len(r.frames)-len(r.addrs)+n], r.addrs[:n]
}

// extendToEnd is extend, with what the tables add about where the chain ends.
func (r *replayer) extendToEnd(p *process, event *perfdata.Event, callers []uint64) model.Cut {
	before := len(r.addrs)
	cut := r.extend(p, callers)
	switch end := r.book.ending(r.frames[len(r.frames)-1]); {
	case end == startsThread:
		return model.NotCut
	case len(r.addrs)-before == len(callers) && r.chainIsFull(event):
		return model.CutDepthLimit
	case end == goesOn:
		return model.CutFramePointer
	}
	return cut
}

// unwind appends the frames that the cursor passes, and leaves it at the last.
func (r *replayer) unwind(p *process, book *ruleBook) model.Cut {
	c, arch := &r.cursor, book.arch
	addr, byFP := c.PC(), false
	site := r.userSite(p, addr)
	var next step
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
		if !r.peek(p, rule, &next) && !r.retry(p, site, &next) {
			return r.whyStopped(book, site, rule, next.result, byFP)
		}
		c.Step(next.rule, next.to)
		site, addr, byFP = next.site, next.addr, next.rule.UsesFramePointer()
	}
	return model.CutWrongRule
}

func (r *replayer) inUnreadVDSO(book *ruleBook, site int32) bool {
	b := r.images.Sites[site].Binary
	return b != nil && b.Request.Path == image.VDSOPath && book.whyNoRule(site) == model.CutMissingFile
}

// A step is a frame's caller, as one rule has it.
type step struct {
	rule   *unwind.Rule
	to     unwind.Caller
	addr   uint64
	site   int32
	result unwind.Result
}

// peek resolves the cursor's caller. One that lies in no code makes the result Lost.
func (r *replayer) peek(p *process, rule *unwind.Rule, s *step) (stepped bool) {
	s.rule = rule
	if s.to, s.result = r.cursor.Peek(rule); s.result != unwind.Stepped {
		return false
	}
	if s.addr = s.to.PC; !rule.Signal {
		s.addr-- // a return address can lie past the end of its function
	}
	if s.site = r.userSite(p, s.addr); !r.isCode(s.site) {
		s.result = unwind.Lost
	}
	return s.result == unwind.Stepped
}

// retry tries the less sure methods where a rule that may be wrong has failed. A runtime's
// table may not fit its code, and code may be no whole function, but run in another's frame.
func (r *replayer) retry(p *process, site int32, failed *step) (stepped bool) {
	rule, book := failed.rule, r.book
	var others [2]*unwind.Rule
	switch s := &r.images.Sites[site]; {
	case rule.Method == unwind.Table && failed.result == unwind.Lost && s.Code != nil:
		others = [2]*unwind.Rule{book.fromCode(s), book.arch.FramePointer()}
	case rule.Method != unwind.MachineCode || rule.UsesFramePointer():
	case failed.result == unwind.AtRoot && len(r.addrs) == 1:
		failed.result = unwind.Lost // no thread starts in such code; the zero is a variable
		fallthrough
	case failed.result == unwind.AtRoot, failed.result == unwind.Lost:
		others[0] = book.arch.FramePointer()
	}
	for _, other := range others {
		if s := (step{}); other != nil && r.peek(p, other, &s) {
			*failed = s
			return true
		}
	}
	return false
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

// chainBeyond returns those of the kernel's return addresses that lie beyond the cursor's frame.
// If they are not adjacent to it, functions without frame pointers may be missing in between.
func (r *replayer) chainBeyond(callers []uint64, firstFP uint64, rule *unwind.Rule) (_ []uint64, adjacent bool) {
	last, pc := len(r.addrs)-1, r.cursor.PC()
	if last == 0 {
		return callers, true
	}
	// The kernel took one return address from each frame record, so counting records is exact even in a recursion.
	var byCount []uint64
	if records, reached := r.cursor.Records(firstFP); reached && records <= len(callers) {
		if byCount = callers[records:]; rule.UsesFramePointer() && (records > 0 || !slices.Contains(callers, pc)) {
			return byCount, true
		}
	}
	for _, addr := range r.addrs[1:] {
		if addr == r.addrs[last] {
			at := slices.Index(callers, pc)
			if at < 0 {
				return byCount, false
			}
			callers = callers[at+1:]
		}
	}
	return callers, true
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
