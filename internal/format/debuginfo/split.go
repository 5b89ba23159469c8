package debuginfo

import "github.com/jitscope/jitscope/internal/format/objfile"

// With -gsplit-dwarf, a binary keeps only its lines and a skeleton of each unit.
// The rest is in a .dwo file for each, or in one .dwp file for all.

// A share says where a split unit's part of each section starts.
type share struct{ entries, abbrevs, stringOffsets, rangeLists uint64 }

// A bundle is a .dwp file.
type bundle struct {
	info   *Info
	shares map[uint64]share // by the unit's id
}

func (in *Info) splitInfo(object *objfile.File) *Info {
	split := newInfo(object, ".dwo", in.damage)
	split.codeStart, split.codeEnd = in.codeStart, in.codeEnd
	return split
}

func (in *Info) openBundle() *bundle {
	b := &bundle{}
	in.files.Bundle(func(object *objfile.File) bool {
		var index section
		index.open(object, "cu_index", in.entries.fail)
		b.info, b.shares = in.splitInfo(object), readShares(index.cursor(0, index.size))
		return len(b.shares) > 0
	})
	return b
}

func readShares(c cursor) map[uint64]share {
	const entries, abbrevs, stringOffsets, rangeLists = 1, 3, 6, 8
	modern := c.fixed(2) == 5
	c.skip(2)
	columns, rows, slots := c.fixed(4), c.fixed(4), c.fixed(4)
	ids, numbers := cursor{data: c.bytes(8 * slots), order: c.order}, cursor{data: c.bytes(4 * slots), order: c.order}
	kinds, offsets := c.bytes(4*columns), c.bytes(4*min(columns, 16)*rows)
	if c.short || columns > 16 {
		return nil
	}
	shares := map[uint64]share{}
	for ids.more() {
		id, row := ids.fixed(8), numbers.fixed(4)-1
		if row >= rows {
			continue // an empty slot
		}
		var s share
		for i := range columns {
			switch kind, offset := c.order.U32(kinds[4*i:]), uint64(c.order.U32(offsets[4*(row*columns+i):])); {
			case kind == entries:
				s.entries = offset
			case kind == abbrevs:
				s.abbrevs = offset
			case kind == stringOffsets:
				s.stringOffsets = offset
			case kind == rangeLists && modern:
				s.rangeLists = offset
			}
		}
		shares[id] = s
	}
	return shares
}

// findSplit returns the unit that u is the skeleton of, or nil.
func (u *unit) findSplit() (split *unit) {
	in := u.info
	name := u.text(u.root[atSplitName], &in.entries)
	if name == "" {
		return nil
	}
	if s, ok := in.bundle().shares[u.splitID]; ok {
		split, _ = u.readSplit(in.bundle().info, s)
		return split
	}
	in.files.Split(under(u.text(u.root[atCompDir], &in.entries), name), func(object *objfile.File) bool {
		info := in.splitInfo(object)
		for next := uint64(0); split == nil && next < info.entries.size; { // type units may come first
			split, next = u.readSplit(info, share{entries: next})
		}
		return split != nil
	})
	return split
}

// readSplit returns the unit at a share if it belongs to the skeleton, and where the next one starts.
func (u *unit) readSplit(info *Info, s share) (*unit, uint64) {
	split := info.readUnitHeader(s.entries)
	if split == nil {
		return nil, info.entries.size
	}
	split.abbrevOffset += s.abbrevs
	split.readRoot()
	if split.tag == 0 || split.splitID != u.splitID {
		return nil, split.end
	}
	if split.version >= 5 { // the tables start after their headers
		length := map[uint8]uint64{4: 4, 8: 12}[split.offsetSize]
		s.stringOffsets, s.rangeLists = s.stringOffsets+length+4, s.rangeLists+length+8
	}
	split.home, split.base = u, u.base
	split.root[atStrOffsetsBase].n, split.root[atRnglistsBase].n = s.stringOffsets, s.rangeLists
	return split, split.end
}
