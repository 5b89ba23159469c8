package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/model"
)

var errEdited = errors.New("it has changed since the program read it, so its lines would not match the samples; " +
	"to show it anyway, name its folder with --symbol-dir")

// sourceReader implements model.Sources.
type sourceReader struct {
	*Symbolizer
	edits editClock
	// uses has the files that sampled functions are in. Only these are read.
	uses map[string]*sourceUse
	read map[string]sourceResult
}

// A sourceUse is what the samples say about a file.
type sourceUse struct {
	// functions has the names of the first that it defines.
	functions []string
	// starts has where its functions start, if a loader may have compiled it.
	starts []sourcemap.Point
	// lineEnds is runtimes.Runtime.LineEnds, if a runtime is known to have compiled it.
	lineEnds string
	// roots is runtimes.Runtime.SourceRoots.
	roots []string
	// loads has, for each feed with code from it, the time of the first such code that was sampled.
	loads map[*image.Feed]uint64
}

type sourceResult struct {
	file *model.SourceFile
	err  error
}

func (s *sourceReader) sampled() map[string]*sourceUse {
	if s.uses != nil || s.options.NoSource {
		return s.uses
	}
	return s.gatherUses()
}

func (s *sourceReader) gatherUses() map[string]*sourceUse {
	s.uses = map[string]*sourceUse{}
	// A function that was only inlined from a file says nothing about what the file holds.
	define := func(f *function) {
		if f.file == "" {
			return
		}
		use := s.use(f.file)
		start := sourcemap.Point{Line: f.line, Column: f.column}
		if n := len(use.starts); isCompiled(f.file) && (n == 0 || use.starts[n-1] != start) {
			use.starts = append(use.starts, start)
		}
		isWanted := len(use.functions) < locate.MostFunctions && !slices.Contains(use.functions, f.name)
		if isWanted && locate.SourceWord(f.name) != "" {
			use.functions = append(use.functions, f.name)
		}
	}
	for row, n := range s.namings {
		sym := n.symbol
		if site := s.view.Site(row); site.Doubt != nil && !site.Feed.Superseded {
			sym = s.codes.byCode[site.Doubt.Codes[0]]
		}
		if sym != nil {
			define(&sym.function)
			s.noteLoad(sym.function.file, sym)
		}
		s.noteLoad(n.file, sym)
		for _, in := range n.inlined {
			define(in.function)
			if n.symbol != nil && n.symbol.code != nil {
				s.noteLoad(in.file, n.symbol)
			}
			s.use(in.file)
		}
	}
	delete(s.uses, "")
	return s.uses
}

func (s *sourceReader) use(file string) *sourceUse {
	if s.uses[file] == nil {
		s.uses[file] = &sourceUse{loads: map[*image.Feed]uint64{}}
	}
	return s.uses[file]
}

func (s *sourceReader) noteLoad(file string, sym *symbol) {
	if file == "" {
		return
	}
	use := s.use(file)
	if sym == nil || sym.code == nil {
		return
	}
	if first, seen := use.loads[sym.feed]; !seen || sym.Time < first {
		use.loads[sym.feed] = sym.Time
	}
	if sym.runtime != nil {
		use.lineEnds, use.roots = cmp.Or(use.lineEnds, sym.runtime.LineEnds), sym.runtime.SourceRoots
	}
}

func (s *sourceReader) Paths() []string {
	s.caches.Lock()
	defer s.caches.Unlock()
	return slices.Sorted(maps.Keys(s.sampled()))
}

func (s *sourceReader) Read(path string) (*model.SourceFile, error) {
	s.caches.Lock()
	defer s.caches.Unlock()
	result, known := s.read[path]
	if !known {
		result.file, result.err = s.find(path)
		s.read[path] = result
	}
	return result.file, result.err
}

// texts returns the text of each file that can be shown.
func (s *sourceReader) texts() (texts []string) {
	for _, path := range s.Paths() {
		if file, err := s.Read(path); err == nil {
			texts = append(texts, file.Text)
		}
	}
	return texts
}

func (s *sourceReader) find(path string) (*model.SourceFile, error) {
	use := s.sampled()[path]
	switch {
	case s.options.NoSource:
		return nil, errors.New("source is left out (--no-source)")
	case use == nil:
		return nil, fmt.Errorf("no sampled function is in %s", path)
	case s.images.Runtimes.IsMemoryScript(path):
		return nil, fmt.Errorf("%s is not a file: its source was only in the runtime's memory", path)
	}
	if from := s.originals.mappedBy[path]; from != nil && from.texts[path] != "" {
		// It is the text that was compiled, whatever has become of the file.
		if err := locate.AdmitEmbedded(path, from.texts[path], use.functions); err != nil {
			return nil, fmt.Errorf("the source file %s is not shown: %w", path, err)
		}
		file := newSourceFile(from.texts[path], use.lineEnds)
		file.Private = from.private
		return file, nil
	}
	var edited bool
	request := locate.Request{Kind: locate.Source, Path: path, Functions: use.functions, Roots: use.roots}
	request.Installed = s.installedSource(path)
	f, err := s.images.Files.Find(request, func(f *locate.File) error {
		edited = f.Edited || s.edits.isAfterLoad(f.ModTime, path, use) || s.originals.isNewerThanMap(path, f.ModTime)
		if edited && !f.Vouched {
			return errEdited
		}
		return nil
	})
	var content string
	if err == nil {
		content, err = f.Text(locate.MaxSource)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the source file %s is missing; if it has moved, name its folder with --symbol-dir",
			path)
	}
	if err != nil {
		return nil, fmt.Errorf("the source file %s is not shown: %w", path, err)
	}
	file := newSourceFile(content, cmp.Or(use.lineEnds, usualLineEnds(path)))
	file.Modified, file.Private = edited, f.Private
	return file, nil
}

// usualLineEnds is for a file that no known runtime has compiled. Most compilers count a lone CR.
func usualLineEnds(file string) string {
	if extension := path.Ext(file); extension == ".go" || extension == ".rs" {
		return ""
	}
	return "\r"
}

// newSourceFile ends a line at LF, at CR LF and at each of the further ends.
func newSourceFile(text, further string) *model.SourceFile {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	for _, end := range further {
		text = strings.ReplaceAll(text, string(end), "\n")
	}
	return &model.SourceFile{Text: text, Lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n")}
}
