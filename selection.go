package jitscope

import (
	"errors"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

// Selection says what Select keeps. The zero value keeps everything.
type Selection struct {
	// ProgramOnly keeps the frames in a runtime's language, so other code counts for the function that called it.
	// A sample outside the program stays, without frames. A native program keeps all its frames.
	ProgramOnly bool
	// Threads are names, as in Sample.Comm, or ids in decimal.
	Threads []string
	// From and To count from the profile's first sample. To is the first time that is left out, or 0 for the end.
	From, To time.Duration
	// Keep, if not nil, is asked about each sample that the other fields keep, before ProgramOnly cuts its frames.
	Keep func(Sample) bool
}

// Select returns a part of the profile, and leaves the profile as it is. Its error is ErrNoSamples
// if that part is empty. The two share the recording's files: closing either closes both, and they
// must not Write at the same time.
func (p *Profile) Select(s Selection) (*Profile, error) {
	if s.From < 0 || s.To < 0 {
		return nil, errors.New("a selection's times cannot be negative")
	}
	filter := model.Filter{ProgramOnly: s.ProgramOnly, Threads: s.Threads, From: s.From, To: s.To}
	if s.Keep != nil {
		filter.Keep = func(i int) bool { return s.Keep(p.sample(i)) }
	}
	selected, err := p.result.Select(filter)
	if err != nil {
		return nil, err
	}
	return &Profile{selected}, nil
}
