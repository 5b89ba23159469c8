package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// clockSlack allows for file systems with coarse times.
const clockSlack = 2 * time.Second

// ErrOtherMachine marks a file of this machine that nothing ties to a recording from another.
var ErrOtherMachine = errors.New("the recording is from another machine")

// A reason says why a place is looked at. The weaker it is, the more checks a file there must pass.
type reason uint8

const (
	named    reason = iota // the user named the folder
	kept                   // the recorder kept files there
	near                   // the recording is there, or the user works there
	recorded               // the recording gives the path
	byID                   // the file's content proves it right or wrong
	running                // it is this machine's kernel
)

// A candidate is a place to look.
type candidate struct {
	path   string
	reason reason
	dir    string // the folder that was searched, if any
}

// isGenerated reports whether a runtime writes files of this kind. They have no build id.
func (k Kind) isGenerated() bool { return k == PerfMap || k == Dump || k == Facts }

func worldWritable(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0 && info.Mode().Perm()&0o002 != 0
}

// strays reports whether links lead out of the folder that was searched.
func (c candidate) strays() bool {
	dir, err := resolve(c.dir)
	if c.reason == kept { // It came with the recording, and may be a link itself.
		dir, err = resolve(filepath.Dir(c.dir))
	}
	target, targetErr := resolve(c.path)
	_, inside := below(dir, target)
	return err != nil || targetErr != nil || !inside
}

// resolve returns an absolute path without links.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func below(dir, path string) (string, bool) {
	inner, err := filepath.Rel(dir, path)
	return inner, err == nil && filepath.IsLocal(inner)
}

// distrust says why a file may not be the one that the recording means.
func (h *Host) distrust(r Request, c candidate, info fs.FileInfo, inSharedDir bool) error {
	guessed := c.reason == kept || c.reason == near
	foreign := c.reason != named && h.origin() == otherMachine
	unproved := r.Kind.isGenerated() || len(r.BuildID) == 0 && (r.Kind == Binary || r.Kind == VDSO)
	// A runtime's files are copied along with a recording, but this machine's own are in shared folders too.
	cameAlong := c.reason == kept || c.reason == near && r.Kind.isGenerated() && !inSharedDir
	stale := info.ModTime().Before(r.Started.Add(-clockSlack))
	changed := h.Recording != nil && info.ModTime().After(h.Recording.ModTime().Add(clockSlack))
	switch {
	case guessed && (r.Kind.isGenerated() || unproved && foreign) && c.strays():
		return fmt.Errorf("%s is a link to a file in another folder", c.path)
	case foreign && unproved && !cameAlong:
		return fmt.Errorf("%w, and nothing shows that %s is its file", ErrOtherMachine, c.path)
	case r.Kind == PerfMap && inSharedDir && !h.trustedOwner(info):
		return fmt.Errorf("%s belongs to another user", c.path)
	case r.Kind == PerfMap && (c.reason == recorded || inSharedDir) && stale:
		return fmt.Errorf("%s is older than the process, so an earlier one with the same pid wrote it", c.path)
	case r.Kind == Binary && c.reason == recorded && unproved && changed:
		return errors.New("it changed after the recording, which has no build id to check it by")
	}
	return nil
}

// IsOwn reports whether a file belongs to the user of this process.
func IsOwn(info fs.FileInfo) bool {
	uid, known := owner(info)
	return !known || uid == os.Geteuid()
}

// IsPrivate reports whether some users may not read a file.
func IsPrivate(info fs.FileInfo) bool { return info.Mode().Perm()&0o044 != 0o044 }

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

// origin is where a recording says that it was made.
type origin int

const (
	unsaid origin = iota
	thisMachine
	otherMachine
)

func (h *Host) origin() origin {
	if h.Machine == nil || h.Machine().Hostname == "" {
		return unsaid
	}
	if own, err := os.Hostname(); err == nil && own == h.Machine().Hostname {
		return thisMachine
	}
	return otherMachine
}
