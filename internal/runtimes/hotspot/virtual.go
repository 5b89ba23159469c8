package hotspot

import (
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// mounter is the only method that enters a virtual thread.
const mounter = "void jdk.internal.vm.Continuation.run()"

// toCarrier steps from the stub that thaws a virtual thread's frames to the carrier's frame that entered it.
// The older frames are in the heap, and the stub stands for them. Between the two lie the VM's record of the
// entry and the room for what is being thawed. That room is full of old frames, so only the mounter counts.
func (f *frame) toCarrier() runtimes.Step {
	const largestGap = 16 << 10
	for end := f.SP + 16; end < f.SP+largestGap; end += 8 {
		caller, cut := f.byEnd(end)
		if cut != model.NotCut {
			return runtimes.Step{Cut: cut}
		}
		if f.isCaller(caller.PC) && f.callingMethod(caller) == mounter && f.isLikely(caller) {
			return runtimes.Step{Caller: caller}
		}
	}
	return runtimes.Step{Cut: model.CutNoUnwindInfo}
}

// callingMethod returns the symbol of the method that made a frame's call, which may be inlined.
func (f *frame) callingMethod(caller unwind.Frame) string {
	code, _ := f.Code(caller.PC - 1)
	if notesOf(code)[kindNote] == interpreterCode {
		if method := f.methodOf(caller.FP); method != nil {
			return method.Name()
		}
		return ""
	}
	span := code.Details().SpanAt(caller.PC - 1 - code.Addr)
	if span == nil || len(span.Places) == 0 {
		return ""
	}
	innermost := span.Places[len(span.Places)-1]
	return code.Catalog.Book().Functions[innermost.Function].Symbol
}
