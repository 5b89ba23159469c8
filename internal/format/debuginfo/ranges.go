package debuginfo

import "math"

// appendExtents adds the code of an entry to list, as copies of like.
func (u *unit) appendExtents(list []extent, e *entry, like extent) []extent {
	before := len(list)
	add := func(start, end uint64) {
		if start < end && u.info.isCode(start) {
			like.start, like.end = start, end
			list = append(list, like)
		}
	}
	ranges, in := e[atRanges], u.info
	s, decode := &in.rangeLists, u.decodeRangeList
	switch {
	case !ranges.present():
		start, end := u.address(e[atLowPC]), u.address(e[atHighPC])
		if !isAddress(e[atHighPC].form) {
			end += start
		}
		add(start, end)
		return list
	case u.version < 5:
		s, decode = &u.home.info.ranges, u.decodeRanges
		if u.home != u {
			ranges.n += u.home.root[atRangesBase].n
		}
	case ranges.form == formRnglistx:
		base := u.root[atRnglistsBase].n
		ranges.n = base + s.number(base, ranges.n, u.offsetSize)
	}
	if !s.parse(ranges.n, smallRead, "range list", func(c *cursor) { list = list[:before]; decode(c, add) }) {
		return list[:before]
	}
	return list
}

// decodeRanges reads a list of DWARF 4 or earlier.
func (u *unit) decodeRanges(c *cursor, add func(start, end uint64)) {
	newBase := uint64(math.MaxUint64) >> (64 - 8*u.addrSize)
	for base := u.base; ; {
		switch start, end := c.fixed(u.addrSize), c.fixed(u.addrSize); {
		case start == 0 && end == 0:
			return
		case start == newBase:
			base = end
		case base == 0 && u.base == 0 || u.info.isCode(base):
			add(base+start, base+end)
		}
	}
}

func (u *unit) decodeRangeList(c *cursor, add func(start, end uint64)) {
	const (
		endOfList = iota
		baseAddressx
		startxEndx
		startxLength
		offsetPair
		baseAddress
		startEnd
		startLength
	)
	// A base that is set, but not to code, is that of a function that the linker dropped.
	base, dropped := u.base, false
	for {
		switch c.u8() {
		case baseAddressx:
			base = u.indexedAddress(c.uleb())
			dropped = !u.info.isCode(base)
		case baseAddress:
			base = c.fixed(u.addrSize)
			dropped = !u.info.isCode(base)
		case startxEndx:
			add(u.indexedAddress(c.uleb()), u.indexedAddress(c.uleb()))
		case startxLength:
			start := u.indexedAddress(c.uleb())
			add(start, start+c.uleb())
		case offsetPair:
			if start, end := c.uleb(), c.uleb(); !dropped {
				add(base+start, base+end)
			}
		case startEnd:
			add(c.fixed(u.addrSize), c.fixed(u.addrSize))
		case startLength:
			start := c.fixed(u.addrSize)
			add(start, start+c.uleb())
		case endOfList:
			return
		default:
			c.fail()
		}
	}
}
