package gdbjit

import (
	"bytes"
	"debug/elf"
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// These limits are far above what compilers produce.
const (
	maxObject   = 1 << 30
	maxFunction = 16 << 20
	maxSection  = 64 << 20
)

// An object is a listed ELF file, whose sections have the addresses at which they run. It is read from memory
// in parts, because its data sections can be large, and are the program's.
type object struct {
	entry
	memory *memory.Memory
	file   *objfile.File // nil if it is unreadable
	// header is that of its first section of code, which lies at headerAt.
	header   []byte
	headerAt uint64

	functions []*function // nil until one is needed
	frames    []byte
	debug     *debugData
}

// A function is a symbol of an object, at its final address.
type function struct {
	object     *object
	name       string
	addr, size uint64
	// nameAt is where the object has the name.
	nameAt uint64
}

// ReadAt implements io.ReaderAt.
func (o *object) ReadAt(b []byte, offset int64) (int, error) {
	if offset < 0 || uint64(offset) >= o.size {
		return 0, io.EOF
	}
	n := copy(b, o.memory.Bytes(o.entry.file+uint64(offset), min(uint64(len(b)), o.size-uint64(offset))))
	if n < len(b) {
		return n, io.ErrUnexpectedEOF
	}
	return n, nil
}

func isCode(s *elf.Section) bool { return s.Flags&elf.SHF_EXECINSTR != 0 && s.Addr != 0 && s.Size != 0 }

func openObject(m *memory.Memory, e entry) *object {
	const sectionsAt, sectionSize = 0x28, 64
	o := &object{entry: e, memory: m}
	if e.size > maxObject {
		return o
	}
	file, err := objfile.Open(o, int64(e.size))
	if err != nil || file.ELF.Class != elf.ELFCLASS64 || file.ELF.Data != elf.ELFDATA2LSB {
		return o
	}
	o.file = file
	if i := slices.IndexFunc(file.ELF.Sections, isCode); i >= 0 {
		o.headerAt = e.file + m.Word(e.file+sectionsAt) + uint64(i)*sectionSize
		o.header = m.Bytes(o.headerAt, sectionSize)
	}
	return o
}

// isUnchanged reports whether the object was readable, and its code is still where it was.
func (o *object) isUnchanged() bool {
	return o.file != nil && bytes.Equal(o.memory.Bytes(o.headerAt, uint64(len(o.header))), o.header)
}

func (f *function) isUnchanged(m *memory.Memory) bool {
	return f.object.isUnchanged() && m.CString(f.nameAt, len(f.name)) == f.name
}

func (o *object) functionAt(addr uint64) *function {
	holds := func(s *elf.Section) bool { return isCode(s) && addr-s.Addr < s.Size }
	if o.file == nil || !slices.ContainsFunc(o.file.ELF.Sections, holds) {
		return nil
	}
	if o.functions == nil {
		o.functions = o.readFunctions()
	}
	if i := slices.IndexFunc(o.functions, func(f *function) bool { return addr-f.addr < f.size }); i >= 0 {
		return o.functions[i]
	}
	return nil
}

// section returns a section's content, or nil.
func (o *object) section(s *elf.Section) []byte {
	if s == nil || s.Size > maxSection || s.Flags&elf.SHF_COMPRESSED != 0 {
		return nil
	}
	content, _ := o.file.SectionData(s) // It is nil after an error.
	return content
}

// A symbol is an element of a symbol table, with its final address.
type symbol struct {
	name       uint32
	kind       elf.SymType
	addr, size uint64
}

func (o *object) symbols() (all []symbol) {
	sections, order := o.file.ELF.Sections, o.file.Order
	raw := o.section(o.file.ELF.SectionByType(elf.SHT_SYMTAB))
	for ; len(raw) >= elf.Sym64Size; raw = raw[elf.Sym64Size:] {
		s := symbol{order.U32(raw), elf.ST_TYPE(raw[4]), order.U64(raw[8:]), order.U64(raw[16:])}
		if in := int(order.U16(raw[6:])); o.file.ELF.Type == elf.ET_REL && in < len(sections) {
			s.addr += sections[in].Addr
		}
		all = append(all, s)
	}
	return all
}

func (o *object) readFunctions() []*function {
	const longestName = 64 << 10
	found, sections := []*function{}, o.file.ELF.Sections
	table := o.file.ELF.SectionByType(elf.SHT_SYMTAB)
	if table == nil || int(table.Link) >= len(sections) {
		return found
	}
	names := o.section(sections[table.Link])
	for _, s := range o.symbols() {
		if s.kind != elf.STT_FUNC || s.size == 0 || s.size > maxFunction || int(s.name) >= len(names) {
			continue
		}
		rest := names[s.name:]
		if end := bytes.IndexByte(rest[:min(len(rest), longestName)], 0); end > 0 {
			nameAt := o.entry.file + sections[table.Link].Offset + uint64(s.name)
			found = append(found, &function{o, string(rest[:end]), s.addr, s.size, nameAt})
		}
	}
	return found
}

// unwindTable returns the .eh_frame that the program uses. The object's own still lacks its relocations.
func (o *object) unwindTable() (addr uint64, frames []byte) {
	s := o.file.ELF.Section(".eh_frame")
	if s == nil || s.Addr == 0 || s.Size > maxSection {
		return 0, nil
	}
	if o.frames == nil {
		o.frames = o.memory.Bytes(s.Addr, s.Size)
	}
	return s.Addr, o.frames
}
