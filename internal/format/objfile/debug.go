package objfile

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// maxMiniDebugInfo bounds the symbols that a file may embed, unpacked.
const maxMiniDebugInfo = 256 << 20

// DebugSection returns the DWARF section with a name such as "info", or nil.
func (f *File) DebugSection(name string) *elf.Section {
	for _, prefix := range []string{".debug_", ".zdebug_"} {
		if s := f.ELF.Section(prefix + name); s != nil && s.Type != elf.SHT_NOBITS && s.FileSize > 0 {
			return s
		}
	}
	return nil
}

// IsDebugOnly reports whether the file is a separate debug file, whose code is left out.
func (f *File) IsDebugOnly() bool {
	return slices.ContainsFunc(f.ELF.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Filesz == 0 && p.Memsz > 0
	}) && slices.ContainsFunc(f.ELF.Sections, func(s *elf.Section) bool {
		return s.Name == ".text" && s.Type == elf.SHT_NOBITS
	})
}

// Packed is the content of a compressed section.
type Packed struct {
	Size   uint64 // unpacked, as the file claims
	Stored uint64

	src    io.ReaderAt
	offset uint64
	kind   elf.CompressionType
}

// Packed returns nil for a section that is not compressed.
func (f *File) Packed(s *elf.Section) (*Packed, error) {
	old := strings.HasPrefix(s.Name, ".zdebug_")
	if s.Flags&elf.SHF_COMPRESSED == 0 && !old {
		return nil, nil
	}
	headerSize := uint64(12)
	if !old && f.ELF.Class == elf.ELFCLASS64 {
		headerSize = 24
	}
	header, err := f.Read(s.Offset, headerSize)
	if err != nil || s.FileSize < headerSize || s.FileSize > f.size-s.Offset {
		return nil, fmt.Errorf("section %s is cut short", s.Name)
	}
	p := &Packed{
		Size: s.Size, Stored: s.FileSize - headerSize,
		src: f.src, offset: s.Offset + headerSize, kind: elf.CompressionType(f.Order.U32(header)),
	}
	if old && string(header[:4]) == "ZLIB" {
		p.kind, p.Size = elf.COMPRESS_ZLIB, binread.Big.U64(header[4:])
	}
	switch {
	case p.kind != elf.COMPRESS_ZLIB && p.kind != elf.COMPRESS_ZSTD:
		return nil, fmt.Errorf("section %s is compressed in an unknown way", s.Name)
	case p.Size > maxSection:
		return nil, fmt.Errorf("section %s claims to unpack to %d bytes", s.Name, p.Size)
	}
	return p, nil
}

// Open returns a reader that unpacks no more than is read from it.
func (p *Packed) Open() (io.Reader, error) {
	stored := bufio.NewReaderSize(io.NewSectionReader(p.src, int64(p.offset), int64(p.Stored)), 32<<10)
	if p.kind == elf.COMPRESS_ZSTD {
		// Without concurrency a decoder starts no goroutine, and needs no closing.
		return zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	}
	// zlib's checksum is at the end, which is seldom reached, so only its header is left to skip.
	_, err := stored.Discard(2)
	return flate.NewReader(stored), err
}

// sectionNamed returns nil for a section that is absent or unreadable.
func (f *File) sectionNamed(name string) []byte {
	s := f.ELF.Section(name)
	if s == nil {
		return nil
	}
	data, _ := f.SectionData(s)
	return data
}

// DebugLink returns the name and checksum of the separate debug file, if the file names one.
func (f *File) DebugLink() (name string, checksum uint32) {
	data := f.sectionNamed(".gnu_debuglink")
	name = binread.CString(data)
	at := (len(name) + 4) &^ 3
	if at+4 > len(data) {
		return "", 0
	}
	return name, f.Order.U32(data[at:])
}

// Checksum returns what a DebugLink to this file holds.
func (f *File) Checksum() (uint32, error) {
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, io.NewSectionReader(f.src, 0, int64(f.size)))
	return sum.Sum32(), err
}

// SharedLink returns the path and id of the file that holds what this file's
// DWARF has in common with others. For that file itself, it returns only the id.
func (f *File) SharedLink() (path string, id []byte) {
	if name, id, ok := bytes.Cut(f.sectionNamed(".gnu_debugaltlink"), []byte{0}); ok {
		return string(name), id
	}
	const versionAndFlag = 3
	data := f.sectionNamed(".debug_sup")
	name, rest, _ := bytes.Cut(data[min(versionAndFlag, len(data)):], []byte{0})
	if size, n := binary.Uvarint(rest); n > 0 && size <= uint64(len(rest)-n) {
		return string(name), rest[n:][:size]
	}
	return "", nil
}

// MiniDebugInfo returns the compressed file of symbols that a stripped file may embed, or nil.
func (f *File) MiniDebugInfo() (mini *File, err error) {
	defer contain(&err)
	packed := f.sectionNamed(".gnu_debugdata")
	if packed == nil {
		return nil, nil
	}
	var content []byte
	r, err := xz.NewReader(bytes.NewReader(packed))
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(r, maxMiniDebugInfo))
	}
	if err == nil {
		mini, err = Open(bytes.NewReader(content), int64(len(content)))
	}
	if err != nil {
		return nil, fmt.Errorf(".gnu_debugdata cannot be unpacked: %w", err)
	}
	return mini, nil
}
