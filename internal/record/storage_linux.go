package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const allFiles = runtimes.Dump | runtimes.Map | runtimes.Litter

// storage is the spool, and a folder for the runtimes' set-up.
type storage struct {
	file    *os.File
	output  string
	scratch string
	// facts has the files that the readers wrote in keptFolder.
	facts []string
}

// keptFolder lies beside the spool, where a conversion looks for it.
func (s *storage) keptFolder() string { return s.file.Name() + locate.KeptSuffix }

// newStorage puts the spool beside the output, if there is one, so that it can be renamed.
func newStorage(output string) (*storage, error) {
	scratch, err := os.MkdirTemp("", "jitscope-")
	if err == nil {
		scratch, err = filepath.Abs(scratch)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to a folder that can be written", err)
	}
	s := &storage{output: output, scratch: scratch}
	dir := spoolFolder(output)
	s.file, err = os.CreateTemp(dir, spoolName)
	if err != nil {
		_ = os.Remove(scratch)
		return nil, fmt.Errorf("cannot write the recording in %s: %w", dir, errors.Unwrap(err))
	}
	_ = unix.Flock(int(s.file.Fd()), unix.LOCK_EX) // Without the lock, another recorder only takes it for an orphan.
	return s, nil
}

const spoolName = "jitscope-*.data"

func spoolFolder(output string) string {
	if output != "" {
		return filepath.Dir(output)
	}
	return os.TempDir()
}

// Orphans tells of the recordings that killed recorders have left where this one's spool will be.
func Orphans(output string) (warnings []model.Diagnostic) {
	dir := spoolFolder(output)
	names, _ := fs.Glob(os.DirFS(dir), spoolName) // The pattern is sound.
	for _, name := range names {
		if path := filepath.Join(dir, name); isOrphan(path) {
			warnings = append(warnings, model.Diagnostic{
				Code: "left-recording", Path: path, Message: "a jitscope that was killed has left this recording",
				Fix: "read it with jitscope convert, and then remove it",
			})
		}
	}
	return warnings
}

func isOrphan(path string) bool {
	f, info, err := locate.OpenRegular(path, false)
	if err != nil {
		return false
	}
	defer f.Close()
	if !locate.IsOwn(info) || unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil {
		return false
	}
	recording, err := perfdata.Open(perfdata.Part{Name: path, Data: f, Size: info.Size()})
	return err == nil && len(recording.Damage) > 0
}

// keep returns the spool's lasting path, and then all else that it has made.
// One that is not whole does not replace an earlier output.
func (s *storage) keep(files *held.Files, whole bool) ([]string, error) {
	path, err := s.file.Name(), s.file.Close()
	if s.output != "" && whole && err == nil {
		err = os.Rename(path, s.output)
		if err == nil {
			path = s.output
			held.RemoveKept(path + locate.KeptSuffix) // They belong to the recording that was just replaced.
		}
	}
	files.Remove(runtimes.Litter)
	made, keepErr := files.Keep(path+locate.KeptSuffix, s.scratch, s.facts)
	made = append([]string{path}, made...)
	if keepErr != nil {
		return made, errors.Join(err, keepErr) // The scratch folder may have the only copy.
	}
	_ = syscall.Rmdir(s.keptFolder()) // It stays if it is still the recording's.
	return made, errors.Join(err, os.RemoveAll(s.scratch))
}

func (s *storage) discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
	_ = os.RemoveAll(s.scratch)
	_ = os.RemoveAll(s.keptFolder())
}
