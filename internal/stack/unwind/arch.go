// Package unwind steps from a frame's registers to its caller's, over a copy of
// the stack. The caller chooses each frame's Rule: from call frame information,
// from the machine code, or the frame pointer's.
package unwind

import "github.com/jitscope/jitscope/internal/format/cfi"

// Arch is a processor's calling convention. Registers have their DWARF numbers.
type Arch struct {
	Name string // as uname -m
	// SP, FP and PC are the stack pointer, the frame pointer and the program counter.
	SP, FP, PC uint8
	// RA holds the return address: the link register, or else the pc's own column.
	RA uint8

	decode       func(code []byte, f *frame) instruction
	entry        frame // at a function's first instruction
	framePointer Rule
	sigreturn    string // the code that a signal handler returns to
	signalFrame  Rule
}

// The supported architectures.
var (
	X8664 = newArch(Arch{
		Name: "x86_64", SP: x86SP, FP: x86FP, PC: 16, RA: 16,
		decode: decodeX86, entry: frame{sp: -8, fp: unknown, savedFP: inRegister, savedRA: -8},
		sigreturn: "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov rax,15; syscall
	}, 40, []uint8{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16})

	ARM64 = newArch(Arch{
		Name: "aarch64", SP: armSP, FP: armFP, PC: 32, RA: armLR,
		decode: decodeARM64, entry: frame{fp: unknown, savedFP: inRegister, savedRA: inRegister},
		sigreturn: "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8,139; svc 0
	}, 312, []uint8{
		0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
		17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
	})
)

// newArch completes an Arch. The kernel's signal frame holds the registers in
// the given order, from context bytes above the stack pointer.
func newArch(a Arch, context int64, order []uint8) *Arch {
	a.framePointer = *a.ruleOf(frame{fp: -16, savedFP: -16, savedRA: -8})
	a.framePointer.Method = FramePointer
	row := &cfi.Row{CFA: cfi.Rule{Kind: cfi.InRegister, Reg: uint64(a.SP)}, RA: a.PC, Signal: true}
	for i, reg := range order {
		row.Regs[reg] = cfi.Rule{Kind: cfi.AtOffset, Offset: context + 8*int64(i)}
	}
	a.signalFrame = *a.FromRow(row)
	return &a
}

func (a *Arch) hasLinkRegister() bool { return a.RA != a.PC }

// FramePointer returns the rule for code that keeps a frame pointer.
func (a *Arch) FramePointer() *Rule { return &a.framePointer }

// SignalFrame returns the rule for the code that a signal handler returns to.
func (a *Arch) SignalFrame() *Rule { return &a.signalFrame }

// SigreturnReach is how many bytes on either side of an address InSigreturn needs.
const SigreturnReach = 12

// InSigreturn reports whether code[at] is in the code that a signal handler returns
// to, or just before it. musl and arm64's vdso have no table for that code.
func (a *Arch) InSigreturn(code []byte, at int) bool {
	n := len(a.sigreturn)
	for start := max(at+1-n, 0); start <= at+1 && start+n <= len(code); start++ {
		if string(code[start:start+n]) == a.sigreturn {
			return true
		}
	}
	return false
}
