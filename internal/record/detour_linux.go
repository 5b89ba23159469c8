package record

import "github.com/jitscope/jitscope/internal/format/perfdata"

// mostRounds is how many may wait for the follower before the rings are left to fill.
const mostRounds = 1024

// A detour takes the samples that readers see to the spool by way of the follower, which shortens them.
// That is for a recording that is only converted: other tools want the copies, and windows need sharp ends.
type detour struct {
	// back has room for every batch that can be under way, so the follower never waits for the rings.
	back chan *batch
	// away counts the batches whose samples are not in the spool yet. It needs session.rings.
	away int
}

// newDetour returns nil if all samples go straight to the spool.
func (o *Options) newDetour() *detour {
	if o.Output != "" || o.Every > 0 {
		return nil
	}
	return &detour{back: make(chan *batch, mostRounds+2)}
}

// pass shows a record to the tap. It reports whether the record is left for the caller to spool.
func (s *session) pass(r *perfdata.Record) (isLeft bool) {
	if !s.tap.add(r) || r.Type != perfdata.RecordSample || s.detour == nil {
		return true
	}
	if !s.tap.next.isOwed {
		s.tap.next.isOwed = true
		s.detour.away++
	}
	return false
}

// release is called by the follower's goroutine once it is done with a batch. d may be nil.
func (d *detour) release(b *batch) {
	if b.isOwed {
		d.back <- b
	} else {
		b.recycle()
	}
}

// endRound spools the samples that have come back. It tells the spool if that has all records so far,
// since a replay cannot put those in order that come more than a round late.
func (s *session) endRound() {
	for s.detour != nil && len(s.detour.back) > 0 {
		b := <-s.detour.back
		for i := range b.records {
			if r := &b.records[i]; r.Type == perfdata.RecordSample {
				s.spool.Add(r.Data)
			}
		}
		s.detour.away--
		b.recycle()
	}
	if s.detour == nil || s.detour.away == 0 {
		s.spool.EndRound()
	}
}
