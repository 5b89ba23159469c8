package record

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/sampler"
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
	// deafened is when stroll last saw a change that was no reason to hurry.
	deafened time.Time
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
		mayWait := s.emptyRings(rounds)
		if last {
			s.drained.Store(true)
			close(rounds)
		}
		err := s.spool.Err()
		s.rings.Unlock()
		if last || !mayWait || len(rounds) > 1 {
			s.prompter.announceRound()
		}
		if err != nil && failed != nil {
			failed <- err
			failed = nil
		}
	}
}

// emptyRings does one round. The caller holds s.rings. It reports whether the follower need not be woken for it.
func (s *session) emptyRings(rounds chan<- *batch) (mayWait bool) {
	windowEnd := s.keepTimetable()
	hurry := false
	s.endRound()
	s.sampler.Drain(func(r *perfdata.Record) {
		if change, matters := held.ChangeOf(r); matters {
			s.tap.next.changes = append(s.tap.next.changes, change)
			hurry = hurry || !s.tap.isRoutine(&change)
		}
		if s.pass(r) {
			sampler.Spool(s.spool, r)
		}
	})
	s.endRound()
	s.addCorrections()
	b, p := s.tap.take(), &s.pace
	if windowEnd != 0 {
		b.cut = s.windows.cut(windowEnd)
	}
	// A runtime can map memory all the time, and that must not keep the recorder awake.
	p.alert = len(b.changes) == 0 || slices.ContainsFunc(b.changes, func(c held.Change) bool { return c.MapsFile() })
	switch {
	case s.isLeisurely():
		p.stroll(b)
	case hurry || s.files.NeedsTimes():
		p.wait, p.changed = round, time.Now()
	case time.Since(p.changed) < quietAfter:
	case len(b.records) > 0 && !b.isUrgent:
		p.wait = readingRound
	default:
		p.wait = quietRound
	}
	mayWait = len(b.changes) == 0 && b.cut == nil && (b.isUrgent || len(b.records) == 0)
	rounds <- b
	return mayWait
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
	defer s.prompter.end()
	var checked time.Time
	for b := s.prompter.nextRound(rounds); b != nil; b = s.prompter.nextRound(rounds) {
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
		s.detour.release(b)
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
