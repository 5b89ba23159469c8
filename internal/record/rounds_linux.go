package record

import (
	"cmp"
	"slices"
	"time"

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

// drain empties the rings until it is stopped, and once more after that. It reports if the spool takes no more.
func (s *session) drain(rounds chan<- *batch, stop <-chan struct{}, failed chan<- error) {
	defer close(rounds)
	wait, changed, alert := round, time.Now(), true
	for last := false; !last; {
		select {
		case <-stop:
			last = true
		default:
			s.sampler.Wait(min(wait, s.untilNextSample()), alert)
		}
		s.sampler.Drain(s.spool, func(r *perfdata.Record) {
			if change, matters := held.ChangeOf(r); matters {
				s.tap.next.changes = append(s.tap.next.changes, change)
			}
			s.tap.add(r)
		})
		s.addCorrections()
		b := s.tap.take()
		// A runtime can map memory all the time, and that must not keep the recorder awake.
		alert = len(b.changes) == 0 || slices.ContainsFunc(b.changes, func(c held.Change) bool { return c.MapsFile() })
		switch {
		case len(b.changes) > 0 || s.files.NeedsTimes():
			wait, changed = round, time.Now()
		case time.Since(changed) < quietAfter:
		case len(b.records) > 0:
			wait = readingRound
		default:
			wait = quietRound
		}
		rounds <- b
		if s.spool.Err() != nil && failed != nil {
			failed <- s.spool.Err()
			failed = nil
		}
	}
}

// untilNextSample is how long it is until just after the next sample whose frames have to be read at once.
// A busy thread's samples keep their rhythm, so a timer serves, and the thread pays for no wake-up.
func (s *session) untilNextSample() time.Duration {
	const shortestPeriod, margin = time.Millisecond, 10 * time.Microsecond
	since := time.Duration(now(unix.CLOCK_MONOTONIC) - s.tap.urgent)
	if s.tap.urgent == 0 || since > quietAfter {
		return quietRound
	}
	period := time.Second / time.Duration(cmp.Or(s.Frequency, DefaultFrequency))
	period = max(period, shortestPeriod)
	return period - since%period + margin
}

// addCorrections belongs to the goroutine that has the spool.
func (s *session) addCorrections() {
	for len(s.corrections) > 0 {
		c := <-s.corrections
		s.synthesize(func(e *perfdata.Encoder) { e.Mmap(c.Time+1, c.Mmap) })
	}
}

// followFiles owns the held files, the readers and the disk guard while sampling lasts.
// It reports if a disk runs short.
func (s *session) followFiles(rounds <-chan *batch, failed chan<- error) {
	var checked time.Time
	for b := range rounds {
		for _, correction := range s.files.Apply(b.changes) {
			select {
			case s.corrections <- correction:
			default: // The rings are no longer emptied.
			}
		}
		s.follower.Round(b.records, now(unix.CLOCK_MONOTONIC))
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
