// Package x86 cuts x86-64 instructions into their fields. It is many times as fast as a disassembler,
// and serves where whole functions are read and only their lengths and a few forms matter.
package x86

import "encoding/binary"

// None stands for an operand that is no plain register.
const None = -1

// The numbers of rsp and rbp within instructions.
const (
	RSP = 4
	RBP = 5
)

// Instruction is an instruction cut into its fields.
type Instruction struct {
	Size         int
	Opcode       int // with its escape bytes, such as 0x0f38f0
	Vector       bool
	Wide, Narrow bool // with 64-bit or 16-bit operands
	Relative     bool // the memory operand is at a displacement from the next instruction
	Reg, RM      int
	OpcodeReg    int // for the opcodes that hold a register
	Base         int // of a memory operand without an index
	Displacement int64
	Immediate    int64
}

// The forms of the opcodes, sixteen to a line. With a ModRM byte: m alone, B and an 8-bit
// immediate, Z and a full one, t and one only for test. Without: . alone, b, z, w (16 bits), d (32),
// e (24), q (64), v (of the operand's size). p is a prefix, and ! is invalid or an escape.
const (
	oneByteForms = "mmmmbz!!mmmmbz!!" + "mmmmbz!!mmmmbz!!" + "mmmmbzp!mmmmbzp!" + "mmmmbzp!mmmmbzp!" +
		"pppppppppppppppp" + "................" + "!!!mppppzZbB...." + "bbbbbbbbbbbbbbbb" +
		"BZ!Bmmmmmmmmmmmm" + "..........!....." + "qqqq....bz......" + "bbbbbbbbvvvvvvvv" +
		"BBw.!!BZe.w..b!." + "mmmm!!!.mmmmmmmm" + "bbbbbbbbdd!b...." + "p.pp..tt......mm"
	twoByteForms = "mmmm!.....!.!m.B" + "mmmmmmmmmmmmmmmm" + "mmmm!!!!mmmmmmmm" + "......!.!!!!!!!!" +
		"mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "BBBBmmm.mm!!mmmm" +
		"dddddddddddddddd" + "mmmmmmmmmmmmmmmm" + "...mBmmm...mBmmm" + "mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm" + "mmmmmmmmmmmmmmmm"
)

const longest = 15

// A window has room for any fields after the most prefixes, so that no read needs a check.
type window [2 * (longest + 1)]byte

// Split fills x from the first instruction of code, and reports whether there is a valid one.
func (x *Instruction) Split(code []byte) bool {
	// Zeros are padding, or code that was logged before it was written.
	if len(code) >= 2 && code[0]|code[1] == 0 {
		return false
	}
	var padded window
	b := &padded
	if len(code) >= len(padded) {
		b = (*window)(code)
	} else {
		copy(padded[:], code)
	}
	*x = Instruction{Reg: None, RM: None, Base: None}
	var rex, at int
	for ; at < longest && oneByteForms[b[at]] == 'p'; at++ {
		rex = 0
		if b[at]&0xf0 == 0x40 {
			rex = int(b[at])
		}
		x.Narrow = x.Narrow || b[at] == 0x66
	}
	form, at := x.readOpcode(b, at)
	x.Wide, x.OpcodeReg = rex&8 != 0, x.Opcode&7|rex&1<<3
	if form == 'm' || form == 'B' || form == 'Z' || form == 't' {
		at = x.readOperands(rex, b, at)
	}
	if form == 't' && x.Reg&7 < 2 {
		form = "BZ"[x.Opcode&1]
	}
	switch full := form == 'z' || form == 'Z' || form == 'v'; {
	case form == 'b', form == 'B':
		x.Immediate, at = int64(int8(b[at])), at+1
	case form == 'q', form == 'v' && x.Wide:
		x.Immediate, at = int64(binary.LittleEndian.Uint64(b[at:])), at+8
	case form == 'w', full && x.Narrow && !x.Wide:
		at += 2
	case form == 'd', full:
		x.Immediate, at = b.int32(at), at+4
	case form == 'e':
		at += 3
	}
	x.Size = at
	return at <= min(len(code), longest) && form != '!'
}

func (b *window) int32(at int) int64 { return int64(int32(binary.LittleEndian.Uint32(b[at:]))) }

func (x *Instruction) readOpcode(b *window, at int) (form byte, next int) {
	var table byte
	switch first, second := b[at], b[at+1]; first {
	case 0x0f:
		x.Opcode = 0x0f00 | int(second)
		if second != 0x38 && second != 0x3a {
			return twoByteForms[second], at + 2
		}
		x.Opcode = x.Opcode<<8 | int(b[at+2])
		return "m!B"[second-0x38], at + 3
	case 0xc5:
		table, at = 1, at+2
	case 0xc4:
		table, at = second&0x1f, at+3
	case 0x62:
		table, at = second&7, at+4
	default:
		x.Opcode = int(first)
		return oneByteForms[first], at + 1
	}
	x.Vector = true
	switch op := b[at]; {
	case table == 3, table == 1 && twoByteForms[op] == 'B':
		return 'B', at + 1
	case table == 1 && op == 0x77: // vzeroupper
		return '.', at + 1
	}
	return 'm', at + 1
}

func (x *Instruction) readOperands(rex int, b *window, at int) (next int) {
	modRM := int(b[at])
	at++
	mode, base, indexed := modRM>>6, modRM&7, false
	x.Reg = modRM>>3&7 | rex&4<<1
	if mode == 3 {
		x.RM = base | rex&1<<3
		return at
	}
	if base == RSP {
		sib := int(b[at])
		at++
		base, indexed = sib&7, sib>>3&7|rex&2<<2 != RSP
	}
	switch {
	case mode == 0 && base == RBP: // absolute, or relative to the pc
		x.Displacement, x.Relative = b.int32(at), modRM&7 == RBP
		return at + 4
	case mode == 1:
		x.Displacement, at = int64(int8(b[at])), at+1
	case mode == 2:
		x.Displacement, at = b.int32(at), at+4
	}
	if !indexed {
		x.Base = base | rex&1<<3
	}
	return at
}

// Flow is where execution goes after an instruction.
type Flow uint8

// The flows. Those that are indirect go through a register or memory, and the others to the Immediate.
const (
	Onward Flow = iota
	Branch
	Jump
	Call
	IndirectJump
	IndirectCall
	Return
	Trap
)

// Flow returns where execution goes on.
func (x *Instruction) Flow() Flow {
	switch op := x.Opcode; {
	case x.Vector:
	case op >= 0x70 && op <= 0x7f, op >= 0xe0 && op <= 0xe3, op >= 0x0f80 && op <= 0x0f8f:
		return Branch
	case op == 0xe9, op == 0xeb:
		return Jump
	case op == 0xe8:
		return Call
	case op == 0xff && x.Reg&7 == 2:
		return IndirectCall
	case op == 0xff && x.Reg&7 == 4:
		return IndirectJump
	case op == 0xc2, op == 0xc3:
		return Return
	case op == 0xcc, op == 0xf4, op == 0x0f0b:
		return Trap
	}
	return Onward
}
