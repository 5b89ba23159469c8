package pack

import (
	"debug/elf"
	"encoding/hex"
	"fmt"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// margin is kept around sampled code, since the unwinder looks at the instructions next to a frame.
const margin = 64

// A storedBinary is one entry, for all the modules that have its content.
type storedBinary struct {
	reduction
	name    string
	modules []int
	// sampled is one of those modules with samples, if any. native holds their functions' addresses.
	sampled *image.Binary
	native  []span
	seen    map[uint64]bool

	lines    []byte
	debug    *reduction
	problems []model.Diagnostic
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
		fresh := &storedBinary{name: entryName("modules", index, b.Request.Path), reduction: newReduction(object), seen: map[uint64]bool{}}
		fresh.whole = b.Request.Kind == locate.VDSO
		if stored = w.distinctBinaries.first(fresh.file, fresh); stored == fresh {
			w.binaries = append(w.binaries, stored)
		}
		stored.modules = append(stored.modules, index)
	}
	w.stored[b] = stored
	return stored
}

// keep keeps the function around a site.
func (s *storedBinary) keep(site *image.Site) {
	if s.sampled == nil {
		s.sampled, s.problems = site.Binary, site.Binary.DebugProblems()
	}
	offset := site.FileOffset
	start, mapped := s.object.Addr(offset)
	size := uint64(1)
	if mapped {
		if symbol, named := site.Binary.Source().Symbol(start); named && start-symbol.Addr <= offset {
			offset, start, size = offset-(start-symbol.Addr), symbol.Addr, symbol.Size
		}
	}
	s.code = append(s.code, s.within(offset-min(offset, margin), size+2*margin))
	if mapped && site.Kind == model.Native && !s.seen[start] {
		s.seen[start], s.native = true, append(s.native, span{start, start + size})
	}
}

// prepare does the slow part: it reads the debug data.
func (s *storedBinary) prepare(noLines bool) (err error) {
	if err := s.plan(); err != nil || s.sampled == nil {
		return err
	}
	if table := s.excerpt(noLines); table != nil {
		if s.lines, err = encodeJSON(table); err != nil {
			return err
		}
	}
	separate := s.sampled.DebugFile()
	if separate != nil && (separate.HasFullSymbols() || separate.DebugSection("frame") != nil) {
		s.debug = new(newReduction(separate))
		return s.debug.plan()
	}
	return nil
}

func (w *writer) addBinaries() error {
	for i := range w.Images.Sites {
		if site := &w.Images.Sites[i]; site.Binary != nil {
			if stored := w.store(site.Binary); stored != nil {
				stored.keep(site)
			}
		}
	}
	if err := forEach(len(w.binaries), func(i int) error {
		if err := w.binaries[i].prepare(w.NoLines); err != nil {
			return fmt.Errorf("%s: %w", w.manifest.Modules[w.binaries[i].modules[0]].Path, err)
		}
		return w.ctx.Err()
	}); err != nil {
		return err
	}
	for _, s := range w.binaries {
		w.entries = append(w.entries, &entry{name: s.name, deflated: s.write})
		parts := moduleParts{Omitted: s.omitted}
		if s.debug != nil {
			parts.Debug = s.name + ".debug"
			w.entries = append(w.entries, &entry{name: parts.Debug, deflated: s.debug.write})
		}
		if s.lines != nil {
			parts.Lines = w.addJSON(s.name+".lines.json", s.lines)
		}
		for _, d := range s.problems {
			parts.Warnings = append(parts.Warnings, warning{warningCode(d.Code), text(d.Path), text(d.Message), text(d.Fix)})
		}
		for _, index := range s.modules {
			m := &w.manifest.Modules[index]
			m.Entry, m.moduleParts = s.name, parts
		}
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
