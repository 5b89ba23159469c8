package objfile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"strings"
	"sync"
)

// maxName is far above the longest mangled names of real programs.
const maxName = 64 << 10

// Symbol is a named range of code.
type Symbol struct {
	Name       string
	Addr, Size uint64
	// Unit is the source file of a local symbol, as far as the table tells.
	Unit string
}

// A rawSymbol is an entry of a symbol table.
type rawSymbol struct {
	addr, size uint64
	name       uint32
	section    uint16
	info       uint8
}

// A span is a code symbol whose name is still in the file.
type span struct {
	addr       uint64
	size       uint32
	name, unit uint32
	binding    elf.SymBind
	guessed    bool // it had no size, so it reaches to the next symbol
}

type symbolTable struct {
	spans []span   // by address
	reach []uint64 // the highest end among spans[:i+1]
	piles piles
	names *elf.Section

	mu    sync.Mutex
	texts map[uint32]string // the names that were asked for, by offset
}

func symbolSize(class elf.Class) int {
	if class == elf.ELFCLASS32 {
		return elf.Sym32Size
	}
	return elf.Sym64Size
}

func (f *File) decodeSymbol(b []byte) rawSymbol {
	o := f.Order
	if f.ELF.Class == elf.ELFCLASS32 {
		return rawSymbol{uint64(o.U32(b[4:])), uint64(o.U32(b[8:])), o.U32(b), o.U16(b[14:]), b[12]}
	}
	return rawSymbol{o.U64(b[8:]), o.U64(b[16:]), o.U32(b), o.U16(b[6:]), b[4]}
}

// linked returns the section that s refers to, such as its string table, or nil.
func (f *File) linked(s *elf.Section) *elf.Section {
	if s == nil || s.Link == 0 || s.Link >= uint32(len(f.ELF.Sections)) {
		return nil
	}
	return f.ELF.Sections[s.Link]
}

// HasFullSymbols reports whether the file has a .symtab, and not just its exports.
func (f *File) HasFullSymbols() bool { return f.ELF.SectionByType(elf.SHT_SYMTAB) != nil }

func (f *File) table() *symbolTable {
	f.symbolsOnce.Do(func() {
		f.symbols = f.readTable(elf.SHT_SYMTAB)
		if len(f.symbols.spans) == 0 {
			f.symbols = f.readTable(elf.SHT_DYNSYM)
		}
	})
	return f.symbols
}

func (f *File) readTable(kind elf.SectionType) *symbolTable {
	section := f.ELF.SectionByType(kind)
	t := &symbolTable{names: f.linked(section), texts: map[uint32]string{}}
	if t.names == nil {
		return t
	}
	var unit uint32
	t.spans = make([]span, 0, min(section.Size, f.size)/uint64(symbolSize(f.ELF.Class)))
	for raw := range f.rawSymbols(section) {
		if elf.ST_TYPE(raw.info) == elf.STT_FILE {
			unit = raw.name
		}
		// Among exports alone, the next symbol says nothing of where this one ends.
		if s, ok := f.codeSpan(raw, t.names); ok && (!s.guessed || kind == elf.SHT_SYMTAB) {
			if s.binding == elf.STB_LOCAL {
				s.unit = unit
			}
			t.spans = append(t.spans, s)
		}
	}
	t.index()
	return t
}

// rawSymbols visits a table as far as it is readable, without holding it in memory.
func (f *File) rawSymbols(section *elf.Section) iter.Seq[rawSymbol] {
	const perRead = 2048
	return func(visit func(rawSymbol) bool) {
		stride := uint64(symbolSize(f.ELF.Class))
		var data []byte
		for at := uint64(0); section.Size-at >= stride; at += uint64(len(data)) {
			size := min(section.Size-at, perRead*stride) / stride * stride
			data, _ = f.ReadInto(data, section.Offset+at, size) // It is nil after an error.
			if data == nil {
				return
			}
			for rest := data; len(rest) > 0; rest = rest[stride:] {
				if !visit(f.decodeSymbol(rest)) {
					return
				}
			}
		}
	}
}

func (f *File) codeSpan(raw rawSymbol, names *elf.Section) (span, bool) {
	const indirectFunction = elf.STT_LOOS
	kind := elf.ST_TYPE(raw.info)
	if raw.name == 0 || int(raw.section) >= len(f.ELF.Sections) ||
		(kind != elf.STT_FUNC && kind != elf.STT_NOTYPE && kind != indirectFunction) {
		return span{}, false
	}
	section := f.ELF.Sections[raw.section]
	if section.Flags&elf.SHF_EXECINSTR == 0 {
		return span{}, false
	}
	if kind == elf.STT_NOTYPE && f.ELF.Machine != elf.EM_X86_64 && strings.HasPrefix(f.text(names, raw.name), "$") {
		return span{}, false // marks code or data for disassemblers
	}
	if f.ELF.Machine == elf.EM_ARM {
		raw.addr &^= 1 // the Thumb bit
	}
	s := span{addr: raw.addr, name: raw.name, binding: elf.ST_BIND(raw.info), guessed: raw.size == 0}
	if end := section.Addr + section.Size; s.guessed && raw.addr < end {
		raw.size = end - raw.addr
	}
	s.size = uint32(min(raw.size, 1<<32-1))
	return s, s.size > 0
}

func (t *symbolTable) index() {
	t.piles = sortByAddr(t.spans)
	next := uint64(1<<64 - 1)
	for i := len(t.spans) - 1; i >= 0; i-- {
		s := &t.spans[i]
		if i+1 < len(t.spans) && t.spans[i+1].addr > s.addr {
			next = t.spans[i+1].addr
		}
		if s.guessed {
			s.size = uint32(min(uint64(s.size), next-s.addr))
		}
	}
	t.reach = make([]uint64, len(t.spans))
	var highest uint64
	for i, s := range t.spans {
		highest = max(highest, s.addr+uint64(s.size))
		t.reach[i] = highest
	}
}

const usualName = 256

var textRooms = sync.Pool{New: func() any { return new([usualName]byte) }}

// text reads a string from a string table without loading the table.
func (f *File) text(table *elf.Section, offset uint32) string {
	if uint64(offset) >= table.Size {
		return ""
	}
	rest := min(table.Size-uint64(offset), maxName)
	room := textRooms.Get().(*[usualName]byte)
	defer textRooms.Put(room)
	for size := uint64(usualName); ; size *= 8 {
		b, err := f.ReadInto(room[:], table.Offset+uint64(offset), min(size, rest))
		if name, _, ended := bytes.Cut(b, []byte{0}); ended || err != nil || size >= rest {
			return string(name)
		}
	}
}

// name is text without a read for every address in a function.
func (f *File) name(t *symbolTable, offset uint32) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	name, known := t.texts[offset]
	if !known {
		name = f.text(t.names, offset)
		t.texts[offset] = name
	}
	return name
}

// FunctionStarts returns the entry point, and where each symbol starts.
func (f *File) FunctionStarts() []uint64 {
	addrs := []uint64{f.ELF.Entry}
	for _, s := range f.table().spans {
		addrs = append(addrs, s.addr)
	}
	return addrs
}

// Lookup returns the symbol that holds a link-time address.
func (f *File) Lookup(addr uint64) (Symbol, bool) {
	if s, ok := f.plt.lookup(f, addr); ok {
		return s, true
	}
	return f.lookupTable(addr)
}

func (f *File) lookupTable(addr uint64) (Symbol, bool) {
	const maxOverlap = 1024 // bounds the search under one huge symbol
	t := f.table()
	var best span
	var name string
	last := t.piles.last(t.spans, addr)
	for i := last; i >= 0 && t.reach[i] > addr && last-i < maxOverlap; i-- {
		s := t.spans[i]
		if name != "" && !best.guessed && s.addr < best.addr {
			break
		}
		if addr-s.addr >= uint64(s.size) {
			continue
		}
		if other := f.name(t, s.name); other != "" && (name == "" || preferred(s, other, best, name)) {
			best, name = s, other
		}
	}
	found := Symbol{Name: name, Addr: best.addr, Size: uint64(best.size)}
	if best.unit != 0 {
		found.Unit = f.name(t, best.unit)
	}
	return found, name != ""
}

// preferred picks among aliases as perf does, so that the two tools agree. a is the earlier in the table.
func preferred(a span, aName string, b span, bName string) bool {
	if a.guessed != b.guessed {
		return b.guessed
	}
	rank := func(s span) int {
		return slices.Index([]elf.SymBind{elf.STB_WEAK, elf.STB_LOCAL, elf.STB_GLOBAL}, s.binding)
	}
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	return cmp.Or(rank(a)-rank(b), underscores(bName)-underscores(aName), len(aName)-len(bName)) >= 0
}
