package disasm

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
)

// Each line is an instruction's bytes, its text and, after "->", its target. The code lies at 0x1000.
var listings = map[string]string{
	"x86_64": `f30f1efa endbr64
		55 push rbp
		c5fb58c1 vaddsd xmm0, xmm0, xmm1
		8d53ff lea edx, [rbx-0x1]
		7ff2 jg +0x0 -> 0x1000
		e8ed0f0000 call 0x2000 -> 0x2000
		49ba0030000000000000 mov r10, 0x3000
		41ffd2 call r10 -> 0x3000
		41ffd2 call r10
		48b80030000000000000 mov rax, 0x3000
		8b00 mov eax, dword ptr [rax]
		ffd0 call rax
		f3480f1ec8 .byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8
		c5f877 vzeroupper
		06 .byte 0x06
		ff2500000000 jmp qword ptr [rip] -> 0x4000
		0040000000000000 *`,
	"aarch64": `fd7bbfa9 stp x29, x30, [sp,#-16]!
		ff030094 bl 0x2000 -> 0x2000
		c1ffff54 b.ne +0x0 -> 0x1000
		400000b4 cbz x0, +0x14 -> 0x1014
		80ff0736 tbz w0, #0, +0x0 -> 0x1000
		100086d2 mov x16, #0x3000
		3000a0f2 movk x16, #0x1, lsl #16
		00023fd6 blr x16 -> 0x13000
		90000058 ldr x16, +0x30
		00021fd6 br x16 -> 0x4000
		000000b0 adrp x0, 0x2000
		2000e0b8 .inst 0xb8e00020
		0040000000000000 *
		c0 .byte 0xc0`,
}

func TestListings(t *testing.T) {
	for arch, listing := range listings {
		var bytes []byte
		want := map[uint32]string{}
		for line := range strings.Lines(listing) {
			digits, text, _ := strings.Cut(strings.TrimSpace(line), " ")
			if text != "*" { // a literal, which is no instruction
				want[uint32(len(bytes))] = text
			}
			bytes, _ = hex.AppendDecode(bytes, []byte(digits))
		}
		code, err := Decode(arch, bytes, 0x1000)
		if err != nil {
			t.Fatal(err)
		}
		got := map[uint32]string{}
		for _, in := range code.Instructions {
			got[in.Offset] = code.Text(in)
			if in.Target != 0 {
				got[in.Offset] += fmt.Sprintf(" -> %#x", in.Target)
			}
		}
		for offset, text := range want {
			if got[offset] != text {
				t.Errorf("%s +%#x: got %q, want %q", arch, offset, got[offset], text)
			}
		}
	}
}

func TestOtherProcessor(t *testing.T) {
	if _, err := Decode("riscv64", []byte{1}, 0); err == nil || !strings.Contains(err.Error(), "riscv64") {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x55\xc5\xfb\x58\xc1\x62\xf1\x7c\x48\x10\xc4"))
	f.Add([]byte(strings.Repeat("\x66", 40) + "\x0f"))
	f.Fuzz(func(t *testing.T, bytes []byte) {
		for _, arch := range []string{"x86_64", "i686", "aarch64"} {
			code, _ := Decode(arch, bytes, 0x1000)
			var end uint32
			for _, in := range code.Instructions {
				if in.Offset != end || in.Size == 0 || code.Text(in) == "" {
					t.Fatalf("%s: %+v follows byte %d", arch, in, end)
				}
				end += in.Size
			}
			if int(end) != len(bytes) {
				t.Fatalf("%s: the instructions cover %d of %d bytes", arch, end, len(bytes))
			}
		}
	})
}
