package machine

import (
	"cmp"
	"path"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

func (m *Machine) mapKernel(mmap *perfdata.Mmap) {
	region := &image.Region{Path: mmap.Path, Start: mmap.Addr, End: mmap.End(), Base: mmap.Addr}
	if anchor, isImage := strings.CutPrefix(mmap.Path, perfdata.KernelPath); isImage {
		region.Path = perfdata.KernelPath
		// Old versions of perf start the mapping at 0, and give only the anchor.
		region.Base = cmp.Or(mmap.Addr, mmap.Offset)
		m.images.Kernel.Identify(m.buildID(mmap, perfdata.KernelPath), anchor, mmap.Offset)
	} else {
		name, _, _ := strings.Cut(path.Base(mmap.Path), ".ko")
		region.Module = strings.ReplaceAll(strings.Trim(name, "[]"), "-", "_")
	}
	m.kernel.Set(region.Start, region.End, region)
	m.cache.invalidate(&m.cache.kernel, region.Start, region.End)
}

func (m *Machine) ksymbol(record *perfdata.Record) error {
	k, err := record.Ksymbol()
	if err != nil {
		return err
	}
	end := k.Addr + uint64(k.Size)
	if k.Removed {
		m.kernel.Remove(k.Addr, end, func(region *image.Region) bool { return region.Generated != "" })
	} else {
		region := &image.Region{Path: perfdata.KernelPath, Start: k.Addr, End: end, Base: k.Addr, Generated: k.Name}
		m.kernel.Set(k.Addr, end, region)
	}
	m.cache.invalidate(&m.cache.kernel, k.Addr, end)
	return nil
}

// KernelSite returns the site that is now at an address of the kernel.
func (p *Process) KernelSite(addr uint64) int32 {
	m := p.machine
	slot, hit := m.cache.find(m.cache.kernel, addr)
	if !hit {
		s := image.Site{Kind: model.Kernel, Offset: addr}
		if region, ok := m.kernel.Find(addr); ok {
			s.Region = region.Value
		}
		m.cache.fill(slot, m.cache.kernel, addr, m.images.Intern(s))
	}
	return slot.site
}
