package objfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/jitscope/jitscope/internal/format/binread"
)

const (
	maxLoaded  = 1 << 30
	maxDynamic = 64 << 10
)

var errNotLoaded = errors.New("no 64-bit ELF file is loaded there")

// Rebuild makes a file of the one whose header a process has at base. It has the code, the
// unwind tables and the exported functions, and nothing of the segments that the process can write to.
func Rebuild(memory io.ReaderAt, base uint64) ([]byte, error) {
	var h elf.Header64
	err := readFixed(memory, base, &h)
	if err != nil || !bytes.HasPrefix(h.Ident[:], []byte(elf.ELFMAG+"\x02\x01")) {
		return nil, errNotLoaded
	}
	segments := make([]elf.Prog64, h.Phnum)
	if err := readFixed(memory, base+h.Phoff, segments); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(segments, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_LOAD })
	if first < 0 {
		return nil, errNotLoaded
	}
	l := &loaded{memory: memory, bias: base - segments[first].Vaddr + segments[first].Off}
	l.Sketch = Sketch{Type: elf.Type(h.Type), Machine: elf.Machine(h.Machine)}
	if err := l.copySegments(segments); err != nil {
		return nil, err
	}
	for _, p := range segments {
		if elf.ProgType(p.Type) == elf.PT_DYNAMIC {
			l.readExports(p)
		}
	}
	header, rest, at := l.Encode()
	copy(l.content, header)
	return slices.Concat(l.content, make([]byte, at-uint64(len(l.content))), rest), nil
}

func readFixed(memory io.ReaderAt, addr uint64, into any) error {
	return binary.Read(io.NewSectionReader(memory, int64(addr), maxLoaded), binary.LittleEndian, into)
}

// A loaded file is one that is being rebuilt.
type loaded struct {
	Sketch
	memory  io.ReaderAt
	bias    uint64
	content []byte
}

func (l *loaded) copySegments(segments []elf.Prog64) error {
	size := uint64(HeaderSize)
	for _, p := range segments {
		kept := slices.Contains([]elf.ProgType{elf.PT_LOAD, elf.PT_NOTE, elf.PT_GNU_EH_FRAME}, elf.ProgType(p.Type))
		if !kept || elf.ProgFlag(p.Flags)&elf.PF_W != 0 {
			continue
		}
		if p.Off > maxLoaded || p.Filesz > maxLoaded {
			return errNotLoaded
		}
		l.Segments = append(l.Segments, p)
		size = max(size, p.Off+p.Filesz)
	}
	l.content = make([]byte, size)
	for _, p := range l.Segments {
		if _, err := l.memory.ReadAt(l.content[p.Off:][:p.Filesz], int64(l.bias+p.Vaddr)); err != nil {
			return err
		}
	}
	return nil
}

// from returns the copied bytes from an address on. Some loaders add the bias to the addresses in the dynamic section.
func (l *loaded) from(addr uint64) []byte {
	for _, addr := range []uint64{addr, addr - l.bias} {
		for _, p := range l.Segments {
			if elf.ProgType(p.Type) == elf.PT_LOAD && addr-p.Vaddr < p.Filesz {
				return l.content[p.Off+addr-p.Vaddr : p.Off+p.Filesz]
			}
		}
	}
	return nil
}

func (l *loaded) readExports(dynamic elf.Prog64) {
	entries := make([]elf.Dyn64, min(dynamic.Filesz, maxDynamic)/16)
	if readFixed(l.memory, l.bias+dynamic.Vaddr, entries) != nil {
		return
	}
	tables := map[elf.DynTag][]byte{}
	for _, e := range entries {
		switch tag := elf.DynTag(e.Tag); tag {
		case elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF,
			elf.DT_RELA, elf.DT_JMPREL:
			tables[tag] = l.from(e.Val)
		}
	}
	// Nothing gives the table's size, but it ends where the next one starts.
	symbols, names, size := tables[elf.DT_SYMTAB], tables[elf.DT_STRTAB], math.MaxInt
	for _, other := range tables {
		if distance := cap(symbols) - cap(other); distance > 0 {
			size = min(size, distance)
		}
	}
	for entry := range slices.Chunk(symbols[:min(size, len(symbols))], elf.Sym64Size) {
		c := binread.New(entry, binread.Little)
		name, info, _, section := c.U32(), c.U8(), c.U8(), c.U16()
		s := Symbol{Addr: c.U64(), Size: c.U64()}
		if c.OK() && elf.ST_TYPE(info) == elf.STT_FUNC && section != 0 && s.Size > 0 && int(name) < len(names) {
			s.Name = binread.CString(names[name:])
			l.Symbols = append(l.Symbols, s)
		}
	}
}
