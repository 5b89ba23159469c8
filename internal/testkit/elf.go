package testkit

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// TextSize is the size of the code in an ELF.
const TextSize = 0x800

// ELF describes an x86-64 file with a read-only segment and then one of code.
type ELF struct {
	Base       uint64 // the first segment's address; not 0 for a fixed-address executable
	TextOffset uint64 // at least 0x200
	TextAddr   uint64
	BuildID    []byte
	Symbols    []Symbol
	Sections   []Section
}

// Section is a further section of an ELF. Those of an ELF are numbered from 5, after .strtab.
type Section struct {
	Name    string
	Header  elf.Section64 // its name, offset and size are filled in
	Content []byte
}

// Symbol is a function of an ELF.
type Symbol struct {
	Name       string
	Addr, Size uint64
	Unit       string // makes it a local symbol of that source file
	Weak       bool
}

func pack(values ...any) (b []byte) {
	for _, v := range values {
		b, _ = binary.Append(b, binary.LittleEndian, v) // all are of fixed size
	}
	return b
}

type stringTable []byte

func (t *stringTable) add(s string) uint32 {
	*t = append(append(*t, s...), 0)
	return uint32(len(*t) - len(s) - 1)
}

// Bytes encodes the file.
func (e ELF) Bytes() []byte {
	const headers, textSection = 64 + 2*56, 1
	names := stringTable{0}
	symbols := pack(elf.Sym64{})
	for _, s := range e.Symbols {
		binding := elf.STB_GLOBAL
		if s.Weak {
			binding = elf.STB_WEAK
		}
		if s.Unit != "" {
			binding = elf.STB_LOCAL
			symbols = append(symbols, pack(elf.Sym64{
				Name: names.add(s.Unit), Info: elf.ST_INFO(binding, elf.STT_FILE), Shndx: uint16(elf.SHN_ABS),
			})...)
		}
		symbols = append(symbols, pack(elf.Sym64{
			Name: names.add(s.Name), Info: elf.ST_INFO(binding, elf.STT_FUNC), Shndx: textSection,
			Value: s.Addr, Size: s.Size,
		})...)
	}
	file := make([]byte, e.TextOffset)
	sections := []elf.Section64{{}}
	add := func(s elf.Section64, content []byte) {
		s.Off, s.Size = uint64(len(file)), uint64(len(content))
		file = append(file, content...)
		sections = append(sections, s)
	}
	add(elf.Section64{
		Name: names.add(".text"), Type: uint32(elf.SHT_PROGBITS),
		Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: e.TextAddr,
	}, bytes.Repeat([]byte{0x90}, TextSize))
	add(elf.Section64{
		Name: names.add(".note.gnu.build-id"), Type: uint32(elf.SHT_NOTE),
	}, pack(uint32(4), uint32(len(e.BuildID)), uint32(3), []byte("GNU\x00"), e.BuildID))
	add(elf.Section64{
		Name: names.add(".symtab"), Type: uint32(elf.SHT_SYMTAB), Link: 4, Entsize: elf.Sym64Size,
	}, symbols)
	title := names.add(".strtab")
	titles := make([]uint32, len(e.Sections))
	for i, s := range e.Sections {
		titles[i] = names.add(s.Name)
	}
	add(elf.Section64{Name: title, Type: uint32(elf.SHT_STRTAB)}, names)
	for i, s := range e.Sections {
		s.Header.Name, s.Header.Type = titles[i], max(s.Header.Type, uint32(elf.SHT_PROGBITS))
		add(s.Header, s.Content)
	}
	kind := elf.ET_DYN
	if e.Base != 0 {
		kind = elf.ET_EXEC
	}
	copy(file, pack(
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(kind),
			Machine: uint16(elf.EM_X86_64), Version: 1,
			Phoff: 64, Shoff: uint64(len(file)), Ehsize: 64, Phentsize: 56, Phnum: 2, Shentsize: 64,
			Shnum: uint16(len(sections)), Shstrndx: 4,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R), Vaddr: e.Base, Filesz: headers, Memsz: headers},
		elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Off: e.TextOffset, Vaddr: e.TextAddr,
			Filesz: TextSize, Memsz: TextSize,
		},
	))
	return append(file, pack(sections)...)
}
