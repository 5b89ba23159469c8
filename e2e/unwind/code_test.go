package unwind_test

import (
	"encoding/binary"
	"testing"

	"github.com/jitscope/jitscope/internal/format/cfi"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// callerBy steps over a stack whose every word is different, and returns the caller's pc and stack pointer.
func callerBy(arch *unwind.Arch, rule *unwind.Rule, stack []byte) (pc, sp uint64) {
	const base = 0x7000_0000
	var c unwind.Cursor
	c.Reset(arch, stack, 48)
	c.Set(arch.SP, base)
	c.Set(arch.FP, base)
	c.Set(arch.RA, 0x1234)
	to, result := c.Peek(rule)
	if result != unwind.Stepped {
		return 0, 0
	}
	c.Step(rule, to)
	sp, _ = c.Register(uint64(arch.SP))
	return to.PC, sp
}

// What is read from a library's machine code must be what its compiler wrote in the tables.
func TestMachineCodeAgreesWithTables(t *testing.T) {
	stack := make([]byte, 1<<20)
	for at := 0; at < len(stack); at += 8 {
		binary.LittleEndian.PutUint64(stack[at:], 0x40_0000+uint64(at))
	}
	for compiler, arch := range map[string]*unwind.Arch{"g++": unwind.X8664, "aarch64-linux-gnu-g++": unwind.ARM64} {
		for _, name := range []string{"libc.so.6", "libstdc++.so.6"} {
			t.Run(arch.Name+" "+name, func(t *testing.T) {
				path := library(t, compiler, name)
				f := openELF(t, path)
				text, table := section(t, f, ".text"), cfi.EHFrame(section(t, f, ".eh_frame"), cfi.Section{})
				var total, same, different int
				for _, rows := range printedFunctions(t, path, ".eh_frame", 3000) {
					if len(rows) == 0 || rows[0].start < text.Addr ||
						rows[len(rows)-1].end > text.Addr+uint64(len(text.Data)) {
						continue
					}
					start, end, first := rows[0].start, rows[len(rows)-1].end, rows[0].cells
					if first["CFA"] != "rsp+8" && first["CFA"] != "sp+0" {
						continue // a part that was split off a function
					}
					layout := arch.ReadCode(text.Data[start-text.Addr : end-text.Addr])
					for _, r := range rows {
						row := new(cfi.Row)
						if err := table.Find(r.start, row); err != nil {
							t.Fatal(err)
						}
						want, got := arch.FromRow(row), layout.Rule(r.start-start)
						total++
						if got == nil || want.Root {
							continue
						}
						gotPC, gotSP := callerBy(arch, got, stack)
						wantPC, wantSP := callerBy(arch, want, stack)
						switch {
						case gotPC == wantPC && gotSP == wantSP:
							same++
						case got.UsesFramePointer() && row.CFA.Reg == uint64(arch.SP):
							total-- // both may be right, but these made-up registers cannot show it
						default:
							different++
							t.Logf("%#x, in the function at %#x: the table has %v", r.start, start, r.cells)
						}
					}
				}
				// Exception handlers are reached by no instruction, and some hand-written code switches stacks.
				t.Logf("of %d rows, %d agree and %d differ", total, same, different)
				if same < total*9/10 || different > total/500 {
					t.Error("want 90% to agree, and at most 0.2% to differ")
				}
			})
		}
	}
}
