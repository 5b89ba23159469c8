package disasm

import (
	"cmp"
	"encoding/binary"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/jitscope/jitscope/internal/format/x86"
)

// maxKnown bounds the instructions that an x86Speller remembers.
const maxKnown = 1 << 16

// misread has the instructions that the library lacks or takes a byte too many for.
var misread = map[string]string{
	"\xf3\x0f\x1e\xfa": "endbr64", "\xf3\x0f\x1e\xfb": "endbr32",
	"\xc5\xf8\x77": "vzeroupper", "\xc4\xe1\x78\x77": "vzeroupper",
	"\xc5\xfc\x77": "vzeroall", "\xc4\xe1\x7c\x77": "vzeroall",
}

// usualJumps has the spellings that people know, where the library uses a double negative.
var usualJumps = map[string]string{"jz": "je", "jnz": "jne", "jnle": "jg", "jnl": "jge", "jnbe": "ja", "jnb": "jae"}

func splitX64(c *Code) {
	// A far call loads its target into a register first, and at most a few instructions earlier.
	const reach = 3
	var loaded struct {
		reg, until int
		value      uint64
	}
	var x x86.Instruction
	for at := 0; at < len(c.bytes); at += x.Size {
		if !x.Split(c.bytes[at:]) {
			x.Size = 1
			c.Instructions = append(c.Instructions, Instruction{Offset: uint32(at), Size: 1})
			continue
		}
		in, end := Instruction{Offset: uint32(at), Size: uint32(x.Size)}, c.addr+uint64(at+x.Size)
		flow := x.Flow()
		switch indirect := flow == x86.IndirectCall || flow == x86.IndirectJump; {
		case flow == x86.Branch, flow == x86.Jump, flow == x86.Call:
			in.Target = end + uint64(x.Immediate)
		case indirect && x.Relative:
			in.Target = binary.LittleEndian.Uint64(c.literal(end + uint64(x.Displacement)))
		case indirect && x.RM == loaded.reg && len(c.Instructions) < loaded.until:
			in.Target = loaded.value
		case constantTo(&x) != x86.None:
			loaded.reg, loaded.value, loaded.until = constantTo(&x), uint64(x.Immediate), len(c.Instructions)+1+reach
		case x.Reg == loaded.reg, x.RM == loaded.reg, x.Reg == x86.None && x.OpcodeReg == loaded.reg:
			loaded.until = 0 // It may be overwritten.
		}
		if flow != x86.Onward {
			loaded.until = 0
		}
		c.Instructions = append(c.Instructions, in)
	}
}

// constantTo returns the register that an instruction loads with a 64-bit constant, or x86.None.
func constantTo(x *x86.Instruction) int {
	switch {
	case !x.Wide || x.Vector:
	case x.Opcode&^7 == 0xb8:
		return x.OpcodeReg
	case x.Opcode == 0xc7:
		return x.RM
	}
	return x86.None
}

// splitX32 takes the size of what the library does not know from the 64-bit form, which new instructions share.
func splitX32(c *Code) {
	var x x86.Instruction
	for at := 0; at < len(c.bytes); {
		in, inst := Instruction{Offset: uint32(at), Size: 1}, decodeX86(c.bytes[at:], 32)
		isSplit := x.Split(c.bytes[at:])
		switch {
		case isSplit && (x.Vector || inst.Op == 0):
			in.Size = uint32(x.Size)
		case inst.Op != 0:
			in.Size = uint32(inst.Len)
		}
		at += int(in.Size)
		if distance, isRelative := inst.Args[0].(x86asm.Rel); isRelative {
			in.Target = c.addr + uint64(int64(at)+int64(distance))
		}
		c.Instructions = append(c.Instructions, in)
	}
}

// decodeX86 returns an instruction whose Op is 0 if the library does not know it.
func decodeX86(b []byte, mode int) (inst x86asm.Inst) {
	defer func() { _ = recover() }() // The library is not hardened against bytes that are no code.
	decoded, err := x86asm.Decode(b, mode)
	if err != nil || decoded.Len == 0 || decoded.Len > len(b) {
		return inst
	}
	return decoded
}

// An x86Speller remembers instructions, which a JIT repeats and which are slow to spell.
type x86Speller struct {
	mode  int                    // 32 or 64
	known map[string]x86Spelling // by all its bytes
}

type x86Spelling struct {
	text     string // empty for what the library does not know
	relative bool   // the text lacks its target
}

func (x *x86Speller) spell(c *Code, in Instruction) string {
	bytes := c.bytes[in.Offset : in.Offset+in.Size]
	spelling, seen := x.known[string(bytes)]
	if !seen {
		if x.known == nil || len(x.known) >= maxKnown {
			x.known = map[string]x86Spelling{}
		}
		spelling = x.spellAnew(bytes)
		x.known[string(bytes)] = spelling
	}
	switch {
	case spelling.text == "":
		return c.asBytes(in)
	case spelling.relative:
		return spelling.text + " " + c.place(in.Target)
	}
	return spelling.text
}

func (x *x86Speller) spellAnew(bytes []byte) (spelling x86Spelling) {
	defer func() { _ = recover() }() // Nor is the library's speller hardened.
	if text := misread[string(bytes)]; text != "" {
		return x86Spelling{text: text}
	}
	inst := decodeX86(bytes, x.mode)
	if inst.Op == 0 || inst.Len != len(bytes) {
		return spelling
	}
	text := x86asm.IntelSyntax(inst, 0, nil)
	if _, relative := inst.Args[0].(x86asm.Rel); relative {
		mnemonic := text[:max(strings.LastIndexByte(text, ' '), 0)]
		return x86Spelling{cmp.Or(usualJumps[mnemonic], mnemonic), true}
	}
	return x86Spelling{text: strings.Replace(text, ", ptr [", ", [", 1)}
}
