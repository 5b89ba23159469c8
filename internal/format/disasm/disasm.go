// Package disasm splits machine code into instructions and spells them.
package disasm

import (
	"errors"
	"fmt"
	"strings"
)

// Instruction is an instruction, or bytes that are not a known one.
type Instruction struct {
	Offset, Size uint32
	// Target is the address that it calls or jumps to, or 0 if the code does not tell.
	Target uint64
}

// Code is a function's instructions. They cover its bytes without a gap.
type Code struct {
	Instructions []Instruction

	bytes []byte
	addr  uint64
	spell func(*Code, Instruction) string
}

// Decode splits code that lies at addr, with a Decoder of its own.
func Decode(arch string, bytes []byte, addr uint64) (*Code, error) {
	return new(Decoder).Decode(arch, bytes, addr)
}

// Decoder decodes code. The zero value is ready, and is not safe for concurrent use.
type Decoder struct {
	x64, x32 x86Speller
	room     []Instruction
}

// Decode splits code that lies at addr. arch is as uname -m spells it. The Code is valid until the next call.
func (d *Decoder) Decode(arch string, bytes []byte, addr uint64) (*Code, error) {
	c := &Code{Instructions: d.room[:0], bytes: bytes, addr: addr}
	switch arch {
	case "x86_64", "amd64":
		d.x64.mode, c.spell = 64, d.x64.spell
		splitX64(c)
	case "i386", "i686":
		d.x32.mode, c.spell = 32, d.x32.spell
		splitX32(c)
	case "aarch64", "arm64":
		decodeARM64(c)
	case "":
		return nil, errors.New("the recording does not say which processor it is for")
	default:
		return nil, fmt.Errorf("it is for %s, and only x86 and arm64 can be disassembled", arch)
	}
	d.room = c.Instructions
	return c, nil
}

// Text spells an instruction, in Intel's syntax on x86. That costs more than
// decoding it. A branch within the code shows its target as an offset: "jmp +0x40".
func (c *Code) Text(in Instruction) string { return c.spell(c, in) }

// Holds reports whether addr lies within the code.
func (c *Code) Holds(addr uint64) bool { return addr-c.addr < uint64(len(c.bytes)) }

func (c *Code) place(addr uint64) string {
	if c.Holds(addr) {
		return fmt.Sprintf("+%#x", addr-c.addr)
	}
	return fmt.Sprintf("%#x", addr)
}

func (c *Code) asBytes(in Instruction) string {
	return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", c.bytes[in.Offset:in.Offset+in.Size]), " ", ", ")
}

// literal returns the eight bytes at addr if they are part of the code, as a JIT's constant pool is.
func (c *Code) literal(addr uint64) []byte {
	if !c.Holds(addr) || !c.Holds(addr+7) {
		return make([]byte, 8)
	}
	return c.bytes[addr-c.addr:]
}
