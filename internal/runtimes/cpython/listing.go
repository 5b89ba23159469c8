package cpython

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// A listing decodes each instruction once, since the paths from all places run together.
type listing struct {
	fetch func(addr uint64) []byte
	known map[uint64]*instruction
	// paths is reused for each search.
	paths    []path
	searches int
}

type instruction struct {
	x86asm.Inst
	search int // the last that has come by
}

func newListing(fetch func(addr uint64) []byte) *listing {
	return &listing{fetch: fetch, known: map[uint64]*instruction{}}
}

// at returns an instruction whose Op is 0 if it is not understood.
func (l *listing) at(pc uint64) *instruction {
	if in := l.known[pc]; in != nil {
		return in
	}
	code := l.fetch(pc)
	in, err := x86asm.Decode(code, 64)
	if endbr := []byte{0xf3, 0x0f, 0x1e, 0xfa}; bytes.HasPrefix(code, endbr) {
		in = x86asm.Inst{Op: x86asm.NOP, Len: len(endbr)}
	} else if err != nil {
		in = x86asm.Inst{Len: in.Len}
	}
	l.known[pc] = &instruction{Inst: in}
	return l.known[pc]
}
