// Package addrmap maps address ranges to values, and copies in constant time.
package addrmap

import (
	"math"

	"github.com/tidwall/btree"
)

// Range is the addresses from Start up to, but not including, End.
type Range[V any] struct {
	Start, End uint64
	Value      V
}

// Map holds ranges that do not overlap. The zero value is empty.
type Map[V any] struct {
	// Keyed by End, so that the first key above an address is the only candidate.
	tree btree.Map[uint64, entry[V]]
	// free is known to be empty. It follows the range that was set last, which is where a JIT puts the next.
	free struct{ start, end uint64 }
}

type entry[V any] struct {
	start uint64
	value V
}

// Len returns the number of ranges.
func (m *Map[V]) Len() int { return m.tree.Len() }

// Clone returns a copy that shares its storage until either side changes.
func (m *Map[V]) Clone() Map[V] { return Map[V]{tree: *m.tree.Copy()} }

// Find returns the range that holds addr.
func (m *Map[V]) Find(addr uint64) (Range[V], bool) {
	r, ok := m.after(addr)
	return r, ok && r.Start <= addr
}

func (m *Map[V]) after(addr uint64) (found Range[V], ok bool) {
	m.tree.Ascend(addr, func(end uint64, e entry[V]) bool {
		found, ok = Range[V]{e.start, end, e.value}, end > addr
		return !ok
	})
	return found, ok
}

// Set maps a range to value. Older ranges keep the parts outside it.
func (m *Map[V]) Set(start, end uint64, value V) {
	if start >= end {
		return
	}
	if start < m.free.start || end > m.free.end {
		m.free.end = m.remove(start, end, nil)
	}
	m.free.start = end
	m.tree.Set(end, entry[V]{start, value})
}

// Remove unmaps a range; if match is not nil, only the values that it accepts.
func (m *Map[V]) Remove(start, end uint64, match func(V) bool) { m.remove(start, end, match) }

// remove returns an address up to which nothing follows the range.
func (m *Map[V]) remove(start, end uint64, match func(V) bool) (freeTo uint64) {
	for at := start; at < end; {
		r, ok := m.after(at)
		if !ok {
			return math.MaxUint64
		}
		if r.Start >= end {
			return r.Start
		}
		at = r.End
		if match != nil && !match(r.Value) {
			continue
		}
		if r.End > end {
			m.tree.Set(r.End, entry[V]{end, r.Value})
		} else {
			m.tree.Delete(r.End)
		}
		if r.Start < start {
			m.tree.Set(start, entry[V]{r.Start, r.Value})
		}
	}
	return end
}

// All visits the ranges in order.
func (m *Map[V]) All(visit func(Range[V]) bool) {
	m.tree.Scan(func(end uint64, e entry[V]) bool { return visit(Range[V]{e.start, end, e.value}) })
}
