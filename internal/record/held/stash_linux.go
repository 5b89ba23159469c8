package held

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// A stash is one nameless file for the content of many, which then need no descriptors.
type stash struct {
	file *os.File // nil until it is needed
	size int64
}

func (s *stash) add(content io.Reader) (_ *io.SectionReader, err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "jitscope-stash-*")
		if err != nil {
			return nil, err
		}
		_ = os.Remove(s.file.Name()) // It was just made.
	}
	size, err := io.Copy(io.NewOffsetWriter(s.file, s.size), content)
	if err != nil {
		return nil, err
	}
	s.size += size
	return io.NewSectionReader(s.file, s.size-size, size), nil
}

// spareDescriptors returns how many files may be held. The rest is left for the events and the conversion.
func spareDescriptors() int {
	limit := unix.Rlimit{Cur: 1024}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // Every kernel has this limit.
	return int(min(limit.Cur, math.MaxInt32) / 4)
}

// descriptorSet has the open files and folders.
type descriptorSet struct {
	opened map[*os.File]bool
	spare  int
	stash  stash
	// forgotten is the last window whose files are no longer lent.
	forgotten int
}

func (h *descriptorSet) isShort() bool { return len(h.opened) > h.spare }

// Close implements locate.Locator.
func (h *descriptorSet) Close() (err error) {
	for f := range h.opened {
		err = errors.Join(err, f.Close())
	}
	clear(h.opened)
	_ = h.stash.file.Close() // There may be none.
	return err
}

// letGo closes a file that no longer grows. Unless a conversion finds it by its name, it is stashed.
func (h *descriptorSet) letGo(f *file) {
	if f == nil || f.open == nil || f.lent > h.forgotten {
		return
	}
	f.info = f.stat()
	if now, err := os.Stat(f.path); f.dir != nil || err != nil || !os.SameFile(now, f.info) {
		stashed, err := h.stash.add(io.NewSectionReader(f.open, 0, f.info.Size()))
		if err != nil {
			return
		}
		f.stashed = stashed
	}
	delete(h.opened, f.open)
	_ = f.open.Close() // It was only read.
	f.open = nil
}

// retire lets go of the files of processes that have ended, while descriptors are short.
// A forked child can go on writing to its parent's, so those with a living child stay.
func (h *Files) retire() {
	if !h.isShort() || len(h.ended) == 0 {
		return
	}
	parents := map[*process]bool{}
	for _, p := range h.living {
		for p = p.parent; p != nil && !parents[p]; p = p.parent {
			parents[p] = true
		}
	}
	h.ended = slices.DeleteFunc(h.ended, func(p *process) bool {
		if parents[p] {
			return false
		}
		h.letGo(p.perfMap)
		for _, dump := range p.dumps {
			h.letGo(dump)
		}
		return true
	})
}
