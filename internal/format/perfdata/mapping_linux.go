package perfdata

import (
	"math"
	"os"

	"golang.org/x/sys/unix"
)

func mapFile(f *os.File, size int64) mapping {
	info, err := f.Stat()
	if err != nil || info.Size() < size || size > math.MaxInt {
		return nil
	}
	m, _ := unix.Mmap(int(f.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED) // Without it, the file is read.
	return m
}

func (m mapping) discard() { _ = unix.Madvise(m, unix.MADV_DONTNEED) } // It only saves memory.

func (m mapping) close() {
	if m != nil {
		_ = unix.Munmap(m) // It cannot fail on a whole mapping.
	}
}
