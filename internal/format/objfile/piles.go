package objfile

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"
)

// Piles deals spans out by address. That leaves so few in each pile that
// a large table is sorted and searched in a fraction of the time of comparing.
type piles struct {
	lowest uint64
	shift  int
	// starts has where each pile begins among the sorted spans, and then their number.
	starts []uint32
}

func (p *piles) of(addr uint64) uint64 { return (addr - p.lowest) >> p.shift }

// sortByAddr is stable.
func sortByAddr(spans []span) (p piles) {
	lowest, highest := uint64(math.MaxUint64), uint64(0)
	for i := range spans {
		lowest, highest = min(lowest, spans[i].addr), max(highest, spans[i].addr)
	}
	pileBits := bits.Len(uint(len(spans) / 4))
	p = piles{lowest, max(bits.Len64(highest-lowest)-pileBits, 0), make([]uint32, 1<<pileBits+1)}
	for i := range spans {
		p.starts[p.of(spans[i].addr)]++
	}
	for pile := range 1 << pileBits {
		p.starts[pile+1] += p.starts[pile]
	}
	places := make([]uint32, len(spans))
	for i := len(spans) - 1; i >= 0; i-- {
		start := &p.starts[p.of(spans[i].addr)]
		*start--
		places[i] = *start
	}
	permute(spans, places)
	for pile, end := range p.starts[1:] {
		if start := p.starts[pile]; end-start > 1 {
			slices.SortStableFunc(spans[start:end], func(a, b span) int { return cmp.Compare(a.addr, b.addr) })
		}
	}
	return p
}

// permute moves each span to its place, without a second table of megabytes.
func permute(spans []span, places []uint32) {
	for i := range spans {
		for to := places[i]; int(to) != i; to = places[i] {
			spans[i], spans[to] = spans[to], spans[i]
			places[i], places[to] = places[to], to
		}
	}
}

// last returns the last of the sorted spans that starts at or below an address, or -1.
func (p *piles) last(spans []span, addr uint64) int {
	if len(spans) == 0 || addr < p.lowest {
		return -1
	}
	pile := min(p.of(addr), uint64(len(p.starts)-2))
	start, end := int(p.starts[pile]), int(p.starts[pile+1])
	return start + sort.Search(end-start, func(i int) bool { return spans[start+i].addr > addr }) - 1
}
