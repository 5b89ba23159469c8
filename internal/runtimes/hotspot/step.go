package hotspot

import (
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// A frame is the one that a stack is at.
type frame struct {
	runtimes.Stack
	unwind.Frame
	exact  bool
	code   *jitcode.Code
	notes  []uint64
	offset uint64
}

// notesOf returns nil for code that is not from this package's reader.
func notesOf(code *jitcode.Code) []uint64 {
	if details := code.Details(); details != nil && len(details.Notes) >= noteCount {
		return details.Notes
	}
	return nil
}

// step implements runtimes.Stepper.
func step(s runtimes.Stack) (result runtimes.Step, isOwn bool) {
	f := frame{Stack: s}
	f.Frame, f.exact = s.Frame()
	addr := f.PC
	if !f.exact {
		addr--
	}
	code, generated := s.Code(addr)
	f.code, f.notes = code, notesOf(code)
	if f.notes == nil {
		// The frame pointer would lead to some interpreted frame further up, past the compiled ones.
		return runtimes.Step{Cut: model.CutNoUnwindInfo}, generated && code == nil
	}
	f.offset = addr - code.Addr
	switch f.notes[kindNote] {
	case compiledCode, wrapperCode:
		result = f.outOfCompiled()
	case interpreterCode, entryCode:
		result = f.outOfInterpreter()
	case callStubCode:
		result.Caller, result.Cut = f.byRecord(f.FP)
	case continuationCode:
		result = f.toCarrier()
	default:
		result = f.outOfStub()
	}
	result.KeepsChain = result.KeepsChain || f.notes[chainNote] == 1
	return result, true
}

// byEnd returns the caller of a frame that ends with the saved frame pointer and the return address.
func (f *frame) byEnd(end uint64) (caller unwind.Frame, cut model.Cut) {
	pc, hasPC := f.Word(end - 8)
	fp, hasFP := f.Word(end - 16)
	const reach = 1 << 20
	switch {
	case end < f.SP || end-f.SP > reach:
		return caller, model.CutWrongRule
	case !hasPC || !hasFP:
		return caller, model.CutStackCopy
	}
	return unwind.Frame{PC: f.Strip(pc), SP: end, FP: fp}, model.NotCut
}

func (f *frame) byRecord(fp uint64) (unwind.Frame, model.Cut) { return f.byEnd(fp + 16) }

// frameless returns the caller of code that has pushed so many words, and has not touched the frame pointer.
func (f *frame) frameless(words uint64) unwind.Frame {
	const linkRegister = 30
	if f.Arch() == unwind.ARM64 {
		return unwind.Frame{PC: f.Strip(f.Register(linkRegister)), SP: f.SP + 16*words, FP: f.FP}
	}
	pc, _ := f.Word(f.SP + 8*words) // 0 is no return address.
	return unwind.Frame{PC: pc, SP: f.SP + 8*words + 8, FP: f.FP}
}

// isCaller reports whether Java code can be called from a return address.
func (f *frame) isCaller(pc uint64) bool {
	code, _ := f.Code(pc - 1)
	notes := notesOf(code)
	if notes == nil {
		return false
	}
	offset := pc - code.Addr
	switch notes[kindNote] {
	case compiledCode:
		// The VM describes every call of a method, so this also shows that the code is the one that was sampled.
		span := code.Details().SpanAt(offset - 1)
		return span != nil && span.End == offset || isDeoptimized(notes, offset)
	case wrapperCode, interpreterCode, entryCode, callStubCode, continuationCode:
		return true
	}
	return false
}

func isDeoptimized(notes []uint64, offset uint64) bool {
	return offset == notes[deoptNote] || offset == notes[deoptHandleNote]
}

// isLikely checks a caller that no rule vouches for. A compiled one must have a sound caller itself.
func (f *frame) isLikely(caller unwind.Frame) bool {
	code, _ := f.Code(caller.PC - 1)
	notes := notesOf(code)
	if notes == nil || caller.SP < f.SP {
		return false
	}
	switch size := notes[frameNote]; notes[kindNote] {
	case interpreterCode, entryCode:
		return f.methodOf(caller.FP) != nil && caller.FP >= caller.SP
	case callStubCode:
		return caller.FP >= caller.SP
	case bytecodeCode, methodObject:
		return false
	default:
		next, cut := f.byEnd(caller.SP + size)
		return size > 0 && cut == model.NotCut &&
			(f.isCaller(next.PC) || notes[kindNote] == stubCode && f.isLikely(next))
	}
}

// first returns the first of the callers that is likely.
func (f *frame) first(callers ...unwind.Frame) runtimes.Step {
	for _, caller := range callers {
		if f.isLikely(caller) {
			return runtimes.Step{Caller: caller}
		}
	}
	return runtimes.Step{Cut: model.CutNoUnwindInfo}
}

func (f *frame) outOfCompiled() (result runtimes.Step) {
	if caller, known := f.atEdge(); known && f.isCaller(caller.PC) {
		return runtimes.Step{Caller: caller}
	}
	if !f.exact && isDeoptimized(f.notes, f.offset+1) {
		if original, _ := f.Word(f.SP + f.notes[originalNote]); original-1-f.code.Addr < f.code.Size {
			result.Shown = original - 1
		}
	}
	result.Caller, result.Cut = f.byEnd(f.SP + f.notes[frameNote])
	switch {
	case result.Cut == model.NotCut && f.notes[frameNote] > 0 && f.isCaller(result.Caller.PC):
	case f.notes[kindNote] == wrapperCode:
		// A wrapper keeps the frame pointer, and may have moved the stack pointer. A method handle's has no frame.
		if caller, cut := f.byRecord(f.FP); f.notes[frameNote] > 0 && cut == model.NotCut && f.isCaller(caller.PC) {
			return runtimes.Step{Caller: caller}
		}
		return f.first(f.frameless(0))
	case f.exact && result.Cut != model.CutStackCopy:
		return f.first(f.frameless(0), f.frameless(1))
	case result.Cut == model.NotCut:
		result.Cut = model.CutWrongRule
	}
	return result
}

// atEdge returns the caller of a frame that is interrupted in its prologue or epilogue.
func (f *frame) atEdge() (caller unwind.Frame, known bool) {
	const longestInstruction = 16
	entry, complete, code := f.notes[entryNote], f.notes[completeNote], f.code.Details().Bytes
	switch {
	case !f.exact:
		return caller, false
	case f.offset <= entry:
		return f.frameless(0), true
	case code == nil:
		return caller, false
	case f.offset < complete:
		prologue := code[entry:min(complete+longestInstruction, uint64(len(code)))]
		return f.Apply(f.Arch().ReadCode(prologue).Rule(f.offset - entry))
	}
	return f.Apply(f.Arch().ExitRule(code[f.offset:]))
}

func (f *frame) outOfStub() runtimes.Step {
	sized, cut := f.byEnd(f.SP + f.notes[frameNote])
	record, _ := f.byRecord(f.FP) // After a cut, it has no return address.
	if f.notes[frameNote] > 0 && cut == model.CutStackCopy {
		return runtimes.Step{Cut: cut}
	}
	// A stub's frame is small. A frame pointer that is further off is a caller's.
	const largestStubFrame = 4 << 10
	if f.FP-f.SP > largestStubFrame {
		record = unwind.Frame{}
	}
	if f.notes[frameNote] == 0 {
		sized = unwind.Frame{}
	}
	switch {
	case f.exact && f.isCalledByVM():
		return runtimes.Step{Caller: f.frameless(0), KeepsChain: true}
	case f.exact:
		return f.first(f.frameless(0), sized, f.fromAdapter(), record, f.frameless(1))
	}
	if result := f.first(sized, record); result.Cut == model.NotCut {
		return result
	}
	return f.pastPushes()
}

// isCalledByVM reports whether the stub is one of those without a frame that C++ calls.
func (f *frame) isCalledByVM() bool { return strings.HasPrefix(f.code.Name(), "flush_icache") }

// pastPushes serves a stub that saves a varying number of registers before it calls the VM.
func (f *frame) pastPushes() runtimes.Step {
	const mostWords = 80
	for words := range uint64(mostWords) {
		pc, _ := f.Word(f.SP + 8*words)
		caller := unwind.Frame{PC: f.Strip(pc), SP: f.SP + 8*words + 8, FP: f.FP}
		if f.followsCallOfThis(caller.PC) && f.isLikely(caller) {
			return runtimes.Step{Caller: caller}
		}
	}
	return runtimes.Step{Cut: model.CutNoUnwindInfo}
}

// followsCallOfThis reports whether a return address follows an x86 call that goes into the current stub.
func (f *frame) followsCallOfThis(pc uint64) bool {
	const call, callSize = 0xe8, 5
	code, _ := f.Code(pc - 1)
	if code.Details() == nil || pc-code.Addr < callSize || code.Details().Bytes == nil {
		return false
	}
	last := code.Details().Bytes[pc-code.Addr-callSize:]
	return last[0] == call && pc+uint64(int32(binread.Little.U32(last[1:])))-f.code.Addr < f.code.Size
}
