package reading

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// otherFiles remembers what readers have asked about files that are not their runtime's.
type otherFiles struct {
	// defined has the addresses of symbol, up to the mapping latest.
	symbol  string
	latest  *image.Mapping
	defined []uint64
	// mappings is of one turn.
	mappings []perfdata.Mmap
	turn     uint64
}

// defined implements runtimes.Process.Defined. It searches only what was mapped since it was last asked.
func (p *process) defined(symbol string) []uint64 {
	known := &p.others
	if known.symbol != symbol {
		known.symbol, known.latest, known.defined = symbol, nil, nil
	}
	searched, isFirst := known.latest, true
	for m := range p.Mappings {
		if m == searched {
			break
		}
		if isFirst {
			known.latest, isFirst = m, false
		}
		if addr := addressIn(m, symbol); addr != 0 && !slices.Contains(known.defined, addr) {
			known.defined = append(known.defined, addr)
		}
	}
	return known.defined
}

func addressIn(m *image.Mapping, symbol string) uint64 {
	at, defined := m.Binary.Address(symbol)
	if !defined {
		return 0
	}
	object, _ := m.Binary.Open() // It has just been read.
	half := (m.End - m.Start) / 2
	linked, mapped := object.Addr(m.Offset + half)
	if !mapped {
		return 0
	}
	return at + m.Start + half - linked
}

// fileAt implements runtimes.Process.FileAt. The kernel's records tell only of code, so /proc is asked.
func (p *process) fileAt(addr uint64) (file runtimes.MappedFile) {
	known := &p.others
	if known.turn != p.turn {
		known.turn, known.mappings = p.turn, p.follower.Mappings(p.PID)
	}
	at := slices.IndexFunc(known.mappings, func(m perfdata.Mmap) bool { return addr-m.Addr < m.Size })
	if at < 0 || locate.BackingOf(&known.mappings[at]) != locate.ByFile {
		return file
	}
	m := &known.mappings[at]
	binary := p.follower.images.Binary(m.Path, nil, fmt.Sprint(m.Inode))
	object, err := binary.Open()
	if err != nil {
		return file
	}
	linked, mapped := object.Addr(addr - m.Addr + m.Offset)
	isCode := func(s *elf.Prog) bool { return s.Flags&elf.PF_X != 0 && linked-s.Vaddr < s.Filesz }
	if !mapped || !slices.ContainsFunc(object.ELF.Progs, isCode) {
		return file
	}
	return runtimes.MappedFile{Object: object, Name: binary.Name, Addr: linked}
}
