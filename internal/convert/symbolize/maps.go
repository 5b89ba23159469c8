package symbolize

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/model"
)

// A script is a file that a runtime compiled, with what became of its source map.
type script struct {
	origins sourcemap.Origins // nil if the script or its map is not usable
	problem model.Diagnostic
	// texts has the originals that its map holds. private and built describe the map's file.
	texts   map[string]string
	private bool
	built   time.Time
}

// A misfit says that a map is not that of the script which ran.
type misfit struct{ error }

// A damage says that a map cannot be decoded.
type damage struct{ error }

var errNoMap = errors.New("it has no usable source map")

// open finds a script and its map. A script that cannot be read is not known to have one.
func (o *originals) open(file string) *script {
	found := &script{}
	if o.images.Runtimes.IsMemoryScript(file) {
		return found
	}
	use := cmp.Or(o.uses[file], &sourceUse{})
	request := locate.Request{Kind: locate.Script, Path: file, Functions: use.functions}
	if kept := o.fromMemory(request, use); kept != nil {
		return kept
	}
	_, _ = o.images.Files.Find(request, func(f *locate.File) error { // found has the outcome.
		var next *script
		if packed, ok := f.ReaderAt.(sourcemap.Excerpted); ok {
			next = fromExcerpt(packed.MapExcerpt())
		} else {
			next = o.withMap(file, f, !f.Vouched && o.edits.isAfterLoad(f.ModTime, file, use))
		}
		if next.origins != nil || found.problem.Code == "" {
			found = next
		}
		if next.problem.Code != "" {
			return errNoMap // A folder that the user named may have a better one.
		}
		return nil
	})
	return found
}

func fromExcerpt(e *sourcemap.Excerpt) *script {
	if e.Problem.Code != "" {
		return &script{problem: e.Problem}
	}
	return &script{origins: e}
}

// withMap reads the map of the script that was recorded as file, and found as f.
func (o *originals) withMap(file string, f *locate.File, edited bool) *script {
	text, err := f.Content()
	if err != nil {
		return &script{}
	}
	var found *script
	take := func(data []byte, location string, from *locate.File) error {
		if edited {
			return misfit{errors.New("the script has changed since the program read it")}
		}
		m, err := sourcemap.Parse(data, location)
		if err != nil {
			return damage{err}
		}
		fitted, err := sourcemap.NewScript(text, m)
		if err != nil {
			return misfit{err}
		}
		found = &script{origins: fitted, texts: m.Texts(), private: from.Private, built: from.ModTime}
		return nil
	}
	link, subject := sourcemap.Link(text), "its inline source map"
	if sourcemap.IsInline(link) {
		var data []byte
		data, err = sourcemap.Inline(link)
		if err != nil {
			return &script{problem: mapProblem(file, subject, damage{err})}
		}
		err = take(data, file, f)
	} else {
		name := mapName(link, f.Path)
		location := sourcemap.Resolve(file, name)
		subject = "its source map " + location
		request := locate.Request{Kind: locate.SourceMap, Path: f.Path, Link: name}
		_, err = o.images.Files.Find(request, func(from *locate.File) error {
			data, err := from.Content()
			if err != nil {
				return err
			}
			return take(data, location, from)
		})
	}
	switch {
	case err == nil:
		return found
	case link == "" && errors.Is(err, fs.ErrNotExist) && edited:
		return &script{}
	case link == "" && errors.Is(err, fs.ErrNotExist):
		if lost := lostMap(file, text, cmp.Or(o.uses[file], &sourceUse{}).starts); lost.Code != "" {
			return &script{problem: lost}
		}
		return &script{origins: sourcemap.Unmapped(file, text)}
	case errors.Is(err, fs.ErrNotExist) && !edited && strings.Contains(file, "/node_modules/"):
		// Many packages are published without the maps that they name, and their users cannot mend that.
		return &script{origins: sourcemap.Unmapped(file, text)}
	}
	return &script{problem: mapProblem(file, subject, err)}
}

// mapName returns the path of a map from its script's folder. A build may leave the link out,
// or point it at a server. That is never asked, and its URL may hold a token.
func mapName(link, script string) string {
	const longest = 4096
	switch {
	case link == "" || len(link) > longest:
		return path.Base(script) + ".map"
	case sourcemap.IsRemote(link):
		return path.Base(sourcemap.LinkedPath(link))
	}
	return sourcemap.LinkedPath(link)
}

func mapProblem(file, subject string, err error) model.Diagnostic {
	d := model.Diagnostic{
		Code: "source-map-missing", Path: file,
		Fix: "put the map beside the script, or in a folder given with --symbol-dir",
	}
	state := fmt.Sprintf("is not read (%v)", err)
	switch {
	case errors.As(err, &misfit{}):
		d.Code, state = "source-map-stale", fmt.Sprintf("is from another build (%v)", err)
		d.Fix = "put the script that ran and its map in a folder given with --symbol-dir, or build and record again"
	case errors.As(err, &damage{}):
		d.Code, state = "source-map-damaged", fmt.Sprintf("is damaged (%v)", err)
		d.Fix = "build the script and its map again"
	case errors.Is(err, fs.ErrNotExist):
		state = "is missing"
	}
	d.Message = fmt.Sprintf("%s %s, so names and lines are those of the generated code", subject, state)
	return d
}
