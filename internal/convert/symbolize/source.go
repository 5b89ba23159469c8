package symbolize

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
)

// sourceReader implements model.Sources.
type sourceReader struct {
	p     *model.Profile
	files locate.Locator
	off   bool
	// functions has the names of the sampled functions in each file. Only these files are read.
	functions map[string][]string
	read      map[string]sourceResult
}

type sourceResult struct {
	file *model.SourceFile
	err  error
}

// Sources returns the reader of a symbolized profile's source. If off, it reads nothing.
func Sources(p *model.Profile, files locate.Locator, off bool) model.Sources {
	return &sourceReader{p: p, files: files, off: off, read: map[string]sourceResult{}}
}

func (s *sourceReader) sampled() map[string][]string {
	if s.functions != nil || s.off {
		return s.functions
	}
	type use struct {
		file     string
		function int32
	}
	seen := map[use]bool{}
	s.functions = map[string][]string{}
	for _, frame := range s.p.Frames {
		f := &s.p.Functions[frame.Function]
		for _, file := range []string{f.File, frame.File} {
			if file == "" || seen[use{file, frame.Function}] {
				continue
			}
			seen[use{file, frame.Function}] = true
			// A function that was only inlined from a file says nothing about what the file holds.
			if names := s.functions[file]; file == f.File && locate.SourceWord(f.Name) != "" {
				s.functions[file] = append(names, f.Name)
			} else {
				s.functions[file] = names
			}
		}
	}
	return s.functions
}

func (s *sourceReader) Paths() []string { return slices.Sorted(maps.Keys(s.sampled())) }

func (s *sourceReader) Read(path string) (*model.SourceFile, error) {
	result, known := s.read[path]
	if !known {
		result.file, result.err = s.find(path)
		s.read[path] = result
	}
	return result.file, result.err
}

func (s *sourceReader) find(path string) (*model.SourceFile, error) {
	functions, sampled := s.sampled()[path]
	switch {
	case s.off:
		return nil, errors.New("source is left out (--no-source)")
	case !sampled:
		return nil, fmt.Errorf("no sampled function is in %s", path)
	case strings.HasPrefix(path, "node:") || strings.HasPrefix(path, "<") || strings.HasPrefix(path, "[") || strings.HasPrefix(path, "evalmachine."):
		return nil, fmt.Errorf("%s is not a file: its source was only in the runtime's memory", path)
	}
	f, err := s.files.Find(locate.Request{Kind: locate.Source, Path: path, Functions: functions}, nil)
	var content []byte
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(f.Reader(), locate.MaxSource))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the source file %s is missing; if it has moved, name its folder with --symbol-dir", path)
	}
	if err != nil {
		return nil, fmt.Errorf("the source file %s is not shown: %w", path, err)
	}
	return &model.SourceFile{Lines: splitLines(string(content)), Modified: f.Newer || s.afterRecording(f.ModTime)}, nil
}

func (s *sourceReader) afterRecording(t time.Time) bool {
	m := &s.p.Meta
	return !m.Wall.IsZero() && t.After(m.Wall.Add(time.Duration(m.End-m.Start)))
}

func splitLines(text string) []string {
	lines := strings.Split(strings.TrimSuffix(strings.TrimPrefix(text, "\uFEFF"), "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\r")
	}
	return lines
}
