package disasm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// x86 is a processor mode: 32 or 64.
type x86 int

var branchMarks = map[string]string{"\xf3\x0f\x1e\xfa": "endbr64", "\xf3\x0f\x1e\xfb": "endbr32"}

// usualJumps has the spellings that people know, where the library uses a double negative.
var usualJumps = map[string]string{"jz": "je", "jnz": "jne", "jnle": "jg", "jnl": "jge", "jnbe": "ja", "jnb": "jae"}

func (mode x86) decode(c *Code) {
	c.spell = mode.spell
	// A far call loads its target into a register first, and at most a few instructions earlier.
	const reach = 3
	var loaded struct {
		reg   x86asm.Reg
		value uint64
		until int
	}
	for at := 0; at < len(c.bytes); {
		inst, size := mode.next(c.bytes[at:])
		in, end := Instruction{Offset: uint32(at), Size: uint32(size)}, c.addr+uint64(at+size)
		indirect := inst.Op == x86asm.CALL || inst.Op == x86asm.JMP
		switch arg := inst.Args[0].(type) {
		case x86asm.Rel:
			in.Target, loaded.until = end+uint64(int64(arg)), 0
		case x86asm.Mem:
			if indirect && arg.Base == x86asm.RIP {
				in.Target = binary.LittleEndian.Uint64(c.literal(end + uint64(int64(int32(arg.Disp)))))
			}
		case x86asm.Reg:
			value, constant := inst.Args[1].(x86asm.Imm)
			switch {
			case indirect && arg == loaded.reg && len(c.Instructions) < loaded.until:
				in.Target = loaded.value
			case inst.Op == x86asm.MOV && constant && arg >= x86asm.RAX && arg <= x86asm.R15:
				loaded.reg, loaded.value, loaded.until = arg, uint64(value), len(c.Instructions)+1+reach
			case arg == loaded.reg || arg == loaded.reg-x86asm.RAX+x86asm.EAX:
				loaded.until = 0
			}
		}
		if indirect || inst.Op == x86asm.RET {
			loaded.until = 0
		}
		c.Instructions, at = append(c.Instructions, in), at+size
	}
}

// next decodes one instruction. Op is 0 for one that the library does not know.
func (mode x86) next(b []byte) (inst x86asm.Inst, size int) {
	defer func() {
		if recover() != nil { // the library indexes past some cut-off instructions
			inst, size = x86asm.Inst{}, 1
		}
	}()
	inst, err := x86asm.Decode(b, int(mode))
	if err != nil || inst.Op == 0 || inst.Len == 0 {
		return x86asm.Inst{}, mode.unknownSize(b)
	}
	return inst, inst.Len
}

// unknownSize measures an instruction of the escaped opcode maps, where new ones
// are added and the length follows from the encoding, so that the next is found.
func (mode x86) unknownSize(code []byte) int {
	var b [32]byte
	copy(b[:15], code)
	at := 0
	for bytes.IndexByte([]byte("\x66\x67\xf0\xf2\xf3\x2e\x3e\x64\x65"), b[at]) >= 0 || mode == 64 && b[at]&0xf0 == 0x40 {
		at++
	}
	var table byte
	switch {
	case b[at] == 0x0f && b[at+1] == 0x38:
		table, at = 2, at+2
	case b[at] == 0x0f && b[at+1] == 0x3a:
		table, at = 3, at+2
	case b[at] == 0x0f:
		table, at = 1, at+1
	case b[at] == 0xc5:
		table, at = 1, at+2
	case b[at] == 0xc4:
		table, at = b[at+1]&0x1f, at+3
	case b[at] == 0x62:
		table, at = b[at+1]&7, at+4
	}
	opcode, mod, rm, base := b[at], b[at+1]>>6, b[at+1]&7, b[at+2]&7
	size := at + 2
	if mod != 3 && rm == 4 {
		size, rm = size+1, base
	}
	if mod == 1 {
		size++
	} else if mod == 2 || mod == 0 && rm == 5 {
		size += 4
	}
	if table == 3 || table == 1 && (opcode&0xfc == 0x70 || opcode == 0xc2 || opcode >= 0xc4 && opcode <= 0xc6) {
		size++
	}
	if table == 0 || table > 6 || size > min(len(code), 15) {
		return 1
	}
	return size
}

func (mode x86) spell(c *Code, in Instruction) (text string) {
	defer func() {
		if recover() != nil {
			text = c.asBytes(in)
		}
	}()
	if mark, ok := branchMarks[string(c.bytes[in.Offset:in.Offset+in.Size])]; ok {
		return mark
	}
	inst, _ := mode.next(c.bytes[in.Offset:])
	if inst.Op == 0 {
		return c.asBytes(in)
	}
	text = x86asm.IntelSyntax(inst, 0, nil)
	if _, relative := inst.Args[0].(x86asm.Rel); relative {
		mnemonic := text[:max(strings.LastIndexByte(text, ' '), 0)]
		return cmp.Or(usualJumps[mnemonic], mnemonic) + " " + c.place(in.Target)
	}
	return strings.Replace(text, ", ptr [", ", [", 1)
}
