package v8

import (
	"bytes"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// A function's frame has these slots, in bytes below the frame pointer. The last two are the interpreter's.
const (
	contextSlot  = 8
	functionSlot = 16
	bytecodeSlot = 32
	offsetSlot   = 40
)

// The DWARF numbers of the registers in which the interpreter keeps its place.
const offsetRegister, bytecodeRegister = 9, 12

// A frame is the one that a stack is at.
type frame struct {
	runtimes.Stack
	unwind.Frame
	exact bool
}

// notesOf returns nil for code that is not from this package's reader.
func notesOf(code *jitcode.Code) []uint64 {
	if details := code.Details(); details != nil && len(details.Notes) >= noteCount {
		return details.Notes
	}
	return nil
}

// step implements runtimes.Stepper. All of V8's frames keep the frame pointer.
func step(s runtimes.Stack) (result runtimes.Step, isOwn bool) {
	if s.Arch() == unwind.ARM64 {
		return result, false
	}
	f := frame{Stack: s}
	f.Frame, f.exact = s.Frame()
	addr := f.PC
	if !f.exact {
		addr--
	}
	code, generated := s.Code(addr)
	if generated && code.Details() == nil {
		f.introduce()
		code, _ = s.Code(addr)
	}
	if notes := notesOf(code); notes != nil {
		result = f.outOfCompiled(code, notes, addr-code.Addr)
		result.Shown = addr
		return result, true
	}
	bytecode := f.bytecode()
	switch {
	case bytecode == 0, generated && f.exact:
		return result, false
	case f.exact:
		// The interpreter's handlers have no frames of their own, so the same frame is stepped out of once more.
		return runtimes.Step{Caller: unwind.Frame{PC: f.PC + 1, SP: f.SP, FP: f.FP}, KeepsChain: true}, true
	}
	result = f.byEnd(f.FP + 16)
	result.Shown = bytecode
	return result, true
}

func (f *frame) slot(below uint64) object {
	word, _ := f.Word(f.FP - below) // 0 is no object.
	return object(word)
}

// introduce shows the reader what the frame runs, since only optimized JavaScript's code says so itself.
func (f *frame) introduce() {
	const regExpArgument, instanceRegister = 32, 4
	subjects := [3]object{f.slot(functionSlot)}
	if !f.slot(contextSlot).isPointer() {
		word, _ := f.Word(f.FP + regExpArgument)
		subjects[1] = object(word)
	}
	if f.exact {
		subjects[2] = object(f.Register(instanceRegister)) // WebAssembly that calls nothing may have no frame.
	}
	for _, subject := range subjects {
		if subject.isPointer() {
			f.Object(uint64(subject))
		}
	}
}

// bytecode returns the address of the current bytecode if the frame pointer is an interpreted frame's, and else 0.
func (f *frame) bytecode() uint64 {
	if f.FP-offsetSlot < f.SP {
		return 0
	}
	array, offset, function := f.slot(bytecodeSlot), f.slot(offsetSlot), f.slot(functionSlot)
	if uint32(offset) != 0 || offset.integer() <= 0 || !array.isPointer() || !function.isPointer() ||
		!f.slot(contextSlot).isPointer() {
		return 0
	}
	code := f.Object(uint64(array))
	if code == nil {
		f.Object(uint64(function))
		code = f.Object(uint64(array))
	}
	notes, addr := notesOf(code), uint64(array)+uint64(offset.integer())
	if notes == nil || notes[kindNote] != bytecodeKind || code.Addr != array.at(0) || addr-code.Addr >= code.Size {
		return 0
	}
	// The frame has the offset of the last call. A handler that was interrupted has its own.
	first, current := f.Interrupted(bytecodeRegister), f.Interrupted(offsetRegister)
	if f.SP == f.Interrupted(f.Arch().SP) && first == uint64(array) && current > 0 && current < code.Size-1 {
		return first + current
	}
	return addr
}

// byEnd steps out of a frame that ends with the saved frame pointer and the return address.
func (f *frame) byEnd(end uint64) runtimes.Step {
	pc, hasPC := f.Word(end - 8)
	fp, hasFP := f.Word(end - 16)
	result := runtimes.Step{Caller: unwind.Frame{PC: pc, SP: end, FP: fp}, KeepsChain: true}
	switch {
	case end <= f.SP:
		result.Cut = model.CutWrongRule
	case !hasPC || !hasFP:
		result.Cut = model.CutStackCopy
	}
	return result
}

func (f *frame) outOfCompiled(code *jitcode.Code, notes []uint64, offset uint64) runtimes.Step {
	// Baseline code loads two registers, and then calls a builtin that builds its frame.
	const baselinePrologue = 15
	push := notes[pushNote]
	switch {
	case !f.exact:
	case push > 0 && offset == push:
		return f.byEnd(f.SP + 16)
	case offset < push, notes[kindNote] == baselineKind && offset <= baselinePrologue,
		hasLeft(code.Details().Bytes, offset):
		pc, _ := f.Word(f.SP) // 0 is no return address.
		return runtimes.Step{Caller: unwind.Frame{PC: pc, SP: f.SP + 8, FP: f.FP}, KeepsChain: true}
	}
	return f.byEnd(f.FP + 16)
}

// hasLeft reports whether an offset lies between "mov rsp, rbp; pop rbp" and the return that follows.
func hasLeft(code []byte, offset uint64) bool {
	const reach, ret, retAndPop = 16, 0xc3, 0xc2
	if offset > uint64(len(code)) {
		return false
	}
	_, since, found := bytes.Cut(code[offset-min(offset, reach):offset], []byte{0x48, 0x8b, 0xe5, 0x5d})
	return found && bytes.IndexByte(since, ret) < 0 && bytes.IndexByte(since, retAndPop) < 0
}
