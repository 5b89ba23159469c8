package jitcode

import (
	"math"
	"slices"

	"github.com/jitscope/jitscope/internal/code/addrmap"
)

// One sampled address in excused may lie in code that the runtime never lists.
// If more lie in code that cannot have been loaded yet, the clock is wrong about that.
const excused = 100

// An ordered cursor serves a catalog without exact times. The events below sure
// have happened, those from possible on have not, and the rest may have.
type ordered struct {
	catalog        *Catalog
	index          *index
	space          Space
	sure, possible int
	// frozen is set in a child that has only what its parent had at the fork.
	frozen bool
	// evicted holds, for ranges that a file has replaced, the first event that can have come afterwards.
	evicted addrmap.Map[int]
	// These count the sampled addresses that fit the clock's earliest times, and those that do not.
	fitting, tooEarly int
	buffer            []int32
}

func newOrdered(c *Catalog, s Space) *ordered {
	return &ordered{catalog: c, index: c.indexed(), space: s}
}

func (o *ordered) Advance(time uint64) bool {
	clock, count := o.catalog.Clock, len(o.catalog.Events)
	if o.frozen {
		return false
	}
	possible := o.possible
	for ; possible < count; possible++ {
		if earliest, _ := clock.Span(possible); earliest > time {
			break
		}
	}
	o.allow(possible)
	sure := o.sure
	for ; sure < count; sure++ {
		if _, latest := clock.Span(sure); latest > time {
			break
		}
	}
	o.settle(sure)
	return o.sure == count
}

// allow makes the events below n possible.
func (o *ordered) allow(n int) {
	const many = 4096
	if n-o.possible > many {
		o.possible = n
		o.space.Changed(0, math.MaxUint64)
	}
	for ; o.possible < n; o.possible++ {
		o.changed(o.possible)
	}
}

// settle makes the events below n sure.
func (o *ordered) settle(n int) {
	o.allow(n)
	for ; o.sure < n; o.sure++ {
		if o.index.contested[o.sure] {
			o.changed(o.sure)
		}
	}
}

func (o *ordered) changed(event int) {
	e := &o.catalog.Events[event]
	o.space.Changed(e.Addr, o.catalog.end(e))
}

// candidates returns the last sure event that covers an address, if any, and then those below end.
func (o *ordered) candidates(addr uint64, end int) (events []int32, whole bool) {
	evicted, isEvicted := o.evicted.Find(addr)
	counts := func(event int32) bool {
		return (!isEvicted || int(event) >= evicted.Value) && o.space.Owns(&o.catalog.Events[event])
	}
	o.buffer, whole = o.index.around(o.buffer[:0], addr, o.sure, end, counts)
	if len(o.buffer) > 1 && int(o.buffer[0]) < o.sure && o.isFreed(o.buffer[0]) {
		return o.buffer[1:], whole
	}
	return o.buffer, whole
}

// isFreed reports whether other code has surely been loaded across the start of an event's.
// What is left of that can no longer run. Code wholly inside it may only be a part with a name of its own.
func (o *ordered) isFreed(event int32) bool {
	events := o.catalog.Events
	start := events[event].Addr
	crosses := func(other int32) bool { return events[other].Addr < start && o.space.Owns(&events[other]) }
	var storage [1]int32
	last, _ := o.index.around(storage[:0], start, o.sure, o.sure, crosses)
	return len(last) > 0 && last[0] > event
}

func (o *ordered) At(addr uint64) Finding {
	c := o.catalog
	events, whole := o.candidates(addr, o.possible)
	if len(events) == 0 && o.frozen && c.NamesOnly {
		// A child may go on writing to the map that it inherited.
		events, whole = o.candidates(addr, len(c.Events))
	}
	if len(events) == 0 {
		return Finding{}
	}
	first := &c.Events[events[0]]
	differs := func(event int32) bool {
		e := &c.Events[event]
		if c.NamesOnly {
			return c.Codes[e.Code].Name() != c.Codes[first.Code].Name()
		}
		return e.Code != first.Code || e.Addr != first.Addr
	}
	if !whole || slices.ContainsFunc(events[1:], differs) {
		return Finding{Doubt: o.index.doubt(events, !whole)}
	}
	return Finding{Code: &c.Codes[first.Code], Base: first.Addr}
}

// Ran draws on the fact that code cannot run before it is loaded.
func (o *ordered) Ran(addr, time uint64) {
	_, unordered := o.catalog.Clock.(orderOnly)
	if o.frozen || unordered && o.catalog.Shared { // Each writer's buffer lands when it is full.
		return
	}
	events, _ := o.candidates(addr, len(o.catalog.Events))
	if len(events) == 0 {
		return
	}
	first := int(events[0])
	if first < o.possible {
		o.fitting++
	} else {
		o.tooEarly++
		if o.tooEarly*excused <= o.fitting {
			return
		}
		o.allow(len(o.catalog.Events))
	}
	o.prove(first, time)
}

func (o *ordered) prove(event int, time uint64) {
	if event >= o.sure && !o.frozen {
		o.settle(event + 1)
		o.catalog.Clock.Happened(event, time)
	}
}

func (o *ordered) Saw(addr uint64, name string, time uint64) bool {
	event := o.index.first(addr, name)
	o.prove(event, time)
	return event >= 0
}

func (o *ordered) Evict(start, end uint64) { o.evicted.Set(start, end, o.possible) }

func (o *ordered) Fork(child Space, goesOn bool) Cursor {
	forked := *o
	forked.space, forked.buffer = child, nil
	forked.frozen = o.frozen || !goesOn
	forked.evicted = o.evicted.Clone()
	return &forked
}
