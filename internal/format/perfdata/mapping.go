package perfdata

import (
	"fmt"
	"os"
	"runtime/debug"
	"sync"
)

// leastMapped is the size from which a part is mapped. It is a variable for tests.
var leastMapped int64 = 4 << 20

// A mapping is a whole part. Most of a stack copy is never looked at, and to read it would take longer than
// all else. Pages are given back as their blocks are done, so that they do not count as memory.
type mapping []byte

// mapParts returns a mapping for each part, which is nil where it has to be read.
func mapParts(parts []Part) []mapping {
	mappings := make([]mapping, len(parts))
	for i, part := range parts {
		if f, isFile := part.Data.(*os.File); isFile && part.Size >= leastMapped {
			mappings[i] = mapFile(f, part.Size)
		}
	}
	return mappings
}

// A sweeper gives back the pages of blocks. It gathers some first, since each call interrupts every other core.
type sweeper struct {
	mu     sync.Mutex
	ranges []pageRange
	size   int
}

type pageRange struct {
	of         mapping
	start, end int64
}

// sweepAt is how many bytes are worth a sweep.
const sweepAt = 2 << 20

// add sweeps only if the producer, which has more time, has not done so for a while.
func (s *sweeper) add(b *block) {
	s.sweep(2 * sweepAt)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size += len(b.buf)
	next := pageRange{b.mapped, b.offset, b.offset + int64(len(b.buf))}
	for i := range s.ranges {
		if r := &s.ranges[i]; &r.of[0] == &next.of[0] && next.start >= r.start && next.start <= r.end {
			r.end = max(r.end, next.end)
			return
		}
	}
	s.ranges = append(s.ranges, next)
}

// sweep does nothing below a size. The pages before each range go too, since the kernel maps a fault's neighbours.
func (s *sweeper) sweep(least int) {
	const reach = 2 << 20
	var due []pageRange
	s.mu.Lock()
	if s.size >= least {
		due, s.ranges, s.size = s.ranges, nil, 0
	}
	s.mu.Unlock()
	for _, r := range due {
		r.of[max(r.start-reach, 0)&^int64(os.Getpagesize()-1) : r.end].discard()
	}
}

// surviving runs read, and makes an error of the fault that a mapped file causes if it shrinks or cannot be read.
func surviving(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%w, or its disk failed", errChanged)
		default:
			panic(cause)
		}
	}()
	return read()
}

// withMappings runs read with the parts mapped.
func (f *File) withMappings(read func([]mapping) error) error {
	mappings := mapParts(f.Parts)
	defer func() {
		for _, m := range mappings {
			m.close()
		}
	}()
	return surviving(func() error { return read(mappings) })
}
