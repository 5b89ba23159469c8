package check

import (
	"time"

	"github.com/jitscope/jitscope/jitdump"
)

// year2001 in nanoseconds is more than any machine's uptime.
const year2001 = 1e18

// A clock gathers the times of loads and moves, the only ones that readers use.
type clock struct {
	first, last uint64
	firstAt     int64
	// odd counts the times that cannot be CLOCK_MONOTONIC's. The first of them is oddTime, at oddAt.
	odd     int
	oddTime uint64
	oddAt   int64
	latest  map[[2]uint32]uint64 // by pid and tid
}

func (c *dumpChecker) checkTime(r *jitdump.Record, pid, tid uint32) {
	k := &c.clock
	if r.Time == 0 || r.Time > year2001 && c.header.Flags&jitdump.FlagCounterTime == 0 {
		k.odd++
		if k.odd == 1 {
			k.oddTime, k.oddAt = r.Time, r.Offset
		}
		return
	}
	if k.latest == nil {
		k.first, k.firstAt, k.latest = r.Time, r.Offset, map[[2]uint32]uint64{}
	}
	// Writers that share a file, but no lock, can overtake each other a little.
	const race = uint64(time.Second)
	thread := [2]uint32{pid, tid}
	before, mayRace := k.latest[thread], tid == pid && c.writer.SeveralWriters
	if r.Time < before && (!mayRace || before-r.Time > race) {
		c.add(timeGoesBack, r.Offset, "the clock goes back by %v since this thread's last record",
			time.Duration(before-r.Time))
	}
	k.latest[thread], k.last = r.Time, max(k.last, r.Time)
}

func (c *dumpChecker) finishClock() {
	k := &c.clock
	switch {
	case k.odd > 0 && k.oddTime == 0:
		c.add(wrongClock, k.oddAt, "the time is 0, as if no clock was read (%s)", count(k.odd, "record"))
	case k.odd > 0:
		c.add(wrongClock, k.oddAt, "the time %d is a date, from CLOCK_REALTIME, not the monotonic clock (%s)",
			k.oddTime, count(k.odd, "record"))
	case c.header.Flags&jitdump.FlagCounterTime != 0:
		c.add(counterClock, 32, "the header says that times are ticks of the CPU's counter")
	case k.latest != nil && !c.file.ModTime.IsZero():
		// In coarser units a date looks like an uptime. It gives itself away by matching the file's.
		for name, unit := range map[string]time.Duration{
			"microseconds": time.Microsecond, "milliseconds": time.Millisecond, "seconds": time.Second,
		} {
			written, slack := uint64(c.file.ModTime.UnixNano()/int64(unit)), uint64(time.Minute/unit)
			if k.last+slack > written && k.last < written+slack {
				c.add(wrongClock, k.firstAt, "the time %d is the date in %s, not the monotonic clock in nanoseconds",
					k.first, name)
			}
		}
	}
}
