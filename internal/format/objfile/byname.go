package objfile

import (
	"bytes"
	"debug/elf"
)

// Addresses returns the link-time addresses of those of the names that the file defines, as code or as data.
func (f *File) Addresses(names ...string) map[string]uint64 {
	found := map[string]uint64{}
	for name, raw := range named(f, names) {
		found[name] = raw.addr
	}
	return found
}

// SymbolSize returns the size of the symbol of a name, or 0.
func SymbolSize(f *File, name string) uint64 { return named(f, []string{name})[name].size }

func named(f *File, names []string) map[string]rawSymbol {
	found, wanted := map[string]rawSymbol{}, map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	kinds := []elf.SectionType{elf.SHT_DYNSYM, elf.SHT_SYMTAB}
	if exports := openExports(f); exports != nil {
		kinds = kinds[1:]
		for name := range wanted {
			if raw, ok := exports.find(name); ok {
				found[name] = raw
			}
		}
	}
	for _, kind := range kinds {
		section := f.ELF.SectionByType(kind)
		if f.linked(section) == nil || len(found) == len(wanted) {
			continue
		}
		// What is unreadable defines nothing.
		texts, _ := f.SectionData(f.linked(section))
		for raw := range f.rawSymbols(section) {
			name, _, _ := bytes.Cut(texts[min(int(raw.name), len(texts)):], []byte{0})
			if raw.section != 0 && wanted[string(name)] {
				found[string(name)] = raw
			}
		}
	}
	return found
}
