package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const allFiles = runtimes.Dump | runtimes.Map | runtimes.Litter

// storage is the spool, and a folder for the runtimes' set-up.
type storage struct {
	file    *os.File
	output  string
	scratch string
}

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
	dir := os.TempDir()
	if output != "" {
		dir = filepath.Dir(output)
	}
	s.file, err = os.CreateTemp(dir, "jitscope-*.data")
	if err != nil {
		_ = os.Remove(scratch)
		return nil, fmt.Errorf("cannot write the recording in %s: %w", dir, errors.Unwrap(err))
	}
	return s, nil
}

// keep returns the spool's lasting path. One that is not whole does not replace an earlier output.
func (s *storage) keep(files *held.Files, whole bool) (string, error) {
	path, err := s.file.Name(), s.file.Close()
	if s.output != "" && whole && err == nil {
		err = os.Rename(path, s.output)
		if err == nil {
			path = s.output
			held.RemoveKept(path + locate.KeptSuffix) // They belong to the recording that was just replaced.
		}
	}
	files.Remove(runtimes.Litter)
	if keepErr := files.Keep(path+locate.KeptSuffix, s.scratch); keepErr != nil {
		return path, errors.Join(err, keepErr) // the scratch folder may have the only copy
	}
	return path, errors.Join(err, os.RemoveAll(s.scratch))
}

func (s *storage) discard() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
	_ = os.RemoveAll(s.scratch)
}
