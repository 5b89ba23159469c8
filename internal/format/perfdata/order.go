package perfdata

import (
	"context"
	"slices"
	"sort"
)

// A waiting record is in the reorder window.
type waiting struct {
	time  uint64
	block uint32
	at    uint32
}

type sorter struct {
	f       *File
	visit   func(*Record) error
	window  window
	queue   []waiting
	due     []waiting // sorted, and out of the queue
	visited int       // of due
	runs    []int     // where in queue the time steps back
	spare   []waiting
	limit   uint64 // all records up to this time have been read
	highest uint64
	record  Record
}

// Ordered calls visit for every record in time order. Records without a time
// come as soon as they are read, and one that the recorder wrote more than a
// round late comes late. The ends of rounds mean nothing in this order.
func (f *File) Ordered(ctx context.Context, visit func(*Record) error) error {
	return f.withMappings(func(mappings []mapping) error { return f.sort(ctx, mappings, visit) })
}

func (f *File) sort(ctx context.Context, mappings []mapping, visit func(*Record) error) error {
	s := &sorter{f: f, visit: visit}
	defer s.window.close()
	// One part's rounds say nothing about the others.
	rounds := len(f.Parts) == 1
	var r Record
	err := f.eachBlock(ctx, mappings, func(p *producer, b *block) error {
		index, err := s.window.add(p, b)
		if err != nil {
			return err
		}
		defer s.window.release(index)
		timed := 0
		err = f.walk(b, &r, func(at int) error {
			if r.Time != 0 {
				b.queued++
				timed++
				s.push(waiting{r.Time, index, uint32(at)})
				return nil
			}
			if r.Type == RecordFinishedRound && rounds {
				// A round is complete only once the next has ended.
				s.admit(s.limit)
				s.limit = s.highest
			} else if err := s.drain(ctx, len(s.due)); err != nil {
				return err
			}
			return visit(&r)
		})
		if err != nil {
			return err
		}
		// Records go out as fast as they come in. If a round went out at once, the reading would stand still meanwhile.
		return s.drain(ctx, timed+timed/8)
	})
	if err != nil {
		return err
	}
	s.admit(1<<64 - 1)
	return s.drain(ctx, len(s.due))
}

func (s *sorter) push(w waiting) {
	n := len(s.queue)
	if n > 0 && w.time < s.queue[n-1].time {
		s.runs = append(s.runs, n)
	}
	if n == cap(s.queue) {
		s.queue = slices.Grow(s.queue, n+1024)
	}
	s.highest = max(s.highest, w.time)
	s.queue = append(s.queue, w)
}

// sort merges the queue's runs in pairs. Each CPU's batch is one, so they are few.
func (s *sorter) sort() {
	for len(s.runs) > 0 {
		merged, start := s.runs[:0], 0
		for ends := append(s.runs, len(s.queue)); len(ends) >= 2; ends = ends[2:] {
			s.merge(s.queue[start:ends[1]], ends[0]-start)
			start = ends[1]
			if len(ends) > 2 {
				merged = append(merged, start)
			}
		}
		s.runs = merged
	}
}

// merge joins the sorted parts of q before and after middle. Equal times keep their order.
func (s *sorter) merge(q []waiting, middle int) {
	inPlace := sort.Search(middle, func(i int) bool { return q[i].time > q[middle].time })
	s.spare = append(s.spare[:0], q[inPlace:middle]...)
	left, right := s.spare, q[middle:]
	for to := inPlace; len(left) > 0; to++ {
		if len(right) > 0 && right[0].time < left[0].time {
			q[to], right = right[0], right[1:]
		} else {
			q[to], left = left[0], left[1:]
		}
	}
}

// admit makes the records up to a time due.
func (s *sorter) admit(limit uint64) {
	s.sort()
	switch n := sort.Search(len(s.queue), func(i int) bool { return s.queue[i].time > limit }); {
	case n == 0:
	case s.visited == len(s.due): // swapped, since without rounds the queue holds every record
		s.due, s.queue, s.visited = s.queue[:n], append(s.due[:0], s.queue[n:]...), 0
	default:
		if 2*s.visited > len(s.due) {
			s.due, s.visited = slices.Delete(s.due, 0, s.visited), 0
		}
		s.due = append(s.due, s.queue[:n]...)
		s.queue = slices.Delete(s.queue, 0, n)
	}
}

// drain visits up to n of the records that are due.
func (s *sorter) drain(ctx context.Context, n int) error {
	next := s.due[s.visited:min(s.visited+n, len(s.due))]
	s.visited += len(next)
	for i, w := range next {
		if i%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		data, err := s.window.record(w.block, w.at, s.f.Order)
		if err != nil {
			return err
		}
		s.f.frame(&s.record, data)
		s.record.Offset = -1
		if err := s.visit(&s.record); err != nil {
			return err
		}
		s.window.release(w.block)
	}
	return nil
}
