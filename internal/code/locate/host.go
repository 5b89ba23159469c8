package locate

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
)

// Host finds files in this machine's file system.
type Host struct {
	// Dirs are the folders that the user named. Kept is the one that the recorder would have kept
	// files in, and Near are those of the recording. All are searched by base name, and as roots of the recorded paths.
	Dirs []string
	Kept string
	Near []string
	// DirsOnly keeps the search within Dirs.
	DirsOnly bool
	// Recording is the recording's own file, if it has one.
	Recording fs.FileInfo
	// Machine describes where the recording was made. It is called only once records are being read.
	Machine func() Machine

	mu     sync.Mutex
	open   []*os.File
	listed listings

	listDebugFiles sync.Once
	debugFiles     []string
}

// Find implements Locator.
func (h *Host) Find(r Request, accept func(*File) error) (*File, error) {
	if accept == nil {
		accept = func(*File) error { return nil }
	}
	if r.Kind == Source {
		return h.findSource(r, accept)
	}
	failure := fs.ErrNotExist
	for _, c := range h.candidates(r) {
		f, err := h.try(r, c, accept)
		if err == nil {
			return f, nil
		}
		failure = moreTelling(failure, err)
	}
	if h.DirsOnly || (r.Kind != KernelSymbols && r.Kind != VDSO) {
		return nil, failure
	}
	f, err := h.fromRunningKernel(r)
	if err == nil {
		err = accept(f)
	}
	if err != nil {
		return nil, moreTelling(failure, err)
	}
	return f, nil
}

// folders returns the folders to search, each as a candidate without a path.
func (h *Host) folders() (folders []candidate) {
	for _, dir := range h.Dirs {
		folders = append(folders, candidate{dir: dir, reason: named})
	}
	if h.DirsOnly {
		return folders
	}
	if h.Kept != "" {
		folders = append(folders, candidate{dir: h.Kept, reason: kept})
	}
	for _, dir := range h.Near {
		folders = append(folders, candidate{dir: dir, reason: near})
	}
	return folders
}

func (h *Host) dirs() (dirs []string) {
	for _, folder := range h.folders() {
		dirs = append(dirs, folder.dir)
	}
	return dirs
}

func (c candidate) join(names ...string) candidate {
	c.path = filepath.Join(c.dir, filepath.Join(names...))
	return c
}

func (h *Host) candidates(r Request) []candidate {
	if r.Kind == DebugFile {
		return h.debugCandidates(r)
	}
	var asRecorded, inFolders []candidate
	folders := h.folders()
	for _, p := range append([]string{r.Path}, r.Aliases...) {
		p = Undeleted(p)
		if path.IsAbs(p) && !h.DirsOnly {
			asRecorded = append(asRecorded, candidate{path: p, reason: recorded})
		}
		for _, folder := range folders {
			if r.Kind == Dump { // Those of two containers can have one name.
				inFolders = append(inFolders, folder.join(fmt.Sprint(r.PID), path.Base(p)))
			}
			inFolders = append(inFolders, folder.join(path.Base(p)))
			if path.IsAbs(p) {
				inFolders = append(inFolders, folder.join(path.Clean(p)))
			}
		}
	}
	if r.Kind.isGenerated() {
		// Pids repeat, so a copy kept with the recording is likelier to be the right one.
		return append(inFolders, asRecorded...)
	}
	return slices.Concat(asRecorded, inFolders, h.cached(r))
}

// cached returns the places where perf keeps a copy of what it recorded. Its cache may have been copied.
func (h *Host) cached(r Request) (candidates []candidate) {
	name, kept := map[Kind]string{Binary: "elf", VDSO: "vdso"}[r.Kind]
	if !kept || len(r.BuildID) < 2 {
		return nil
	}
	id := hex.EncodeToString(r.BuildID)
	for _, root := range h.debugRoots() {
		candidates = append(candidates, candidate{
			path: filepath.Join(root, ".build-id", id[:2], id[2:], name), reason: byID,
		})
	}
	return candidates
}

func (h *Host) try(r Request, c candidate, accept func(*File) error) (*File, error) {
	if r.Kind == PerfMap && h.listed.lacks(c.path) {
		return nil, fs.ErrNotExist
	}
	if _, err := os.Lstat(c.path); errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	inSharedDir := r.Kind.isGenerated() && worldWritable(filepath.Dir(c.path))
	// A runtime writes a file at the recorded path, and never a link.
	followLink := !inSharedDir && (!r.Kind.isGenerated() || c.reason != recorded)
	file, info, err := OpenRegular(c.path, followLink)
	if err != nil {
		if c.reason != recorded && !inSharedDir && !errors.Is(err, fs.ErrPermission) {
			return nil, fs.ErrNotExist // Whatever has that name is not the file.
		}
		return nil, err
	}
	f := &File{ReaderAt: file, Size: info.Size(), Path: c.path, ModTime: info.ModTime(), Private: IsPrivate(info)}
	if r.Kind == PerfMap && c.reason != recorded {
		f.Growth = readGrowth(f)
	}
	err = h.distrust(r, c, info, inSharedDir)
	if err == nil {
		err = accept(f)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	h.hold(file)
	return f, nil
}

func (h *Host) hold(f *os.File) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open = append(h.open, f)
}

// Close implements Locator.
func (h *Host) Close() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, f := range h.open {
		err = errors.Join(err, f.Close())
	}
	h.open = nil
	return err
}
