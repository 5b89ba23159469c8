package unwind

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"
)

// spell gives a rule as "sp+24 fp@-16": the frame's address, and the slots that are not the usual ones.
func spell(a *Arch, r *Rule) string {
	if r == nil {
		return "?"
	}
	text := fmt.Sprintf("%s%+d", map[uint8]string{a.SP: "sp", a.FP: "fp"}[r.base], r.offset)
	if r.fp != inRegister {
		text += fmt.Sprintf(" fp@%d", r.fp)
	}
	if r.ra != a.entry.savedRA {
		text += fmt.Sprintf(" ra@%d", r.ra)
	}
	return text
}

// Each line of a listing has an instruction's encoding, its rule, and what it does.
var listings = []struct {
	name    string
	arch    *Arch
	listing string
}{
	{"a frame pointer", X8664, `
		f30f1efa | sp+8         | endbr64
		55       | sp+8         | push rbp
		4889e5   | sp+16 fp@-16 | mov rbp,rsp
		4883e4e0 | fp+16 fp@-16 | and rsp,-32
		ffd1     | fp+16 fp@-16 | call rcx
		c9       | fp+16 fp@-16 | leave
		c5f877   | sp+8         | vzeroupper
		c3       | sp+8         | ret`},
	{"an early return, and rbp as a plain register", X8664, `
		85ff           | sp+8          | test edi,edi
		7501           | sp+8          | jne +1
		c3             | sp+8          | ret
		4157           | sp+8          | push r15
		55             | sp+16         | push rbp
		4881ec00010000 | sp+24 fp@-24  | sub rsp,256
		8bef           | sp+280 fp@-24 | mov ebp,edi
		e800000000     | sp+280 fp@-24 | call
		488da42400010000 | sp+280 fp@-24 | lea rsp,[rsp+256]
		5d             | sp+24 fp@-24  | pop rbp
		415f           | sp+16         | pop r15
		e900100000     | sp+8          | jmp elsewhere`},
	{"a frame pointer that is set last", X8664, `
		55         | sp+8         | push rbp
		53         | sp+16 fp@-16 | push rbx
		50         | sp+24 fp@-16 | push rax
		488d6c2410 | sp+32 fp@-16 | lea rbp,[rsp+16]
		cc         | fp+16 fp@-16 | int3
		90         | ?            | never reached`},
	{"entry by on-stack replacement", X8664, `
		488b4500 | sp+56 fp@-16 | mov rax,[rbp]
		50       | sp+56 fp@-16 | push rax
		488bec   | sp+64 fp@-16 | mov rbp,rsp
		4883c430 | fp+64 fp@-16 | add rsp,48
		5d       | fp+64 fp@-16 | pop rbp
		c3       | sp+8         | ret`},
	{"a jump table", X8664, `
		50   | sp+8  | push rax
		ffe0 | sp+16 | jmp rax
		58   | sp+16 | pop rax
		90   | sp+8  | nop
		c3   | sp+8  | ret`},
	{"a call that does not return", X8664, `
		7403 | sp+8  | je +3
		50   | sp+8  | push rax
		ffd0 | sp+16 | call rax
		90   | sp+8  | nop
		c3   | sp+8  | ret`},
	{"a frame that the first callee builds", X8664, `
		e800000000 | ? | call
		50         | ? | push rax
		e900100000 | ? | jmp elsewhere`},
	{"a tail call that moves the return address", X8664, `
		55       | sp+8         | push rbp
		4889e5   | sp+16 fp@-16 | mov rbp,rsp
		488b6d00 | fp+16 fp@-16 | mov rbp,[rbp]
		ff742408 | sp+16        | push [rsp+8]
		ffe0     | sp+24 ra@-24 | jmp rax`},
	{"the second half of a function", X8664, `
		50 | ?    | push rax
		c9 | ?    | leave
		c3 | sp+8 | ret`},
	{"filler", X8664, "90 | ? | nop\n90 | ? | nop"},
	{"code that was logged before it was written", X8664, "0000 | ? |\n0000 | ? |"},
	{"a frame record", ARM64, `
		d503233f | sp+0                | paciasp
		a9be7bfd | sp+0                | stp x29,x30,[sp,-32]!
		910003fd | sp+32 fp@-32 ra@-24 | mov x29,sp
		d63f0060 | fp+32 fp@-32 ra@-24 | blr x3
		a8c27bfd | fp+32 fp@-32 ra@-24 | ldp x29,x30,[sp],32
		d50323bf | sp+0                | autiasp
		d65f03c0 | sp+0                | ret`},
	{"a large frame without a record", ARM64, `
		34000100 | sp+0             | cbz w0,+32
		d2825a0c | sp+0             | mov x12,4816
		cb2c63ff | sp+0             | sub sp,sp,x12
		f90003fe | sp+4816          | str x30,[sp]
		94000000 | sp+4816 ra@-4816 | bl
		f94003fe | sp+4816 ra@-4816 | ldr x30,[sp]
		914007ff | sp+4816          | add sp,sp,4096
		910b43ff | sp+720           | add sp,sp,720
		d65f03c0 | sp+0             | ret`},
	{"a link register that is lost", ARM64, "94000000 | ? | bl\nd503201f | ? | nop"},
}

func assemble(a *Arch, listing string) (code []byte, offsets []int, rules []string) {
	for line := range strings.Lines(strings.TrimSpace(listing)) {
		fields := strings.Split(line, "|")
		offsets, rules = append(offsets, len(code)), append(rules, strings.TrimSpace(fields[1]))
		if encoding := strings.TrimSpace(fields[0]); a == ARM64 {
			word, _ := strconv.ParseUint(encoding, 16, 32)
			code = binary.LittleEndian.AppendUint32(code, uint32(word))
		} else {
			code, _ = hex.AppendDecode(code, []byte(encoding))
		}
	}
	return code, offsets, rules
}

func TestReadCode(t *testing.T) {
	for _, c := range listings {
		code, offsets, want := assemble(c.arch, c.listing)
		layout := c.arch.ReadCode(code)
		var got []string
		for _, offset := range offsets {
			got = append(got, spell(c.arch, layout.Rule(uint64(offset))))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", c.name, got, want)
		}
	}
}

func TestInstructionLengths(t *testing.T) {
	for _, prefix := range []string{"", "\x66", "\x48", "\x0f", "\x66\x0f\x38", "\x66\x0f\x3a", "\xf3\x48\x0f"} {
		for op := range 256 {
			for _, operands := range []string{"\x05", "\x14\x25", "\x44\x24", "\x98", "\xc1", "\xf8"} {
				code := slices.Concat([]byte(prefix), []byte{byte(op)}, []byte(operands),
					[]byte(strings.Repeat("\x11", 12)))
				want, err := x86asm.Decode(code, 64)
				// The disassembler gives a near branch a 16-bit form, and ud0 and ud1 no operands; CPUs differ on both.
				if err != nil || want.Op == 0 || want.PCRel == 2 || want.Op == x86asm.UD0 || want.Op == x86asm.UD1 ||
					strings.HasSuffix(want.Op.String(), "_CR") {
					continue
				}
				if got := new(x86Instruction); got.Split(code) && got.Size != want.Len {
					t.Errorf("%x (%v): got %d bytes, want %d", code, want, got.Size, want.Len)
				}
			}
		}
	}
}

func FuzzReadCode(f *testing.F) {
	for _, c := range listings {
		code, _, _ := assemble(c.arch, c.listing)
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		const base = 0x7000_0000
		for _, a := range []*Arch{X8664, ARM64} {
			layout := a.ReadCode(code)
			for offset := range uint64(len(code)) {
				rule := layout.Rule(offset)
				if rule == nil {
					continue
				}
				var c Cursor
				c.Reset(a, code, 48)
				c.Set(a.SP, base)
				c.Set(a.FP, base+8)
				if to, result := c.Peek(rule); result == Stepped {
					c.Step(rule, to)
					if c.regs[a.SP] < base {
						t.Fatalf("%s, at %d: %s went down the stack", a.Name, offset, spell(a, rule))
					}
				}
			}
		}
	})
}
