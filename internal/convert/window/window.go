// Package window gathers samples, and cuts them into a profile. A conversion
// is one window, and a recording that never ends has many.
//
// A Window belongs to one goroutine. It interns stacks on another, which Close and Discard end.
package window

import (
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Options says which samples a window takes. The zero value takes all.
type Options struct {
	PIDs  []int32 // these processes and their descendants
	Event string
}

// Sample is a sample whose stack has been walked.
type Sample struct {
	Event        *perfdata.Event
	Thread       *image.Thread
	Time, Period uint64
	Frames       []image.Frame // leaf first
	Cut          model.Cut
}

// Window is the samples of a span of time.
type Window struct {
	images  *image.Registry
	options Options

	// Until Close, these columns hold a stack's ticket, and numbers in events and threads.
	samples model.Samples
	stacks  *treeBuilder
	events  eventTable
	threads []*image.Thread
	numbers map[*image.Thread]int32
	chosen  map[*image.Program]bool
	blocked blocked
	// disordered is set if stacks were not queued in the order of their samples.
	disordered bool
}

// New returns an empty window. The caller ends it with Close or Discard.
func New(images *image.Registry, options Options) *Window {
	return &Window{
		images: images, options: options, stacks: newTreeBuilder(), events: newEventTable(options.Event),
		numbers: map[*image.Thread]int32{}, chosen: map[*image.Program]bool{},
	}
}

// Takes reports whether the options let in a sample of this event and program.
func (w *Window) Takes(e *perfdata.Event, p *image.Program) bool {
	return w.events.number(e) != model.None && w.isChosen(p)
}

func (w *Window) isChosen(p *image.Program) bool {
	if len(w.options.PIDs) == 0 {
		return true
	}
	chosen, known := w.chosen[p]
	if !known {
		chosen = slices.Contains(w.options.PIDs, p.PID) || p.Parent != nil && w.isChosen(p.Parent)
		w.chosen[p] = chosen
	}
	return chosen
}

func (w *Window) number(t *image.Thread) int32 {
	n, known := w.numbers[t]
	if !known {
		n = int32(len(w.threads))
		w.numbers[t] = n
		w.threads = append(w.threads, t)
	}
	return n
}

// Add adds a sample that the window takes, and returns a number for Restack.
func (w *Window) Add(s *Sample) int {
	thread := w.number(s.Thread)
	ticket := w.stacks.queue(thread, s.Frames, s.Cut)
	w.append(w.events.number(s.Event), thread, s.Time, s.Period, stack{ticket, s.Cut})
	return w.samples.Len() - 1
}

// Restack gives a sample another stack.
func (w *Window) Restack(sample int, frames []image.Frame, cut model.Cut) {
	w.samples.Stack[sample] = w.stacks.queue(w.samples.Thread[sample], frames, cut)
	w.samples.Cut[sample] = cut
	w.disordered = true
}

// A stack has a ticket as its id while the window is open, and then a node.
type stack struct {
	id  int32
	cut model.Cut
}

func (w *Window) append(event int, thread int32, time, period uint64, s stack) {
	c := &w.samples
	c.Time = model.Append(c.Time, time)
	c.Period = model.Append(c.Period, period)
	c.Stack = model.Append(c.Stack, s.id)
	c.Thread = model.Append(c.Thread, thread)
	c.Event = model.Append(c.Event, uint16(event))
	c.Cut = model.Append(c.Cut, s.cut)
}

// Discard ends a window that is not wanted. After Close it does nothing.
func (w *Window) Discard() { w.stacks.finish() }
