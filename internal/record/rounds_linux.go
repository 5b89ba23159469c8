package record

import (
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/held"
)

// round is how soon a new process's files are opened; fuller rings are emptied sooner. Each round takes
// time from a program that keeps all CPUs busy, so they get longer once no process or mapping has come for a while.
const (
	round      = 10 * time.Millisecond
	quietRound = 50 * time.Millisecond
	quietAfter = 200 * time.Millisecond
)

// drain empties the rings until it is stopped, and once more after that. It reports if the spool takes no more.
func (s *session) drain(changes chan<- []held.Change, stop <-chan struct{}, failed chan<- error) {
	defer close(changes)
	wait, changed, alert := round, time.Now(), true
	for last := false; !last; {
		select {
		case <-stop:
			last = true
		default:
			s.sampler.Wait(wait, alert)
		}
		var batch []held.Change
		s.sampler.Drain(s.spool, func(r *perfdata.Record) {
			if change, matters := held.ChangeOf(r); matters {
				batch = append(batch, change)
			}
		})
		s.addCorrections()
		// A runtime can map memory all the time, and that must not keep the recorder awake.
		alert = len(batch) == 0 || slices.ContainsFunc(batch, func(c held.Change) bool { return c.MapsFile() })
		if len(batch) > 0 || s.files.NeedsTimes() {
			wait, changed = round, time.Now()
		} else if time.Since(changed) > quietAfter {
			wait = quietRound
		}
		changes <- batch
		if s.spool.Err() != nil && failed != nil {
			failed <- s.spool.Err()
			failed = nil
		}
	}
}

// addCorrections belongs to the goroutine that has the spool.
func (s *session) addCorrections() {
	for len(s.corrections) > 0 {
		c := <-s.corrections
		s.synthesize(func(e *perfdata.Encoder) { e.Mmap(c.Time+1, c.Mmap) })
	}
}

// followFiles owns the held files and the disk guard while sampling lasts. It reports if a disk runs short.
func (s *session) followFiles(changes <-chan []held.Change, failed chan<- error) {
	for batch := range changes {
		for _, correction := range s.files.Apply(batch) {
			select {
			case s.corrections <- correction:
			default: // The rings are no longer emptied.
			}
		}
		if failed == nil {
			continue
		}
		if err := s.disks.check(append(s.files.Growing(), s.storage.file)...); err != nil {
			failed <- err
			failed = nil
		}
	}
}
