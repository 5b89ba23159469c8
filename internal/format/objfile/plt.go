package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"sync"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// A stub jumps through a slot of the global offset table. Reading the slot from
// the code works for every linker, while their orders of entries differ.
type stub struct{ addr, size, slot uint64 }

// A boundStub has the relocation of its slot. Few stubs are sampled, so names are read on demand.
type boundStub struct {
	stub
	symbols       *elf.Section
	index, addend uint64
}

// A linkage holds a file's stubs, by address.
type linkage struct {
	once  sync.Once
	stubs []boundStub
}

func isPLT(s *elf.Section) bool {
	return s.Name == ".plt" || s.Name == ".plt.sec" || s.Name == ".plt.got" || s.Name == ".iplt"
}

// InPLT reports whether an address is among the stubs that the linker made.
func (f *File) InPLT(addr uint64) bool {
	return slices.ContainsFunc(f.ELF.Sections, func(s *elf.Section) bool { return addr-s.Addr < s.Size && isPLT(s) })
}

func (l *linkage) lookup(f *File, addr uint64) (Symbol, bool) {
	if !f.InPLT(addr) {
		return Symbol{}, false
	}
	l.once.Do(func() { l.read(f) })
	i := sort.Search(len(l.stubs), func(i int) bool { return l.stubs[i].addr > addr }) - 1
	if i < 0 || addr-l.stubs[i].addr >= l.stubs[i].size {
		return Symbol{}, false
	}
	s := &l.stubs[i]
	name := f.relocationTarget(s.symbols, s.index, s.addend)
	return Symbol{Name: name + "@plt", Addr: s.addr, Size: s.size}, name != ""
}

func (l *linkage) read(f *File) {
	stubs := map[uint64][]stub{}
	for _, section := range f.ELF.Sections {
		if !isPLT(section) || f.ELF.Class != elf.ELFCLASS64 {
			continue
		}
		code, _ := f.SectionData(section) // without its code, a stub stays unnamed
		var found []stub
		switch f.ELF.Machine {
		case elf.EM_X86_64:
			found = x86Stubs(code, section.Addr)
		case elf.EM_AARCH64:
			found = arm64Stubs(code, section.Addr)
		}
		for _, s := range found {
			stubs[s.slot] = append(stubs[s.slot], s)
		}
	}
	for _, section := range f.ELF.Sections {
		if section.Type == elf.SHT_RELA && section.Flags&elf.SHF_ALLOC != 0 {
			l.bind(f, section, stubs)
		}
	}
	slices.SortFunc(l.stubs, func(a, b boundStub) int { return cmp.Compare(a.addr, b.addr) })
}

func (l *linkage) bind(f *File, section *elf.Section, stubs map[uint64][]stub) {
	const relaSize = 24
	relocations, _ := f.SectionData(section)
	for ; len(relocations) >= relaSize; relocations = relocations[relaSize:] {
		slot := f.Order.U64(relocations)
		for _, s := range stubs[slot] {
			index, addend := f.Order.U64(relocations[8:])>>32, f.Order.U64(relocations[16:])
			l.stubs = append(l.stubs, boundStub{s, f.linked(section), index, addend})
		}
		delete(stubs, slot)
	}
}

func (f *File) relocationTarget(symbols *elf.Section, index, addend uint64) string {
	if index == 0 { // an indirect function, given by its resolver's address
		if s, ok := f.lookupTable(addend); ok && s.Addr == addend {
			return s.Name
		}
		return ""
	}
	names := f.linked(symbols)
	if names == nil {
		return ""
	}
	entry, err := f.Read(symbols.Offset+index*elf.Sym64Size, elf.Sym64Size)
	if err != nil {
		return ""
	}
	return f.text(names, f.decodeSymbol(entry).name)
}

func x86Stubs(code []byte, addr uint64) (stubs []stub) {
	jump := []byte{0xff, 0x25} // jmp *disp(%rip)
	for len(code) >= 8 {
		// A stub that never binds lazily is a jump and padding, 8 bytes in all.
		size := min(16, len(code))
		if bytes.HasPrefix(code, jump) && code[6] != 0x68 && (size < 16 || bytes.HasPrefix(code[8:], jump)) {
			size = 8
		}
		if at := bytes.Index(code[:size], jump); at >= 0 && at+6 <= size {
			distance := int32(binread.Little.U32(code[at+2:]))
			stubs = append(stubs, stub{addr, uint64(size), addr + uint64(at+6) + uint64(distance)})
		}
		code, addr = code[size:], addr+uint64(size)
	}
	return stubs
}

func arm64Stubs(code []byte, addr uint64) (stubs []stub) {
	const landingPad = 0xd503245f // bti c
	for at := 0; at+16 <= len(code); at += 4 {
		adrp, ldr := binread.Little.U32(code[at:]), binread.Little.U32(code[at+4:])
		if adrp&0x9f00001f != 0x90000010 || ldr&0xffc003ff != 0xf9400211 { // adrp x16; ldr x17, [x16, #n]
			continue
		}
		pages := int64(adrp>>5&0x7ffff<<2|adrp>>29&3) << 43 >> 43
		s := stub{addr: addr + uint64(at), size: 16}
		s.slot = s.addr&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8
		if at >= 4 && binread.Little.U32(code[at-4:]) == landingPad {
			s.addr, s.size = s.addr-4, 24
		}
		stubs = append(stubs, s)
	}
	return stubs
}
