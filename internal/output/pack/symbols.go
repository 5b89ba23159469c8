package pack

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
)

// A symbol table from this size on is worth shrinking.
const largeTable = 16 << 10

// symbolTable returns a large table of a 64-bit file with its strings, or nil.
func (r *reduction) symbolTable(kind elf.SectionType) (symbols, names *elf.Section, rows, texts []byte) {
	f := r.object.ELF
	symbols = f.SectionByType(kind)
	if symbols == nil || f.Class != elf.ELFCLASS64 || symbols.Size < largeTable || int(symbols.Link) >= len(f.Sections) {
		return nil, nil, nil, nil
	}
	names = f.Sections[symbols.Link]
	if names.Type != elf.SHT_STRTAB || names.Name != map[elf.SectionType]string{elf.SHT_SYMTAB: ".strtab", elf.SHT_DYNSYM: ".dynstr"}[kind] ||
		(symbols.Flags|names.Flags)&elf.SHF_COMPRESSED != 0 {
		return nil, nil, nil, nil
	}
	rows, rowsErr := r.object.SectionData(symbols)
	texts, textsErr := r.object.SectionData(names)
	if rowsErr != nil || textsErr != nil {
		return nil, nil, nil, nil
	}
	return symbols, names, rows, texts
}

// nameAt returns a string of a table with its NUL, or nothing.
func nameAt(texts []byte, at uint64) []byte {
	rest := texts[min(at, uint64(len(texts))):]
	return rest[:bytes.IndexByte(rest, 0)+1]
}

// trimDynamic returns the parts to keep of the loader's tables, which are needed only to
// name the linker's stubs: of the relocations, and of exports that the full table repeats.
func (r *reduction) trimDynamic() map[*elf.Section][]span {
	const relaSize, dynamicSize = 24, 16
	f, order := r.object.ELF, r.object.Order
	relative, known := map[elf.Machine]uint64{elf.EM_X86_64: uint64(elf.R_X86_64_RELATIVE), elf.EM_AARCH64: uint64(elf.R_AARCH64_RELATIVE)}[f.Machine]
	if !known || f.Class != elf.ELFCLASS64 {
		return nil
	}
	parts := map[*elf.Section][]span{}
	keep := func(s *elf.Section, at, size uint64) {
		if s != nil && at+size <= s.Size {
			parts[s] = append(parts[s], r.within(s.Offset+at, size))
		}
	}
	var symbols, names *elf.Section
	var table, texts []byte
	if full, exports := f.SectionByType(elf.SHT_SYMTAB), f.SectionByType(elf.SHT_DYNSYM); full != nil && exports != nil && full.Size >= exports.Size {
		symbols, names, table, texts = r.symbolTable(elf.SHT_DYNSYM)
	}
	keep(symbols, 0, 0)
	keep(names, 0, 0)
	for _, s := range f.Sections {
		if s.Type != elf.SHT_RELA && s.Type != elf.SHT_DYNAMIC || s.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		rows, _ := r.object.SectionData(s) // what is unreadable names nothing
		for at := 0; s.Type == elf.SHT_RELA && at+relaSize <= len(rows); at += relaSize {
			info := order.U64(rows[at+8:])
			if info == relative {
				continue
			}
			keep(s, uint64(at), relaSize)
			if row := info >> 32 * elf.Sym64Size; row+elf.Sym64Size <= uint64(len(table)) {
				name := uint64(order.U32(table[row:]))
				keep(symbols, row, elf.Sym64Size)
				keep(names, name, uint64(len(nameAt(texts, name))))
			}
		}
		for ; s.Type == elf.SHT_DYNAMIC && len(rows) >= dynamicSize; rows = rows[dynamicSize:] {
			if tag, name := elf.DynTag(order.U64(rows)), order.U64(rows[8:]); tag == elf.DT_NEEDED || tag == elf.DT_SONAME {
				keep(names, name, uint64(len(nameAt(texts, name))))
			}
		}
	}
	return parts
}

// regroupSymbols returns new contents for the symbol table and its strings, in the order of the
// addresses. Linkers order them by hash, and neighbours with alike names compress to half the size.
func (r *reduction) regroupSymbols(sectionNames uint32) map[*elf.Section][]byte {
	f, order := r.object.ELF, r.object.Order
	symbols, names, table, texts := r.symbolTable(elf.SHT_SYMTAB)
	if symbols == nil || (symbols.Flags|names.Flags)&elf.SHF_ALLOC != 0 || f.SectionByType(elf.SHT_SYMTAB_SHNDX) != nil {
		return nil
	}
	// Some linkers keep the sections' names among these strings.
	if symbols.Link == sectionNames {
		return nil
	}
	type key struct {
		addr      uint64
		name, row uint32
	}
	keys := make([]key, len(table)/elf.Sym64Size)
	firstGlobal := 0
	for i := range keys {
		row := table[i*elf.Sym64Size:]
		if keys[i] = (key{order.U64(row[8:]), order.U32(row), uint32(i)}); elf.ST_BIND(row[4]) == elf.STB_LOCAL {
			firstGlobal = i + 1
		}
	}
	// Aliases keep their order, which decides among equals.
	slices.SortFunc(keys, func(a, b key) int {
		if a.addr != b.addr {
			return cmp.Compare(a.addr, b.addr)
		}
		return cmp.Compare(a.row, b.row)
	})
	// Local symbols stay in place, since each follows the name of its source file.
	sorted, next := make([]byte, len(keys)*elf.Sym64Size), firstGlobal
	regrouped := append(make([]byte, 0, len(texts)+len(texts)/8), 0)
	for _, k := range keys {
		to := int(k.row)
		if to >= firstGlobal {
			to, next = next, next+1
		}
		row := sorted[to*elf.Sym64Size:][:elf.Sym64Size]
		if copy(row, table[int(k.row)*elf.Sym64Size:]); k.name == 0 {
			continue
		}
		name := nameAt(texts, uint64(k.name))
		if len(name) == 0 || len(regrouped) > min(2*len(texts), 1<<31) {
			return nil // damaged, or its names overlap too much to part them
		}
		f.ByteOrder.PutUint32(row, uint32(len(regrouped)))
		regrouped = append(regrouped, name...)
	}
	return map[*elf.Section][]byte{symbols: sorted, names: regrouped}
}
