package pprof

import (
	"cmp"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	// Modules are laid end to end from here, far above any fixed address.
	firstSlot = 1 << 44
	slotSize  = 1 << 24
)

// A placement is where a module lies in the one address space that pprof knows. It finds
// a function's samples by address alone, so no two modules may overlap.
type placement struct {
	mapping *profile.Mapping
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
		mapping := &profile.Mapping{
			Start: math.MaxUint64, File: text(m.Path), BuildID: hex.EncodeToString(m.BuildID),
			// These keep pprof from naming the code again, from whatever file is at that path now.
			HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true,
		}
		if m.Code.Size > 0 {
			mapping.Start, mapping.Limit, mapping.Offset = m.Code.Addr, m.Code.Addr+m.Code.Size, m.Code.Offset
		}
		placed = append(placed, placement{mapping: mapping})
	}
	for i := range p.Sites {
		site := &p.Sites[i]
		if site.Module == model.None {
			continue
		}
		mapping, addr := placed[site.Module].mapping, ownAddress(p, site)
		mapping.Limit = max(mapping.Limit, addr+1)
		if p.Modules[site.Module].Code.Size == 0 {
			mapping.Start = min(mapping.Start, addr)
		}
	}
	return placed
}

// place returns each module's placement, and the mappings in the order of the file.
func place(p *model.Profile) (placed []placement, mappings []*profile.Mapping) {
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
			mapping.Offset = mapping.Start // The sites of a missing file have offsets in it.
		}
		// A fixed executable and the kernel keep their true addresses, where these are known.
		if m.Base == 0 || len(mappings) > 0 && m.Kind != model.Kernel {
			placed[i].slide = next - mapping.Start&^(slotSize-1)
			next = (mapping.Limit+placed[i].slide)&^(slotSize-1) + slotSize
		}
		mapping.Start += placed[i].slide
		mapping.Limit += placed[i].slide
		mapping.ID = uint64(len(mappings) + 1)
		mappings = append(mappings, mapping)
	}
	return placed, mappings
}
