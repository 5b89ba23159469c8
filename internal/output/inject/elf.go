package inject

import (
	"bufio"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"io"
)

const (
	// textStart is both the address and the file offset of the code.
	textStart   = 0x1000
	buildIDSize = 20
	textSection = 1
)

// A target is the kind of ELF file that some code needs.
type target struct {
	machine   elf.Machine
	bigEndian bool
	// namesOnly marks the code of perf maps, whose bytes are unknown.
	namesOnly bool
}

func (t target) is32() bool {
	return !t.namesOnly && (t.machine == elf.EM_386 || t.machine == elf.EM_ARM)
}

func (t target) order() binary.AppendByteOrder {
	if t.bigEndian {
		return binary.BigEndian
	}
	return binary.LittleEndian
}

func (t target) wordSize() int {
	if t.is32() {
		return 4
	}
	return 8
}

// A buffer appends fields in a target's byte order and word size.
type buffer struct {
	target
	b []byte
}

func (b *buffer) u8(values ...byte) { b.b = append(b.b, values...) }

func (b *buffer) u16(values ...int) {
	for _, v := range values {
		b.b = b.order().AppendUint16(b.b, uint16(v))
	}
}

func (b *buffer) u32(values ...int) {
	for _, v := range values {
		b.b = b.order().AppendUint32(b.b, uint32(v))
	}
}

func (b *buffer) word(values ...uint64) {
	for _, v := range values {
		if b.is32() {
			b.u32(int(v))
		} else {
			b.b = b.order().AppendUint64(b.b, v)
		}
	}
}

// text appends s and a NUL, and returns where s starts.
func (b *buffer) text(s string) int {
	b.b = append(append(b.b, s...), 0)
	return len(b.b) - len(s) - 1
}

// An elfFile is a shared object under construction. Its functions come in the order of their addresses.
type elfFile struct {
	target
	text            [][]byte
	end             uint64 // of the last function
	symbols, names  buffer
	debug           debugInfo
	buildID, header []byte
	sections        []section
}

type section struct {
	name       string
	kind       elf.SectionType
	content    []byte
	link, info int
	entrySize  int
}

func newELF(t target) *elfFile {
	empty := buffer{target: t}
	f := &elfFile{
		target: t, end: textStart, symbols: empty, names: empty,
		debug: debugInfo{info: empty, lines: empty, ranges: empty},
	}
	f.names.text("")
	f.symbols.u8(make([]byte, f.symbolSize())...)
	return f
}

func (f *elfFile) symbolSize() int { return 8 + 2*f.wordSize() }

// addCode places a function's bytes. code is ignored in a file of names only.
func (f *elfFile) addCode(addr, size uint64, code []byte) {
	if !f.namesOnly {
		f.text = append(f.text, make([]byte, addr-f.end), code)
	}
	f.end = addr + size
}

// addSymbol names a function, or with a size of 0 a place.
func (f *elfFile) addSymbol(name string, addr, size uint64) {
	s, kind := &f.symbols, elf.STT_FUNC
	if size == 0 {
		kind = elf.STT_NOTYPE
	}
	s.u32(f.names.text(name))
	if f.is32() {
		s.word(addr, size)
	}
	s.u8(elf.ST_INFO(elf.STB_GLOBAL, kind), 0)
	s.u16(textSection)
	if !f.is32() {
		s.word(addr, size)
	}
}

// seal derives the build id from the content, and lays the file out.
func (f *elfFile) seal() {
	const stringsSection = 4
	// A disassembler would otherwise label each far call with the last function's name.
	f.addSymbol("elsewhere", f.end, 0)
	f.sections = []section{
		{
			name: ".symtab", kind: elf.SHT_SYMTAB, content: f.symbols.b, link: stringsSection, info: 1,
			entrySize: f.symbolSize(),
		},
		{name: ".strtab", kind: elf.SHT_STRTAB, content: f.names.b},
	}
	f.sections = append(f.sections, f.debug.sections()...)
	hash := sha256.New()
	for _, piece := range f.text {
		hash.Write(piece)
	}
	for _, s := range f.sections {
		hash.Write(s.content)
	}
	f.buildID = hash.Sum(nil)[:buildIDSize]
	f.layOut()
}

// layOut encodes all that precedes the code: the headers, the build id and the sections' names.
func (f *elfFile) layOut() {
	const segments, noteAt, titlesAt, sectionsAt = 2, 0x100, 0x140, 0x200
	word := f.wordSize()
	note, titles, table := buffer{target: f.target}, buffer{target: f.target}, buffer{target: f.target}
	note.u32(4, buildIDSize, 3)
	note.text("GNU")
	note.u8(f.buildID...)

	count := 0
	describe := func(s section, flags elf.SectionFlag, offset, size, align uint64) {
		var addr uint64
		if flags&elf.SHF_ALLOC != 0 {
			addr = offset
		}
		table.u32(titles.text(s.name), int(s.kind))
		table.word(uint64(flags), addr, offset, size)
		table.u32(s.link, s.info)
		table.word(align, uint64(s.entrySize))
		count++
	}
	text, stored := section{name: ".text", kind: elf.SHT_PROGBITS}, f.end
	if f.namesOnly {
		text.kind, stored = elf.SHT_NOBITS, textStart
	}
	describe(section{}, 0, 0, 0, 0)
	describe(text, elf.SHF_ALLOC|elf.SHF_EXECINSTR, textStart, f.end-textStart, functionAlignment)
	describe(section{name: ".note.gnu.build-id", kind: elf.SHT_NOTE}, elf.SHF_ALLOC, noteAt, uint64(len(note.b)), 4)
	f.text = append(f.text, make([]byte, -stored&7))
	offset := stored + -stored&7
	for _, s := range f.sections {
		align := 1
		if s.kind == elf.SHT_SYMTAB {
			align = word
		}
		describe(s, 0, offset, uint64(len(s.content)), uint64(align))
		offset += uint64(len(s.content))
	}
	const last = ".shstrtab"
	describe(section{name: last, kind: elf.SHT_STRTAB}, 0, titlesAt, uint64(len(titles.b)+len(last)+1), 1)

	h := buffer{target: f.target}
	data := elf.ELFDATA2LSB
	if f.bigEndian {
		data = elf.ELFDATA2MSB
	}
	headerSize := 40 + 3*word
	h.u8(0x7f, 'E', 'L', 'F', byte(word/4), byte(data), byte(elf.EV_CURRENT), 0, 0, 0, 0, 0, 0, 0, 0, 0)
	h.u16(int(elf.ET_DYN), int(f.machine))
	h.u32(int(elf.EV_CURRENT))
	h.word(0, uint64(headerSize), sectionsAt)
	h.u32(0)
	h.u16(headerSize, 8+6*word, segments, 16+6*word, count, count-1)
	h.segment(elf.PT_LOAD, elf.PF_R|elf.PF_X, 0, stored, f.end, textStart)
	h.segment(elf.PT_NOTE, elf.PF_R, noteAt, uint64(len(note.b)), uint64(len(note.b)), 4)

	f.header = make([]byte, textStart)
	copy(f.header, h.b)
	copy(f.header[noteAt:], note.b)
	copy(f.header[titlesAt:], titles.b)
	copy(f.header[sectionsAt:], table.b)
}

func (b *buffer) segment(kind elf.ProgType, flags elf.ProgFlag, at, stored, size, align uint64) {
	b.u32(int(kind))
	if !b.is32() {
		b.u32(int(flags))
	}
	b.word(at, at, at, stored, size)
	if b.is32() {
		b.u32(int(flags))
	}
	b.word(align)
}

// write writes a sealed file.
func (f *elfFile) write(dst io.Writer) error {
	w := bufio.NewWriterSize(dst, 256<<10)
	_, _ = w.Write(f.header) // Flush reports any error
	for _, piece := range f.text {
		_, _ = w.Write(piece)
	}
	for _, s := range f.sections {
		_, _ = w.Write(s.content)
	}
	return w.Flush()
}
