package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// These settings affect the whole process, so the library leaves them alone.
const (
	// smallInput is the size below which tuning the heap costs more than it saves.
	smallInput = 4 << 20
	// A profile keeps most of what it allocates, so collections before this size would free little.
	firstCollection = 80 << 20
	// goFirstCollection is that size at usualGrowth, and it scales with the setting.
	goFirstCollection, usualGrowth = 4 << 20, 100
)

var heapOnce sync.Once

// tuneHeap prepares for a large conversion. It reports whether the input is large.
func tuneHeap(input string) bool {
	if info, err := os.Stat(input); err != nil || (!info.IsDir() && info.Size() < smallInput) {
		return false
	}
	widenHeap()
	return true
}

// widenHeap is for a run that ends with its profile.
func widenHeap() {
	heapOnce.Do(func() {
		setGrowth(-1)
		preferHugePages()
		setGrowth(usualGrowth * firstCollection / goFirstCollection)
		// Only a collection ends this object. It is too large to share its memory with others.
		runtime.AddCleanup(new([64]byte), func(once *sync.Once) { once.Do(resumeGrowth) }, &resumed)
	})
}

var resumed sync.Once

func resumeGrowth() { setGrowth(usualGrowth) }

// tightenHeap is for the stages after the replay. They reuse its memory, and keep most of what they allocate.
func tightenHeap() {
	const leastGrowth, leastRoom = 25, 40 << 20
	const huge = 256 << 20
	size := heapSize("/memory/classes/heap/objects:bytes")
	if size < leastRoom {
		return
	}
	resumed.Do(resumeGrowth)
	if size < huge {
		runtime.GC()
	} else {
		debug.FreeOSMemory() // Huge tables do not fit the holes that the replay has left.
	}
	setGrowth(max(leastGrowth, usualGrowth*leastRoom/max(heapSize("/gc/heap/live:bytes"), goFirstCollection)))
}

func heapSize(metric string) int {
	samples := []metrics.Sample{{Name: metric}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64())
}

// setGrowth leaves a user's own setting as it is.
func setGrowth(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
