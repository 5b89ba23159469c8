package jitcode

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/jitdump"
)

// Injected is the files that perf inject --jit has made of a dump, one for each function, and the Source
// of its own Catalog. That grows while the recording is replayed.
type Injected struct {
	Catalog
	dialect Dialect
	screen  Screen // nil without one
	objects []*objfile.File
}

// NewInjected returns an empty Injected, for the dump that had a path.
func NewInjected(path string, dialect Dialect) *Injected {
	// Sites point at codes. One that had to move would show as two versions of its function.
	const room = 1 << 16
	in := &Injected{dialect: dialect}
	in.Catalog = Catalog{Source: in, Rank: RankDump, Path: path, Codes: make([]Code, 0, room), Grows: true}
	if dialect.NewScreen != nil {
		in.screen = dialect.NewScreen(&in.Catalog, in.writtenLines)
	}
	return in
}

// Add notes that a file's function was loaded at an address. It reports false for a file without code.
// The size is the file's, since perf's mapping also covers unwind tables that were never in memory.
func (in *Injected) Add(object *objfile.File, addr, time uint64, pid uint32) bool {
	text := object.ELF.Section(".text")
	if _, size := object.Raw(); text == nil || text.Size > uint64(size) {
		return false
	}
	id := len(in.Codes)
	in.objects = append(in.objects, object)
	in.Codes = append(in.Codes, Code{
		Catalog: &in.Catalog, Addr: addr, Size: text.Size, Time: time, Number: int32(id),
	})
	in.Events = append(in.Events, Event{Time: time, Addr: addr, Code: int32(id), PID: pid})
	return true
}

func (in *Injected) object(c *Code) *objfile.File { return in.objects[c.Number] }

// Name implements Source.
func (in *Injected) Name(c *Code) string {
	object := in.object(c)
	symbol, _ := object.Lookup(object.ELF.Section(".text").Addr) // Without one, the name is empty.
	return symbol.Name
}

// Bytes implements Source.
func (in *Injected) Bytes(c *Code) ([]byte, error) {
	object := in.object(c)
	return object.SectionData(object.ELF.Section(".text"))
}

// Unwinding implements Source.
func (in *Injected) Unwinding(c *Code) (info jitdump.UnwindingInfo, ok bool) {
	object := in.object(c)
	if frames := object.ELF.Section(".eh_frame"); frames != nil {
		info.Data, _ = object.SectionData(frames) // What is unreadable is no table.
	}
	return info, len(info.Data) > 0
}

// Lines implements Source.
func (in *Injected) Lines(c *Code) Lines {
	if in.screen == nil {
		return in.writtenLines(c)
	}
	return in.screen(c)
}

// writtenLines removes the writer's bias, which perf keeps. Each table is judged by itself.
func (in *Injected) writtenLines(c *Code) Lines {
	lines := readLineRows(in.object(c), in.dialect.Columns)
	if len(lines) == 0 {
		return nil
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.Offset, b.Offset) })
	bias := elfHeaderSize(jitdump.Header{Machine: uint32(in.object(c).ELF.Machine)})
	first, last := lines[0].Offset, lines[len(lines)-1].Offset
	if first == bias || first > bias && (in.dialect.Biased || last > int64(c.Size)) {
		for i := range lines {
			lines[i].Offset -= bias
		}
	}
	return lines
}

// readLineRows reads the one line program of such a file. Its unit has no addresses, so no lookup would find it.
func readLineRows(object *objfile.File, hasColumns bool) (lines Lines) {
	defer func() { _ = recover() }() // debug/dwarf is not hardened. Damage costs the rest of the lines.
	data, err := object.ELF.DWARF()
	if err != nil {
		return nil
	}
	unit, err := data.Reader().Next()
	if err != nil || unit == nil {
		return nil
	}
	rows, err := data.LineReader(unit)
	if err != nil || rows == nil {
		return nil
	}
	start := object.ELF.Section(".text").Addr
	var row dwarf.LineEntry
	var line Line
	for rows.Next(&row) == nil {
		// perf writes a discriminator only where it changes.
		if hasColumns && row.Discriminator != 0 {
			line.Column = int32(row.Discriminator)
		}
		if !row.EndSequence && row.File != nil && IsText(row.File.Name) {
			line.Offset, line.File, line.Line = int64(row.Address-start), row.File.Name, int32(row.Line)
			lines = append(lines, line)
		}
	}
	return lines
}
