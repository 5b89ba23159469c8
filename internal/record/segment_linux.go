package record

import (
	"errors"
	"fmt"
	"os"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

// A segment is the spool file of one window. It has no name, so not even a recorder that is killed leaves it.
// A write that fails costs the window and frees its room, and the spool never hears of it.
type segment struct {
	file  *os.File
	disks *diskGuard
	err   error
}

func newSegment(disks *diskGuard) *segment {
	s := &segment{disks: disks}
	s.file, s.err = os.CreateTemp("", "jitscope-window-*")
	if s.err == nil {
		s.err = os.Remove(s.file.Name())
	}
	return s
}

// spoolFile returns where the first records go.
func (s *session) spoolFile() spool.File {
	if s.Every == 0 {
		return s.storage.file
	}
	_ = os.Remove(s.storage.file.Name()) // It was just made.
	s.windows = &windows{session: s, segment: &segment{file: s.storage.file, disks: s.disks}}
	return s.windows.segment
}

// WriteAt implements spool.File.
func (s *segment) WriteAt(b []byte, at int64) (int, error) {
	if s.err != nil || len(b) == 0 {
		return len(b), nil
	}
	s.err = s.disks.check(s.file)
	if s.err == nil {
		_, s.err = s.file.WriteAt(b, at)
	}
	if s.err != nil {
		_ = s.file.Truncate(0) // Closing it frees the room too.
	}
	return len(b), nil
}

// Truncate implements spool.File. It is only called after a failure.
func (*segment) Truncate(int64) error { return nil }

// content is called once the spool has finished.
func (s *segment) content() (perfdata.Part, error) {
	err := s.err
	if err == nil {
		var info os.FileInfo
		info, err = s.file.Stat()
		if err == nil {
			return perfdata.Part{Name: "the recording", Data: s.file, Size: info.Size()}, nil
		}
	}
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		err = failure.Err // The temporary name would only confuse.
	}
	return perfdata.Part{}, fmt.Errorf("cannot spool it in %s: %w", os.TempDir(), err)
}

func (s *segment) close() { _ = s.file.Close() } // There may be no file, and nothing in it is needed.
