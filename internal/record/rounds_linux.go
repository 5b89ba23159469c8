package record

import (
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
	wait, changed := round, time.Now()
	for last := false; !last; {
		select {
		case <-stop:
			last = true
		default:
			s.sampler.Wait(wait)
		}
		var batch []held.Change
		s.sampler.Drain(s.spool, func(r *perfdata.Record) {
			if change, matters := held.ChangeOf(r); matters {
				batch = append(batch, change)
			}
		})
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

// followFiles owns the held files and the disk guard while sampling lasts. It reports if a disk runs short.
func (s *session) followFiles(changes <-chan []held.Change, failed chan<- error) {
	for batch := range changes {
		s.files.Apply(batch)
		if failed == nil {
			continue
		}
		if err := s.disks.check(append(s.files.Growing(), s.storage.file)...); err != nil {
			failed <- err
			failed = nil
		}
	}
}
