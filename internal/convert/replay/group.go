package replay

import "github.com/jitscope/jitscope/internal/format/perfdata"

// A share is what one event has counted since its previous sample.
type share struct {
	event  *perfdata.Event
	period uint64
}

// groupCounts turns the totals that a group's leader reads into a sample for each member.
type groupCounts struct {
	totals map[counterKey]uint64
	buffer []share
}

type counterKey struct {
	id  uint64
	tid int32
}

// shares returns the events that a sample stands for. They are valid until the next call.
func (g *groupCounts) shares(file *perfdata.File, leader *perfdata.Event, s *perfdata.Sample) []share {
	g.buffer = g.buffer[:0]
	if len(s.Counters) == 0 {
		g.buffer = append(g.buffer, share{leader, s.Period})
		return g.buffer
	}
	if g.totals == nil {
		g.totals = map[counterKey]uint64{}
	}
	for _, counter := range s.Counters {
		event, key := file.EventOf(counter.ID), counterKey{id: counter.ID}
		if event == nil {
			continue
		}
		if leader.Flags&perfdata.FlagInherit != 0 {
			key.tid = s.TID // Each thread's copy has its own total.
		}
		// A total that falls is that of a new thread with an old tid.
		before := g.totals[key]
		if counter.Value < before {
			before = 0
		}
		if counter.Value > before {
			g.buffer = append(g.buffer, share{event, counter.Value - before})
		}
		g.totals[key] = counter.Value
	}
	return g.buffer
}
