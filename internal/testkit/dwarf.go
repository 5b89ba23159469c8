package testkit

import (
	"encoding/binary"
	"slices"
)

// DWARF returns the DWARF 4 of this program, with "outer" at addr:
//
//	+0x00 /src/main.cc:10  outer
//	+0x10 /src/lib/util.h:3  ns::twice, inlined at main.cc:11
//	+0x18 /src/lib/util.h:7  add, inlined at util.h:4 into that
//	+0x20 /src/main.cc:12  outer, up to +0x40
//	+0x40 /src/lib/util.h:3  ns::twice out of line, up to +0x50
//
// Its root entry has a constant of padding bytes.
func DWARF(addr uint64, padding int) []Section {
	const unit, namespace, abstract, function, inlinedCall, outOfLine = 1, 2, 3, 4, 5, 6
	const name, low, high, lines, dir, constant = 3, 0x11, 0x12, 0x10, 0x1b, 0x1c
	const declFile, declLine, origin, callFile, callLine = 0x3a, 0x3b, 0x31, 0x58, 0x59
	const address, block, text, data1, ref4, offset = 1, 9, 8, 0x0b, 0x13, 0x17
	abbrevs := []byte{
		unit, 0x11, 1, dir, text, low, address, high, data1, lines, offset, constant, block, 0, 0,
		namespace, 0x39, 1, name, text, 0, 0,
		abstract, 0x2e, 0, name, text, declFile, data1, declLine, data1, 0, 0,
		function, 0x2e, 1, name, text, declFile, data1, declLine, data1, low, address, high, data1, 0, 0,
		inlinedCall, 0x1d, 1, origin, ref4, low, address, high, data1, callFile, data1, callLine, data1, 0, 0,
		outOfLine, 0x2e, 0, origin, ref4, low, address, high, data1, 0, 0,
		0,
	}
	info := pack(uint16(4), uint32(0), []byte{8, unit}, []byte("/src\x00"), addr, uint8(0x50), uint32(0))
	info = append(binary.AppendUvarint(info, uint64(padding)), make([]byte, padding)...)
	add := func(values ...any) uint32 {
		start := len(info)
		info = append(info, pack(values...)...)
		return uint32(4 + start)
	}
	add(uint8(namespace), []byte("ns\x00"))
	twice := add(uint8(abstract), []byte("twice\x00"), []byte{2, 2, 0})
	adder := add(uint8(abstract), []byte("add\x00"), []byte{2, 6})
	add(uint8(function), []byte("outer\x00"), []byte{1, 9}, addr, uint8(0x40))
	add(uint8(inlinedCall), twice, addr+0x10, []byte{0x10, 1, 11})
	add(uint8(inlinedCall), adder, addr+0x18, []byte{8, 2, 4, 0, 0, 0})
	add(uint8(outOfLine), twice, addr+0x40, []byte{0x10, 0})

	header := slices.Concat([]byte{1, 1, 1, 0xfb, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1},
		[]byte("lib\x00\x00main.cc\x00\x00\x00\x00../lib/util.h\x00\x01\x00\x00\x00"))
	row := func(advance, file byte, lines int8) []byte {
		return []byte{2, advance, 4, file, 3, byte(lines) & 0x7f, 1}
	}
	program := pack(uint16(4), uint32(len(header)), header, []byte{0, 9, 2}, addr,
		row(0, 1, 8), row(0, 1, 1), row(0x10, 2, -7), row(8, 2, 4), row(8, 1, 5), row(0x20, 2, -9),
		[]byte{2, 0x10, 0, 1, 1})
	return []Section{
		{Name: ".debug_abbrev", Content: abbrevs},
		{Name: ".debug_info", Content: pack(uint32(len(info)), info)},
		{Name: ".debug_line", Content: pack(uint32(len(program)), program)},
	}
}
