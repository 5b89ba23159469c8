package symbolize

import (
	"cmp"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
)

const (
	// A runtime is taken to have read a file no longer than this before it announces the file's first code.
	compileTime = uint64(250 * time.Millisecond)
	// guessSlack allows for a date that is only guessed from the time of the recording's own file.
	guessSlack = 2 * time.Second
)

// An editClock tells whether a source file was written to after the program had read it.
type editClock struct {
	// date is the one at the time start. It is zero if it is not known.
	date  time.Time
	start uint64
	// recorded is when the recording began if this is only a window of it, and else 0.
	recorded uint64
	// firstLoads has, for a feed, when its first code from each file was loaded.
	firstLoads map[*image.Feed]map[string]uint64
}

// newEditClock falls back on the date at which the recording was saved.
func newEditClock(m *model.Meta, o *Options) editClock {
	saved := o.Saved
	c := editClock{date: m.Wall, start: m.Start, recorded: o.Began, firstLoads: map[*image.Feed]map[string]uint64{}}
	if c.date.IsZero() && !saved.IsZero() {
		c.date = saved.Add(guessSlack - time.Duration(m.End-m.Start))
	}
	return c
}

func (c *editClock) isAfterLoad(written time.Time, file string, use *sourceUse) bool {
	after := func(at uint64) bool { return written.After(c.date.Add(time.Duration(at - c.start))) }
	isLate := func(load uint64) bool { return load < compileTime || after(load-compileTime) }
	if c.date.IsZero() || written.IsZero() {
		return false
	}
	if len(use.loads) == 0 {
		return after(c.start)
	}
	for feed, sampled := range use.loads {
		// A program that ran before the recording may have read the file at any time until its first code.
		began := cmp.Or(feed.Program.Start, c.recorded, min(cmp.Or(sampled, c.start), c.start))
		if !after(began) {
			continue
		}
		if c.recorded != 0 {
			return true // A window does not know of the first load.
		}
		// The program may have made the file itself, before it loaded it. Only then are all names read.
		if sampled != 0 && isLate(sampled) || isLate(cmp.Or(c.loadsOf(feed)[file], sampled)) {
			return true
		}
	}
	return false
}

func (c *editClock) loadsOf(feed *image.Feed) map[string]uint64 {
	if c.firstLoads[feed] == nil {
		first := map[string]uint64{}
		for i := range feed.Catalog.Codes {
			code := &feed.Catalog.Codes[i]
			file := feed.Parse(code).File
			first[file] = min(cmp.Or(first[file], code.Time), code.Time)
		}
		c.firstLoads[feed] = first
	}
	return c.firstLoads[feed]
}
