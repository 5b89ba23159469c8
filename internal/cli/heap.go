package cli

import (
	"os"
	"sync"
)

// smallInput is the size below which tuning the heap costs more than it saves.
const smallInput = 4 << 20

var heapOnce sync.Once

// tuneHeap prepares for a large conversion. It affects the whole process, so the library does not do it.
func tuneHeap(input string) {
	if info, err := os.Stat(input); err != nil || (!info.IsDir() && info.Size() < smallInput) {
		return
	}
	heapOnce.Do(func() {
		preferHugePages()
	})
}
