package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	timeMark = "{time}"
	// timeLayout sorts, and has no character that any file system refuses.
	timeLayout = "20060102T150405.000Z"
)

func isDated(path string) bool { return strings.Contains(path, timeMark) }

func dated(path string, start time.Time) string {
	return strings.ReplaceAll(path, timeMark, start.UTC().Format(timeLayout))
}

func datedOutputs(outputs []output, start time.Time) []output {
	outputs = slices.Clone(outputs)
	for i := range outputs {
		outputs[i].path = dated(outputs[i].path, start)
	}
	return outputs
}

// A rotation keeps the newest windows of one output.
type rotation struct {
	keep int
	// windows has the oldest first.
	windows []keptWindow
}

type keptWindow struct {
	path string
	info fs.FileInfo
}

// newRotation takes over the windows that earlier runs have left under an output's name.
func newRotation(o output, keep int) *rotation {
	r := &rotation{keep: keep}
	folder, pattern := filepath.Split(o.path)
	at := strings.Index(pattern, timeMark)
	entries, _ := os.ReadDir(filepath.Clean(folder)) // What cannot be listed stays.
	for _, entry := range entries {
		name := entry.Name()
		start, err := time.Parse(timeLayout, name[min(at, len(name)):min(at+len(timeLayout), len(name))])
		if err != nil || name != dated(pattern, start) {
			continue
		}
		if path := folder + name; isMarkedWindow(path) || o.format.Wrote != nil && isOwn(path, o.format) {
			r.note(path)
		}
	}
	return r
}

func (r *rotation) note(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		r.windows = append(r.windows, keptWindow{path, info})
	}
}

// add takes in a new window, and removes the oldest. One that has been replaced or changed since is the user's.
func (r *rotation) add(path string) (err error) {
	markWindow(path)
	r.note(path)
	for ; len(r.windows) > r.keep; r.windows = r.windows[1:] {
		old := r.windows[0]
		now, statErr := os.Lstat(old.path)
		if statErr == nil && os.SameFile(now, old.info) && now.ModTime().Equal(old.info.ModTime()) {
			err = errors.Join(err, os.Remove(old.path))
		}
	}
	return err
}
