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

	pool   pool
	listed listings

	listDebugFiles sync.Once
	debugFiles     []string
}

// Find implements Locator.
func (h *Host) Find(r Request, accept func(*File) error) (*File, error) {
	if accept == nil {
		accept = func(*File) error { return nil }
	}
	if r.Kind == Source || r.Kind == Script {
		return h.findSource(r, accept)
	}
	if r.Kind == SourceMap {
		return h.findMap(r, accept)
	}
	failure := fs.ErrNotExist
	for _, c := range h.candidates(r) {
		f, err := h.try(r, c, accept)
		if err == nil {
			return f, nil
		}
		failure = moreTelling(failure, Refusal{c.path, err})
	}
	return nil, failure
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
	for _, p := range append([]string{r.Path}, r.Aliases...) {
		p = Undeleted(p)
		if path.IsAbs(p) && !h.DirsOnly {
			asRecorded = append(asRecorded, candidate{path: p, reason: recorded})
		}
		inFolders = append(inFolders, h.inFolders(r, p)...)
	}
	switch {
	case r.Kind == Facts:
		// Only the recorder writes them, so any others of that name are another run's.
		return slices.DeleteFunc(inFolders, func(c candidate) bool { return c.reason == near })
	case r.Kind == Dump && len(asRecorded) > 0 && liesIn(h.Near, asRecorded[0].path):
		// It lies with the recording, and another dump there may have its name.
		inFolders = slices.DeleteFunc(inFolders, func(c candidate) bool { return c.reason == near })
		return slices.Concat(inFolders, asRecorded, h.inFolders(r, r.Path))
	case r.Kind.isGenerated():
		// Pids repeat, so a copy kept with the recording is likelier to be the right one.
		return append(inFolders, asRecorded...)
	case !h.DirsOnly && r.Kind == KernelSymbols:
		// The cached list is of any boot, so it has no modules.
		return slices.Concat(inFolders, []candidate{{reason: running}}, h.cached(r))
	case !h.DirsOnly && r.Kind == VDSO:
		return slices.Concat(inFolders, h.cached(r), []candidate{{reason: running}})
	}
	return slices.Concat(asRecorded, inFolders, h.cached(r))
}

// inFolders returns the places in the searched folders where a file with a recorded path may be.
func (h *Host) inFolders(r Request, recorded string) (candidates []candidate) {
	p := Undeleted(recorded)
	for _, folder := range h.folders() {
		if r.Kind == Dump { // Those of two containers, or of two engines, can have one name.
			own := fmt.Sprint(r.PID)
			candidates = append(candidates, folder.join(own, path.Clean("/"+p)), folder.join(own, path.Base(p)))
		}
		candidates = append(candidates, folder.join(path.Base(p)))
		if path.IsAbs(p) {
			candidates = append(candidates, folder.join(path.Clean(p)))
		}
	}
	return candidates
}

// cached returns the places where perf keeps a copy of what it recorded. Its cache may have been copied.
func (h *Host) cached(r Request) (candidates []candidate) {
	name, kept := map[Kind]string{Binary: "elf", VDSO: "vdso", KernelSymbols: "kallsyms"}[r.Kind]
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
	if c.reason == running {
		return h.tryRunningKernel(r, accept)
	}
	if (r.Kind == PerfMap || r.Kind == Facts) && h.listed.lacks(c.path) {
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
	held := &heldFile{pool: &h.pool, path: c.path, info: info, file: file}
	f := &File{
		ReaderAt: held, Size: info.Size(), Path: c.path, ModTime: info.ModTime(), Private: IsPrivate(info),
		SameBuild: c.reason == byID,
	}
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
	h.pool.add(held)
	return f, nil
}

// Close implements Locator.
func (h *Host) Close() error { return h.pool.close() }
