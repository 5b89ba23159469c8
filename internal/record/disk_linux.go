package record

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// mostReserve is all that a recording leaves free on a large disk.
const mostReserve = 1 << 30

// A diskGuard ends sampling while the program, and the outputs, still have room.
// On each disk that the recording fills, it keeps half of what was free at first.
type diskGuard struct {
	mu       sync.Mutex
	reserves map[uint64]uint64 // by device
	// free returns the bytes that are free on a file's disk.
	free func(*os.File) (uint64, error)
}

func newDiskGuard() *diskGuard {
	return &diskGuard{reserves: map[uint64]uint64{}, free: func(f *os.File) (uint64, error) {
		var s unix.Statfs_t
		err := unix.Fstatfs(int(f.Fd()), &s)
		return s.Bavail * uint64(s.Bsize), err
	}}
}

// check fails once the disk of one of the files is down to its reserve.
func (g *diskGuard) check(files ...*os.File) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	seen := map[uint64]bool{}
	for _, f := range files {
		var s unix.Stat_t
		if err := unix.Fstat(int(f.Fd()), &s); err != nil || seen[s.Dev] {
			continue
		}
		seen[s.Dev] = true
		free, err := g.free(f)
		if err != nil {
			continue
		}
		if _, known := g.reserves[s.Dev]; !known {
			g.reserves[s.Dev] = min(free/2, mostReserve)
		}
		if free < g.reserves[s.Dev] {
			return fmt.Errorf("its disk has only %d MiB free", free>>20)
		}
	}
	return nil
}

// checkFolder is check for a folder. One that cannot be opened fails later, with a better message.
func (g *diskGuard) checkFolder(path string) error {
	folder, err := os.OpenFile(path, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	return g.check(folder)
}

// grace is how much more of a runtime's file is kept after sampling has ended.
func (g *diskGuard) grace() int64 {
	const largestBuffer, share = 4 << 20, 8
	g.mu.Lock()
	defer g.mu.Unlock()
	grace := uint64(largestBuffer)
	for _, reserve := range g.reserves {
		grace = min(grace, reserve/share)
	}
	return int64(max(grace, 1))
}

// spareRoom is how much of a disk may be spent to save time. One that is in memory competes with the program.
func spareRoom(disk *unix.Statfs_t) int {
	const leastFree, share, mostOnDisk, mostInMemory = 2 << 30, 32, 1 << 30, 64 << 20
	free := disk.Bavail * uint64(disk.Bsize)
	switch {
	case free < leastFree:
		return 0
	case disk.Type == unix.TMPFS_MAGIC:
		return mostInMemory
	}
	return int(min(free/share, mostOnDisk))
}
