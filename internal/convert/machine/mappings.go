package machine

import (
	"strconv"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// A mapping is executable memory.
type mapping struct {
	binary *image.Binary // nil if no file backs it
	bias   uint64        // address minus file offset
	shared bool
}

func (m *Machine) mmap(record *perfdata.Record) error {
	mmap, err := record.Mmap()
	if err != nil {
		return err
	}
	if mode := record.Mode(); mode == perfdata.ModeKernel || mmap.PID == -1 {
		if mode <= perfdata.ModeUser {
			m.mapKernel(&mmap)
		}
		return nil
	}
	p := m.Process(mmap.PID)
	p.Advance(record.Time)
	switch backing, stored := locate.BackingOf(&mmap), m.info.Symbols[mmap.Path]; {
	case backing == locate.ByDump:
		p.AttachDump(mmap.Path, record.Event, record.Time)
	case backing == locate.ByFile && dumpOfInjected(mmap.Path) != "":
		p.mapInjected(&mmap, record)
	case stored != nil:
		if mmap.Prot&perfdata.ProtSymbolFile != 0 {
			mmap.Offset = mmap.Addr - stored.Addr + stored.Offset
		}
		mmap.Prot |= perfdata.ProtExec // Bytecode has names too.
		p.mapCode(&mmap, true, record.Time)
	default:
		p.mapCode(&mmap, backing == locate.ByFile || mmap.Path == locate.VDSOPath, record.Time)
		if backing == locate.ByMemory && mmap.Prot&perfdata.ProtExec != 0 {
			p.noteGenerated()
		}
	}
	return nil
}

func (p *Process) mapCode(m *perfdata.Mmap, isFile bool, time uint64) {
	next := mapping{shared: m.Flags&perfdata.MapShared != 0}
	executable := m.Prot&perfdata.ProtExec != 0
	if executable && isFile {
		next.binary, next.bias = p.machine.binary(m), m.Addr-m.Offset
		p.Map(image.Mapping{Binary: next.binary, Start: m.Addr, End: m.End(), Offset: m.Offset, Time: time})
	}
	// After mprotect, the kernel reports a mapping again, though its content stays.
	if old, ok := p.mappings.Find(m.Addr); isFile && (!ok || old.Value != next) {
		for _, l := range p.layers {
			if l.rank() > jitcode.RankFile {
				l.cursor.Evict(m.Addr, m.End())
			}
		}
	}
	if executable {
		p.mappings.Set(m.Addr, m.End(), next)
		p.machine.highestCode = max(p.machine.highestCode, m.End())
		p.sharesCode = p.sharesCode || next.shared && !isFile
	} else {
		p.mappings.Remove(m.Addr, m.End(), nil)
	}
	p.machine.cache.invalidate(&p.space, m.Addr, m.End())
	if next.binary != nil {
		p.AddEngine(p.machine.images.Runtimes.OfLibrary(next.binary.Name))
	}
	if next.binary != nil && p.Runtime == nil {
		p.Runtime = p.machine.images.Runtimes.OfBinary(next.binary.Name)
		p.openCode()
	}
}

func (m *Machine) buildID(mmap *perfdata.Mmap, path string) []byte {
	if len(mmap.BuildID) > 0 {
		return mmap.BuildID
	}
	return m.info.BuildIDs[path]
}

func (m *Machine) binary(mmap *perfdata.Mmap) *image.Binary {
	id := m.buildID(mmap, mmap.Path)
	if mmap.Path == locate.VDSOPath && len(id) == 0 && mmap.Addr < 1<<32 {
		return m.images.Binary("[vdso32]", nil, "") // It is not the one that this process has.
	}
	return m.images.Binary(mmap.Path, id, strconv.FormatUint(mmap.Inode, 10))
}
