package runtimes

import (
	"strings"

	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Inference is a Stepper for a runtime whose generated code has frames of a known shape. It is asked only
// about such code, and has to check each caller that it gives.
type Inference func(Clues) (step Step, isOwn bool)

// Clues is a Stack, with what it takes to check a return address.
type Clues interface {
	Stack
	// CallBefore returns the last bytes before a return address, if a call in a file ends there, and else nil.
	CallBefore(addr uint64) []byte
}

// Engine describes a JIT that lists no code, and that any program may hold. Its runtime's Infer is
// asked about all generated code without a name, and so has to tell its own from the sample.
type Engine struct {
	// Library starts the base name of its library. It may also be linked into the program.
	Library string
	// Symbol stands for all its code.
	Symbol string
}

// OfLibrary returns the runtime whose Engine a binary with this base name holds, or nil.
func (l List) OfLibrary(base string) *Runtime {
	return l.first(func(r *Runtime) bool { return r.Engine != nil && strings.HasPrefix(base, r.Engine.Library) })
}

// CallerAt returns the caller whose return address is in a slot of an x86-64 stack, if that follows a call
// in a file. Its frame pointer was saved so many bytes below the slot.
func CallerAt(c Clues, slot, savedFP uint64) (caller unwind.Frame, ok bool) {
	pc, _ := c.Word(slot) // 0 follows no call.
	if pc == 0 || c.CallBefore(pc) == nil {
		return caller, false
	}
	fp, _ := c.Word(slot - savedFP) // 0 is an unknown one.
	return unwind.Frame{PC: pc, SP: slot + 8, FP: fp}, true
}

// Place returns the address of the instruction that the current frame is at.
func Place(s Stack) uint64 {
	f, exact := s.Frame()
	if exact {
		return f.PC
	}
	return f.PC - 1
}
