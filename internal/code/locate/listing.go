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
	globbed map[[2]string][]string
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

// glob returns the absolute paths under a folder that match any of the patterns.
func (l *listings) glob(dir string, patterns []string) (paths []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.globbed == nil {
		l.globbed = map[[2]string][]string{}
	}
	for _, pattern := range patterns {
		found, known := l.globbed[[2]string{dir, pattern}]
		if !known {
			found, _ = fs.Glob(os.DirFS(dir), pattern) // A bad pattern matches nothing.
			for i := range found {
				found[i], _ = filepath.Abs(filepath.Join(dir, found[i])) // It is empty after an error.
			}
			l.globbed[[2]string{dir, pattern}] = found
		}
		paths = append(paths, found...)
	}
	return paths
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
