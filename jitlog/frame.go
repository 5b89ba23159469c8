package jitlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// Arch is an instruction set that unwind tables can be built for.
type Arch int

// The instruction sets.
const (
	HostArch Arch = iota // that of the running program
	AMD64
	ARM64
)

// Frame describes how a function uses the stack, so that a profiler can find its
// caller from any instruction. The zero Frame is a leaf that leaves the stack alone.
//
// Pointer and Size stand for a usual prologue at the start of the code. Steps
// go on from there, or describe a prologue of any other shape.
//
// For code that is entered with a frame already built, such as a side trace, give
// the Steps that built it, each with an End of 0, and neither Pointer nor Size.
//
// A return instruction at the very end is found by itself. Any other needs a
// Return step, and an epilogue that takes the frame down in several
// instructions needs a step for each but the last.
type Frame struct {
	Arch Arch
	// Pointer says that the code starts with "push rbp; mov rbp, rsp", or with
	// "stp x29, x30, [sp, #-N]!; mov x29, sp".
	Pointer bool
	// Size says that the code starts with "sub rsp, Size", "sub sp, sp, #Size"
	// or "str x30, [sp, #-Size]!". It cannot be combined with Pointer.
	Size int
	// Steps are in order of End. One instruction may have several.
	Steps []Step
}

// Step is what an instruction does to the frame.
type Step struct {
	// End is the offset of the first byte after the instruction. It is 0 for one that ran before the code.
	End int
	Op  Op
	// Reg is numbered as in machine code: 3 is rbx, 5 is rbp, and 30 is x30.
	Reg int
	// N is a number of bytes.
	N int
}

// Op is a kind of Step.
type Op int

// Steps that build a frame.
const (
	// Grow lowers the stack pointer by N. To raise it outside an epilogue, give a negative N.
	Grow Op = iota + 1
	// Save stores the caller's value of Reg at the stack pointer plus N.
	Save
	// Push lowers the stack pointer by 8 (16 on arm64), and stores the caller's value of Reg there.
	Push
	// SetPointer sets rbp or x29 to the stack pointer plus N. Later changes
	// to the stack pointer need steps only if a Save or Push follows them.
	SetPointer
)

// Steps of an epilogue.
const (
	// Free raises the stack pointer by N.
	Free Op = iota + SetPointer + 1
	// Restore loads Reg from where it was saved.
	Restore
	// Pop undoes a Push.
	Pop
	// Return is a return or a tail call, N bytes long; 0 means a plain ret. The
	// frame is gone when it starts. The code after it has the frame as it was
	// before the epilogue.
	Return
)

var errPrologue = errors.New(
	"the code does not start with the prologue that Pointer or Size stands for; describe it with Steps, " +
		"which have an End of 0 for a frame that was built before the code")

// prologue appends the steps that Pointer or Size stands for.
func (f *Frame) prologue(steps []Step, m *machine, code []byte) ([]Step, error) {
	switch {
	case !f.Pointer && f.Size == 0:
		return steps, nil
	case f.Pointer && f.Size != 0:
		return nil, fmt.Errorf("a frame has both Pointer and a Size of %d", f.Size)
	}
	var start [8]byte
	copy(start[:], code)
	if m == &amd64 {
		steps = f.amd64Prologue(steps, start[:])
	} else {
		steps = f.arm64Prologue(steps, start[:])
	}
	if len(steps) == 0 {
		return nil, errPrologue
	}
	return steps, nil
}

func (f *Frame) amd64Prologue(steps []Step, code []byte) []Step {
	starts := func(s string) bool { return bytes.HasPrefix(code, []byte(s)) }
	switch {
	case f.Pointer && (starts("\x55\x48\x89\xe5") || starts("\x55\x48\x8b\xec")):
		return append(steps, Step{End: 1, Op: Push, Reg: amd64.fp}, Step{End: 4, Op: SetPointer})
	case !f.Pointer && starts("\x48\x83\xec") && int(int8(code[3])) == f.Size:
		return append(steps, Step{End: 4, Op: Grow, N: f.Size})
	case !f.Pointer && starts("\x48\x81\xec") && int(int32(binary.LittleEndian.Uint32(code[3:]))) == f.Size:
		return append(steps, Step{End: 7, Op: Grow, N: f.Size})
	}
	return nil
}

func (f *Frame) arm64Prologue(steps []Step, code []byte) []Step {
	const movFP = 0x910003fd
	first := binary.LittleEndian.Uint32(code)
	switch {
	case f.Pointer && first&0xffe07fff == 0xa9a07bfd && binary.LittleEndian.Uint32(code[4:]) == movFP: // stp
		return append(steps, Step{End: 4, Op: Grow, N: 8 * int(64-first>>15&63)},
			Step{End: 4, Op: Save, Reg: arm64.fp}, Step{End: 4, Op: Save, Reg: arm64.link, N: 8},
			Step{End: 8, Op: SetPointer})
	case !f.Pointer && first&0xff8003ff == 0xd10003ff && int(first>>10&0xfff<<(first>>22&1*12)) == f.Size: // sub
		return append(steps, Step{End: 4, Op: Grow, N: f.Size})
	case !f.Pointer && first&0xfff00fff == 0xf8100ffe && int(256-first>>12&255) == f.Size: // str
		return append(steps, Step{End: 4, Op: Grow, N: f.Size}, Step{End: 4, Op: Save, Reg: arm64.link})
	}
	return nil
}
