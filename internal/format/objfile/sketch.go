package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// HeaderSize is that of a Sketch's header.
const HeaderSize = 64

// Sketch is all of an ELF file but the content of its segments.
type Sketch struct {
	Type     elf.Type
	Machine  elf.Machine
	Order    binread.Order
	BuildID  []byte
	Segments []elf.Prog64
	Symbols  []Symbol
}

// A tail is all that follows the segments.
type tail struct {
	bytes.Buffer
	order    binary.ByteOrder
	at       uint64
	sections []elf.Section64
	names    []byte // of the sections and the symbols
}

func (t *tail) name(text string) uint32 {
	t.names = append(append(t.names, text...), 0)
	return uint32(len(t.names) - len(text) - 1)
}

// put appends data of a fixed layout, and returns its place.
func (t *tail) put(data any) (offset, size uint64) {
	t.Write(make([]byte, -t.Len()&7))
	start := t.Len()
	_ = binary.Write(t, t.order, data) // A buffer takes all.
	return t.at + uint64(start), uint64(t.Len() - start)
}

func (t *tail) addSection(name string, s elf.Section64, content any) {
	s.Name, s.Addralign = t.name(name), 1
	if content != nil {
		s.Off, s.Size = t.put(content)
	}
	t.sections = append(t.sections, s)
}

// Encode returns the start of the file, and the rest that lies at an offset beyond the segments.
func (s *Sketch) Encode() (header, rest []byte, at uint64) {
	const segmentSize, sectionSize = 56, 64
	t := &tail{order: binary.LittleEndian, at: HeaderSize, names: []byte{0}, sections: []elf.Section64{{}}}
	data := elf.ELFDATA2LSB
	if s.Order == binread.Big {
		t.order, data = binary.BigEndian, elf.ELFDATA2MSB
	}
	for _, p := range s.Segments {
		t.at = max(t.at, (p.Off+p.Filesz+7)&^7)
	}
	s.addContent(t)
	names := len(t.sections) + 1
	symbols, firstGlobal := s.symbolTable(t)
	table := elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: uint32(names), Info: firstGlobal, Entsize: elf.Sym64Size}
	t.addSection(".symtab", table, symbols)
	t.addSection(".strtab", elf.Section64{Type: uint32(elf.SHT_STRTAB)}, nil)
	t.sections[names].Off, t.sections[names].Size = t.put(t.names)

	h := elf.Header64{
		Type: uint16(s.Type), Machine: uint16(s.Machine), Version: uint32(elf.EV_CURRENT), Ehsize: HeaderSize,
		Phentsize: segmentSize, Phnum: uint16(len(s.Segments)),
		Shentsize: sectionSize, Shnum: uint16(len(t.sections)), Shstrndx: uint16(names),
	}
	copy(h.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(data), byte(elf.EV_CURRENT)))
	h.Phoff, _ = t.put(s.Segments)
	h.Shoff, _ = t.put(t.sections)
	header, _ = binary.Append(nil, t.order, h) // It has a fixed layout.
	return header, t.Bytes(), t.at
}

// addContent adds a section for each loaded segment, and the build id.
func (s *Sketch) addContent(t *tail) {
	for _, p := range s.Segments {
		if p.Filesz > 0 && elf.ProgType(p.Type) == elf.PT_LOAD {
			const flags = uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR)
			text := elf.Section64{
				Type: uint32(elf.SHT_PROGBITS), Flags: flags, Addr: p.Vaddr, Off: p.Off, Size: p.Filesz,
			}
			t.addSection(".text", text, nil)
		}
	}
	if id := s.BuildID; len(id) > 0 {
		note, _ := binary.Append(nil, t.order, []uint32{4, uint32(len(id)), gnuBuildID}) // Numbers always encode.
		note = slices.Concat(note, []byte("GNU\x00"), id, make([]byte, -len(id)&3))
		t.addSection(".note.gnu.build-id", elf.Section64{Type: uint32(elf.SHT_NOTE)}, note)
	}
}

// symbolTable puts the symbols with a source file first, each after that file's name, as local ones must be.
func (s *Sketch) symbolTable(t *tail) (table []elf.Sym64, firstGlobal uint32) {
	table, firstGlobal = []elf.Sym64{{}}, 1
	unit := ""
	for _, symbol := range slices.SortedFunc(slices.Values(s.Symbols), func(a, b Symbol) int {
		switch {
		case a.Unit != b.Unit:
			return strings.Compare(b.Unit, a.Unit)
		case a.Addr != b.Addr:
			return cmp.Compare(a.Addr, b.Addr)
		}
		return cmp.Or(cmp.Compare(a.Size, b.Size), strings.Compare(a.Name, b.Name))
	}) {
		holds := func(text elf.Section64) bool {
			return text.Flags != 0 && (symbol.Addr-text.Addr < text.Size || text.Addr-symbol.Addr < symbol.Size)
		}
		section := slices.IndexFunc(t.sections, holds)
		if section < 0 {
			continue
		}
		if symbol.Unit != unit && symbol.Unit != "" {
			unit = symbol.Unit
			info := elf.ST_INFO(elf.STB_LOCAL, elf.STT_FILE)
			table = append(table, elf.Sym64{Name: t.name(unit), Info: info, Shndx: uint16(elf.SHN_ABS)})
		}
		binding := elf.STB_GLOBAL
		if symbol.Unit != "" {
			binding, firstGlobal = elf.STB_LOCAL, uint32(len(table)+1)
		}
		table = append(table, elf.Sym64{
			Name: t.name(symbol.Name), Info: elf.ST_INFO(binding, elf.STT_FUNC), Shndx: uint16(section),
			Value: symbol.Addr, Size: symbol.Size,
		})
	}
	return table, firstGlobal
}

// A hollow file fails to read where its segments would be.
type hollow struct {
	header, rest *bytes.Reader
	at           int64
}

// Hollow returns the file without its code.
func (s *Sketch) Hollow() (file io.ReaderAt, size int64) {
	header, rest, at := s.Encode()
	return hollow{bytes.NewReader(header), bytes.NewReader(rest), int64(at)}, int64(at) + int64(len(rest))
}

func (h hollow) ReadAt(b []byte, offset int64) (int, error) {
	if offset >= h.at {
		return h.rest.ReadAt(b, offset-h.at)
	}
	n, err := h.header.ReadAt(b, offset)
	if err != nil {
		err = errors.New("the recording has its names, but not its code")
	}
	return n, err
}
