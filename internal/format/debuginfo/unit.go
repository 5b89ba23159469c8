package debuginfo

import (
	"debug/dwarf"
	"sync"
)

// A unit is the debug data of one compilation. Its parts are read when first needed.
type unit struct {
	info *Info
	format
	start, first, end uint64 // in .debug_info: its header, its root entry, and the next unit
	abbrevOffset      uint64

	tag  dwarf.Tag // of the root; 0 if that is unreadable
	root entry
	base uint64 // of its address ranges

	// home has the unit's addresses and lines. It is the unit itself, or the skeleton of a split one.
	home    *unit
	splitID uint64
	// detail returns the unit with the functions: again itself, or the one that it is the skeleton of.
	detail func() *unit

	abbrevs func() abbrevs
	outline func() *outline
	header  func() *lineHeader
	lines   func() *lineTable
}

// readUnit returns nil if not even the unit's length can be trusted.
func (in *Info) readUnit(offset uint64) *unit {
	u := in.readUnitHeader(offset)
	if u != nil {
		u.readRoot()
		u.base = u.address(u.root[atLowPC])
	}
	return u
}

func (in *Info) readUnitHeader(offset uint64) *unit {
	const typeUnit, skeleton, splitUnit, splitType = 2, 4, 5, 6
	u := &unit{info: in, start: offset}
	c := in.entries.cursor(offset, smallRead)
	var length uint64
	length, u.offsetSize = c.length()
	u.end = offset + uint64(c.pos) + length
	u.version = uint16(c.fixed(2))
	if u.version >= 5 {
		kind := c.u8()
		u.addrSize, u.abbrevOffset = c.u8(), c.fixed(u.offsetSize)
		switch kind {
		case typeUnit, splitType:
			c.skip(8 + uint64(u.offsetSize))
		case skeleton, splitUnit:
			u.splitID = c.fixed(8)
		}
	} else {
		u.abbrevOffset, u.addrSize = c.fixed(u.offsetSize), c.u8()
	}
	u.first = offset + uint64(c.pos)
	if c.short || length > in.entries.size || u.end > in.entries.size || u.first > u.end {
		in.entries.damaged(offset, "a unit of impossible length")
		return nil
	}
	u.abbrevs = sync.OnceValue(func() abbrevs { return in.sharedAbbrevs(u.abbrevOffset, u.format) })
	u.outline = sync.OnceValue(
		u.readOutline)
	u.header = sync.OnceValue(u.readLineHeader)
	u.lines = sync.OnceValue(u.readLines)
	u.home, u.detail = u, sync.OnceValue(u.readDetail)
	return u
}

func (u *unit) readRoot() {
	c := u.info.entries.cursor(u.first, min(u.end-u.first, 10))
	if u.version < 2 || u.version > 5 || (u.addrSize != 4 && u.addrSize != 8) {
		u.info.entries.damaged(u.start, "a unit of an unknown version")
	} else if code := c.uleb(); code != 0 {
		// Many units are asked only for their ranges, so their whole tables are not worth keeping.
		u.tag = u.readEntry(readAbbrevs(&u.info.abbrevs, u.abbrevOffset, u.format, code), u.first, &u.root)
		u.splitID |= u.root[atSplitID].n
	}
}

// readEntry reads the entry at an offset in .debug_info, and returns its tag or 0.
func (u *unit) readEntry(table abbrevs, offset uint64, e *entry) dwarf.Tag {
	var a *abbrev
	whole := u.info.entries.parse(offset, smallRead, "entry", func(c *cursor) {
		a = table.find(c.uleb())
		if a != nil {
			c.readEntry(u.format, a, offset, e)
		}
	})
	if !whole || a == nil {
		u.info.entries.damaged(offset, "an unreadable entry")
		*e = entry{}
		return 0
	}
	return a.tag
}

// text resolves a string. One that is stored in place lies in own.
func (u *unit) text(v value, own *section) string {
	in := u.info
	switch v.form {
	case formString:
		return own.text(v.n)
	case formStrp:
		return in.strings.text(v.n)
	case formLineStrp:
		return in.lineStrings.text(v.n)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		return in.strings.text(in.stringOffsets.number(u.root[atStrOffsetsBase].n, v.n, u.offsetSize))
	case formStrpSup, formGNUStrpAlt:
		if shared := in.shared(); shared != nil {
			return shared.strings.text(v.n)
		}
	}
	return ""
}

func isAddress(f form) bool {
	return f == formAddr || f == formAddrx || f == formGNUAddrIndex || (f >= formAddrx1 && f <= formAddrx4)
}

func (u *unit) address(v value) uint64 {
	if v.form == formAddr || !isAddress(v.form) {
		return v.n
	}
	return u.indexedAddress(v.n)
}

func (u *unit) indexedAddress(i uint64) uint64 {
	return u.home.info.addresses.number(u.home.root[atAddrBase].n, i, u.addrSize)
}

// A reference is where an entry is. With no unit, it leads nowhere.
type reference struct {
	unit   *unit
	offset uint64
}

func (u *unit) follow(v value) reference {
	in := u.info
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		if v.n < u.end-u.start {
			return reference{u, u.start + v.n}
		}
		in.entries.damaged(u.start, "a unit that refers outside itself")
	case formRefAddr:
		if v.n >= u.first && v.n < u.end {
			return reference{u, v.n}
		}
		return reference{in.unitAround(v.n), v.n}
	case formRefSup4, formRefSup8, formGNURefAlt:
		if shared := in.shared(); shared != nil {
			return reference{shared.unitAround(v.n), v.n}
		}
	}
	return reference{}
}

// hasScopes reports whether names in the unit's language may need qualifying.
func (u *unit) hasScopes() bool {
	const c89, c, c99, c11, c17, golang, assembler = 0x01, 0x02, 0x0c, 0x1d, 0x2c, 0x16, 0x8001
	switch u.root[atLanguage].n {
	case c89, c, c99, c11, c17, golang, assembler:
		return false
	}
	return true
}
