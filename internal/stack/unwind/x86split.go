package unwind

import "github.com/jitscope/jitscope/internal/format/binread"

// none stands for an operand that is no plain register.
const none = -1

// An x86Instruction is an instruction cut into its fields. A full disassembler
// is not used: whole functions are read, and only their lengths and a few forms matter.
type x86Instruction struct {
	size         int
	opcode       int // with its escape bytes, such as 0x0f38f0
	vector       bool
	wide, narrow bool // with 64-bit or 16-bit operands
	reg, rm      int
	opcodeReg    int  // for the opcodes that hold a register
	base         int  // of a memory operand without an index
	relative     bool // the memory operand is at a displacement from the next instruction
	displacement int64
	immediate    int64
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

func splitX86(code []byte) (x x86Instruction, ok bool) {
	const longest = 15
	// Zeros are padding, or code that was logged before it was written.
	if len(code) >= 2 && code[0]|code[1] == 0 {
		return x, false
	}
	c := binread.New(code[:min(len(code), longest)], binread.Little)
	var rex int
	first := c.U8()
	for ; oneByteForms[first] == 'p'; first = c.U8() {
		rex = 0
		if first&0xf0 == 0x40 {
			rex = int(first)
		}
		x.narrow = x.narrow || first == 0x66
	}
	form := x.readOpcode(first, &c)
	x.wide, x.reg, x.rm, x.base, x.opcodeReg = rex&8 != 0, none, none, none, x.opcode&7|rex&1<<3
	if form == 'm' || form == 'B' || form == 'Z' || form == 't' {
		x.readOperands(rex, &c)
	}
	if form == 't' && x.reg&7 < 2 {
		form = "BZ"[x.opcode&1]
	}
	switch full := form == 'z' || form == 'Z' || form == 'v'; {
	case form == 'b', form == 'B':
		x.immediate = int64(int8(c.U8()))
	case form == 'q', form == 'v' && x.wide:
		c.U64()
	case form == 'w', full && x.narrow && !x.wide:
		c.U16()
	case form == 'd', full:
		x.immediate = int64(int32(c.U32()))
	case form == 'e':
		c.Bytes(3)
	}
	x.size = c.Offset()
	return x, c.OK() && form != '!'
}

func (x *x86Instruction) readOpcode(first byte, c *binread.Cursor) (form byte) {
	var table byte
	switch first {
	case 0x0f:
		second := c.U8()
		x.opcode = 0x0f00 | int(second)
		if second != 0x38 && second != 0x3a {
			return twoByteForms[second]
		}
		x.opcode = x.opcode<<8 | int(c.U8())
		return "m!B"[second-0x38]
	case 0xc5:
		table, _ = 1, c.U8()
	case 0xc4:
		table, _ = c.U8()&0x1f, c.U8()
	case 0x62:
		table, _ = c.U8()&7, c.U16()
	default:
		x.opcode = int(first)
		return oneByteForms[first]
	}
	x.vector = true
	switch op := c.U8(); {
	case table == 3, table == 1 && twoByteForms[op] == 'B':
		return 'B'
	case table == 1 && op == 0x77: // vzeroupper
		return '.'
	}
	return 'm'
}

func (x *x86Instruction) readOperands(rex int, c *binread.Cursor) {
	modRM := int(c.U8())
	mode, base, indexed := modRM>>6, modRM&7, false
	x.reg = modRM>>3&7 | rex&4<<1
	if mode == 3 {
		x.rm = base | rex&1<<3
		return
	}
	if base == rsp {
		sib := int(c.U8())
		base, indexed = sib&7, sib>>3&7|rex&2<<2 != rsp
	}
	switch {
	case mode == 0 && base == rbp: // absolute, or relative to the pc
		x.displacement, x.relative = int64(int32(c.U32())), modRM&7 == rbp
		return
	case mode == 1:
		x.displacement = int64(int8(c.U8()))
	case mode == 2:
		x.displacement = int64(int32(c.U32()))
	}
	if !indexed {
		x.base = base | rex&1<<3
	}
}
