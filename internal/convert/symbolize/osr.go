package symbolize

import (
	"cmp"
	"debug/elf"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/disasm"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// A prologue is at most so long.
const (
	prologueBytes        = 96
	prologueInstructions = 14
)

// isForLoop reports whether optimized code was made for on-stack replacement. V8 and HotSpot do not say so in
// its name. But such code must never be called, so they put a trap where a call would enter it.
func isForLoop(code *jitcode.Code, tier model.Tier, arch string) bool {
	if tier.Level != model.MidTier && tier.Level != model.Optimized || strings.HasSuffix(tier.Name, model.OSRSuffix) {
		return false
	}
	bytes, err := code.Bytes()
	if err != nil {
		return false
	}
	arch = cmp.Or(objfile.Arch(elf.Machine(code.Catalog.Machine)), arch)
	start, err := disasm.Decode(arch, bytes[:min(len(bytes), prologueBytes)], code.Addr)
	if err != nil {
		return false
	}
	for _, in := range start.Instructions[:min(len(start.Instructions), prologueInstructions)] {
		switch operation, _, _ := strings.Cut(start.Text(in), " "); operation {
		case "int3", "int", "brk":
			return true
		case "call":
			// C2 calls a breakpoint routine, where other code would first make its frame.
			if in.Offset == 0 {
				return true
			}
		case "ret", "jmp", "b", "br":
			return false
		}
		// What follows a branch within the code may be the path of an error.
		if in.Target > code.Addr && in.Target < code.Addr+code.Size {
			return false
		}
	}
	return false
}
