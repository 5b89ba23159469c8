package jitcode

import (
	"math"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// Clock bounds the times of events that have no exact ones.
type Clock interface {
	// Span returns when an event can have happened, on the recording's clock.
	// Neither bound falls from one event to the next.
	Span(event int) (earliest, latest uint64)
	// Happened is told of an event that is proved to have happened by a time.
	Happened(event int, time uint64)
}

const never = math.MaxUint64

// SetTimes moves the events to the recording's clock.
func (c *Catalog) SetTimes(convert func(uint64) uint64) {
	for i := range c.Events {
		e := &c.Events[i]
		e.Time = convert(e.Time)
		if e.Action == Load {
			c.Codes[e.Code].Time = e.Time
		}
	}
	c.sortEvents()
	c.Clock = nil
}

// KeepOnlyOrder gives up the events' times. They happened in the order of the file.
func (c *Catalog) KeepOnlyOrder() {
	c.dropCloses()
	c.Clock = orderOnly{}
}

// RelateTimes says that the events' times are nanoseconds on another clock.
// The first event came after a time on the recording's clock, which is 0 if none is known.
func (c *Catalog) RelateTimes(after uint64) {
	c.dropCloses()
	c.sortEvents()
	c.Clock = &drifting{events: c.Events, after: after}
}

// dropCloses also drops unloads. Without times, nothing tells which samples came after them.
func (c *Catalog) dropCloses() {
	c.Events = slices.DeleteFunc(c.Events, func(e Event) bool { return e.Action == Close || e.Action == Unload })
}

type orderOnly struct{}

func (orderOnly) Span(int) (earliest, latest uint64) { return 0, never }
func (orderOnly) Happened(int, uint64)               {}

// Two clocks of one machine part by one in driftRatio at most: the kernel corrects no faster.
const driftRatio = 2000

// A drifting clock has an unknown offset, which the evidence narrows from both sides.
type drifting struct {
	events []Event
	after  uint64
	// The event with the time stamp had happened at the time by. by is 0 without any proof.
	stamp, by uint64
}

func (d *drifting) Span(event int) (earliest, latest uint64) {
	stamp := d.events[event].Time
	if d.after != 0 {
		elapsed := stamp - d.events[0].Time
		earliest = d.after + min(elapsed-elapsed/driftRatio, never-d.after)
	}
	elapsed := stamp - min(stamp, d.stamp)
	if d.by == 0 || elapsed > (never-d.by)/2 {
		return earliest, never
	}
	return earliest, d.by + elapsed + elapsed/driftRatio
}

func (d *drifting) Happened(event int, time uint64) {
	if _, latest := d.Span(event); time < latest {
		d.stamp, d.by = d.events[event].Time, time
	}
}

// A watched clock is that of a map whose size the recorder looked at again and again.
type watched struct {
	growth []locate.Growth
	// lines has, for each growth, the number of events that were written by then.
	lines []int
	// buffered is set if the writer holds lines back, so that code can run before its line is seen.
	buffered bool
}

// newWatched takes the offset at which each event's line starts, and the size of the file.
func newWatched(growth []locate.Growth, starts []int64, size int64) *watched {
	w := &watched{growth: growth}
	ragged := 0
	for _, g := range growth {
		lines, atStart := slices.BinarySearch(starts, g.Size)
		w.lines = append(w.lines, lines)
		if !atStart && g.Size != size {
			ragged++
		}
	}
	// A look can fall into the middle of a write, but not often.
	w.buffered = 4*ragged > len(growth)
	return w
}

func (w *watched) Span(event int) (earliest, latest uint64) {
	at := sort.SearchInts(w.lines, event+1)
	if at == len(w.growth) {
		earliest, latest = w.growth[at-1].Latest, never
	} else {
		earliest, latest = w.growth[at].Earliest, w.growth[at].Latest
	}
	if w.buffered {
		earliest = 0
	}
	return earliest, latest
}

func (*watched) Happened(int, uint64) {}
