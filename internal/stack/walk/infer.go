package walk

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// infer is stepOwn for generated code without an unwind table.
func (w *Walker) infer(site int32, addr uint64) (cut model.Cut, isOwn bool) {
	var program *image.Program
	s := w.images.Sites[site]
	switch {
	case s.Anonymous:
		program = s.Program
	case s.Kind == model.JIT:
		program = s.Feed.Program
	default:
		return model.NotCut, false
	}
	if r := program.Runtime; r != nil && r.Infer != nil {
		if step, isOwn := r.Infer(runtimeStack{w}); isOwn {
			return w.take(step, site, addr), true
		}
	}
	if !s.Anonymous {
		return model.NotCut, false
	}
	for _, r := range w.images.Runtimes {
		if r.Engine == nil {
			continue
		}
		if step, isOwn := r.Infer(runtimeStack{w}); isOwn {
			return w.take(step, w.images.EngineSite(program, r), addr), true
		}
	}
	return model.NotCut, false
}

// take appends the cursor's frame, and moves to the caller that a runtime has inferred.
func (w *Walker) take(step runtimes.Step, site int32, addr uint64) model.Cut {
	if step.Shown != 0 {
		site, addr = w.space.Site(step.Shown), step.Shown
	}
	w.addFrame(site, addr)
	if w.splicer != nil {
		w.splicer.addLevel(site, addr, nil)
	}
	w.brokenChain = !step.KeepsChain
	if step.Cut == model.NotCut {
		w.cursor.Jump(step.Caller)
	}
	return step.Cut
}

func (s runtimeStack) CallBefore(addr uint64) []byte {
	book, site := s.w.book, s.w.space.Site(addr-1)
	if s.w.images.Sites[site].Kind != model.Native {
		return nil
	}
	code, seen := book.callCode[site]
	if !seen {
		code = book.codeBefore(&s.w.images.Sites[site])
		if !book.arch.EndsInCall(code) {
			code = nil
		}
		book.callCode[site] = code
	}
	return code
}

// DataOf says what an event's samples hold of their user stacks.
func DataOf(e *perfdata.Event) (data model.StackData) {
	data.Chain = e.SampleType&perfdata.SampleCallchain != 0 && e.Flags&perfdata.FlagExcludeCallchainUser == 0
	if e.SampleType&perfdata.SampleStackUser != 0 {
		data.CopySize = e.StackUser
	}
	return data
}

// isCopyShort reports whether the kernel stopped copying the stack at a page that it could not read.
func (s runtimeStack) isCopyShort(e *perfdata.Event) bool {
	// A sample's other fields take some room from the largest copies.
	const page, surelyFits = 4096, 60 << 10
	size := uint64(len(s.w.sample.Stack))
	start := s.Interrupted(s.Arch().SP)
	return size < uint64(min(e.StackUser, surelyFits)) && (start+size)%page == 0
}
