package inject

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
)

// Numbers from the DWARF 4 standard.
const (
	dwarfVersion = 4

	formAddr      = 0x01
	formData4     = 0x06
	formString    = 0x08
	formSecOffset = 0x17

	opExtended    = 0
	opCopy        = 1
	opAdvancePC   = 2
	opAdvanceLine = 3
	opSetFile     = 4
	opSetColumn   = 5
	opEndSequence = 1
	opSetAddress  = 2
	opcodeBase    = 13
)

const (
	abbrevUnit = iota + 1
	abbrevFunction
)

var abbreviations = []byte{
	abbrevUnit, byte(dwarf.TagCompileUnit), 1,
	byte(dwarf.AttrName), formString, byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formData4,
	byte(dwarf.AttrStmtList), formSecOffset, 0, 0,
	abbrevFunction, byte(dwarf.TagSubprogram), 0,
	byte(dwarf.AttrName), formString, byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formData4, 0, 0,
	0,
}

// debugInfo gives each function with lines a unit of its own, so that a reader
// decodes only the tables that it needs. LLVM finds a unit by its address
// range, and elfutils by .debug_aranges.
type debugInfo struct {
	info, lines, ranges buffer

	files []string // of the current unit
	index map[string]int
}

func (d *debugInfo) sections() []section {
	if len(d.info.b) == 0 {
		return nil
	}
	return []section{
		{name: ".debug_abbrev", kind: elf.SHT_PROGBITS, content: abbreviations},
		{name: ".debug_info", kind: elf.SHT_PROGBITS, content: d.info.b},
		{name: ".debug_line", kind: elf.SHT_PROGBITS, content: d.lines.b},
		{name: ".debug_aranges", kind: elf.SHT_PROGBITS, content: d.ranges.b},
	}
}

// add describes the function at addr. It reuses the storage of lines.
func (d *debugInfo) add(name string, addr, size uint64, lines jitcode.Lines) {
	lines = within(lines, size)
	d.listFiles(lines)
	if len(d.files) == 0 {
		return
	}
	r := &d.ranges
	start := r.beginLength()
	r.u16(2)
	r.u32(len(d.info.b))
	r.u8(byte(r.wordSize()), 0, 0, 0, 0, 0)
	r.word(addr, size, 0, 0)
	r.endLength(start)

	u := &d.info
	entry := func(abbrev byte, name string) {
		u.u8(abbrev)
		u.text(name)
		u.word(addr)
		u.u32(int(size))
	}
	start = u.beginLength()
	u.u16(dwarfVersion)
	u.u32(0)
	u.u8(byte(u.wordSize()))
	entry(abbrevUnit, model.Printable(d.files[0]))
	u.u32(len(d.lines.b))
	entry(abbrevFunction, name)
	u.u8(0)
	u.endLength(start)

	start = d.lines.beginLength()
	d.lineHeader()
	d.lineProgram(addr, size, lines)
	d.lines.endLength(start)
}

// within keeps, for each offset in the code, the entry that holds there.
func within(lines jitcode.Lines, size uint64) jitcode.Lines {
	kept := lines[:0]
	for _, l := range lines {
		l.Offset = max(l.Offset, 0)
		if uint64(l.Offset) >= size {
			break
		}
		if l.File == "" {
			l.Line = 0 // DWARF has no line without a file
		}
		if n := len(kept); n > 0 && kept[n-1].Offset == l.Offset {
			kept = kept[:n-1]
		}
		kept = append(kept, l)
	}
	return kept
}

func (d *debugInfo) listFiles(lines jitcode.Lines) {
	d.files = d.files[:0]
	if d.index == nil {
		d.index = map[string]int{}
	}
	clear(d.index)
	for _, l := range lines {
		if l.Line > 0 && d.index[l.File] == 0 {
			d.files = append(d.files, l.File)
			d.index[l.File] = len(d.files)
		}
	}
}

func (d *debugInfo) lineHeader() {
	b := &d.lines
	b.u16(dwarfVersion)
	start := b.beginLength()
	// the least instruction length, operations in each, is_stmt, line base and range
	b.u8(1, 1, 1, 0, 1, opcodeBase)
	b.u8(0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1) // the standard opcodes' operand counts
	b.u8(0)                                  // no directories
	for _, file := range d.files {
		b.text(model.Printable(file))
		b.u8(0, 0, 0)
	}
	b.u8(0)
	b.endLength(start)
}

// lineProgram writes a sequence for each run of code that has lines.
func (d *debugInfo) lineProgram(addr, size uint64, lines jitcode.Lines) {
	b := &d.lines
	var row jitcode.Line // its Line is 0 between sequences
	endAt := func(offset int64) {
		if row.Line > 0 {
			b.op(opAdvancePC, offset-row.Offset)
			b.u8(opExtended, 1, opEndSequence)
			row.Line = 0
		}
	}
	for _, l := range lines {
		if l.Line <= 0 {
			endAt(l.Offset)
			continue
		}
		if row.Line == 0 {
			b.u8(opExtended, byte(1+b.wordSize()), opSetAddress)
			b.word(addr + uint64(l.Offset))
			row = jitcode.Line{Offset: l.Offset, File: d.files[0], Line: 1}
		} else {
			b.op(opAdvancePC, l.Offset-row.Offset)
		}
		if l.File != row.File {
			b.op(opSetFile, int64(d.index[l.File]))
		}
		if l.Column != row.Column {
			b.op(opSetColumn, int64(max(l.Column, 0)))
		}
		if l.Line != row.Line {
			b.u8(opAdvanceLine)
			b.signed(int64(l.Line) - int64(row.Line))
		}
		b.u8(opCopy)
		row = l
	}
	endAt(int64(size))
}

// op appends an opcode with an unsigned LEB128 operand.
func (b *buffer) op(code byte, operand int64) {
	b.b = binary.AppendUvarint(append(b.b, code), uint64(operand))
}

// signed appends a signed LEB128 number.
func (b *buffer) signed(v int64) {
	for ; v < -64 || v >= 64; v >>= 7 {
		b.u8(byte(v) | 0x80)
	}
	b.u8(byte(v) & 0x7f)
}

// beginLength leaves room for the length of what follows, which endLength fills in.
func (b *buffer) beginLength() int {
	b.u32(0)
	return len(b.b)
}

func (b *buffer) endLength(start int) {
	b.order().AppendUint32(b.b[:start-4], uint32(len(b.b)-start))
}
