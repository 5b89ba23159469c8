package record

import (
	"cmp"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/held"
)

// round is how soon a new process's files are opened; fuller rings are emptied sooner. Each round takes
// time from a program that keeps all CPUs busy, so they get longer once no process or mapping has come for a while.
const (
	round        = 10 * time.Millisecond
	readingRound = 25 * time.Millisecond // while a runtime's memory is read
	quietRound   = 50 * time.Millisecond
	quietAfter   = 200 * time.Millisecond
)

// A pace says when the next round is due.
type pace struct {
	wait    time.Duration
	changed time.Time // when a process or a mapping last came
	alert   bool      // a mapping brings the round forward
}

// drain empties the rings until it is stopped, and once more after that. It reports if the spool takes no more.
func (s *session) drain(rounds chan<- *batch, stop <-chan struct{}, failed chan<- error) {
	timer := time.NewTimer(round)
	for last := false; !last; {
		s.rings.Lock()
		timer.Reset(min(s.pace.wait, s.timetable.untilNext()))
		bell := s.sampler.Bell(s.pace.alert)
		s.rings.Unlock()
		select {
		case <-stop:
			last = true
		case <-bell:
		case <-timer.C:
		}
		s.rings.Lock()
		s.emptyRings(rounds)
		if last {
			s.drained = true
			close(rounds)
		}
		s.rings.Unlock()
		if s.spool.Err() != nil && failed != nil {
			failed <- s.spool.Err()
			failed = nil
		}
	}
}

// emptyRings does one round. The caller holds s.rings.
func (s *session) emptyRings(rounds chan<- *batch) {
	windowEnd := s.keepTimetable()
	s.sampler.Drain(s.spool, func(r *perfdata.Record) {
		if change, matters := held.ChangeOf(r); matters {
			s.tap.next.changes = append(s.tap.next.changes, change)
		}
		s.tap.add(r)
	})
	s.addCorrections()
	b, p := s.tap.take(), &s.pace
	if windowEnd != 0 {
		b.cut = s.windows.cut(windowEnd)
	}
	// A runtime can map memory all the time, and that must not keep the recorder awake.
	p.alert = len(b.changes) == 0 || slices.ContainsFunc(b.changes, func(c held.Change) bool { return c.MapsFile() })
	switch {
	case len(b.changes) > 0 || s.files.NeedsTimes():
		p.wait, p.changed = round, time.Now()
	case time.Since(p.changed) < quietAfter:
	case len(b.records) > 0 && s.untilNextSample() == 0:
		p.wait = readingRound
	default:
		p.wait = quietRound
	}
	rounds <- b
}

// nextRound waits for a round, and returns nil after the last. Where frames have to be read at once,
// it empties the rings itself: to be woken by the drain would take longer than the reading.
func (s *session) nextRound(rounds chan *batch) *batch {
	if !s.lockIfIdle(rounds) {
		return <-rounds
	}
	wait := s.untilNextSample()
	s.rings.Unlock()
	if wait == 0 {
		return <-rounds
	}
	doze(wait)
	if s.lockIfIdle(rounds) {
		if !s.drained {
			s.emptyRings(rounds)
		}
		s.rings.Unlock()
	}
	return <-rounds
}

// lockIfIdle takes s.rings unless a round is waiting, since the drain may hold it until that one is taken.
func (s *session) lockIfIdle(rounds chan *batch) bool {
	for len(rounds) == 0 {
		if !s.rings.TryLock() {
			runtime.Gosched()
			continue
		}
		if len(rounds) == 0 {
			return true
		}
		s.rings.Unlock()
	}
	return false
}

// doze sleeps without telling Go's scheduler, whose timers are too coarse, and whose work at each
// wake-up costs more than reading a stack. A collection interrupts it, as it would a busy goroutine.
func doze(d time.Duration) {
	for until := time.Now().Add(d); d > 0; d = time.Until(until) {
		rest := unix.NsecToTimespec(int64(d))
		_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&rest)), 0, 0) // The loop sleeps on.
	}
}

// untilNextSample is how long it is until just after the next sample whose frames have to be read at once,
// or 0 if none is expected. The caller holds s.rings.
// A busy thread's samples keep their rhythm, so a timer serves, and the thread pays for no wake-up.
func (s *session) untilNextSample() time.Duration {
	const shortestPeriod, margin = time.Millisecond, 10 * time.Microsecond
	since := time.Duration(now(unix.CLOCK_MONOTONIC) - s.tap.urgent)
	if s.tap.urgent == 0 || since > quietAfter {
		return 0
	}
	period := time.Second / time.Duration(cmp.Or(s.Frequency, DefaultFrequency))
	period = max(period, shortestPeriod)
	return min(period-since%period+margin, quietRound)
}

// addCorrections needs s.rings while sampling lasts.
func (s *session) addCorrections() {
	for len(s.corrections) > 0 {
		c := <-s.corrections
		s.synthesize(func(e *perfdata.Encoder) { e.Mmap(c.Time+1, c.Mmap) })
	}
}

// followFiles owns the held files, the readers and the disk guard while sampling lasts.
// It reports if a disk runs short.
func (s *session) followFiles(rounds chan *batch, failed chan<- error) {
	var checked time.Time
	for b := s.nextRound(rounds); b != nil; b = s.nextRound(rounds) {
		for _, correction := range s.files.Apply(b.changes) {
			select {
			case s.corrections <- correction:
			default: // The rings are no longer emptied.
			}
		}
		s.follower.Round(b.records, now(unix.CLOCK_MONOTONIC))
		if s.windows != nil {
			s.windows.follow(b.cut)
		}
		b.recycle()
		if time.Since(checked) < round/2 {
			continue
		}
		checked = time.Now()
		s.askAgain()
		if failed == nil {
			continue
		}
		if err := s.disks.check(append(s.files.Growing(), s.storage.file)...); err != nil {
			failed <- err
			failed = nil
		}
	}
}
