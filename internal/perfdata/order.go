package perfdata

import (
	"cmp"
	"context"
	"slices"
	"sort"
)

// A waiting record is in the reorder window. Its block and place give the file order.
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
	sorted  bool
	limit   uint64 // all records up to this time have been read
	highest uint64
	record  Record
}

// Ordered calls visit for every record in time order. Records without a time
// come as soon as they are read, and one that the recorder wrote more than a
// round late comes late.
func (f *File) Ordered(ctx context.Context, visit func(*Record) error) error {
	s := &sorter{f: f, visit: visit, sorted: true}
	defer s.window.close()
	// One part's rounds say nothing about the others.
	rounds := len(f.Parts) == 1
	var r Record
	err := f.eachBlock(ctx, func(p *producer, b *block) error {
		index, err := s.window.add(p, b)
		if err != nil {
			return err
		}
		defer s.window.release(index)
		return f.walk(b, &r, func(at int) error {
			if r.Time != 0 {
				b.queued++
				s.push(waiting{r.Time, index, uint32(at)})
				return nil
			}
			if r.Type == RecordFinishedRound && rounds {
				// A round is complete only once the next has ended.
				limit := s.limit
				s.limit = s.highest
				if err := s.drain(ctx, limit); err != nil {
					return err
				}
			}
			return visit(&r)
		})
	})
	if err != nil {
		return err
	}
	return s.drain(ctx, 1<<64-1)
}

func (s *sorter) push(w waiting) {
	if w.time < s.highest {
		s.sorted = false
	}
	s.highest = max(s.highest, w.time)
	s.queue = append(s.queue, w)
}

func (s *sorter) drain(ctx context.Context, limit uint64) error {
	if !s.sorted {
		slices.SortFunc(s.queue, func(a, b waiting) int {
			if a.time != b.time {
				return cmp.Compare(a.time, b.time)
			}
			return cmp.Or(cmp.Compare(a.block, b.block), cmp.Compare(a.at, b.at))
		})
		s.sorted = true
	}
	due := sort.Search(len(s.queue), func(i int) bool { return s.queue[i].time > limit })
	for i, w := range s.queue[:due] {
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
	if due > 0 {
		s.queue = s.queue[:copy(s.queue, s.queue[due:])]
	}
	return nil
}
