package jitcode

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
)

// These bound the work for one address, however often it was reused.
const (
	maxCandidates = 64
	maxScan       = 1024
)

// An index finds the events that put code at an address.
type index struct {
	catalog *Catalog
	byAddr  []entry
	// contested marks the events that overlap others. Most do not, and are found in byAddr alone.
	contested []bool
	// classes has the contested events by the bit length of their size. An entry's key is its
	// address without that many bits, so only two keys of a class can cover an address.
	classes [65][]entry
	doubts  map[string]*Doubt
}

type entry struct {
	key   uint64
	event int32
}

func compareEntries(a, b entry) int {
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return cmp.Compare(a.event, b.event)
}

func (c *Catalog) indexed() *index {
	if c.index == nil {
		c.index = newIndex(c)
	}
	return c.index
}

func newIndex(c *Catalog) *index {
	x := &index{catalog: c, contested: make([]bool, len(c.Events)), doubts: map[string]*Doubt{}}
	x.byAddr = make([]entry, 0, len(c.Events))
	for i, e := range c.Events {
		if e.Action.Places() {
			x.byAddr = append(x.byAddr, entry{e.Addr, int32(i)})
		}
	}
	slices.SortFunc(x.byAddr, compareEntries)
	var reach uint64
	for i, at := range x.byAddr {
		end := c.end(&c.Events[at.event])
		if at.key < reach || i+1 < len(x.byAddr) && x.byAddr[i+1].key < end {
			x.contested[at.event] = true
			class := bits.Len64(end - at.key)
			x.classes[class] = append(x.classes[class], entry{at.key >> class, at.event})
		}
		reach = max(reach, end)
	}
	for _, class := range x.classes {
		slices.SortFunc(class, compareEntries)
	}
	return x
}

func (x *index) covers(event int32, addr uint64) bool {
	e := &x.catalog.Events[event]
	return e.Addr <= addr && addr < x.catalog.end(e)
}

// around appends, in order, those events that count and cover an address: the last one
// below from, and then those below to. whole is false if there may be others.
func (x *index) around(found []int32, addr uint64, from, to int, counts func(int32) bool) (_ []int32, whole bool) {
	above := sort.Search(len(x.byAddr), func(i int) bool { return x.byAddr[i].key > addr })
	if above == 0 {
		return found, true
	}
	s := search{
		from: int32(from), to: int32(to), last: -1, later: found, whole: true,
		fits: func(event int32) bool { return x.covers(event, addr) && counts(event) },
	}
	if nearest := x.byAddr[above-1].event; !x.contested[nearest] {
		if nearest < s.to && s.fits(nearest) {
			found = append(found, nearest)
		}
		return found, true
	}
	for class, entries := range x.classes {
		if len(entries) > 0 {
			s.scan(entries, addr>>class)
			s.scan(entries, addr>>class-1)
		}
	}
	if s.last >= 0 {
		s.later = append(s.later, s.last)
	}
	slices.Sort(s.later)
	return s.later[:min(len(s.later), maxCandidates)], s.whole && len(s.later) <= maxCandidates
}

// A search gathers the result of index.around.
type search struct {
	from, to int32
	fits     func(int32) bool
	last     int32
	later    []int32
	whole    bool
}

func (s *search) scan(entries []entry, key uint64) {
	start, _ := slices.BinarySearchFunc(entries, entry{key, s.from}, compareEntries)
	for i := start - 1; i >= 0 && entries[i].key == key && entries[i].event > s.last; i-- {
		if s.fits(entries[i].event) {
			s.last = entries[i].event
		} else if start-i == maxScan {
			s.whole = false
			break
		}
	}
	before := len(s.later)
	for i := start; i < len(entries) && entries[i].key == key && entries[i].event < s.to; i++ {
		if i-start == maxScan || len(s.later)-before == maxCandidates {
			s.whole = false
			break
		}
		if s.fits(entries[i].event) {
			s.later = append(s.later, entries[i].event)
		}
	}
}

// first returns the first event that put code of this name at an address, or -1.
func (x *index) first(addr uint64, name string) int {
	c := x.catalog
	start, _ := slices.BinarySearchFunc(x.byAddr, entry{key: addr}, compareEntries)
	for _, at := range x.byAddr[start:] {
		if at.key != addr {
			break
		}
		if c.Codes[c.Events[at.event].Code].Name() == name {
			return int(at.event)
		}
	}
	return -1
}

// doubt returns the one Doubt for these events, so that equal doubts make one site.
func (x *index) doubt(events []int32, more bool) *Doubt {
	var storage [4*maxCandidates + 1]byte
	key := storage[:0]
	for _, event := range events {
		key = binary.LittleEndian.AppendUint32(key, uint32(event))
	}
	if more {
		key = append(key, 0)
	}
	d := x.doubts[string(key)]
	if d == nil {
		d = &Doubt{More: more, Codes: make([]*Code, len(events))}
		for i, event := range events {
			d.Codes[i] = &x.catalog.Codes[x.catalog.Events[event].Code]
		}
		x.doubts[string(key)] = d
	}
	return d
}
