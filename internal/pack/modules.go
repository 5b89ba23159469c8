package pack

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/locate"
	"github.com/jitscope/jitscope/internal/objfile"
)

// margin is kept around sampled code, for those who look at the instructions next to a frame.
const margin = 64

// A storedBinary is one entry, for all the modules that have its content.
type storedBinary struct {
	reduction
	name    string
	modules []int
}

// moduleOf returns a binary's index in the manifest.
func (w *writer) moduleOf(b *image.Binary) int {
	index, seen := w.modules[b]
	if seen {
		return index
	}
	m := module{Path: text(b.Request.Path), BuildID: hex.EncodeToString(b.Request.BuildID)}
	if object, err := b.Open(); err != nil {
		m.content = missing(err)
	} else {
		m.BuildID = hex.EncodeToString(object.BuildID)
	}
	index = len(w.manifest.Modules)
	w.modules[b], w.manifest.Modules = index, append(w.manifest.Modules, m)
	return index
}

// store has a binary's tables go into the pack. It returns nil if there is no such file.
func (w *writer) store(b *image.Binary) *storedBinary {
	stored, seen := w.stored[b]
	if seen {
		return stored
	}
	index := w.moduleOf(b)
	if object, err := b.Open(); err == nil {
		f := b.File()
		for _, other := range w.binaries {
			if other.file.Size == f.Size && bytes.Equal(other.object.BuildID, object.BuildID) && sameContent(other.file, f) {
				stored = other
				break
			}
		}
		if stored == nil {
			stored = &storedBinary{name: entryName("modules", index, b.Request.Path)}
			stored.reduction = reduction{file: f, object: object, whole: b.Request.Kind == locate.VDSO}
			w.binaries = append(w.binaries, stored)
		}
		stored.modules = append(stored.modules, index)
	}
	w.stored[b] = stored
	return stored
}

func sameContent(a, b *locate.File) bool {
	readers := [2]io.ReaderAt{a.ReaderAt, b.ReaderAt}
	var buffers [2][]byte
	for offset := int64(0); offset < a.Size; offset += pageSize {
		for i, r := range readers {
			if earlier, ok := r.(reduced); ok {
				r = earlier.ReaderAt
			}
			buffers[i] = append(buffers[i][:0], zeroPage[:min(pageSize, a.Size-offset)]...)
			if n, _ := r.ReadAt(buffers[i], offset); n < len(buffers[i]) {
				return false
			}
		}
		if !bytes.Equal(buffers[0], buffers[1]) {
			return false
		}
	}
	return true
}

// keepCode keeps the function around a sampled file offset.
func (s *storedBinary) keepCode(offset uint64) {
	start, size := offset, uint64(1)
	if addr, mapped := s.object.Addr(offset); mapped {
		if symbol, named := s.object.Lookup(addr); named && addr-symbol.Addr <= offset {
			start, size = offset-(addr-symbol.Addr), symbol.Size
		}
	}
	s.code = append(s.code, s.within(start-min(start, margin), size+2*margin))
}

func (w *writer) addBinaries() error {
	for _, site := range w.Images.Sites {
		if site.Binary != nil {
			if stored := w.store(site.Binary); stored != nil {
				stored.keepCode(site.FileOffset)
			}
		}
	}
	for _, stored := range w.binaries {
		if err := stored.plan(); err != nil {
			return fmt.Errorf("%s: %w", stored.file.Path, err)
		}
		for _, index := range stored.modules {
			m := &w.manifest.Modules[index]
			m.Entry, m.Omitted = stored.name, stored.omitted
		}
		w.entries = append(w.entries, &entry{name: stored.name, deflated: stored.write})
	}
	return nil
}

func (w *writer) describeMapping(m image.Mapping) mapping {
	row := mapping{Module: w.moduleOf(m.Binary), Time: m.Time, Start: address(m.Start), End: address(m.End), Offset: address(m.Offset)}
	if object, err := m.Binary.Open(); err == nil {
		row.Bias = loadBias(object, m)
	}
	return row
}

// loadBias returns what was added to the link-time addresses of the code in a mapping.
func loadBias(object *objfile.File, m image.Mapping) (bias *address) {
	// A mapping is of whole pages, so it can begin with the end of another segment.
	for _, p := range object.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Off+p.Filesz > m.Offset && p.Off < m.Offset+(m.End-m.Start) {
			if bias = new(address(m.Start - m.Offset + p.Off - p.Vaddr)); p.Flags&elf.PF_X != 0 {
				break
			}
		}
	}
	return bias
}
