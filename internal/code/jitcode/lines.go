package jitcode

import (
	"cmp"
	"slices"
	"sort"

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

// Lines returns the code's line table, with the writer's bias removed.
func (c *Code) Lines() Lines {
	entries := c.entries()
	lines := make(Lines, len(entries))
	for i, e := range entries {
		lines[i] = Line{Offset: int64(e.Addr - c.Addr - c.Source.bias), File: e.File, Line: e.Line}
		if c.Source.Header.Pad == v8Pad {
			lines[i].Column = e.Discriminator
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(a.Offset, b.Offset) })
	return lines
}

// entries returns the table as far as it is readable. A bad one costs only lines.
func (c *Code) entries() (entries []jitdump.DebugEntry) {
	if c.lines == 0 {
		return nil
	}
	_ = c.Source.withRecord(c.lines, func(r *jitdump.Record) error {
		info, err := r.DebugInfo()
		if entries = info.Entries; err != nil || slices.ContainsFunc(entries, c.garbled) {
			entries = c.repairEntries(r.Body)
		}
		return nil
	})
	return entries
}

// near reports whether a line entry's address can belong to the code.
func (c *Code) near(addr uint64) bool {
	const slack = 4096
	return addr-c.Addr+slack <= c.Size+2*slack
}

func (c *Code) garbled(e jitdump.DebugEntry) bool {
	return !c.near(e.Addr) || !isText(e.File) || (e.File == "" && e.Line != 0 && c.Source.Header.Pad == v8Pad)
}
