package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
)

// A field is the place in an entry of an attribute that is of use here.
type field uint8

const (
	unused field = iota
	atName
	atLinkage
	atOrigin // the abstract origin or the specification
	atLowPC
	atHighPC
	atRanges
	atDeclFile
	atDeclLine
	atDeclColumn
	atCallFile
	atCallLine
	atCallColumn
	atDeclaration
	atLanguage
	atCompDir
	atStmtList
	atStrOffsetsBase
	atAddrBase
	atRnglistsBase
	atSplitName
	atSplitID
	atRangesBase
	fieldCount
)

var standardFields = [...]field{
	dwarf.AttrName: atName, dwarf.AttrLinkageName: atLinkage,
	dwarf.AttrAbstractOrigin: atOrigin, dwarf.AttrSpecification: atOrigin,
	dwarf.AttrLowpc: atLowPC, dwarf.AttrHighpc: atHighPC, dwarf.AttrRanges: atRanges,
	dwarf.AttrDeclFile: atDeclFile, dwarf.AttrDeclLine: atDeclLine, dwarf.AttrDeclColumn: atDeclColumn,
	dwarf.AttrCallFile: atCallFile, dwarf.AttrCallLine: atCallLine, dwarf.AttrCallColumn: atCallColumn,
	dwarf.AttrDeclaration: atDeclaration, dwarf.AttrLanguage: atLanguage,
	dwarf.AttrCompDir: atCompDir, dwarf.AttrStmtList: atStmtList, dwarf.AttrDwoName: atSplitName,
	dwarf.AttrStrOffsetsBase: atStrOffsetsBase, dwarf.AttrAddrBase: atAddrBase, dwarf.AttrRnglistsBase: atRnglistsBase,
}

func fieldOf(attribute uint64) field {
	if attribute < uint64(len(standardFields)) {
		return standardFields[attribute]
	}
	switch attribute { // the extensions that later versions took up
	case 0x2007:
		return atLinkage
	case 0x2130:
		return atSplitName
	case 0x2131:
		return atSplitID
	case 0x2132:
		return atRangesBase
	case 0x2133:
		return atAddrBase
	}
	return unused
}

// An entry holds the useful attributes of a debugging information entry.
type entry [fieldCount]value

type attribute struct {
	constant int64
	form     form
	size     int8
	field    field
}

// An abbrev is the layout that entries with its code share.
type abbrev struct {
	code       uint64
	attributes []attribute
	// Most entries are only skipped: by lead bytes, and then by the attributes from rest on.
	lead, rest int32
	fields     uint32 // a bit for each field that it has
	tag        dwarf.Tag
	children   bool
}

func (a *abbrev) has(f field) bool { return a.fields&(1<<f) != 0 }

func (a *abbrev) hasCode() bool { return a.has(atRanges) || a.has(atLowPC) && a.has(atHighPC) }

// abbrevs is a table in order of codes.
type abbrevs []abbrev

func (t abbrevs) find(code uint64) *abbrev {
	if i := code - 1; i < uint64(len(t)) && t[i].code == code {
		return &t[i]
	}
	return t.search(code)
}

func (t abbrevs) search(code uint64) *abbrev {
	if i, found := slices.BinarySearchFunc(t, code, func(a abbrev, code uint64) int {
		return cmp.Compare(a.code, code)
	}); found {
		return &t[i]
	}
	return nil
}

// readAbbrevs reads a table, or only the one abbreviation with the code only, if that is not 0.
func readAbbrevs(s *section, offset uint64, f format, only uint64) (table abbrevs) {
	whole := s.parse(offset, 8<<10, "table", func(c *cursor) {
		table = table[:0]
		var pool []attribute
		for code := c.uleb(); code != 0; code = c.uleb() {
			if cap(pool)-len(pool) < 24 {
				pool = make([]attribute, 0, 24+min(len(table), 64)*8)
			}
			a := readAbbrev(c, f, pool[len(pool):])
			a.code = code
			if only == 0 || only == code {
				table = append(table, a)
				pool = a.attributes
			}
			if only == code {
				break
			}
		}
	})
	if !whole {
		return nil
	}
	slices.SortFunc(table, func(a, b abbrev) int { return cmp.Compare(a.code, b.code) })
	return table
}

func readAbbrev(c *cursor, f format, room []attribute) abbrev {
	a := abbrev{tag: dwarf.Tag(c.uleb()), children: c.u8() != 0, attributes: room}
	for {
		name, of := c.uleb(), form(c.uleb())
		if name == 0 {
			return a
		}
		at := attribute{form: of, size: f.size(of), field: fieldOf(name)}
		if of == formImplicitConst {
			at.constant = c.sleb()
		}
		if at.size >= 0 && int(a.rest) == len(a.attributes) {
			a.lead, a.rest = a.lead+int32(at.size), a.rest+1
		}
		a.attributes = append(a.attributes, at)
		a.fields = a.fields | 1<<at.field
	}
}

func (c *cursor) skipEntry(f format, a *abbrev) {
	c.skip(uint64(a.lead))
	for _, at := range a.attributes[a.rest:] {
		switch {
		case at.size >= 0:
			c.skip(uint64(at.size))
		case at.form == formExprloc:
			c.skip(c.uleb())
		default:
			c.value(f, at.form, at.size)
		}
	}
}

// readEntry reads the attributes at the cursor, whose data starts at origin in its section.
func (c *cursor) readEntry(f format, a *abbrev, origin uint64, e *entry) {
	*e = entry{}
	for _, at := range a.attributes {
		v := c.value(f, at.form, at.size)
		switch v.form {
		case formImplicitConst:
			v.n = uint64(at.constant)
		case formString:
			v.n += origin
		}
		e[at.field] = v
	}
}
