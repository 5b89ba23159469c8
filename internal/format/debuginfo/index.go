package debuginfo

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

const none = -1

// An extent gives a range of addresses to an item of some list.
type extent struct {
	start, end uint64
	item       int32
	rank       int32 // where extents overlap, the highest wins
}

// An index is a sorted list of extents without overlaps.
type index []extent

// newIndex resolves the overlaps among extents, which it reorders.
func newIndex(extents []extent) index {
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	flat := make(index, 0, len(extents))
	var open []extent // by rank; those that have ended leave when they come last
	var at uint64
	advance := func(to uint64) {
		for len(open) > 0 && at < to {
			top := open[len(open)-1]
			if end := min(top.end, to); end > at {
				flat = append(flat, extent{start: at, end: end, item: top.item})
				at = end
			}
			if top.end <= at {
				open = open[:len(open)-1]
			}
		}
		at = to
	}
	for _, e := range extents {
		advance(e.start)
		i := sort.Search(len(open), func(i int) bool { return open[i].rank > e.rank })
		open = slices.Insert(open, i, e)
	}
	advance(math.MaxUint64)
	return flat
}

// find returns the item at addr, or none, and where that answer ends.
func (x index) find(addr uint64) (item int32, end uint64) {
	i := x.search(addr)
	switch {
	case i == len(x):
		return none, math.MaxUint64
	case x[i].start > addr:
		return none, x[i].start
	}
	return x[i].item, x[i].end
}

// search returns the first extent that ends after addr.
func (x index) search(addr uint64) int {
	return sort.Search(len(x), func(i int) bool { return x[i].end > addr })
}
