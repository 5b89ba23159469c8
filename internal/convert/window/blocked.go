package window

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

const (
	// Blocked time becomes a sample each millisecond, or less often if that would make too many.
	offCPUInterval   = 1_000_000
	maxOffCPUSamples = 200_000
)

// A wait is a span for which a thread was blocked.
type wait struct {
	thread     *image.Thread
	start, end uint64 // end is 0 while it lasts
	stack      stack
}

// blocked pairs the stack at which a thread left its CPU with the record of its return.
type blocked struct {
	event *perfdata.Event
	waits []wait
	open  map[*image.Thread]int // indexes into waits
}

// Block notes that a thread left its CPU with the sample's stack.
func (w *Window) Block(s *Sample) {
	b := &w.blocked
	if b.open == nil {
		b.open, b.event = map[*image.Thread]int{}, s.Event
	}
	w.disordered = true
	ticket := w.stacks.queue(w.number(s.Thread), s.Frames, s.Cut)
	next := wait{thread: s.Thread, start: s.Time, stack: stack{ticket, s.Cut}}
	if at, lost := b.open[s.Thread]; lost {
		b.waits[at] = next // The record of its return was dropped, so its length is not known.
		return
	}
	b.open[s.Thread] = len(b.waits)
	b.waits = append(b.waits, next)
}

// Switched takes in a thread's perfdata.RecordSwitch.
func (w *Window) Switched(t *image.Thread, record *perfdata.Record) {
	b := &w.blocked
	at, waiting := b.open[t]
	switch {
	case !waiting:
		return
	case record.Misc&perfdata.MiscSwitchOut == 0:
		b.waits[at].end = record.Time
	case record.Misc&perfdata.MiscPreempted != 0: // It could have run on.
		b.waits[at].end = b.waits[at].start
	default:
		return
	}
	delete(b.open, t)
}

// endWaits ends the waits at a time, and returns those that go on as samples for the next window.
// With an end of 0, they last as long as anything is known to have.
func (w *Window) endWaits(end uint64, tree *model.Tree, nodes []int32) (lasting []Sample) {
	b := &w.blocked
	if end == 0 {
		for _, wait := range b.waits {
			end = max(end, wait.start, wait.end)
		}
	}
	for i := range b.waits {
		wait := &b.waits[i]
		wait.stack.id = nodes[wait.stack.id]
		if wait.end == 0 && wait.thread.End == 0 {
			wait.end = end
			frames := framesOf(tree, wait.stack.id)
			lasting = append(lasting, Sample{b.event, wait.thread, end, 0, frames, wait.stack.cut})
		}
		wait.end = max(wait.end, wait.start)
	}
	return lasting
}

func framesOf(tree *model.Tree, node int32) (frames []image.Frame) {
	for ; node != model.None && tree.Item[node] != model.TruncatedSite; node = tree.Parent[node] {
		frames = append(frames, image.Frame{Site: tree.Item[node]})
	}
	return frames
}

// addBlockedTime turns the waits into samples of equal weight.
// What is left over of a wait counts towards the thread's next one at that stack.
func (w *Window) addBlockedTime() {
	var total float64
	for _, wait := range w.blocked.waits {
		total += float64(wait.end - wait.start)
	}
	interval := offCPUInterval * (uint64(total/offCPUInterval/maxOffCPUSamples) + 1)
	type place struct {
		thread *image.Thread
		node   int32
	}
	carried := map[place]uint64{}
	for _, wait := range w.blocked.waits {
		at := place{wait.thread, wait.stack.id}
		owed, seen := carried[at]
		if !seen {
			owed = interval / 2 // This rounds to the nearest.
		}
		event, thread := w.events.number(w.blocked.event), w.number(wait.thread)
		length := wait.end - wait.start
		for n := range length/interval + (length%interval+owed)/interval {
			w.append(event, thread, wait.start+(n+1)*interval-owed, interval, wait.stack)
		}
		carried[at] = (length%interval + owed) % interval
	}
}
