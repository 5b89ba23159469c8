package pack

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// A reduction is an ELF file cut down to what naming and unwinding need. All
// that is loaded keeps its place in the file, so the recording's offsets and
// any tool's arithmetic still hold; what is not needed of it becomes zeros.
// Other sections are dropped, or moved up behind it.
type reduction struct {
	file   *io.SectionReader
	object *objfile.File
	// absent is what an earlier pack omitted already.
	absent []span
	// code holds the file ranges of sampled functions.
	code []span
	// whole keeps the file as it is.
	whole bool

	pieces  []piece
	omitted []span
}

func newReduction(object *objfile.File) reduction {
	r := reduction{object: object}
	src, size := object.Raw()
	if f, ok := src.(*locate.File); ok {
		if earlier, ok := f.ReaderAt.(*reduced); ok {
			r.absent, src = earlier.omitted, earlier.ReaderAt
		}
	}
	r.file = io.NewSectionReader(src, 0, size)
	return r
}

// A piece of the new file is given bytes, or else a copy of from. Zeros lie between pieces.
type piece struct {
	at    uint64
	from  span
	bytes []byte
}

// layout gives the offsets of the header fields that change, and the size of an address.
type layout struct{ word, header, phoff, shoff, phentsize, shentsize, offsetInSection uint64 }

var layouts = map[elf.Class]layout{
	elf.ELFCLASS32: {4, 52, 28, 32, 42, 46, 16},
	elf.ELFCLASS64: {8, 64, 32, 40, 54, 58, 24},
}

func (l layout) get(b []byte, order binary.ByteOrder) uint64 {
	if l.word == 4 {
		return uint64(order.Uint32(b))
	}
	return order.Uint64(b)
}

func (l layout) put(b []byte, order binary.ByteOrder, value uint64) {
	if l.word == 4 {
		order.PutUint32(b, uint32(value))
	} else {
		order.PutUint64(b, value)
	}
}

func needed(s *elf.Section) bool {
	switch s.Type {
	case elf.SHT_NOTE, elf.SHT_SYMTAB, elf.SHT_SYMTAB_SHNDX, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_DYNAMIC,
		elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED:
		return true
	case elf.SHT_RELA, elf.SHT_REL: // they name the linker's stubs
		return s.Flags&elf.SHF_ALLOC != 0
	}
	return strings.HasPrefix(s.Name, ".plt") || slices.Contains([]string{
		".eh_frame", ".eh_frame_hdr", ".debug_frame", ".zdebug_frame", ".sframe", ".ARM.exidx", ".ARM.extab",
		".gopclntab", ".gnu_debugdata", ".gnu_debuglink", ".iplt", ".interp",
	}, s.Name)
}

// within returns as much of size bytes at offset as the file has.
func (r *reduction) within(offset, size uint64) span {
	offset = min(offset, uint64(r.file.Size()))
	return span{offset, offset + min(size, uint64(r.file.Size())-offset)}
}

func (r *reduction) plan() error {
	f, l := r.object.ELF, layouts[r.object.ELF.Class]
	if r.whole || len(f.Sections) == 0 {
		r.pieces, r.omitted = []piece{{from: span{0, uint64(r.file.Size())}}}, r.absent
		return nil
	}
	header, err := r.object.Read(0, l.header)
	if err != nil {
		return err
	}
	order := f.ByteOrder
	stride := uint64(order.Uint16(header[l.shentsize:]))
	table, err := r.object.Read(l.get(header[l.shoff:], order), stride*uint64(len(f.Sections)))
	if err != nil {
		return err
	}
	kept := []span{r.within(l.get(header[l.phoff:], order), uint64(order.Uint16(header[l.phentsize:]))*uint64(len(f.Progs)))}
	end := max(l.header, kept[0][1])
	for _, p := range f.Progs {
		if p.Filesz > 0 {
			end = max(end, r.within(p.Off, p.Filesz)[1])
		}
		if p.Type == elf.PT_NOTE || p.Type == elf.PT_GNU_EH_FRAME {
			kept = append(kept, r.within(p.Off, p.Filesz))
		}
	}
	loaded := end
	var code []span
	var moved []piece
	parts, rewritten := r.trimDynamic(), r.regroupSymbols(uint32(order.Uint16(header[l.header-2:])))
	for i, s := range f.Sections {
		row, place := table[uint64(i)*stride:], r.within(s.Offset, s.FileSize)
		switch {
		case s.Type == elf.SHT_NULL:
		case s.Type == elf.SHT_NOBITS:
			l.put(row[l.offsetInSection:], order, min(s.Offset, loaded))
		case rewritten[s] != nil:
			end = (end + 7) &^ 7
			l.put(row[l.offsetInSection:], order, end)
			l.put(row[l.offsetInSection+l.word:], order, uint64(len(rewritten[s])))
			moved, end = append(moved, piece{at: end, bytes: rewritten[s]}), end+uint64(len(rewritten[s]))
		case parts[s] != nil && place[1] <= loaded:
			if kept = append(kept, parts[s]...); s.Type == elf.SHT_DYNSYM {
				// Its zeros read as local symbols, which must lie below this index.
				order.PutUint32(row[l.offsetInSection+2*l.word+4:], uint32(s.Size/elf.Sym64Size))
			}
		case needed(s) && place[1] <= loaded:
			kept = append(kept, place)
		case needed(s) && place[1]-place[0] == s.FileSize && end <= 2*uint64(r.file.Size()): // sections may overlap
			end = (end + 7) &^ 7
			l.put(row[l.offsetInSection:], order, end)
			moved, end = append(moved, piece{at: end, from: place}), end+s.FileSize
		case s.Flags&elf.SHF_EXECINSTR != 0 && place[1] <= loaded:
			code = append(code, place)
		default:
			order.PutUint32(row[4:], uint32(elf.SHT_NOBITS))
			l.put(row[8:], order, uint64(s.Flags&^elf.SHF_COMPRESSED))
			l.put(row[l.offsetInSection:], order, min(s.Offset, loaded))
		}
	}
	kept = subtract(merge(append(kept, r.code...)), merge(append([]span{{0, l.header}, {loaded, 1<<64 - 1}}, r.absent...)))
	r.omitted = subtract(merge(code), kept)
	end = (end + 7) &^ 7
	l.put(header[l.shoff:], order, end)
	r.pieces = []piece{{bytes: header}}
	for _, s := range kept {
		r.pieces = append(r.pieces, piece{at: s[0], from: s})
	}
	r.pieces = append(append(r.pieces, moved...), piece{at: end, bytes: table})
	return nil
}

func (r *reduction) write(dst io.Writer) (err error) {
	var at uint64
	buffer := make([]byte, pageSize)
	for _, p := range r.pieces {
		for ; at < p.at && err == nil; at += min(p.at-at, pageSize) {
			_, err = dst.Write(zeroPage[:min(p.at-at, pageSize)])
		}
		if err == nil && p.bytes != nil {
			_, err = dst.Write(p.bytes)
		} else if err == nil {
			err = copySpan(dst, r.file, p.from, buffer)
		}
		at += uint64(len(p.bytes)) + p.from[1] - p.from[0]
	}
	return err
}

func copySpan(dst io.Writer, f io.ReaderAt, s span, buffer []byte) error {
	size := int64(s[1] - s[0])
	n, err := io.CopyBuffer(dst, io.NewSectionReader(f, int64(s[0]), size), buffer)
	if err == nil && n < size {
		return errors.New("it shrank while it was read")
	}
	return err
}
