package check

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
)

// A waitingNote is one of jitlog's notes about the next load.
type waitingNote struct {
	jitnote.Note
	calls []jitnote.Inline
}

func (c *dumpChecker) addNote(r *jitdump.Record) {
	// perf keeps one line table, and a note counts as one.
	c.dropLines("a note comes first")
	note, err := jitnote.Read(r, c.header.BigEndian)
	waiting := &waitingNote{Note: note}
	if err == nil && note.Kind == jitnote.Details {
		waiting.calls, err = note.Inlined()
	}
	switch {
	case err != nil:
		c.add(badNote, r.Offset, "the %v", err)
	case note.Kind == jitnote.Details, note.Kind == jitnote.Moved:
		c.dropNote("another note comes first")
		c.tables.note = waiting
	case note.Kind != jitnote.Unload:
		c.add(badNote, r.Offset, "a note has the unknown kind %d", uint32(note.Kind))
	case note.Size == 0 || note.Addr+note.Size < note.Addr:
		c.add(badNote, r.Offset, "an unload has the impossible range of %d bytes at %#x", note.Size, note.Addr)
	default:
		c.last = nil
	}
}

func (c *dumpChecker) dropNote(why string) {
	if n := c.tables.note; n != nil {
		c.add(badNote, n.Offset, "no load of %#x follows its %v note: %s", n.Addr, n.Kind, why)
	}
	c.tables.note = nil
}

func (c *dumpChecker) attachNote(l *load, pid uint32) {
	n := c.tables.note
	if n == nil || n.Addr != l.addr {
		c.dropNote("the next is " + l.name)
		return
	}
	c.tables.note = nil
	if n.Kind == jitnote.Details {
		c.checkInlined(n, l)
		return
	}
	old := c.loads[loadKey{pid, n.Index}]
	if old == nil || old.now != n.OldAddr || old.size != l.size {
		c.add(badNote, n.Offset, "%s is said to have moved from %#x, where no code has its size and the index %d",
			l.name, n.OldAddr, n.Index)
		return
	}
	c.Functions--
	if c.last == old {
		c.last = nil
	}
}

func (c *dumpChecker) checkInlined(n *waitingNote, l *load) {
	slices.SortStableFunc(n.calls, func(a, b jitnote.Inline) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
	})
	var open []jitnote.Inline
	for _, in := range n.calls {
		for len(open) > 0 && open[len(open)-1].End <= in.Start {
			open = open[:len(open)-1]
		}
		switch {
		case in.Name == "" || in.Start > in.End || uint64(in.End) > l.size:
			c.add(badInline, n.Offset, "the call of %s inlined into %s has no name, or lies outside its %d bytes",
				quote(in.Name), l.name, l.size)
		case len(open) > 0 && in.End > open[len(open)-1].End:
			c.add(badInline, n.Offset, "in %s, the inlined %s starts inside %s and ends outside it",
				l.name, quote(in.Name), quote(open[len(open)-1].Name))
		default:
			open = append(open, in)
		}
	}
}
