package record

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// A timetable says when sampling starts and when windows end. It needs session.rings while sampling lasts.
type timetable struct {
	sampling, isOver bool
	// These are on the recording's clock, and 0 for never.
	start, nextCut, end uint64
}

func (s *session) startTimetable() {
	t, began := &s.timetable, now(unix.CLOCK_MONOTONIC)
	t.sampling = !s.startsPaused()
	if s.Delay > 0 {
		t.start = began + uint64(s.Delay)
	}
	if s.Every > 0 {
		t.nextCut = began + uint64(s.Delay+s.Every)
	}
	if s.Duration > 0 {
		t.end = began + uint64(s.Duration)
	}
	if s.Toggles != nil {
		s.Notify(fmt.Sprintf("Paused. kill -USR1 %d starts and stops the sampling.", os.Getpid()))
	}
}

// endTimetable keeps the last rounds from starting anything.
func (s *session) endTimetable() {
	s.rings.Lock()
	defer s.rings.Unlock()
	s.timetable = timetable{isOver: true}
}

// untilNext is how long the recorder may sleep.
func (t *timetable) untilNext() time.Duration {
	next := t.start
	if next == 0 {
		next = t.nextCut
	}
	if next == 0 {
		return time.Hour
	}
	return max(time.Duration(next-now(unix.CLOCK_MONOTONIC)), 0)
}

// keepTimetable is called before each round. It returns the time at which a window ends with that round, or 0.
func (s *session) keepTimetable() (windowEnd uint64) {
	t := &s.timetable
	if t.isOver {
		return 0
	}
	select {
	case <-s.Toggles:
		s.switchSampling(!t.sampling)
	default:
	}
	at := now(unix.CLOCK_MONOTONIC)
	if t.start != 0 && at >= t.start {
		t.start = 0
		s.switchSampling(true)
	}
	if t.nextCut == 0 || at < t.nextCut {
		return 0
	}
	every := uint64(s.Every)
	t.nextCut += ((at-t.nextCut)/every + 1) * every
	// The last window is a little longer, rather than followed by a sliver.
	if t.end != 0 && at+every/10 > t.end {
		return 0
	}
	s.sampler.HoldBack(at)
	return at
}

func (s *session) switchSampling(on bool) {
	s.timetable.sampling = on
	s.sampler.Sample(on)
	if on {
		s.Notify("Sampling.")
		s.beginWaits()
	} else {
		s.Notify("Paused.")
		s.endWaits()
	}
}

// beginWaits samples the threads that are blocked already, since their own samples came too early.
func (s *session) beginWaits() {
	if len(s.sampler.Events) == 1 || !s.timetable.sampling {
		return
	}
	for pid, tid := range s.tap.ledger.Threads {
		s.synthesize(func(e *perfdata.Encoder) { sampleBlocked(e, s.sampler.Events[1], pid, tid) })
	}
}

// endWaits keeps a pause from counting as blocked time.
func (s *session) endWaits() {
	if len(s.sampler.Events) == 1 {
		return
	}
	at := now(unix.CLOCK_MONOTONIC)
	for pid, tid := range s.tap.ledger.Threads {
		s.synthesize(func(e *perfdata.Encoder) { e.EndWithTrailer(e.Begin(perfdata.RecordSwitch, 0), pid, tid, at) })
	}
}
