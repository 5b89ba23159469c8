package gdbjit

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// debugData is an object with its DWARF relocated, as a linker would have done it.
type debugData struct {
	*object
	// relocated has the content of some sections, by their offsets.
	relocated map[uint64][]byte
	info      *debuginfo.Info // nil without DWARF
	// mu is needed because a lookup may read in two goroutines.
	mu sync.Mutex
}

// spans returns the positions of the code in a range, if it was compiled with debug data.
func (o *object) spans(start, end uint64) (spans []debuginfo.Span) {
	if o.debug == nil {
		o.debug = o.readDebugData()
	}
	if o.debug.info == nil {
		return nil
	}
	for span := range o.debug.info.Spans(start, end) {
		if len(span.Frames) > 0 {
			span.Frames = slices.Clone(span.Frames)
			spans = append(spans, span)
		}
	}
	return spans
}

func (o *object) readDebugData() *debugData {
	d := &debugData{object: o, relocated: map[uint64][]byte{}}
	// A compressed section cannot be relocated in place.
	isPacked := func(s *elf.Section) bool { return s.Flags&elf.SHF_COMPRESSED != 0 || strings.HasPrefix(s.Name, ".z") }
	if !debuginfo.Present(o.file) || slices.ContainsFunc(o.file.ELF.Sections, isPacked) {
		return d
	}
	sections, symbols := o.file.ELF.Sections, o.symbols()
	for _, s := range sections {
		if s.Type != elf.SHT_RELA || int(s.Info) >= len(sections) {
			continue
		}
		if target := sections[s.Info]; strings.HasPrefix(target.Name, ".debug_") {
			d.relocated[target.Offset] = o.section(target)
			relocate(d.relocated[target.Offset], o.section(s), symbols, o.file.ELF.Machine)
		}
	}
	if file, err := objfile.Open(d, int64(o.size)); err == nil {
		d.info = debuginfo.New(file, noFiles{})
	}
	return d
}

// relocate applies the absolute relocations, which are all that DWARF's lines and functions have.
func relocate(content, entries []byte, symbols []symbol, machine elf.Machine) {
	const entrySize = 24
	wide, narrow := uint32(elf.R_X86_64_64), uint32(elf.R_X86_64_32)
	if machine == elf.EM_AARCH64 {
		wide, narrow = uint32(elf.R_AARCH64_ABS64), uint32(elf.R_AARCH64_ABS32)
	}
	le := binary.LittleEndian
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		at, kind, index := le.Uint64(entries), le.Uint32(entries[8:]), le.Uint32(entries[12:])
		if at >= uint64(len(content)) || uint64(index) >= uint64(len(symbols)) {
			continue
		}
		value, place := symbols[index].addr+le.Uint64(entries[16:]), content[at:]
		switch {
		case kind == wide && len(place) >= 8:
			le.PutUint64(place, value)
		case kind == narrow && len(place) >= 4:
			le.PutUint32(place, uint32(value))
		}
	}
}

// ReadAt implements io.ReaderAt.
func (d *debugData) ReadAt(b []byte, offset int64) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	n, err := d.object.ReadAt(b, offset)
	for start, content := range d.relocated {
		if from := max(start, uint64(offset)); from-start < uint64(len(content)) && from-uint64(offset) < uint64(n) {
			copy(b[from-uint64(offset):n], content[from-start:])
		}
	}
	return n, err
}

// noFiles implements debuginfo.Files. An object in memory stands alone.
type noFiles struct{}

func (noFiles) Shared() *objfile.File                  { return nil }
func (noFiles) Bundle(func(*objfile.File) bool)        {}
func (noFiles) Split(string, func(*objfile.File) bool) {}
