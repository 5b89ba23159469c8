package unwind

import "github.com/jitscope/jitscope/internal/format/x86"

// The DWARF numbers of rbp and rsp, and their numbers within instructions.
const (
	x86FP, x86SP = 6, 7
	rsp, rbp     = x86.RSP, x86.RBP
)

const none = x86.None

var x86Flows = [...]flow{
	x86.Onward: onward, x86.Branch: branches, x86.Jump: jumps, x86.Call: calls,
	x86.IndirectJump: jumpsFar, x86.IndirectCall: calls, x86.Return: returns, x86.Trap: traps,
}

type x86Instruction struct{ x86.Instruction }

// decodeX86 applies the first instruction of code to f.
func decodeX86(code []byte, f *frame) instruction {
	var x x86Instruction
	if !x.Split(code) {
		return instruction{flow: invalid}
	}
	in := instruction{size: x.Size, flow: x86Flows[x.Flow()], target: int64(x.Size) + x.Immediate}
	in.pointsAtFunction = x.Opcode == 0xe8 || x.Opcode == 0x8d && x.Relative
	if x.Opcode == 0x8d {
		in.target += x.Displacement
	}
	if in.flow == onward && !x.Vector && !x.stackEffect(f) {
		x.overwrite(f)
	}
	return in
}

func push(f *frame) {
	// Code that has popped its return address and pushes again is moving that address.
	if f.sp > f.savedRA {
		f.sp = unknown
	}
	f.sp = moved(f.sp, -8)
}

func pop(f *frame, reg int) {
	if reg == rbp {
		f.loadFP(f.sp)
	}
	f.sp = moved(f.sp, 8)
	if reg == rsp {
		f.sp = unknown
	}
}

// stackEffect handles the instructions of prologues and epilogues, and reports whether this is one.
func (x *x86Instruction) stackEffect(f *frame) bool {
	switch op := x.Opcode; {
	case op >= 0x50 && op <= 0x57:
		push(f)
		if x.OpcodeReg == rbp {
			f.storeFP(f.sp)
		}
	case op == 0xff && x.Reg&7 == 6 && x.slot(f) == f.savedRA:
		// V8 copies the return address to make room for the arguments of a tail call.
		push(f)
		f.savedRA = f.sp
	case op == 0x68, op == 0x6a, op == 0x9c, op == 0xff && x.Reg&7 == 6:
		push(f)
	case op >= 0x58 && op <= 0x5f:
		pop(f, x.OpcodeReg)
	case op == 0x8f, op == 0x9d:
		pop(f, x.RM)
	case op == 0xc9: // leave
		f.setSPFromFP(0)
		pop(f, rbp)
	case op == 0xc8: // enter
		f.sp = unknown
		f.setFP(unknown)
	case !x.Wide:
		return false
	case (op == 0x81 || op == 0x83) && x.RM == rsp && x.Reg&7 == 0:
		f.sp = moved(f.sp, x.Immediate)
	case (op == 0x81 || op == 0x83) && x.RM == rsp && x.Reg&7 == 5:
		f.sp = moved(f.sp, -x.Immediate)
	case op == 0x89 && x.Reg == rbp && x.RM == none:
		f.storeFP(x.slot(f))
	case op == 0x8b && x.Reg == rbp && x.RM == none:
		f.loadFP(x.slot(f))
	case op == 0x89:
		return copyPointer(f, x.RM, x.Reg, 0)
	case op == 0x8b:
		return copyPointer(f, x.Reg, x.RM, 0)
	case op == 0x8d:
		return copyPointer(f, x.Reg, x.Base, x.Displacement)
	default:
		return false
	}
	return true
}

// slot returns the place of the memory operand in the frame, or unknown.
func (x *x86Instruction) slot(f *frame) int32 {
	switch x.Base {
	case rsp:
		return moved(f.sp, x.Displacement)
	case rbp:
		return moved(f.fp, x.Displacement)
	}
	return unknown
}

func copyPointer(f *frame, to, from int, delta int64) bool {
	switch {
	case to == rbp && from == rsp:
		f.setFP(moved(f.sp, delta))
	case to == rsp && from == rbp:
		f.setSPFromFP(delta)
	case to == rsp && from == rsp:
		f.sp = moved(f.sp, delta)
	default:
		return false
	}
	return true
}

// overwrite forgets rsp or rbp if any other integer instruction writes to it.
func (x *x86Instruction) overwrite(f *frame) {
	first, second := none, none
	switch op, ext := x.Opcode, x.Reg&7; {
	case op < 0x38 && op&7 == 1, op == 0x89, op == 0xc1, op == 0xc7, op == 0xd1, op == 0xd3,
		(op == 0x81 || op == 0x83) && ext != 7, op == 0xf7 && (ext == 2 || ext == 3), op == 0xff && ext < 2,
		op == 0x0f7e && x.Narrow:
		first = x.RM
	case op < 0x38 && op&7 == 3, op == 0x63, op == 0x69, op == 0x6b, op == 0x8b, op == 0x8d,
		op >= 0x0f40 && op <= 0x0f4f,
		op == 0x0f2c, op == 0x0f2d, op == 0x0faf, op >= 0x0fb6 && op <= 0x0fb8,
		op >= 0x0fbc && op <= 0x0fbf, op == 0x0fd7:
		first = x.Reg
	case op == 0x87:
		first, second = x.Reg, x.RM
	case op >= 0x90 && op <= 0x97, op >= 0xb8 && op <= 0xbf:
		first = x.OpcodeReg
	}
	if first == rsp || second == rsp {
		f.sp = unknown
	}
	if first == rbp || second == rbp {
		f.setFP(unknown)
	}
}
