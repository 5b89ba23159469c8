package walk

import (
	"math/bits"
	"slices"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// stepOwn appends the cursor's frame and moves to its caller, if the runtime knows the frame.
func (w *Walker) stepOwn(stepper runtimes.Stepper, site int32, addr uint64) (cut model.Cut, isOwn bool) {
	step, isOwn := stepper(runtimeStack{w})
	if !isOwn {
		return model.NotCut, false
	}
	if step.Shown != 0 {
		site, addr = w.space.Site(step.Shown), step.Shown
	}
	w.addFrame(site, addr)
	w.brokenChain = !step.KeepsChain
	if step.Cut != model.NotCut {
		return step.Cut, true
	}
	if !w.isCode(w.space.Site(step.Caller.PC - 1)) {
		return model.CutWrongRule, true
	}
	w.cursor.Jump(step.Caller)
	return model.NotCut, true
}

// runtimeStack implements runtimes.Stack.
type runtimeStack struct{ w *Walker }

func (s runtimeStack) Arch() *unwind.Arch { return s.w.book.arch }

func (s runtimeStack) Frame() (unwind.Frame, bool) { return s.w.cursor.Frame(), s.w.cursor.Exact() }

func (s runtimeStack) Register(number uint8) uint64 {
	value, _ := s.w.cursor.Register(uint64(number))
	return value
}

func (s runtimeStack) Interrupted(number uint8) uint64 {
	bit := int(number)
	if s.Arch() == unwind.X8664 {
		bit = slices.Index(x86Columns[:], number)
	}
	if bit < 0 || s.w.regsMask>>bit&1 == 0 {
		return 0
	}
	if at := bits.OnesCount64(s.w.regsMask & (1<<bit - 1)); at < len(s.w.sample.Regs) {
		return s.w.sample.Regs[at]
	}
	return 0
}

func (s runtimeStack) Word(addr uint64) (uint64, bool) { return s.w.cursor.Load(addr, 8) }

func (s runtimeStack) Strip(addr uint64) uint64 { return s.w.cursor.Strip(addr) }

func (s runtimeStack) Apply(rule *unwind.Rule) (caller unwind.Frame, ok bool) {
	if rule == nil {
		return caller, false
	}
	probe := s.w.cursor
	to, result := probe.Peek(rule)
	if result != unwind.Stepped {
		return caller, false
	}
	probe.Step(rule, to)
	return probe.Frame(), true
}

func (s runtimeStack) Code(addr uint64) (*jitcode.Code, bool) {
	number := s.w.space.Site(addr)
	site := &s.w.images.Sites[number]
	isGenerated := site.Kind == model.JIT || site.Anonymous
	if isGenerated && site.Code == nil {
		s.w.tracker.noteMiss()
	}
	return site.Code, isGenerated
}

func (s runtimeStack) Object(addr uint64) *jitcode.Code {
	number := s.w.space.ObjectSite(addr)
	code := s.w.images.Sites[number].Code
	if code == nil {
		s.w.tracker.noteMiss()
	}
	return code
}
