package symbolize

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/model"
)

// Loaders such as tsx, jest and vitest give the runtime another text under a file's name.

// transformed is the origins of such a text. Its own lines are not the file's, so what its map leaves out has none.
type transformed struct {
	sourcemap.Origins
	file string
}

func (t transformed) Position(p sourcemap.Point) (sourcemap.Origin, bool) {
	if origin, found := t.Origins.Position(p); found {
		return origin, true
	}
	return sourcemap.Origin{File: t.file}, true
}

func (t transformed) Function(f sourcemap.Function) (sourcemap.Origin, bool) {
	if origin, found := t.Origins.Function(f); found {
		return origin, true
	}
	return sourcemap.Origin{File: t.file, Name: f.Name}, true
}

// fromMemory returns nil unless a reader has kept the script's text.
func (o *originals) fromMemory(request locate.Request, use *sourceUse) *script {
	var texts [][]byte
	for feed := range use.loads {
		kept := [][]byte{nil}
		for _, f := range feed.Program.Feeds { // A process can have a dump beside its facts.
			if f.Catalog != nil && f.Catalog.Book() != nil && f.Catalog.Book().Scripts[request.Path] != nil {
				kept = f.Catalog.Book().Scripts[request.Path]
			}
		}
		texts = append(texts, kept...)
	}
	texts = slices.CompactFunc(texts, bytes.Equal)
	if len(texts) > 1 {
		d := mapProblem(request.Path, "its inline source map", misfit{errors.New("several texts ran under this name")})
		d.Fix = "choose one process with --pid, or record without editing the file"
		return &script{problem: d}
	}
	if len(texts) == 0 || !sourcemap.IsInline(sourcemap.Link(texts[0])) {
		return nil
	}
	inMemory, isFile := locate.InMemory(request.Path, texts[0]), false
	inMemory.Private = true
	if f, err := o.images.Files.Find(request, func(*locate.File) error { return nil }); err == nil {
		content, _ := f.Content() // A file that cannot be read is not the text.
		inMemory.Private, isFile = f.Private, bytes.Equal(content, texts[0])
	}
	found := o.withMap(request.Path, inMemory, false)
	if found.origins != nil && !isFile {
		found.origins = transformed{found.origins, request.Path}
	}
	return found
}

var compiledExtensions = []string{".ts", ".mts", ".cts", ".tsx", ".jsx"}

func isCompiled(file string) bool { return slices.Contains(compiledExtensions, path.Ext(file)) }

var inWord = regexp.MustCompile(`^[[:ascii:]]*\w\w$`)

// lostMap warns of a file that a loader has compiled, as a function's start outside its text or inside a word shows.
func lostMap(file string, text []byte, starts []sourcemap.Point) model.Diagnostic {
	if !isCompiled(file) {
		return model.Diagnostic{}
	}
	const longestLine = 1000
	lines := newSourceFile(string(text), "\r\u2028\u2029").Lines
	outside := func(p sourcemap.Point) bool {
		if p.Line <= 0 || int(p.Line) > len(lines) {
			return p.Line > 0
		}
		line, at := lines[p.Line-1], int(p.Column)-1
		// A column is an offset only after ASCII. No function starts in the middle of a word.
		return at > len(line) || at > 0 && at < min(len(line), longestLine) && inWord.MatchString(line[:at+1])
	}
	if !slices.ContainsFunc(starts, outside) {
		return model.Diagnostic{}
	}
	return model.Diagnostic{
		Code: "source-map-missing", Path: file,
		Message: "a loader compiled it and kept the source map in memory, so its lines are those of the generated code",
		Fix:     "let jitscope record read the process's memory, or compile it to a file with a source map",
	}
}
