package jitcode

import (
	"math"

	"github.com/jitscope/jitscope/internal/format/jitnote"
	"github.com/jitscope/jitscope/jitdump"
)

// noted is what a dump's note says of some code. The inlined calls are read on demand.
type noted struct {
	offset int64
	tier   string
}

func (x *indexer) addNote(r *jitdump.Record) error {
	note, err := jitnote.Read(r, x.Header.BigEndian)
	if err != nil {
		return err
	}
	switch note.Kind {
	case jitnote.Details, jitnote.Moved:
		x.note = note
	case jitnote.Unload:
		end := note.Addr + min(note.Size, math.MaxUint64-note.Addr)
		x.Events = append(x.Events, Event{Time: r.Time, Addr: note.Addr, From: end, PID: note.PID, Action: Unload})
	}
	return nil
}

// applyNote gives the waiting note to a load. It reports whether that is only earlier code in a new place.
func (x *indexer) applyNote(r *jitdump.Record, l jitdump.Load) (moved bool) {
	note := x.note
	x.note = jitnote.Note{}
	if note.Addr != l.Addr {
		return false
	}
	if note.Kind == jitnote.Details {
		if x.notes == nil {
			x.notes = map[int64]noted{}
		}
		x.notes[r.Offset] = noted{note.Offset, note.Tier}
		return false
	}
	id, found := x.findMoved(note.OldAddr, note.Index)
	if !found || x.Codes[id].Size != uint64(len(l.Code)) {
		return false
	}
	x.indexes[id] = l.Index
	x.move(id, r.Time, jitdump.Move{PID: l.PID, OldAddr: note.OldAddr, NewAddr: l.Addr})
	return true
}

// Tier returns the name of the tier that a dump gives the code, or "".
func (c *Code) Tier() string {
	if d, ok := c.Catalog.Source.(*Dump); ok {
		return d.notes[d.loads[c.Number].offset].tier
	}
	return ""
}

// Inlined returns the inlined calls that a dump lists for the code.
func (c *Code) Inlined() (calls []jitnote.Inline) {
	d, ok := c.Catalog.Source.(*Dump)
	if !ok || d.notes[d.loads[c.Number].offset].offset == 0 {
		return nil
	}
	err := d.withRecord(d.notes[d.loads[c.Number].offset].offset, func(r *jitdump.Record) error {
		note, err := jitnote.Read(r, d.Header.BigEndian)
		if err == nil {
			calls, err = note.Inlined()
		}
		return err
	})
	if err != nil {
		return nil // With a call missing, its lines would count for another function.
	}
	return calls
}
