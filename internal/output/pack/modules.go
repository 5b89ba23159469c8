package pack

import (
	"cmp"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/disasm"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/model"
)

// A storedBinary is what the pack keeps of a binary that has samples.
type storedBinary struct {
	reduction
	binary *image.Binary
	module int
	// native holds the addresses whose lines are kept.
	native []span
	lines  []byte
	// listed has the symbols whose machine code is kept.
	listed []objfile.Symbol
}

// store returns what is kept of a binary. Its object is nil if there is no such file.
func (w *writer) store(b *image.Binary) *storedBinary {
	if stored := w.stored[b]; stored != nil {
		return stored
	}
	stored := &storedBinary{binary: b, module: len(w.manifest.Modules)}
	m := module{Path: text(b.Request.Path), BuildID: hex.EncodeToString(b.Request.BuildID)}
	if object, err := b.Open(); err != nil {
		m.content = missing(err)
	} else {
		stored.reduction = reduction{object: object, symbols: map[objfile.Symbol]bool{}}
		m.BuildID, m.Private = hex.EncodeToString(object.BuildID), b.File().Private
		m.Warnings = warningsOf(b.DebugProblems())
		w.binaries = append(w.binaries, stored)
	}
	w.stored[b] = stored
	w.manifest.Modules = append(w.manifest.Modules, m)
	return stored
}

// keep keeps the function around a file offset.
func (s *storedBinary) keep(offset uint64, shown Shown) {
	addr, mapped := s.object.Addr(offset)
	if !mapped {
		return
	}
	lines := span{addr, addr + 1}
	symbol, named := s.binary.Source().Symbol(addr)
	if named && !s.symbols[symbol] {
		s.symbols[symbol] = true
		start := offset - min(addr-symbol.Addr, offset)
		if shown.HasCode(s.binary, symbol.Name) {
			s.code, s.listed = append(s.code, span{start, start + symbol.Size}), append(s.listed, symbol)
			lines = span{symbol.Addr, symbol.Addr + symbol.Size}
		}
	}
	// The linker's stubs have no lines, though a line table may reach over them.
	if !s.object.InPLT(addr) {
		s.native = append(s.native, lines)
	}
}

// callTargets returns the addresses that a listing of some code would name.
func callTargets(decoder *disasm.Decoder, arch string, code []byte, addr uint64) (targets []uint64) {
	decoded, err := decoder.Decode(arch, code, addr)
	if err != nil {
		return nil // A listing says why.
	}
	for _, in := range decoded.Instructions {
		if in.Target != 0 && (in.Target == addr || !decoded.Holds(in.Target)) {
			targets = append(targets, in.Target)
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// prepare does the slow part: it reads the code and the debug data.
func (s *storedBinary) prepare(shown Shown) (err error) {
	for _, sample := range s.offsets {
		s.keep(sample[0], shown)
	}
	var targets []uint64
	var decoder disasm.Decoder
	arch := objfile.Arch(s.object.ELF.Machine)
	for _, symbol := range s.listed {
		if code, err := s.object.ReadAddr(symbol.Addr, symbol.Size); err == nil {
			targets = append(targets, callTargets(&decoder, arch, code, symbol.Addr)...)
		}
	}
	slices.Sort(targets)
	for _, target := range slices.Compact(targets) {
		if callee, named := s.binary.Source().Symbol(target); named {
			s.symbols[callee] = true
		}
	}
	s.plan()
	if !shown.HasLines(s.binary) {
		return nil
	}
	if table := s.excerpt(); len(table.Ranges) > 0 {
		s.lines, err = encodeJSON(table)
	}
	return err
}

func (w *writer) addBinaries() error {
	err := forEach(w.ctx, w.binaries, func(s *storedBinary) error {
		if err := s.prepare(w.Shown); err != nil {
			return fmt.Errorf("%s: %w", s.binary.Request.Path, err)
		}
		return nil
	})
	for _, s := range w.binaries {
		m := &w.manifest.Modules[s.module]
		m.Entry, m.Omitted = entryName("modules", s.module, s.binary.Request.Path), s.omitted
		w.entries = append(w.entries, &entry{name: m.Entry, deflated: s.write})
		if s.lines != nil {
			m.Lines = w.addJSON(m.Entry+".lines.json", s.lines)
		}
	}
	return err
}

// sampledMappings returns, for each process, the mappings that its own samples lie in.
func (w *writer) sampledMappings() [][]*image.Mapping {
	p := w.Profile
	sampled := make([][]*image.Mapping, len(p.Processes))
	// These spare the stacks and sites that the same process had just before.
	nodeOwners, siteOwners := make([]*image.Program, p.Stacks.Len()), make([]*image.Program, len(p.Sites))
	for i, node := range p.Samples.Stack {
		row := p.Threads[p.Samples.Thread[i]].Process
		program := w.View.Programs[row]
		for ; node != model.None && nodeOwners[node] != program; node = p.Stacks.Parent[node] {
			nodeOwners[node] = program
			site := p.Stacks.Item[node]
			if siteOwners[site] == program {
				continue
			}
			siteOwners[site] = program
			if m := mappingOf(program, w.View.Site(int(site))); m != nil && !slices.Contains(sampled[row], m) {
				sampled[row] = append(sampled[row], m)
			}
		}
	}
	return sampled
}

// mappingOf returns a program's latest mapping of a native site, or nil.
func mappingOf(p *image.Program, s *image.Site) *image.Mapping {
	if s.Kind != model.Native {
		return nil
	}
	for m := range p.Mappings {
		if m.Binary == s.Binary && s.FileOffset-m.Offset < m.End-m.Start {
			return m
		}
	}
	return nil
}

func (w *writer) mappingRows(mappings []*image.Mapping) []mapping {
	rows := []mapping{}
	slices.SortStableFunc(mappings, func(a, b *image.Mapping) int { return cmp.Compare(a.Time, b.Time) })
	for _, m := range mappings {
		stored := w.stored[m.Binary]
		row := mapping{
			Module: stored.module, Time: m.Time, Start: address(m.Start), End: address(m.End),
			Offset: address(m.Offset),
		}
		if stored.object != nil {
			row.Bias = loadBias(stored.object, m)
		}
		rows = append(rows, row)
	}
	return rows
}

// loadBias returns what was added to the link-time addresses of the code in a mapping.
func loadBias(object *objfile.File, m *image.Mapping) (bias *address) {
	// A mapping is of whole pages, so it can begin with the end of another segment.
	for _, p := range object.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Off+p.Filesz > m.Offset && p.Off < m.Offset+(m.End-m.Start) {
			bias = new(address(m.Start - m.Offset + p.Off - p.Vaddr))
			if p.Flags&elf.PF_X != 0 {
				break
			}
		}
	}
	return bias
}
