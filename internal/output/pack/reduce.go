package pack

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// A reduction is a new ELF file with only the sampled part of a binary. The segments of
// code keep their places, so the recording's offsets and any tool's arithmetic still hold.
// What was not sampled in them is zeros.
type reduction struct {
	object *objfile.File
	// offsets has the file offsets of the samples, and code the ranges of their functions.
	offsets, code []span
	symbols       map[objfile.Symbol]bool

	// plan sets these. Zeros lie between the pieces.
	pieces  []piece
	omitted []span
}

type piece struct {
	at    uint64
	bytes []byte
}

const (
	headerSize  = 64
	segmentSize = 56
	sectionSize = 64
)

// segments returns those to keep. The first one stays too, but empty, since addresses are shown from its start.
func (r *reduction) segments() (kept []elf.Prog64) {
	_, fileSize := r.object.Raw()
	for _, p := range r.object.ELF.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		s := elf.Prog64{
			Type: uint32(p.Type), Flags: uint32(p.Flags), Vaddr: p.Vaddr, Paddr: p.Vaddr, Memsz: p.Memsz, Align: 1,
		}
		holds := func(sample span) bool { return sample[0]-p.Off < p.Filesz }
		if p.Flags&elf.PF_X != 0 || slices.ContainsFunc(r.offsets, holds) {
			s.Off = min(p.Off, uint64(fileSize))
			s.Filesz = min(p.Filesz, uint64(fileSize)-s.Off)
		}
		if s.Filesz > 0 || len(kept) == 0 {
			kept = append(kept, s)
		}
	}
	return kept
}

// plan lays the file out, and reads the code.
func (r *reduction) plan() {
	segments := r.segments()
	var loaded, read []span
	end := uint64(headerSize)
	for _, s := range segments {
		loaded = append(loaded, span{s.Off, s.Off + s.Filesz})
		end = max(end, s.Off+s.Filesz)
	}
	loaded = subtract(merge(loaded), []span{{0, headerSize}})
	r.pieces = []piece{{}}
	for _, s := range subtract(loaded, subtract(loaded, merge(r.code))) {
		// An earlier pack may lack the code. It then stays omitted.
		if code, err := r.object.Read(s[0], s[1]-s[0]); err == nil {
			r.pieces = append(r.pieces, piece{s[0], code})
			read = append(read, s)
		}
	}
	r.omitted = subtract(loaded, read)
	t := &tail{order: r.object.ELF.ByteOrder, at: (end + 7) &^ 7, names: []byte{0}, sections: []elf.Section64{{}}}
	r.pieces[0].bytes = r.describe(t, segments)
	r.pieces = append(r.pieces, piece{t.at, t.Bytes()})
}

// A tail is all that follows the code.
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

// describe fills in the tail, and returns the file's header.
func (r *reduction) describe(t *tail, segments []elf.Prog64) []byte {
	for _, s := range segments {
		if s.Filesz > 0 {
			const flags = uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR)
			text := elf.Section64{
				Type: uint32(elf.SHT_PROGBITS), Flags: flags, Addr: s.Vaddr, Off: s.Off, Size: s.Filesz,
			}
			t.addSection(".text", text, nil)
		}
	}
	symbols, firstGlobal := r.symbolTable(t)
	if id := r.object.BuildID; len(id) > 0 {
		const gnuBuildID = 3
		note, _ := binary.Append(nil, t.order, []uint32{4, uint32(len(id)), gnuBuildID}) // Numbers always encode.
		note = slices.Concat(note, []byte("GNU\x00"), id, make([]byte, -len(id)&3))
		t.addSection(".note.gnu.build-id", elf.Section64{Type: uint32(elf.SHT_NOTE)}, note)
	}
	names := len(t.sections) + 1
	table := elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: uint32(names), Info: firstGlobal, Entsize: elf.Sym64Size}
	t.addSection(".symtab", table, symbols)
	t.addSection(".strtab", elf.Section64{Type: uint32(elf.SHT_STRTAB)}, nil)
	t.sections[names].Off, t.sections[names].Size = t.put(t.names)

	f := r.object.ELF
	h := elf.Header64{
		Type: uint16(f.Type), Machine: uint16(f.Machine), Version: uint32(elf.EV_CURRENT), Ehsize: headerSize,
		Phentsize: segmentSize, Phnum: uint16(len(segments)),
		Shentsize: sectionSize, Shnum: uint16(len(t.sections)), Shstrndx: uint16(names),
	}
	copy(h.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(f.Data), byte(elf.EV_CURRENT)))
	h.Phoff, _ = t.put(segments)
	h.Shoff, _ = t.put(t.sections)
	header, _ := binary.Append(nil, t.order, h) // It has a fixed layout.
	return header
}

// symbolTable puts the symbols with a source file first, each after that file's name, as local ones must be.
func (r *reduction) symbolTable(t *tail) (table []elf.Sym64, firstGlobal uint32) {
	table, firstGlobal = []elf.Sym64{{}}, 1
	unit := ""
	for _, s := range slices.SortedFunc(maps.Keys(r.symbols), func(a, b objfile.Symbol) int {
		return cmp.Or(cmp.Compare(b.Unit, a.Unit), cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Size, b.Size))
	}) {
		section := slices.IndexFunc(t.sections, func(text elf.Section64) bool { return s.Addr-text.Addr < text.Size })
		if section < 0 {
			continue
		}
		if s.Unit != unit && s.Unit != "" {
			unit = s.Unit
			info := elf.ST_INFO(elf.STB_LOCAL, elf.STT_FILE)
			table = append(table, elf.Sym64{Name: t.name(unit), Info: info, Shndx: uint16(elf.SHN_ABS)})
		}
		binding := elf.STB_GLOBAL
		if s.Unit != "" {
			binding, firstGlobal = elf.STB_LOCAL, uint32(len(table)+1)
		}
		table = append(table, elf.Sym64{
			Name: t.name(s.Name), Info: elf.ST_INFO(binding, elf.STT_FUNC), Shndx: uint16(section),
			Value: s.Addr, Size: s.Size,
		})
	}
	return table, firstGlobal
}

func (r *reduction) write(dst io.Writer) error {
	var at uint64
	for _, p := range r.pieces {
		for ; at < p.at; at += min(p.at-at, pageSize) {
			if _, err := dst.Write(zeroPage[:min(p.at-at, pageSize)]); err != nil {
				return err
			}
		}
		if _, err := dst.Write(p.bytes); err != nil {
			return err
		}
		at += uint64(len(p.bytes))
	}
	return nil
}
