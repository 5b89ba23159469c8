package jitcode

import (
	"math"
	"sort"

	"github.com/jitscope/jitscope/internal/code/addrmap"
)

// Space is the process that a Cursor serves.
type Space interface {
	// Owns reports whether an event is about this process's memory.
	Owns(*Event) bool
	// Changed is told of addresses for which Cursor.At may now give another answer.
	Changed(start, end uint64)
}

// Cursor follows a Catalog through the life of one process.
type Cursor interface {
	// Advance moves on to a time, and reports whether every event has happened by then.
	Advance(time uint64) (ended bool)
	// At returns what is at an address now.
	At(addr uint64) Finding
	// Ran is told of an address at which the process surely ran generated code.
	Ran(addr, time uint64)
	// Saw is told of code that another source has seen loaded by a time.
	// It reports whether this one lists that code too.
	Saw(addr uint64, name string, time uint64) bool
	// Evict forgets the code in a range, which a file's mapping has replaced.
	Evict(start, end uint64)
	// Fork returns the cursor of a child. Unless that goes on with the catalog, later events are not its own.
	Fork(child Space, goesOn bool) Cursor
}

// Finding is the code at an address. With neither Code nor Doubt, there is none.
type Finding struct {
	Code *Code
	// Base is where Code starts. Since is when it came there, or 0 if that is not known.
	Base, Since uint64
	Doubt       *Doubt
	// Unloaded is set where there is no code, because the runtime said that it is gone.
	Unloaded bool
}

// Found reports whether there is any code.
func (f Finding) Found() bool { return f.Code != nil || f.Doubt != nil }

// Doubt is the functions that had an address, where nothing tells which one a sample hit.
type Doubt struct {
	Codes []*Code // in the order of their loads
	// More is set if there were too many to list.
	More bool
}

// Follow returns a cursor for a process that began at a time.
func (c *Catalog) Follow(s Space, start uint64) Cursor {
	if c.Clock != nil {
		return newOrdered(c, s)
	}
	// Events from before the process are those of a program that it replaced.
	first := sort.Search(len(c.Events), func(i int) bool { return c.Events[i].Time >= start })
	return &timed{catalog: c, space: s, next: first, end: math.MaxInt}
}

// A timed cursor applies each event at its time.
type timed struct {
	catalog   *Catalog
	space     Space
	next, end int
	// placed holds indexes of events. Pointers would burden the collector with a runtime's many functions.
	placed addrmap.Map[int32]
}

func (t *timed) Advance(time uint64) bool {
	events := t.catalog.Events
	for ; t.next < min(t.end, len(events)) && events[t.next].Time <= time; t.next++ {
		if e := &events[t.next]; t.space.Owns(e) {
			t.apply(e)
		}
	}
	return t.next == len(events)
}

func (t *timed) apply(e *Event) {
	c := t.catalog
	isSame := func(old int32) bool { return c.Events[old].Code == e.Code && c.Events[old].Action != Unload }
	if e.Action == Close {
		t.placed = addrmap.Map[int32]{}
		t.space.Changed(0, math.MaxUint64)
		return
	}
	if e.Action == Unload {
		t.placed.Set(e.Addr, e.From, int32(t.next))
		t.space.Changed(e.Addr, e.From)
		return
	}
	if e.Action == Free {
		t.placed.Remove(e.Addr, c.end(e), isSame)
		t.space.Changed(e.Addr, c.end(e))
		return
	}
	if e.Action == Move {
		end := e.From + c.Codes[e.Code].Size
		t.placed.Remove(e.From, end, isSame)
		t.space.Changed(e.From, end)
	}
	t.placed.Set(e.Addr, c.end(e), int32(t.next))
	t.space.Changed(e.Addr, c.end(e))
}

func (t *timed) At(addr uint64) Finding {
	r, ok := t.placed.Find(addr)
	if !ok {
		return Finding{}
	}
	e := &t.catalog.Events[r.Value]
	if e.Action == Unload {
		return Finding{Unloaded: true}
	}
	return Finding{Code: &t.catalog.Codes[e.Code], Base: e.Addr, Since: e.Time}
}

func (*timed) Ran(uint64, uint64) {}

func (t *timed) Saw(addr uint64, name string, _ uint64) bool {
	return t.catalog.indexed().first(addr, name) >= 0
}

func (t *timed) Evict(start, end uint64) { t.placed.Remove(start, end, nil) }

func (t *timed) Fork(child Space, goesOn bool) Cursor {
	forked := &timed{catalog: t.catalog, space: child, next: t.next, end: t.end, placed: t.placed.Clone()}
	if !goesOn {
		forked.end = t.next
	}
	return forked
}
