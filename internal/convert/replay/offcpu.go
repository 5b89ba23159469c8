package replay

import (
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
	thread     *thread
	start, end uint64 // end is 0 while it lasts
	stack      int32
	cut        model.Cut
}

// offCPU pairs the stack at which a thread left its CPU with the record of its return.
type offCPU struct {
	event int
	waits []wait
	open  map[*thread]int // indexes into waits
}

func isOffCPU(e *perfdata.Event) bool { return e.Name == perfdata.OffCPUEvent }

// outranks reports whether outputs should show one event rather than the other.
func outranks(e, other model.Event) bool {
	if e.OffCPU != other.OffCPU && e.Samples > 0 && other.Samples > 0 {
		return other.OffCPU
	}
	return e.Samples > other.Samples
}

func (r *replayer) leaveCPU(t *thread, event int, time uint64, stack int32, cut model.Cut) {
	o := &r.offCPU
	if o.open == nil {
		o.open, o.event = map[*thread]int{}, event
	}
	next := wait{thread: t, start: time, stack: stack, cut: cut}
	if at, lost := o.open[t]; lost {
		o.waits[at] = next // the record of its return was dropped, so its length is not known
		return
	}
	o.open[t], o.waits = len(o.waits), append(o.waits, next)
}

func (r *replayer) switched(record *perfdata.Record) {
	const preempted = 1 << 14
	o := &r.offCPU
	_, tid, _ := record.Origin()
	t := r.threads[tid]
	at, waiting := o.open[t]
	switch {
	case !waiting:
		return
	case record.Misc&perfdata.MiscSwitchOut == 0:
		o.waits[at].end = record.Time
	case record.Misc&preempted != 0: // it could have run on
		o.waits[at].end = o.waits[at].start
	default:
		return
	}
	delete(o.open, t)
}

// addBlockedTime turns the waits into samples of equal weight, because most outputs count samples.
// What is left over of a wait counts towards the thread's next one at that stack.
func (r *replayer) addBlockedTime() {
	o := &r.offCPU
	if o.open == nil {
		return
	}
	event := &r.profile.Events[o.event]
	event.IsTime, event.OffCPU = true, true
	var total float64
	last := r.lastTime()
	for i := range o.waits {
		w := &o.waits[i]
		if w.end == 0 && w.thread.End == 0 {
			w.end = last
		}
		w.end = max(w.end, w.start)
		total += float64(w.end - w.start)
	}
	interval := offCPUInterval * (uint64(total/offCPUInterval/maxOffCPUSamples) + 1)
	type place struct {
		thread *thread
		stack  int32
	}
	carried := map[place]uint64{}
	for _, w := range o.waits {
		at := place{w.thread, w.stack}
		owed, seen := carried[at]
		if !seen {
			owed = interval / 2 // round to the nearest
		}
		length := w.end - w.start
		for n := range length/interval + (length%interval+owed)/interval {
			r.appendSample(w.thread, o.event, w.start+(n+1)*interval-owed, interval, w.stack, w.cut)
		}
		carried[at] = (length%interval + owed) % interval
	}
}

// lastTime returns when the recording ended, as far as it tells.
func (r *replayer) lastTime() (last uint64) {
	if span := r.file.Features[perfdata.FeatureSampleTime]; len(span) >= 16 {
		return r.file.Order.U64(span[8:])
	}
	for _, w := range r.offCPU.waits {
		last = max(last, w.start, w.end)
	}
	return last
}
