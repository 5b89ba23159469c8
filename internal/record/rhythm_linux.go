package record

import "time"

const (
	// leastBeats keeps the switching of signals rare, since it takes two system calls for each CPU.
	leastBeats = 16
	// offBeat is how far an interrupt's delay may move a sample.
	offBeat = 100 * time.Microsecond
)

// A rhythm tells when one thread's samples can be foreseen, so that a timer can stand in for their signals.
// A signal is sent by the sampled CPU. In a virtual machine that nearly doubles the pause, and a program
// that paces itself by the clock then falls into step with the samples.
type rhythm struct {
	period time.Duration
	thread int32
	latest uint64
	beats  int
}

func (r *rhythm) add(thread int32, at uint64) {
	gap := time.Duration(at - r.latest)
	if thread == r.thread && (gap-r.period).Abs() <= offBeat {
		r.beats++
	} else {
		r.beats = 0
	}
	r.thread, r.latest = thread, at
}

// wait returns the time until the next sample should be there, or 0 if that is not known.
func (r *rhythm) wait(now uint64) time.Duration {
	// The kernel takes about this long to write a sample.
	const writing = 15 * time.Microsecond
	due := r.period - time.Duration(now-r.latest)
	if r.beats < leastBeats || due < -offBeat {
		return 0
	}
	return max(due, 0) + writing
}
