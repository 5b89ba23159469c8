package disasm

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

func decodeARM64(c *Code) {
	c.spell = spellARM64
	// A far call builds its target in a register, in the instructions right before it.
	var reg, value uint64
	for at := 0; at < len(c.bytes); at += 4 {
		in := Instruction{Offset: uint32(at), Size: uint32(min(4, len(c.bytes)-at))}
		if in.Size == 4 {
			w, pc := uint64(binary.LittleEndian.Uint32(c.bytes[at:])), c.addr+uint64(at)
			// field returns a signed immediate.
			field := func(low, bits int) uint64 { return uint64(int64(w<<(64-low-bits)) >> (64 - bits)) }
			held, shift := value, w>>21&3*16
			value = 0
			switch {
			case w&0x7c000000 == 0x14000000: // b, bl
				in.Target = pc + field(0, 26)*4
			case w&0xff000000 == 0x54000000, w&0x7e000000 == 0x34000000: // b.cond, cbz, cbnz
				in.Target = pc + field(5, 19)*4
			case w&0x7e000000 == 0x36000000: // tbz, tbnz
				in.Target = pc + field(5, 14)*4
			case w&0xffdffc1f == 0xd61f0000 && w>>5&31 == reg: // br, blr
				in.Target = held
			case w&0xff000000 == 0x58000000: // ldr of a literal
				value = binary.LittleEndian.Uint64(c.literal(pc + field(5, 19)*4))
			case w&0xff800000 == 0xd2800000: // movz
				value = w >> 5 & 0xffff << shift
			case w&0xff800000 == 0xf2800000 && w&31 == reg && held != 0: // movk
				value = held&^(0xffff<<shift) | w>>5&0xffff<<shift
			}
			reg = w & 31
		}
		c.Instructions = append(c.Instructions, in)
	}
}

func spellARM64(c *Code, in Instruction) string {
	if in.Size < 4 {
		return c.asBytes(in)
	}
	inst, err := arm64asm.Decode(c.bytes[in.Offset:])
	if err != nil {
		return fmt.Sprintf(".inst %#08x", binary.LittleEndian.Uint32(c.bytes[in.Offset:]))
	}
	text := strings.TrimSpace(arm64asm.GNUSyntax(inst))
	for _, arg := range inst.Args {
		if distance, relative := arg.(arm64asm.PCRel); relative {
			pc := c.addr + uint64(in.Offset)
			place := c.place(pc + uint64(distance))
			if inst.Op == arm64asm.ADRP {
				place = fmt.Sprintf("%#x", pc&^0xfff+uint64(distance))
			}
			return text[:strings.LastIndexByte(text, ' ')+1] + place
		}
	}
	return text
}
