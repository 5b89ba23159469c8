package jitcode

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jitscope/jitscope/jitdump"
)

// Line is the source position from Offset up to the next Line. A Line of 0 means none.
type Line struct {
	Offset       int64 // from the code's start, which it may precede
	File         string
	Line, Column int32
}

// Lines is a function's line table, by offset.
type Lines []Line

// At returns the position of the code at offset.
func (l Lines) At(offset uint64) (Line, bool) {
	i := sort.Search(len(l), func(i int) bool { return l[i].Offset > int64(offset) }) - 1
	if i < 0 || l[i].Line <= 0 {
		return Line{}, false
	}
	return l[i], true
}

// Lines implements Source.
func (d *Dump) Lines(c *Code) Lines {
	if d.screen == nil || d.loads[c.Number].lines == 0 {
		return d.writtenLines(c)
	}
	return d.screen(c)
}

// writtenLines removes the writer's bias.
func (d *Dump) writtenLines(c *Code) Lines {
	entries := d.entries(c)
	lines := make(Lines, len(entries))
	for i, e := range entries {
		lines[i] = Line{Offset: int64(e.Addr - c.Addr - d.bias), File: e.File, Line: e.Line}
		if d.dialect.Columns {
			lines[i].Column = e.Discriminator
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.Offset, b.Offset) })
	return lines
}

// entries returns the table as far as it is readable. A bad one costs only lines.
func (d *Dump) entries(c *Code) (entries []jitdump.DebugEntry) {
	if d.loads[c.Number].lines == 0 {
		return nil
	}
	garbled := func(e jitdump.DebugEntry) bool {
		return !c.IsNear(e.Addr) || !IsText(e.File) || e.File == "" && e.Line != 0
	}
	_ = d.withRecord(d.loads[c.Number].lines, func(r *jitdump.Record) error { // An error leaves no entries.
		info, err := r.DebugInfo()
		switch {
		case err == nil && (d.dialect.Exact || !slices.ContainsFunc(info.Entries, garbled)):
			entries = info.Entries
		case d.repairer != nil:
			entries = d.repairer.Repair(c, r.Body)
		default:
			entries = salvage(c, info.Entries, err == nil)
		}
		return nil
	})
	return entries
}

// salvage keeps the entries up to the first that cannot be the code's.
func salvage(c *Code, entries []jitdump.DebugEntry, whole bool) []jitdump.DebugEntry {
	for i, e := range entries {
		if !c.IsNear(e.Addr) {
			return EndEarly(entries[:i])
		}
		// A name that is only not UTF-8 is a path in another encoding.
		if strings.ContainsFunc(e.File, unicode.IsControl) {
			entries[i] = jitdump.DebugEntry{Addr: e.Addr}
		}
	}
	if !whole {
		return EndEarly(entries)
	}
	return entries
}

// EndEarly keeps the last good entry of a damaged table from covering the unknown rest.
func EndEarly(entries []jitdump.DebugEntry) []jitdump.DebugEntry {
	if len(entries) == 0 {
		return nil
	}
	return append(entries, jitdump.DebugEntry{Addr: entries[len(entries)-1].Addr + 1})
}

// IsNear reports whether a line entry's address can belong to the code.
func (c *Code) IsNear(addr uint64) bool {
	const slack = 4096
	return addr-c.Addr+slack <= c.Size+2*slack
}

// IsText reports whether a file name in a line table looks unharmed.
func IsText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}
