package held

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Growing returns the dumps and maps that running processes write only because of the set-up.
func (h *Files) Growing() (files []*os.File) {
	for _, p := range h.living {
		for _, f := range p.caused(runtimes.Dump | runtimes.Map) {
			files = append(files, f.open)
		}
	}
	return files
}

// Trim gives back the room that the files of the set-up have taken since its first call, but for
// some grace, in which a runtime flushes what the last samples need. A runtime cannot be told to stop.
func (h *Files) Trim(grace int64) {
	listed := listings{}
	for _, p := range h.living {
		for _, f := range p.caused(runtimes.Dump | runtimes.Map) {
			if f.limit == 0 {
				f.limit, f.trimmed = f.size()+grace, true
			}
			punch(selfPath(f.open), f.limit)
		}
		for _, name := range h.litterOf(p, listed) {
			punch(name, 0)
		}
	}
}

// punch frees a file's blocks from an offset on. Its writer notices nothing.
func punch(name string, from int64) {
	f, err := os.OpenFile(name, os.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > from {
		// Where the file system has no holes, nothing can be done.
		_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, from, info.Size()-from)
	}
}
