package held

import (
	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// A watch notes when a map grows, which gives its lines the times that the format lacks.
type watch struct {
	growth []locate.Growth
	// looked is a time at which the map still had its last known size.
	looked uint64
	// void is set once the map was written anew, so that its sizes say nothing of its lines.
	void bool
}

func monotonic() uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // Every kernel has this clock.
	return uint64(t.Nano())
}

// watchMap takes another look at a process's map, if it has one.
func (p *process) watchMap() {
	f := p.perfMap
	if f == nil || f.watch.void {
		return
	}
	w, before := &f.watch, monotonic()
	size := f.size() - f.skip
	var last int64
	if n := len(w.growth); n > 0 {
		last = w.growth[n-1].Size
	}
	switch {
	case size < last || p.runtime != nil && p.runtime.Asking != nil:
		*w = watch{void: true}
	case size > last && f.limit == 0:
		w.growth = append(w.growth, locate.Growth{Earliest: w.looked, Latest: monotonic(), Size: size})
	}
	w.looked = before
}
