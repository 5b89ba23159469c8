package jitcode

import (
	"debug/elf"

	"github.com/jitscope/jitscope/jitdump"
)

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

func (v *biasVotes) decide(d *Dump) uint64 {
	// A biased table cannot start below the bias, though a damaged one may seem to.
	if d.dialect.Exact || v.tables == 0 || v.below*50 > v.tables {
		return 0
	}
	if v.exact > 0 || d.dialect.Biased || d.linesOverrunCode() {
		return uint64(elfHeaderSize(d.Header))
	}
	return 0
}

func (d *Dump) linesOverrunCode() bool {
	const enough = 256
	tried := 0
	for i := 0; i < len(d.Codes) && tried < enough; i++ {
		c := &d.Codes[i]
		if entries := d.entries(c); len(entries) > 0 {
			tried++
			if last := entries[len(entries)-1]; last.Addr > c.Addr+c.Size {
				return true
			}
		}
	}
	return false
}

// LineBias returns what the writer adds to the addresses in its line tables.
func (d *Dump) LineBias() uint64 { return d.bias }
