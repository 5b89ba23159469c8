package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// smallInput is the size below which tuning the heap costs more than it saves.
const smallInput = 4 << 20

var heapOnce sync.Once

// tuneHeap prepares for a large conversion. It affects the whole process, so the library does not do it.
// It reports whether the input is large.
func tuneHeap(input string) bool {
	if info, err := os.Stat(input); err != nil || (!info.IsDir() && info.Size() < smallInput) {
		return false
	}
	heapOnce.Do(preferHugePages)
	return true
}

// tightenHeap is for the stages after the replay. They reuse its memory, and keep most of what they allocate.
func tightenHeap() {
	const growthPercent = 40
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(growthPercent)
	}
	runtime.GC()
}
