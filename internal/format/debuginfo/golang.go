package debuginfo

import (
	"debug/elf"
	"debug/gosym"
	"iter"
	"sync"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// A goTable is the Source of a stripped Go program, whose runtime needs names and lines for itself.
type goTable struct {
	mu    sync.Mutex // gosym fills its caches without a lock.
	table *gosym.Table
}

// Go returns the names and lines in a file's .gopclntab. They are empty if it has none.
func Go(object *objfile.File) (source Source) {
	source = &Table{}
	section := object.ELF.Section(".gopclntab")
	if section == nil {
		section = object.ELF.Section(".data.rel.ro.gopclntab")
	}
	if section == nil {
		return source
	}
	data, err := object.SectionData(section)
	text, found := goText(object, section.Addr)
	if err != nil || !found || !fitsItsCount(object, data) {
		return source
	}
	defer func() { _ = recover() }() // gosym is not hardened against bad input.
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, text))
	if err != nil {
		return source
	}
	return &goTable{table: table}
}

// fitsItsCount keeps a damaged count of functions from sizing an allocation.
func fitsItsCount(object *objfile.File, data []byte) bool {
	const countAt, entrySize = 8, 8
	return len(data) >= countAt+8 && object.Order.U64(data[countAt:]) <= uint64(len(data)/entrySize)
}

// goText finds the address that the table counts from. A C linker puts other code before it,
// so it is read from the runtime's description of the module, which starts with the table's address.
func goText(object *objfile.File, table uint64) (text uint64, found bool) {
	const lowestAt, textAt = 20 * 8, 22 * 8
	code := object.ELF.Section(".text")
	for _, name := range []string{".go.module", ".noptrdata"} {
		section := object.ELF.Section(name)
		if section == nil || code == nil || object.ELF.Class != elf.ELFCLASS64 {
			continue
		}
		data, _ := object.SectionData(section) // What is unreadable holds no description.
		for ; len(data) >= textAt+8; data = data[8:] {
			text = object.Order.U64(data[textAt:])
			lowest := object.Order.U64(data[lowestAt:])
			if object.Order.U64(data) == table && text-code.Addr < code.Size && lowest-text < code.Size {
				return text, true
			}
		}
	}
	return 0, false
}

func (g *goTable) Symbol(addr uint64) (objfile.Symbol, bool) {
	f := g.table.PCToFunc(addr)
	if f == nil {
		return objfile.Symbol{}, false
	}
	return objfile.Symbol{Name: f.Name, Addr: f.Entry, Size: f.End - f.Entry}, true
}

func (g *goTable) Frames(addr uint64) []Frame {
	g.mu.Lock()
	defer g.mu.Unlock()
	file, line, f := g.table.PCToLine(addr)
	if f == nil || line <= 0 {
		return nil
	}
	home, start, _ := g.table.PCToLine(f.Entry)
	return []Frame{{Function: Function{Name: f.Name, File: home, Line: int32(start)}, File: file, Line: int32(line)}}
}

func (g *goTable) Spans(start, end uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for addr := start; addr < end; addr++ {
			if frames := g.Frames(addr); frames != nil && !yield(Span{addr, addr + 1, frames}) {
				return
			}
		}
	}
}
