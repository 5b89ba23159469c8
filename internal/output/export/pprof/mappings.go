package pprof

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	// Modules are laid end to end from here, far above any fixed address.
	firstSlot = 1 << 44
	slotSize  = 1 << 24
)

type mapping struct {
	id, start, limit, offset uint64
	file, buildID            string
}

// A placement is where a module lies in the one address space that pprof knows. It finds
// a function's samples by address alone, so no two modules may overlap.
type placement struct {
	mapping *mapping
	slide   uint64
}

// ownAddress returns a site's address within its module.
func ownAddress(p *model.Profile, site *model.Site) uint64 {
	if site.Kind == model.JIT && site.Symbol != model.None {
		return p.Symbols[site.Symbol].Addr + site.Offset
	}
	return site.Offset
}

// rank puts the main binary first, as the format asks.
func rank(m *model.Module) int {
	switch {
	case m.Kind == model.Kernel:
		return 3
	case m.Kind != model.Native:
		return 2
	case strings.Contains(m.Name, ".so") || strings.HasPrefix(m.Name, "["):
		return 1
	}
	return 0
}

// extents returns a mapping for each module, at the module's own addresses.
func extents(p *model.Profile) (placed []placement) {
	for _, m := range p.Modules {
		mapping := &mapping{start: math.MaxUint64, file: m.Path, buildID: hex.EncodeToString(m.BuildID)}
		if m.Code.Size > 0 {
			mapping.start, mapping.limit, mapping.offset = m.Code.Addr, m.Code.Addr+m.Code.Size, m.Code.Offset
		}
		placed = append(placed, placement{mapping: mapping})
	}
	for i := range p.Sites {
		site := &p.Sites[i]
		if site.Module == model.None {
			continue
		}
		mapping, addr := placed[site.Module].mapping, ownAddress(p, site)
		mapping.limit = max(mapping.limit, addr+1)
		if p.Modules[site.Module].Code.Size == 0 {
			mapping.start = min(mapping.start, addr)
		}
	}
	return placed
}

// place returns each module's placement, and the mappings in the order of the file.
func place(p *model.Profile) (placed []placement, mappings []*mapping) {
	placed = extents(p)
	order := make([]int, len(placed))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(&p.Modules[a]), rank(&p.Modules[b])) })
	next := uint64(firstSlot)
	for _, i := range order {
		m, mapping := &p.Modules[i], placed[i].mapping
		if m.Kind == model.Native && m.Code.Size == 0 {
			mapping.offset = mapping.start // The sites of a missing file have offsets in it.
		}
		// A fixed executable and the kernel keep their true addresses, where these are known.
		if m.Base == 0 || len(mappings) > 0 && m.Kind != model.Kernel {
			placed[i].slide = next - mapping.start&^(slotSize-1)
			next = (mapping.limit+placed[i].slide)&^(slotSize-1) + slotSize
		}
		mapping.start += placed[i].slide
		mapping.limit += placed[i].slide
		mapping.id = uint64(len(mappings) + 1)
		mappings = append(mappings, mapping)
	}
	return placed, mappings
}
