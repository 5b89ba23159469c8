package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/record/held"
)

// At a low rate, to wake up costs more than the samples of a round do. A recording that goes on for ever is
// judged by that cost, so its rounds are as long as the readers allow, unless a program is starting.
const (
	leisureFrequency = 200
	leisureRound     = 100 * time.Millisecond
	// leisureSweep is how often a process that has long had no map is looked at.
	leisureSweep = 5 * time.Second
)

func (s *session) isLeisurely() bool {
	return s.Every > 0 && cmp.Or(s.Frequency, DefaultFrequency) <= leisureFrequency
}

// readingRound is the time between rounds while a runtime's memory is read.
func (s *session) readingRound() time.Duration {
	if s.isLeisurely() {
		return leisureRound
	}
	return readingRound
}

// stroll sets the pace after a round of a leisurely recording.
func (p *pace) stroll(b *batch) {
	const deafFor = time.Second
	switch {
	case slices.ContainsFunc(b.changes, func(c held.Change) bool { return c.MapsFile() }):
		p.changed, p.deafened = time.Now(), time.Time{}
	case len(b.changes) > 0:
		p.deafened = time.Now() // A runtime that maps memory for its code will soon do so again.
	}
	p.wait, p.alert = leisureRound, time.Since(p.deafened) > deafFor
	if time.Since(p.changed) < quietAfter {
		p.wait = round
	}
}
