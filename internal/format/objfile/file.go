// Package objfile reads the identity, layout and symbols of an ELF file.
package objfile

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// maxSection bounds what a compressed section may claim to unpack to.
const maxSection = 4 << 30

// gnuBuildID is the type of the note that holds a build id.
const gnuBuildID = 3

// ErrNotELF is returned for a file in any other format.
var ErrNotELF = errors.New("it is not an ELF file")

// File is an open ELF file. It is safe for concurrent use.
type File struct {
	ELF     *elf.File
	Order   binread.Order
	BuildID []byte

	src  io.ReaderAt
	size uint64

	symbolsOnce sync.Once
	symbols     *symbolTable
	plt         linkage
	framesOnce  sync.Once
	frames      []byte
}

// Open reads the headers.
func Open(src io.ReaderAt, size int64) (f *File, err error) {
	defer contain(&err)
	var magic [4]byte
	if _, err := src.ReadAt(magic[:], 0); err != nil || string(magic[:]) != elf.ELFMAG {
		return nil, ErrNotELF
	}
	parsed, err := elf.NewFile(io.NewSectionReader(src, 0, size))
	if err != nil {
		return nil, fmt.Errorf("its ELF headers are damaged: %w", err)
	}
	f = &File{ELF: parsed, Order: parsed.Data == elf.ELFDATA2MSB, src: src, size: uint64(size)}
	// A damaged header can claim more than the file has.
	for _, p := range parsed.Progs {
		p.Filesz = min(p.Filesz, f.size-min(p.Off, f.size))
	}
	f.BuildID = f.findBuildID()
	return f, nil
}

// contain turns a panic into an error: debug/elf is not hardened against bad input.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("it is damaged: %v", cause)
	}
}

// Raw returns what the file was opened from.
func (f *File) Raw() (src io.ReaderAt, size int64) { return f.src, int64(f.size) }

// Read returns size bytes at a file offset.
func (f *File) Read(offset, size uint64) ([]byte, error) { return f.ReadInto(nil, offset, size) }

// ReadInto is Read, into b if that has room.
func (f *File) ReadInto(b []byte, offset, size uint64) ([]byte, error) {
	if offset > f.size || size > f.size-offset {
		return nil, fmt.Errorf("%d bytes at byte %d lie outside the file", size, offset)
	}
	if uint64(cap(b)) < size {
		b = make([]byte, size)
	}
	b = b[:size]
	if n, err := f.src.ReadAt(b, int64(offset)); n < len(b) {
		return nil, fmt.Errorf("reading byte %d: %w", offset, err)
	}
	return b, nil
}

// SectionData returns a section's content, unpacked.
func (f *File) SectionData(s *elf.Section) (data []byte, err error) {
	defer contain(&err)
	switch {
	case s.Type == elf.SHT_NOBITS:
		return nil, fmt.Errorf("section %s was stripped", s.Name)
	case s.Flags&elf.SHF_COMPRESSED == 0:
		return f.Read(s.Offset, s.Size)
	case s.Size > maxSection:
		return nil, fmt.Errorf("section %s claims to unpack to %d bytes", s.Name, s.Size)
	}
	return s.Data()
}

// EHFrame returns the content of .eh_frame, or nil. It is read once, and callers do not change it.
func EHFrame(f *File) []byte {
	f.framesOnce.Do(func() {
		if s := f.ELF.Section(".eh_frame"); s != nil {
			f.frames, _ = f.SectionData(s) // What is unreadable describes no frames.
		}
	})
	return f.frames
}

// ReadAddr returns size bytes at a link-time address.
func (f *File) ReadAddr(addr, size uint64) ([]byte, error) {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && addr >= p.Vaddr && size <= p.Filesz && addr-p.Vaddr <= p.Filesz-size {
			return f.Read(p.Off+addr-p.Vaddr, size)
		}
	}
	return nil, fmt.Errorf("the file has no bytes for address %#x", addr)
}

// Addr returns the link-time address of the code at a file offset. Working
// from each byte's own segment is right however the linker packed them.
func (f *File) Addr(offset uint64) (addr uint64, ok bool) {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && offset >= p.Off && offset-p.Off < p.Filesz {
			addr, ok = p.Vaddr+offset-p.Off, true
			if p.Flags&elf.PF_X != 0 {
				break
			}
		}
	}
	return addr, ok
}

// Base returns the link-time address of the first segment.
func (f *File) Base() uint64 {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD {
			return p.Vaddr
		}
	}
	return 0
}

// HasBuildID reports whether the file is the recorded build. Recorders cut ids
// to 20 bytes, and old ones pad shorter ids with zeros.
func (f *File) HasBuildID(recorded []byte) bool {
	own := f.BuildID[:min(len(f.BuildID), max(len(recorded), 20))]
	return len(own) > 0 && bytes.Equal(bytes.TrimRight(own, "\x00"), bytes.TrimRight(recorded, "\x00"))
}

func (f *File) findBuildID() []byte {
	for _, s := range f.ELF.Sections {
		if s.Type == elf.SHT_NOTE {
			if id := f.buildIDIn(s.Offset, s.Size); id != nil {
				return id
			}
		}
	}
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_NOTE {
			if id := f.buildIDIn(p.Off, p.Filesz); id != nil {
				return id
			}
		}
	}
	return nil
}

func (f *File) buildIDIn(offset, size uint64) []byte {
	notes, err := f.Read(offset, min(size, 4096))
	if err != nil {
		return nil
	}
	for c := binread.New(notes, f.Order); c.Len() > 0; {
		nameSize, size, kind := uint64(c.U32()), uint64(c.U32()), c.U32()
		name := c.Bytes((nameSize + 3) &^ 3)
		if content := c.Bytes(size); kind == gnuBuildID && string(name) == "GNU\x00" {
			return content
		}
		c.Bytes(-size & 3)
	}
	return nil
}
