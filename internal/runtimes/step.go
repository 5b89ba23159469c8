package runtimes

import (
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Stepper steps out of a frame if that is the runtime's own. It runs both while
// recording and in every replay, so it sees only the sample and the facts.
type Stepper func(Stack) (step Step, isOwn bool)

// Stack is a sample's stack copy, at one of its frames.
type Stack interface {
	Arch() *unwind.Arch
	// Frame returns the current frame. It is exact if it was interrupted, and not calling.
	Frame() (f unwind.Frame, exact bool)
	// Register returns a register by its DWARF number, or 0.
	Register(number uint8) uint64
	// Interrupted is Register for the innermost frame.
	Interrupted(number uint8) uint64
	// Word reads from the copy.
	Word(addr uint64) (value uint64, ok bool)
	// Strip removes the signature from a return address.
	Strip(addr uint64) uint64
	// Apply returns the caller of the current frame by a rule, which may be nil.
	Apply(*unwind.Rule) (caller unwind.Frame, ok bool)
	// Code returns the generated code at an address, or nil, and whether that is memory for such code.
	Code(addr uint64) (code *jitcode.Code, generated bool)
	// Object is Code for one of the runtime's objects. While recording, it has the Reader read that object.
	Object(addr uint64) *jitcode.Code
}

// Step is what a frame stands for, and its caller.
type Step struct {
	// Shown is the address of the site that stands for the frame, such as its bytecode. With 0, that is its own.
	Shown uint64
	// Caller is valid unless there is a Cut.
	Caller unwind.Frame
	Cut    model.Cut
	// KeepsChain is set if the runtime's frames keep the frame pointer, so that a callchain through them is right.
	KeepsChain bool
}

// Gateway is a place where generated code has left its own stack, which no sample then copies, to call native code.
type Gateway struct {
	// Caller is how far above the stack pointer the code has saved an address in the function that called it, or 0.
	Caller uint64
	// Root is set if the runtime works for no function there, as when it schedules.
	Root bool
}
