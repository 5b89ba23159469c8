package replay

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A space is a process's code in three layers: dumps, mappings, and then perf maps.
type space struct {
	id       uint32 // in the site cache
	code     addrmap.Map[placedCode]
	mappings addrmap.Map[mapping]
	dumps    []dumpCursor
	maps     []*mapLink // its own, then its ancestors'
	// sharesCode is set once it maps executable memory that its children can write to.
	sharesCode bool
	// pastDump is set from the last event of a damaged dump on.
	pastDump bool
}

// A placedCode has no pointers, which spares the collector a runtime's many functions.
type placedCode struct {
	log, code int32 // indexes into the registry's Logs, and that one's Codes
	base      uint64
}

func (r *replayer) codeOf(c placedCode) (*jitcode.Code, *image.Log) {
	log := r.images.Logs[c.log]
	return &log.Source.Codes[c.code], log
}

// A mapping is executable memory.
type mapping struct {
	binary *image.Binary // nil if no file backs it
	bias   uint64        // address minus file offset
	shared bool
}

// maxAncestors bounds the perf maps that a forked process falls back on.
const maxAncestors = 8

func (r *replayer) inherit(child, parent *process, time uint64) {
	r.advance(parent, time)
	child.code, child.mappings, child.sharesCode = parent.code.Clone(), parent.mappings.Clone(), parent.sharesCode
	child.maps = append(child.maps, parent.maps[:min(len(parent.maps), maxAncestors)]...)
	child.program.Runtime, child.program.Logs = parent.program.Runtime, slices.Clip(parent.program.Logs)
	child.program.Forked, child.program.Mappings = true, slices.Clip(parent.program.Mappings)
	for _, d := range parent.dumps {
		if d.log.Source.Shared || parent.sharesCode {
			d.inherited = true
			child.dumps = append(child.dumps, d)
		}
	}
}

// isMemory reports whether a recorded path stands for plain memory, not a binary.
func isMemory(name string) bool {
	for _, prefix := range []string{"//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return !strings.HasPrefix(name, "/") && name != image.VDSOPath
}

func (r *replayer) mmap(record *perfdata.Record) error {
	m, err := record.Mmap()
	if err != nil {
		return err
	}
	end := m.Addr + min(m.Size, ^m.Addr)
	if mode := record.Mode(); mode == perfdata.ModeKernel || m.PID == -1 {
		if mode <= perfdata.ModeUser {
			r.mapKernel(m, end)
		}
		return nil
	}
	p := r.process(m.PID)
	r.advance(p, record.Time)
	if isDump(m.Path) {
		r.attachDump(p, m.Path, record)
		return nil
	}
	next := mapping{shared: m.Flags&perfdata.MapShared != 0}
	executable, memory := m.Prot&perfdata.ProtExec != 0, isMemory(m.Path)
	if executable && !memory {
		next.binary, next.bias = r.binary(p, m), m.Addr-m.Offset
		p.program.Mappings = append(p.program.Mappings, image.Mapping{Binary: next.binary, Start: m.Addr, End: end, Offset: m.Offset, Time: record.Time})
	}
	// After mprotect, the kernel reports a mapping again, though its content stays.
	if old, ok := p.mappings.Find(m.Addr); !memory && (!ok || old.Value != next) {
		p.code.Remove(m.Addr, end, nil)
	}
	if executable {
		p.mappings.Set(m.Addr, end, next)
		r.highestCode = max(r.highestCode, end)
		p.sharesCode = p.sharesCode || (next.shared && memory)
	} else {
		p.mappings.Remove(m.Addr, end, nil)
	}
	r.cache.invalidate(&p.id, m.Addr, end)
	return nil
}

func (r *replayer) binary(p *process, m perfdata.Mmap) *image.Binary {
	id := m.BuildID
	if len(id) == 0 {
		id = r.file.Info.BuildIDs[m.Path]
	}
	if m.Path == image.VDSOPath && len(id) == 0 && m.Addr < 1<<32 {
		return r.images.Binary("[vdso32]", nil, "") // not the one that this process has
	}
	b := r.images.Binary(m.Path, id, fmt.Sprint(m.Inode))
	if p.program.Runtime == nil {
		p.program.Runtime = runtimes.OfBinary(b.Name)
	}
	return b
}

func (r *replayer) mapKernel(m perfdata.Mmap, end uint64) {
	region := &image.Region{Path: m.Path, Start: m.Addr, End: end}
	if anchor, isImage := strings.CutPrefix(m.Path, perfdata.KernelPath); isImage {
		region.Path = perfdata.KernelPath
		id := m.BuildID
		if len(id) == 0 {
			id = r.file.Info.BuildIDs[perfdata.KernelPath]
		}
		r.images.Kernel.Identify(id, anchor, m.Offset)
		samplesKernel := func(e *perfdata.Event) bool { return e.Flags&perfdata.FlagExcludeKernel == 0 }
		if r.images.WatchKernel != nil && slices.ContainsFunc(r.file.Events, samplesKernel) {
			r.images.WatchKernel()
		}
	} else {
		name, _, _ := strings.Cut(path.Base(m.Path), ".ko")
		region.Module = strings.ReplaceAll(strings.Trim(name, "[]"), "-", "_")
	}
	r.kernel.Set(m.Addr, end, region)
	r.cache.invalidate(&r.cache.kernel, m.Addr, end)
}

func (r *replayer) ksymbol(record *perfdata.Record) error {
	k, err := record.Ksymbol()
	if err != nil {
		return err
	}
	end := k.Addr + uint64(k.Size)
	if k.Removed {
		r.kernel.Remove(k.Addr, end, func(region *image.Region) bool { return region.Generated != "" })
	} else {
		r.kernel.Set(k.Addr, end, &image.Region{Path: perfdata.KernelPath, Start: k.Addr, End: end, Generated: k.Name})
	}
	r.cache.invalidate(&r.cache.kernel, k.Addr, end)
	return nil
}

// userSite returns the site that is now at an address of p.
func (r *replayer) userSite(p *process, addr uint64) int32 {
	slot, hit := r.cache.find(p.id, addr)
	if !hit {
		r.cache.fill(slot, p.id, addr, r.images.Intern(r.resolve(p, addr)))
	}
	return slot.site
}

func (r *replayer) resolve(p *process, addr uint64) image.Site {
	s := image.Site{Kind: model.JIT}
	m, mapped := p.mappings.Find(addr)
	if mapped && m.Value.binary != nil {
		s.Binary, s.FileOffset = m.Value.binary, addr-m.Value.bias
	}
	if c, ok := p.code.Find(addr); ok && !r.outdated(p, c.Value, addr) {
		s.Code, s.Log = r.codeOf(c.Value)
		s.Offset = addr - c.Value.base
		return s
	}
	if code, link := r.findInMaps(p, addr); code != nil && (s.Binary == nil || !s.Binary.Names(s.FileOffset)) {
		s.Code, s.Log, s.Offset = code, r.useMap(link), addr-code.Addr
		return s
	}
	if s.Binary != nil {
		s.Kind = model.Native
		return s
	}
	return image.Site{Kind: model.Unknown, Anonymous: mapped, Program: p.program}
}

func (r *replayer) kernelSite(addr uint64) int32 {
	slot, hit := r.cache.find(r.cache.kernel, addr)
	if !hit {
		s := image.Site{Kind: model.Kernel, Offset: addr}
		if region, ok := r.kernel.Find(addr); ok {
			s.Region = region.Value
		}
		r.cache.fill(slot, r.cache.kernel, addr, r.images.Intern(s))
	}
	return slot.site
}
