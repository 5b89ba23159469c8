package jitcode

import (
	"debug/elf"

	"github.com/jitscope/jitscope/jitdump"
)

const v8Pad = 0xDEADBEEF

// biasVotes gathers the evidence on whether a writer adds the size of an ELF
// header to its line addresses, as old versions of perf needed.
type biasVotes struct{ tables, below, exact int }

func elfHeaderSize(h jitdump.Header) int64 {
	if m := elf.Machine(h.Machine); m == elf.EM_386 || m == elf.EM_ARM {
		return 0x34
	}
	return 0x40
}

// add counts a table whose first entry lies at offset from its code.
func (v *biasVotes) add(offset int64, h jitdump.Header) {
	v.tables++
	if size := elfHeaderSize(h); offset < size {
		v.below++
	} else if offset == size {
		v.exact++
	}
}

func (v *biasVotes) decide(s *Source) uint64 {
	// A biased table cannot start below the bias, though a damaged one may seem to.
	if v.tables == 0 || v.below*50 > v.tables {
		return 0
	}
	if v.exact > 0 || s.Header.Pad == v8Pad || s.linesOverrunCode() {
		return uint64(elfHeaderSize(s.Header))
	}
	return 0
}

func (s *Source) linesOverrunCode() bool {
	const enough = 256
	tried := 0
	for i := 0; i < len(s.Codes) && tried < enough; i++ {
		c := &s.Codes[i]
		if entries := c.entries(); len(entries) > 0 {
			tried++
			if last := entries[len(entries)-1]; last.Addr > c.Addr+c.Size {
				return true
			}
		}
	}
	return false
}

// LineBias returns what the writer adds to the addresses in its line tables.
func (s *Source) LineBias() uint64 { return s.bias }
