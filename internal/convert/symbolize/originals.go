package symbolize

import (
	"cmp"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/model"
)

// originals turns the names and positions of generated scripts into those of their sources.
type originals struct {
	images *image.Registry
	edits  editClock
	// uses is what the samples say about the scripts.
	uses    map[string]*sourceUse
	scripts map[string]*script
	// generated has the functions that were looked up in a map, as the runtime knows them.
	generated map[*function]identity
	// mappedBy has, for each original file with samples, the first script whose map names it.
	mappedBy map[string]*script
}

func hasMaps(sym *symbol) bool { return sym != nil && sym.runtime != nil && sym.runtime.SourceMaps }

func (c *codeSymbols) hasScripts() bool {
	for _, sym := range c.byCode {
		if hasMaps(sym) {
			return true
		}
	}
	return false
}

// followMaps rewrites the namings. It returns the warnings.
func (s *Symbolizer) followMaps(p *model.Profile, edits editClock) []model.Diagnostic {
	o := &originals{
		images: s.images, edits: edits, scripts: map[string]*script{}, generated: map[*function]identity{},
		mappedBy: map[string]*script{},
	}
	s.originals = o
	if !s.codes.hasScripts() {
		return nil
	}
	o.uses = (&sourceReader{Symbolizer: s}).gatherUses()
	d, problemOf := &diagnosis{index: map[model.Diagnostic]int32{}}, make([]int32, len(s.namings))
	for row, n := range s.namings {
		problemOf[row] = model.None
		if site := s.view.Site(row); site.Doubt != nil && !site.Feed.Superseded {
			for _, code := range site.Doubt.Codes {
				if sym := s.codes.byCode[code]; hasMaps(sym) {
					problemOf[row] = max(problemOf[row], d.add(o.rename(&sym.function).problem))
				}
			}
		}
		if !hasMaps(n.symbol) {
			continue
		}
		problemOf[row] = d.add(o.follow(&n.symbol.function, &n.position).problem)
		for i := range n.inlined {
			in := &n.inlined[i]
			problemOf[row] = max(problemOf[row], d.add(o.follow(in.function, &in.position).problem))
		}
	}
	if len(d.found) > 0 {
		d.count(p, func(site int32) int32 { return problemOf[site] })
	}
	return d.found
}

func (o *originals) script(file string) *script {
	if o.scripts[file] == nil {
		o.scripts[file] = &script{}
		if file != "" {
			o.scripts[file] = o.open(file)
		}
	}
	return o.scripts[file]
}

func asGenerated(f identity) sourcemap.Function {
	return sourcemap.Function{Name: f.name, Point: sourcemap.Point{Line: f.line, Column: f.column}}
}

// rename gives a function its original name and start, once, and returns its script.
func (o *originals) rename(f *function) *script {
	if before, seen := o.generated[f]; seen {
		return o.script(before.file)
	}
	from := o.script(f.file)
	if from.origins != nil || from.problem.Code != "" {
		o.generated[f] = f.identity
	}
	if from.origins == nil {
		return from
	}
	if origin, found := from.origins.Function(asGenerated(f.identity)); found {
		f.name, f.file, f.line, f.column, f.start = origin.Name, origin.File, origin.Line, origin.Column, origin.Line
		o.mappedBy[f.file] = cmp.Or(o.mappedBy[f.file], from)
	}
	return from
}

// follow rewrites a frame, and returns its function's script.
func (o *originals) follow(f *function, at *position) *script {
	from := o.rename(f)
	if at.line == 0 {
		if at.file == o.generated[f].file && at.file != "" {
			at.file = f.file
		}
		return from
	}
	before := *at
	if *at = o.position(before); *at != before {
		o.mappedBy[at.file] = cmp.Or(o.mappedBy[at.file], o.script(before.file))
	}
	return from
}

// position returns the generated position if no map covers it, as in a bundler's own code.
func (o *originals) position(at position) position {
	if from := o.script(at.file); from.origins != nil {
		if origin, found := from.origins.Position(sourcemap.Point{Line: at.line, Column: at.column}); found {
			return position{origin.File, origin.Line, origin.Column}
		}
	}
	return at
}

// shown is for a position in a listing of some code.
func (o *originals) shown(sym *symbol, at position) model.Position {
	if hasMaps(sym) && at.line > 0 {
		at = o.position(at)
	}
	return model.Position{File: at.file, Line: at.line}
}

// callee returns the original name of a function that may have no samples. It opens no further script.
func (o *originals) callee(f identity) string {
	if from := o.scripts[f.file]; from != nil && from.origins != nil {
		if origin, found := from.origins.Function(asGenerated(f)); found {
			return origin.Name
		}
	}
	return f.name
}

// isNewerThanMap reports whether an original file was written to well after the build.
func (o *originals) isNewerThanMap(file string, written time.Time) bool {
	const copying = time.Minute // Installing a project gives its files their times in any order.
	from := o.mappedBy[file]
	return from != nil && !from.built.IsZero() && written.After(from.built.Add(copying))
}

// SourceMaps returns, by script, what its map says of the sampled code.
func (s *Symbolizer) SourceMaps() map[string]*sourcemap.Excerpt {
	s.caches.Lock()
	defer s.caches.Unlock()
	o, excerpts := s.originals, map[string]*sourcemap.Excerpt{}
	excerpt := func(file string) *sourcemap.Excerpt {
		if excerpts[file] == nil {
			excerpts[file] = sourcemap.NewExcerpt()
		}
		return excerpts[file]
	}
	for _, f := range o.generated {
		if from := o.script(f.file); from.problem.Code != "" {
			excerpt(f.file).Problem = from.problem
		} else if from.origins != nil {
			if origin, found := from.origins.Function(asGenerated(f)); found {
				excerpt(f.file).Functions[asGenerated(f)] = origin
			}
		}
	}
	for _, sym := range s.symbols {
		if !hasMaps(sym) || sym.code == nil {
			continue
		}
		for _, at := range allPositions(sym.code) {
			point := sourcemap.Point{Line: at.line, Column: at.column}
			if from := o.script(at.file); from.origins != nil {
				if origin, found := from.origins.Position(point); found {
					excerpt(at.file).Positions[point] = origin
				}
			}
		}
	}
	return excerpts
}

// allPositions returns all that a listing of some code can show.
func allPositions(code *jitcode.Code) (all []position) {
	details := code.Details()
	if details == nil {
		for _, l := range code.Lines() {
			all = append(all, position{l.File, l.Line, l.Column})
		}
		return all
	}
	for _, span := range details.Spans {
		for _, place := range span.Places {
			all = append(all, position{code.Catalog.Book().Functions[place.Function].File, place.Line, place.Column})
		}
	}
	return all
}
