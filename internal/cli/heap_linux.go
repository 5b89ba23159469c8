package cli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages spares the conversion most of its page faults and TLB misses.
// Go has no setting for it, but advice on a block outlasts the block: the heap
// reuses those addresses first. Pages that are never used take no memory.
func preferHugePages() {
	_ = unix.Madvise(make([]byte, 192<<20), unix.MADV_HUGEPAGE) // only a hint
	runtime.GC()
}
