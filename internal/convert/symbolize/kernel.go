package symbolize

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/kallsyms"
	"github.com/jitscope/jitscope/internal/model"
)

// nameKernel gives kernel code offsets in place of addresses, which would undo the kernel's random placement.
func (s *Symbolizer) nameKernel(rows []int) {
	symbols := map[kallsyms.Symbol]*symbol{}
	// Generated functions count as part of the image, and are laid end to end behind it.
	generated, next := map[*image.Region]uint64{}, uint64(image.MaxKernelOffset)
	shown := func(region *image.Region, addr uint64) uint64 {
		if s.options.KeepPrivate {
			return addr
		}
		offset, known := region.Offset(addr)
		if known && region.Generated != "" && generated[region] == 0 {
			generated[region] = next
			next += min(region.End-region.Start, image.MaxKernelOffset)
		}
		return generated[region] + offset
	}
	for _, row := range rows {
		site := s.view.Site(row)
		s.namings[row].offset = shown(site.Region, site.Offset)
		found, ok := s.images.Kernel.Lookup(site)
		if !ok {
			continue
		}
		if symbols[found] == nil {
			sym := &symbol{
				Symbol: model.Symbol{Name: found.Name, Addr: shown(site.Region, found.Addr), Size: found.Size},
			}
			sym.function.identity = identity{kind: model.Kernel, module: found.Module}
			sym.function.name, sym.function.signature = demangled(found.Name)
			symbols[found] = sym
		}
		s.namings[row].symbol = symbols[found]
	}
}
