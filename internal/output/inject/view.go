package inject

import (
	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const (
	protReadExec = 1 | perfdata.ProtExec
	mapPrivate   = 2
)

// A view is a process's address space as perf will see it after the records
// written so far. There, any mapping replaces what it overlaps, and nothing is
// ever unmapped, not even by exec.
type view struct {
	recorded addrmap.Map[*perfdata.Mmap]
	injected addrmap.Map[placement]
	// covers counts the times that JIT code was mapped over a file.
	covers int32
}

type placement struct {
	function *function
	base     uint64
}

func (v *view) clone() *view {
	return &view{recorded: v.recorded.Clone(), injected: v.injected.Clone()}
}

func (v *view) evict(start, end uint64) {
	v.injected.Remove(start, end, func(p placement) bool {
		if p.function.mappedIn == v {
			p.function.mappedIn = nil
		}
		return true
	})
}

func (v *view) record(m *perfdata.Mmap) {
	end := m.End()
	v.evict(m.Addr, end)
	v.recorded.Set(m.Addr, end, m)
}

// show returns the mapping, if perf needs one, that puts f at base and so at addr.
func (v *view) show(f *function, base, addr uint64, overFile bool) *perfdata.Mmap {
	want, end := placement{f, base}, base+f.code.Size
	if now, ok := v.injected.Find(addr); ok && now.Value == want {
		if now.Start == base && now.End == end {
			f.mappedIn, f.base = v, base
		}
		return nil
	}
	v.evict(base, end)
	v.injected.Set(base, end, want)
	f.mappedIn, f.base = v, base
	if overFile {
		v.covers++
	}
	return &perfdata.Mmap{
		Addr: base, Size: f.code.Size, Offset: f.offset, Prot: protReadExec, Flags: mapPrivate, Path: f.object.Path,
	}
}

// uncover returns the mapping, if perf needs one, that takes away the function at addr, which has moved or gone.
func (v *view) uncover(addr uint64) *perfdata.Mmap {
	stale, ok := v.injected.Find(addr)
	if !ok {
		return nil
	}
	start, end := stale.Start, stale.End
	m := perfdata.Mmap{Prot: protReadExec, Flags: mapPrivate, Path: "//anon"}
	if below, ok := v.recorded.Find(addr); ok {
		start, end, m = max(start, below.Start), min(end, below.End), *below.Value
		m.Offset += start - m.Addr
	} else {
		start, end = addr, addr+1 // a recorded mapping may lie right beside it
	}
	m.Addr, m.Size = start, end-start
	v.evict(start, end)
	return &m
}
