package debuginfo

import (
	"debug/dwarf"
	"sort"
)

// A directory finds the unit for an address.
type directory struct {
	code    index    // into offsets
	offsets []uint64 // of units in .debug_info
}

// add returns an extent for a new unit. Where the linker has merged copies of
// a function, each copy's unit claims it, but the code is the first one's.
func (d *directory) add(offset uint64) extent {
	d.offsets = append(d.offsets, offset)
	item := int32(len(d.offsets) - 1)
	return extent{item: item, rank: -item}
}

// readListed reads .debug_aranges, which spares a visit to every unit.
func (in *Info) readListed() *directory {
	d := &directory{}
	var code []extent
	for c := in.aranges.cursor(0, in.aranges.size); c.more(); {
		start := c.pos
		length, offsetSize := c.length()
		lengthSize := c.pos - start
		set := cursor{data: c.bytes(length), order: c.order}
		version, offset, addrSize := set.fixed(2), set.fixed(offsetSize), set.u8()
		set.skip(1)
		if c.short || set.short || version != 2 || (addrSize != 4 && addrSize != 8) {
			continue // the unit itself will say
		}
		set.skip(uint64(-(lengthSize + set.pos) & (2*int(addrSize) - 1)))
		for e := d.add(offset); set.more(); {
			e.start = set.fixed(addrSize)
			e.end = e.start + set.fixed(addrSize)
			if !set.short && e.start < e.end && in.isCode(e.start) {
				code = append(code, e)
			}
		}
	}
	d.code = newIndex(code)
	return d
}

// readUnlisted visits the units that .debug_aranges leaves out, as Clang's are.
func (in *Info) readUnlisted() *directory {
	listed := map[uint64]bool{}
	for _, e := range in.listed().code {
		listed[in.listed().offsets[e.item]] = true
	}
	d := &directory{}
	var code []extent
	for _, offset := range in.startsThrough(in.entries.size) {
		if listed[offset] || offset == in.entries.size {
			continue
		}
		u := in.unit(offset)
		if u == nil || (u.tag != dwarf.TagCompileUnit && u.tag != dwarf.TagSkeletonUnit) {
			continue
		}
		like := d.add(offset)
		if u.root[atRanges].present() || u.root[atHighPC].present() {
			code = u.appendExtents(code, &u.root, like)
			continue
		}
		for _, e := range u.lines().code { // perf inject writes such units
			like.start, like.end = e.start, e.end
			code = append(code, like)
		}
	}
	d.code = newIndex(code)
	return d
}

// unitFor returns the unit with the code at addr, or nil, and where that answer ends.
func (in *Info) unitFor(addr uint64) (*unit, uint64) {
	d := in.listed()
	item, end := d.code.find(addr)
	if item == none {
		var until uint64
		d = in.unlisted()
		item, until = d.code.find(addr)
		if item == none {
			return nil, min(end, until)
		}
		end = min(end, until)
	}
	return in.unit(d.offsets[item]), end
}

// unit returns the unit that starts at an offset, or nil.
func (in *Info) unit(offset uint64) *unit {
	known, ok := in.units.Load(offset)
	if !ok {
		known, _ = in.units.LoadOrStore(offset, in.readUnit(offset))
	}
	return known.(*unit)
}

// unitAround returns the unit that has an entry at an offset, or nil.
func (in *Info) unitAround(offset uint64) *unit {
	starts := in.startsThrough(offset)
	i := sort.Search(len(starts), func(i int) bool { return starts[i] > offset }) - 1
	if u := in.unit(starts[i]); u != nil && offset >= u.first && offset < u.end {
		return u
	}
	in.entries.damaged(offset, "no unit for a reference")
	return nil
}

// startsThrough returns where units start, up to the first after offset or the section's end.
func (in *Info) startsThrough(offset uint64) []uint64 {
	in.startsMu.Lock()
	defer in.startsMu.Unlock()
	for {
		last := in.starts[len(in.starts)-1]
		if last > offset || last == in.entries.size {
			return in.starts
		}
		c := in.entries.peek(nil, last, 12)
		length, _ := c.length()
		if c.short || length == 0 || length > in.entries.size-last-uint64(c.pos) {
			return in.starts
		}
		in.starts = append(in.starts, last+uint64(c.pos)+length)
	}
}

type abbrevsKey struct {
	offset uint64
	format format
}

// sharedAbbrevs reads a table once, though dwz has thousands of units use it.
func (in *Info) sharedAbbrevs(offset uint64, f format) abbrevs {
	key := abbrevsKey{offset, f}
	known, ok := in.tables.Load(key)
	if !ok {
		known, _ = in.tables.LoadOrStore(key, readAbbrevs(&in.abbrevs, offset, f, 0))
	}
	return known.(abbrevs)
}
