package check

import (
	"bytes"
	"debug/elf"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/format/cfi"
	"github.com/jitscope/jitscope/jitdump"
)

// tables holds the line table, the unwind table and the note that wait for the next load.
type tables struct {
	lines  *lineTable
	unwind *unwindTable
	note   *waitingNote
	// bias is what the writer seems to add to line addresses. biased counts the
	// tables that fit their code without it, from the one at biasedAt on.
	bias     uint64
	biased   int
	biasedAt int64
}

func (t *tables) forget() { t.lines, t.unwind, t.note = nil, nil, nil }

type lineTable struct {
	jitdump.DebugInfo
	offset int64
	after  *load // the load before it, if that has its address and no table
}

type unwindTable struct {
	jitdump.UnwindingInfo
	offset int64
}

func (c *dumpChecker) addLines(r *jitdump.Record) error {
	c.dropLines("another table comes first")
	info, err := r.DebugInfo()
	if c.writer.GarbledNames != "" && (err != nil || hasGarbledName(info)) {
		c.add(c.garbledFile, r.Offset, "the file name in the line table for %#x is overwritten with other bytes",
			info.Addr)
		return nil
	}
	if err != nil || len(info.Entries) == 0 {
		return err
	}
	if usesMarker(r.Body, info.Entries) {
		c.add(repeatMarker, r.Offset, "the line table for %#x repeats a file name with the marker FF 00", info.Addr)
	}
	c.tables.lines = &lineTable{DebugInfo: info, offset: r.Offset}
	if c.last != nil && c.last.addr == info.Addr && !c.last.hasLines {
		c.tables.lines.after = c.last
	}
	return nil
}

// hasGarbledName also looks at the addresses: a NUL among the other bytes ends a
// name early, and the rest of it is then read as the next entry.
func hasGarbledName(info jitdump.DebugInfo) bool {
	const far = 1 << 32
	return slices.ContainsFunc(info.Entries, func(e jitdump.DebugEntry) bool {
		return !utf8.ValidString(e.File) || strings.ContainsFunc(e.File, unicode.IsControl) || e.Line < 0 ||
			e.Addr-info.Addr+far > 2*far
	})
}

func usesMarker(body []byte, entries []jitdump.DebugEntry) bool {
	const fixed = 16 // bytes before the first entry, and before each one's name
	for _, e := range entries {
		body = body[fixed:]
		if bytes.HasPrefix(body[fixed:], []byte{0xff, 0}) {
			return true
		}
		body = body[len(e.File)+1:]
	}
	return false
}

// dropLines reports a waiting table that its own load does not follow.
func (c *dumpChecker) dropLines(why string) {
	switch t := c.tables.lines; {
	case t == nil:
	case t.after != nil:
		c.add(lateLines, t.offset, "the line table of %s comes after its load at byte %d", t.after.name, t.after.offset)
	default:
		c.add(strayLines, t.offset, "no load of %#x follows its line table: %s", t.Addr, why)
	}
	c.tables.lines = nil
}

func (c *dumpChecker) addUnwind(r *jitdump.Record) error {
	c.dropUnwind("another table comes first")
	info, err := r.UnwindingInfo()
	// A header alone, or with zeros for entries, asks for the frame pointer.
	if err == nil && !isZero(info.Data[:uint64(len(info.Data))-info.HeaderSize]) {
		info.Data = bytes.Clone(info.Data)
		c.tables.unwind = &unwindTable{info, r.Offset}
	}
	return err
}

func (c *dumpChecker) dropUnwind(why string) {
	if t := c.tables.unwind; t != nil {
		c.add(strayUnwind, t.offset, "no load follows an unwind table: %s", why)
	}
	c.tables.unwind = nil
}

func (c *dumpChecker) attachTables(l *load, record jitdump.Load) {
	if t := c.tables.lines; t != nil && t.Addr == l.addr {
		c.checkLines(t, l)
		c.tables.lines, l.hasLines = nil, true
	}
	c.dropLines("the next is " + l.name)
	if t := c.tables.unwind; t == nil {
		c.checkFrameless(l, record)
	} else if l.size > 0 {
		c.checkUnwind(t, l, record.Code)
	}
	c.checkRoom(c.tables.unwind, l)
	c.tables.unwind = nil
}

func (c *dumpChecker) finishTables() {
	c.dropLines("the file ends")
	c.dropUnwind("the file ends")
	c.dropNote("the file ends")
	if t := &c.tables; t.biased > 0 {
		c.add(lineBias, t.biasedAt, "the addresses in line tables have a bias of %#x added, from this one on (%s)",
			t.bias, count(t.biased, "table"))
	}
}

func (c *dumpChecker) checkLines(t *lineTable, l *load) {
	// An entry at the very end closes the last line.
	outside := func(bias uint64) (entries []jitdump.DebugEntry) {
		return slices.DeleteFunc(slices.Clone(t.Entries), func(e jitdump.DebugEntry) bool {
			return e.Addr-bias-l.addr <= l.size
		})
	}
	stray := outside(0)
	if bias := c.tables.bias; bias != 0 {
		// The bias must explain the table: a few entries that run far past the code are another fault.
		if biased := outside(bias); len(biased) <= len(stray) && len(biased) < len(t.Entries) {
			c.tables.biased++
			if c.tables.biased == 1 {
				c.tables.biasedAt = t.offset
			}
			stray = biased
		}
	}
	if len(stray) == 0 {
		return
	}
	kind := linesOutside
	// An entry a little before the code still gives its first bytes a line.
	const prologue = 64
	if len(stray) == len(t.Entries) && !slices.ContainsFunc(stray, func(e jitdump.DebugEntry) bool {
		return l.addr-e.Addr <= prologue
	}) {
		kind = linesMissCode
	}
	c.add(kind, t.offset,
		"the line table of %s has %d of its %d entries outside the code (%#x to %#x), the first at %#x",
		l.name, len(stray), len(t.Entries), l.addr, l.addr+l.size, stray[0].Addr)
}

func (c *dumpChecker) checkUnwind(t *unwindTable, l *load, code []byte) {
	if m := elf.Machine(c.header.Machine); c.header.BigEndian ||
		m != elf.EM_X86_64 && m != elf.EM_AARCH64 && m != elf.EM_NONE {
		return // package cfi reads no other tables
	}
	const headerVersion = 1 // no CIE starts so: its length is a multiple of 4
	if t.HeaderSize > 0 && t.Data[0] == headerVersion {
		c.add(unwindHeaderFirst, t.offset, "the unwind table of %s has its header first", l.name)
		return
	}
	frames := cfi.Section{Data: t.Data[:uint64(len(t.Data))-t.HeaderSize], Addr: l.addr + (l.size+7)&^7}
	table := cfi.EHFrame(frames, cfi.Section{})
	misses := func(offset int) bool {
		return table.Find(l.addr+uint64(offset), new(cfi.Row)) != nil
	}
	start, found := table.Start()
	switch covered := uint64(sort.Search(int(l.size), misses)); {
	case !found:
		c.add(unwindMissesCode, t.offset, "the unwind table of %s has no readable entry", l.name)
	case start != l.addr:
		c.add(unwindMissesCode, t.offset,
			"the unwind table of %s misses its code: it starts at %#x, and the code at %#x", l.name, start, l.addr)
	case misses(0):
		c.add(unwindMissesCode, t.offset, "the unwind table of %s has no usable rule for its first instruction", l.name)
	case l.size-covered > max(16, l.size/4): // padding and data may follow the instructions
		c.add(unwindShort, t.offset, "the unwind table of %s covers only %d of its %d bytes", l.name, covered, l.size)
	default:
		c.checkPrologue(t, table, l, code)
	}
}
