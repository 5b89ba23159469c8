package disasm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// maxKnown bounds the instructions that an x86 remembers.
const maxKnown = 1 << 16

// An x86 decodes the code of one processor mode.
type x86 struct {
	mode  int                   // 32 or 64
	known map[string]*x86Opcode // by all its bytes
	// sizes has the size of the last instruction that started with some three bytes.
	sizes map[[3]byte]uint8
}

// An x86Opcode is a decoded instruction. Op is 0 for one that the library does not know.
type x86Opcode struct {
	x86asm.Inst
	text string // once it is needed; without the target of a relative branch
}

// misread has the instructions that the library lacks or takes a byte too many for.
var misread = []struct{ bytes, text string }{
	{"\xf3\x0f\x1e\xfa", "endbr64"}, {"\xf3\x0f\x1e\xfb", "endbr32"},
	{"\xc5\xf8\x77", "vzeroupper"}, {"\xc4\xe1\x78\x77", "vzeroupper"}, {"\xc5\xfc\x77", "vzeroall"},
	{"\xc4\xe1\x7c\x77", "vzeroall"},
}

// usualJumps has the spellings that people know, where the library uses a double negative.
var usualJumps = map[string]string{"jz": "je", "jnz": "jne", "jnle": "jg", "jnl": "jge", "jnbe": "ja", "jnb": "jae"}

func (x *x86) decode(c *Code, mode int) {
	x.mode, c.spell = mode, x.spell
	// A far call loads its target into a register first, and at most a few instructions earlier.
	const reach = 3
	var loaded struct {
		reg   x86asm.Reg
		value uint64
		until int
	}
	for at := 0; at < len(c.bytes); {
		inst := x.next(c.bytes[at:])
		size := inst.Len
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
		c.Instructions = append(c.Instructions, in)
		at = at + size
	}
}

// next returns the instruction that b starts with.
func (x *x86) next(b []byte) *x86Opcode {
	var start [3]byte
	copy(start[:], b)
	if op := x.known[string(b[:min(int(x.sizes[start]), len(b))])]; op != nil {
		return op
	}
	op := x.decodeOne(b)
	if x.known == nil || len(x.known) >= maxKnown || len(x.sizes) >= maxKnown {
		x.known, x.sizes = map[string]*x86Opcode{}, map[[3]byte]uint8{}
	}
	if op.Op != 0 { // the size of other bytes depends on those that follow
		if same := x.known[string(b[:op.Len])]; same != nil {
			op = same
		} else {
			x.known[string(b[:op.Len])] = op
		}
		x.sizes[start] = uint8(op.Len)
	}
	return op
}

func (x *x86) decodeOne(b []byte) (op *x86Opcode) {
	for _, m := range misread {
		if len(b) >= len(m.bytes) && string(b[:len(m.bytes)]) == m.bytes {
			return &x86Opcode{x86asm.Inst{Len: len(m.bytes)}, m.text}
		}
	}
	defer func() {
		if recover() != nil { // the library is not hardened against bytes that are no code
			op = &x86Opcode{Inst: x86asm.Inst{Len: 1}}
		}
	}()
	inst, err := x86asm.Decode(b, x.mode)
	if err != nil || inst.Op == 0 || inst.Len == 0 || inst.Len > len(b) {
		inst = x86asm.Inst{Len: x.unknownSize(b)}
	}
	return &x86Opcode{Inst: inst}
}

// unknownSize measures an instruction of the escaped opcode maps, where new ones
// are added and the length follows from the encoding, so that the next is found.
func (x *x86) unknownSize(code []byte) int {
	var b [32]byte
	copy(b[:15], code)
	at := 0
	for bytes.IndexByte([]byte("\x66\x67\xf0\xf2\xf3\x2e\x3e\x64\x65"), b[at]) >= 0 ||
		x.mode == 64 && b[at]&0xf0 == 0x40 {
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

func (x *x86) spell(c *Code, in Instruction) (text string) {
	defer func() {
		if recover() != nil {
			text = c.asBytes(in)
		}
	}()
	op := x.next(c.bytes[in.Offset:])
	_, relative := op.Args[0].(x86asm.Rel)
	switch {
	case op.text != "":
	case op.Op == 0:
		return c.asBytes(in)
	case relative:
		text = x86asm.IntelSyntax(op.Inst, 0, nil)
		mnemonic := text[:max(strings.LastIndexByte(text, ' '), 0)]
		op.text = cmp.Or(usualJumps[mnemonic], mnemonic)
	default:
		op.text = strings.Replace(x86asm.IntelSyntax(op.Inst, 0, nil), ", ptr [", ", [", 1)
	}
	if relative {
		return op.text + " " + c.place(in.Target)
	}
	return op.text
}
