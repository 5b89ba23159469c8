package walk

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// rulesFor returns the rules for an event's samples, or nil.
func (w *Walker) rulesFor(e *perfdata.Event) *ruleBook {
	arch := archOf(e, w.info.Arch)
	if arch == nil {
		return nil
	}
	if w.book == nil || w.book.arch != arch {
		w.book = newRuleBook(arch, w.images)
	}
	return w.book
}

// followCopy appends the user frames of a sample with a stack copy. chain is its user callchain, if any.
func (w *Walker) followCopy(event *perfdata.Event, chain []uint64) model.Cut {
	book := w.rulesFor(event)
	w.loadRegisters(book.arch, event.RegsUser)
	firstFP, _ := w.cursor.Register(uint64(book.arch.FP))
	w.shortCopy = runtimeStack{w}.isCopyShort(event)
	w.tracker.begin()
	cut := w.unwind(book)
	w.tracker.end(cut)
	if cut == model.CutStackCopy && w.shortCopy {
		cut = model.CutShortCopy
	}
	site, found := w.last().Site, w.rebuilt()
	if w.brokenChain && w.images.Sites[site].Kind == model.JIT {
		return cut
	}
	if book.rule(site).Root || cut != model.NotCut && book.ending(site) == startsThread {
		w.roots.learn(w.frames[len(w.frames)-w.rebuilt():], w.images, book)
		w.frames = w.roots.complete(w.frames)
		return model.NotCut
	}
	if len(w.sample.Stack) == 0 {
		cut = model.CutEmptyCopy
	}
	if len(chain) < 2 || w.brokenChain {
		return cut
	}
	callers, adjacent := w.chainBeyond(chain[1:], firstFP, book.rule(site))
	end := w.extendToEnd(event, callers)
	switch {
	case w.rebuilt() > found && end != model.CutFramePointer:
		return end
	case w.rebuilt() > found && adjacent:
		return cmp.Or(cut, end)
	}
	w.keepFrames(found)
	if cut == model.NotCut || cut == model.CutStackCopy || cut == model.CutShortCopy {
		return cut
	}
	// A rule has led astray. The callchain alone is better, if it is whole.
	unwound := slices.Clone(w.frames)
	w.keepFrames(1)
	end = w.extendToEnd(event, chain[1:])
	if w.rebuilt() > found && end != model.CutFramePointer {
		return end
	}
	w.frames = unwound
	return cut
}

// keepFrames drops all but the first n user frames.
func (w *Walker) keepFrames(n int) {
	w.frames = w.frames[:w.firstRebuilt+n]
}

// extendToEnd is extend, with what the tables add about where the chain ends.
func (w *Walker) extendToEnd(event *perfdata.Event, callers []uint64) model.Cut {
	before := w.rebuilt()
	cut := w.extend(callers)
	switch end := w.book.ending(w.last().Site); {
	case end == startsThread:
		w.frames = w.roots.complete(w.frames)
		return model.NotCut
	case w.rebuilt()-before == len(callers) && w.chainIsFull(event):
		return model.CutDepthLimit
	case end == goesOn:
		return model.CutFramePointer
	}
	return cut
}

// unwind appends the frames that the cursor passes, and leaves it at the last.
func (w *Walker) unwind(book *ruleBook) model.Cut {
	c, arch := &w.cursor, book.arch
	addr, byFP := c.PC(), false
	site := w.space.Site(addr)
	var next step
	stepper := w.space.Stepper()
	w.brokenChain = false
	// Every frame but a leaf takes a word of stack, so only tables that lie can reach this limit.
	for range len(w.sample.Stack)/8 + 2 {
		if stepper != nil {
			cut, isOwn := w.stepOwn(stepper, site, addr)
			if cut != model.NotCut {
				return cut
			}
			if isOwn && w.tracker != nil && w.tracker.join() {
				return model.NotCut
			}
			if isOwn {
				addr, byFP = c.PC()-1, false
				site = w.space.Site(addr)
				continue
			}
		}
		rule := book.rule(site)
		if rule.Method != unwind.Table {
			w.mayImprove = w.mayImprove || book.lacksSymbols(site)
			cut, isOwn := w.infer(site, addr)
			if cut != model.NotCut {
				return cut
			}
			if isOwn {
				addr, byFP = c.PC()-1, false
				site = w.space.Site(addr)
				continue
			}
		}
		if rule.Method == unwind.FramePointer && book.inUnreadVDSO(site) && c.AtSignalFrame() {
			rule = arch.SignalFrame()
		}
		if rule.Signal && !c.Exact() {
			// A handler returns to the start of the kernel's code, which no call precedes.
			addr = c.PC()
			site = w.space.Site(addr)
		}
		w.addFrame(site, addr)
		if w.splicer != nil {
			rule = w.splicer.addLevel(site, addr, rule)
		}
		if !w.peek(rule, &next) && !w.retry(site, &next) {
			return w.whyStopped(book, site, rule, next.result, byFP)
		}
		c.Step(next.rule, next.to)
		site, addr, byFP = next.site, next.addr, next.rule.UsesFramePointer()
	}
	return model.CutWrongRule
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
func (w *Walker) peek(rule *unwind.Rule, s *step) (stepped bool) {
	s.rule = rule
	s.to, s.result = w.cursor.Peek(rule)
	if s.result != unwind.Stepped {
		return false
	}
	s.addr = s.to.PC
	if !rule.Signal {
		s.addr-- // a return address can lie past the end of its function
	}
	s.site = w.space.Site(s.addr)
	if !w.isCode(s.site) || rule.Unsure && !w.book.followsCall(s.site) {
		s.result = unwind.Lost
	}
	return s.result == unwind.Stepped
}

// retry tries the less sure methods where a rule that may be wrong has failed. A runtime's
// table may not fit its code, and code may be no whole function, but run in another's frame.
func (w *Walker) retry(site int32, failed *step) (stepped bool) {
	rule, book := failed.rule, w.book
	var others [2]*unwind.Rule
	switch s := &w.images.Sites[site]; {
	case rule.Method == unwind.Table && failed.result == unwind.Lost && s.Code != nil:
		others = [2]*unwind.Rule{book.fromCode(s), book.arch.FramePointer()}
	case rule.Method != unwind.MachineCode || rule.UsesFramePointer():
	case failed.result == unwind.AtRoot && w.rebuilt() == 1:
		failed.result = unwind.Lost // no thread starts in such code; the zero is a variable
		fallthrough
	case failed.result == unwind.AtRoot, failed.result == unwind.Lost:
		others[0] = book.arch.FramePointer()
	}
	for _, other := range others {
		var s step
		if other != nil && w.peek(other, &s) {
			*failed = s
			return true
		}
	}
	return false
}

func (w *Walker) isCode(site int32) bool {
	s := &w.images.Sites[site]
	return s.Kind != model.Unknown || s.Anonymous
}

// whyStopped explains a step that failed. byFP says how the frame itself was reached.
func (w *Walker) whyStopped(book *ruleBook, site int32, rule *unwind.Rule, result unwind.Result, byFP bool) model.Cut {
	fp, hasFP := w.cursor.Register(uint64(book.arch.FP))
	guessed := rule.Method == unwind.FramePointer
	switch {
	case result == unwind.AtRoot, guessed && byFP && hasFP && fp == 0:
		return model.NotCut
	case guessed && (result != unwind.PastCopy || w.shortCopy || book.whyNoRule(site) == model.CutMissingFile):
		return book.whyNoRule(site)
	case result == unwind.PastCopy:
		return model.CutStackCopy
	case result == unwind.OtherStack:
		return model.CutOtherStack
	case rule.Method == unwind.MachineCode, w.images.Sites[site].Kind == model.JIT:
		return book.whyNoRule(site)
	}
	return model.CutWrongRule
}

// chainBeyond returns those of the kernel's return addresses that lie beyond the cursor's frame.
// If they are not adjacent to it, functions without frame pointers may be missing in between.
func (w *Walker) chainBeyond(callers []uint64, firstFP uint64, rule *unwind.Rule) (_ []uint64, adjacent bool) {
	pc := w.cursor.PC()
	if w.rebuilt() == 1 {
		return callers, true
	}
	// The kernel took one return address from each frame record, so counting records is exact even in a recursion.
	var byCount []uint64
	if records, reached := w.cursor.Records(firstFP); reached && records <= len(callers) {
		byCount = callers[records:]
		if rule.UsesFramePointer() && (records > 0 || !slices.Contains(callers, pc)) {
			return byCount, true
		}
	}
	for _, frame := range w.frames[w.firstRebuilt+1:] {
		if frame.Addr == w.last().Addr {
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
func (w *Walker) extend(callers []uint64) model.Cut {
	w.tail = append(w.tail[:0], w.last().Addr)
	w.tail = append(w.tail, callers...)
	w.frames = w.frames[:len(w.frames)-1]
	return w.followChain(w.tail, perfdata.ContextUser)
}
