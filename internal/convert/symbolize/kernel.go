package symbolize

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/kallsyms"
	"github.com/jitscope/jitscope/internal/model"
)

func (s *Symbolizer) nameKernel(sites []int32) {
	symbols := map[kallsyms.Symbol]*symbol{}
	for _, i := range sites {
		site := &s.images.Sites[i]
		s.namings[i].offset = site.Offset
		found, ok := s.kernelSymbol(site)
		if !ok {
			continue
		}
		if symbols[found] == nil {
			f := function{identity: identity{kind: model.Kernel, module: found.Module}}
			f.name, f.signature = demangled(found.Name)
			symbols[found] = &symbol{Symbol: model.Symbol{Name: found.Name, Addr: found.Addr, Size: found.Size}, function: f}
		}
		s.namings[i].symbol = symbols[found]
	}
}

func (s *Symbolizer) kernelSymbol(site *image.Site) (kallsyms.Symbol, bool) {
	region := site.Region
	if region != nil && region.Generated != "" {
		return kallsyms.Symbol{Name: region.Generated, Addr: region.Start, Size: region.End - region.Start}, true
	}
	table, err := s.images.Kernel.Symbols()
	if err != nil || region == nil {
		return kallsyms.Symbol{}, false
	}
	// A module may have been unloaded, or loaded elsewhere, since the recording.
	found, ok := table.Lookup(site.Offset)
	return found, ok && found.Module == region.Module && found.Addr >= region.Start
}
