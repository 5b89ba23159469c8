package locate

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// clockSlack allows for file systems with coarse times.
const clockSlack = 2 * time.Second

// Host finds files in this machine's file system.
type Host struct {
	// Dirs are searched by base name, and as roots of the recorded paths.
	Dirs []string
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

// A candidate is a place to look. One that the user did not name must pass more checks.
type candidate struct {
	path     string
	recorded bool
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

func (h *Host) candidates(r Request) []candidate {
	if r.Kind == DebugFile {
		return h.debugCandidates(r)
	}
	var recorded, named []candidate
	for _, p := range append([]string{r.Path}, r.Aliases...) {
		p = strings.TrimSuffix(p, " (deleted)")
		if path.IsAbs(p) && !h.DirsOnly {
			recorded = append(recorded, candidate{p, true})
		}
		for _, dir := range h.Dirs {
			if r.Kind == Dump { // those of two containers can have one name
				named = append(named, candidate{path: filepath.Join(dir, fmt.Sprint(r.PID), path.Base(p))})
			}
			named = append(named, candidate{path: filepath.Join(dir, path.Base(p))})
			if path.IsAbs(p) {
				named = append(named, candidate{path: filepath.Join(dir, path.Clean(p))})
			}
		}
	}
	if r.Kind == PerfMap || r.Kind == Dump {
		// Pids repeat, so a copy kept with the recording is likelier to be the right one.
		return append(named, recorded...)
	}
	return append(append(recorded, named...), h.cached(r)...)
}

// cached returns the places where perf keeps a copy of what it recorded. Its cache may have been copied to Dirs.
func (h *Host) cached(r Request) (candidates []candidate) {
	name, kept := map[Kind]string{Binary: "elf", VDSO: "vdso"}[r.Kind]
	if !kept || len(r.BuildID) < 2 {
		return nil
	}
	id := hex.EncodeToString(r.BuildID)
	for _, root := range h.debugRoots() {
		candidates = append(candidates, candidate{path: filepath.Join(root, ".build-id", id[:2], id[2:], name)})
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
	inSharedDir := (r.Kind == PerfMap || r.Kind == Dump) && worldWritable(filepath.Dir(c.path))
	file, info, err := OpenRegular(c.path, !inSharedDir)
	if err != nil {
		if !c.recorded && !inSharedDir && !errors.Is(err, fs.ErrPermission) {
			return nil, fs.ErrNotExist // whatever has that name is not the file
		}
		return nil, err
	}
	f := &File{ReaderAt: file, Size: info.Size(), Path: c.path, ModTime: info.ModTime()}
	if err = h.distrust(r, c, info, inSharedDir); err == nil {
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

func worldWritable(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0 && info.Mode().Perm()&0o002 != 0
}

// distrust says why a file may not be the one that the recording means.
func (h *Host) distrust(r Request, c candidate, info fs.FileInfo, inSharedDir bool) error {
	switch {
	case r.Kind == PerfMap && inSharedDir && !h.trustedOwner(info):
		return fmt.Errorf("%s belongs to another user", c.path)
	case r.Kind == PerfMap && (c.recorded || inSharedDir) && info.ModTime().Before(r.Started.Add(-clockSlack)):
		return fmt.Errorf("%s is older than the process, so an earlier one with the same pid wrote it", c.path)
	case r.Kind == Binary && c.recorded && len(r.BuildID) == 0 && h.Recording != nil &&
		info.ModTime().After(h.Recording.ModTime().Add(clockSlack)):
		return errors.New("it changed after the recording, which has no build id to check it by")
	}
	return nil
}

// IsOwn reports whether a file belongs to the user of this process.
func IsOwn(info fs.FileInfo) bool {
	uid, known := owner(info)
	return !known || uid == os.Geteuid()
}

func (h *Host) trustedOwner(info fs.FileInfo) bool {
	uid, known := owner(info)
	if !known || uid == 0 || uid == os.Geteuid() {
		return true
	}
	if h.Recording == nil {
		return false
	}
	recorder, known := owner(h.Recording)
	return known && uid == recorder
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
