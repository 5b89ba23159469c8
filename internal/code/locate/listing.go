package locate

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

const (
	// listAfter questions about one folder, reading it costs less than asking for each name.
	listAfter = 128
	maxListed = 1 << 16
)

// listings tells which files are missing. Nearly all processes have no map, and a build runs thousands.
type listings struct {
	mu      sync.Mutex
	folders map[string]*listing
}

type listing struct {
	asked int
	names map[string]bool // nil unless the whole folder is known
}

// lacks reports whether a file is known not to exist.
func (l *listings) lacks(path string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	dir, name := filepath.Split(path)
	folder := l.folders[dir]
	if folder == nil {
		folder = new(listing)
		if l.folders == nil {
			l.folders = map[string]*listing{}
		}
		l.folders[dir] = folder
	}
	folder.asked++
	if folder.asked == listAfter {
		folder.names = list(filepath.Dir(path))
	}
	return folder.names != nil && !folder.names[name]
}

func list(dir string) map[string]bool {
	names := map[string]bool{}
	// The final dot makes the call fail on what is no folder. Opening a FIFO would block.
	f, err := os.Open(dir + string(filepath.Separator) + ".")
	if errors.Is(err, fs.ErrNotExist) {
		return names
	} else if err != nil {
		return nil
	}
	defer f.Close()
	for len(names) < maxListed {
		some, err := f.Readdirnames(1024)
		if errors.Is(err, io.EOF) {
			return names
		} else if err != nil {
			break
		}
		for _, name := range some {
			names[name] = true
		}
	}
	return nil
}
