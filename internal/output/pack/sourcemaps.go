package pack

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/sourcemap"
	"github.com/jitscope/jitscope/internal/model"
)

// A sourceMap is the manifest's row for a script that has one.
type sourceMap struct {
	Path     text      `json:"path"`
	Entry    string    `json:"entry,omitempty"`
	Warnings []warning `json:"warnings,omitempty"`
}

// An originTable holds a map's answers for the sampled code. The map itself would describe all the rest too.
type originTable struct {
	Files []text `json:"files"`
	Names []text `json:"names"`
	// A position is a generated line and column, and the original file, line and column.
	Positions [][5]int32 `json:"positions"`
	// A function adds its generated and its original name.
	Functions [][7]int32 `json:"functions"`
}

func comparePoints(a, b sourcemap.Point) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

func compareFunctions(a, b sourcemap.Function) int {
	return cmp.Or(comparePoints(a.Point, b.Point), cmp.Compare(a.Name, b.Name))
}

func tableOfOrigins(e *sourcemap.Excerpt) *originTable {
	t := &originTable{Files: []text{}, Names: []text{}, Positions: [][5]int32{}, Functions: [][7]int32{}}
	files, names := intern(&t.Files), intern(&t.Names)
	for _, p := range slices.SortedFunc(maps.Keys(e.Positions), comparePoints) {
		o := e.Positions[p]
		t.Positions = append(t.Positions, [5]int32{p.Line, p.Column, files.add(text(o.File)), o.Line, o.Column})
	}
	for _, f := range slices.SortedFunc(maps.Keys(e.Functions), compareFunctions) {
		o := e.Functions[f]
		t.Functions = append(t.Functions, [7]int32{
			f.Line, f.Column, files.add(text(o.File)), o.Line, o.Column,
			names.add(text(f.Name)), names.add(text(o.Name)),
		})
	}
	return t
}

func (w *writer) addSourceMaps() error {
	excerpts := w.Shown.SourceMaps()
	for i, path := range slices.Sorted(maps.Keys(excerpts)) {
		row := sourceMap{Path: text(path)}
		if e := excerpts[path]; e.Problem.Code != "" {
			row.Warnings = warningsOf([]model.Diagnostic{e.Problem})
		} else {
			encoded, err := encodeJSON(tableOfOrigins(e))
			if err != nil {
				return err
			}
			row.Entry = w.addJSON(entryName("origins", i, path)+".json", encoded)
		}
		w.manifest.SourceMaps = append(w.manifest.SourceMaps, row)
	}
	return nil
}

// excerpt reports false if a row refers to what the table lacks.
func (t *originTable) excerpt() (*sourcemap.Excerpt, bool) {
	sound := true
	pick := func(from []text, i int32) string {
		if i < 0 || int(i) >= len(from) {
			sound = false
			return ""
		}
		return string(from[i])
	}
	read := func(row []int32) (sourcemap.Point, sourcemap.Origin) {
		sound = sound && row[3] >= 0 && row[4] >= 0
		return sourcemap.Point{Line: row[0], Column: row[1]},
			sourcemap.Origin{File: pick(t.Files, row[2]), Line: row[3], Column: row[4]}
	}
	e := sourcemap.NewExcerpt()
	for _, row := range t.Positions {
		point, origin := read(row[:])
		e.Positions[point] = origin
	}
	for _, row := range t.Functions {
		point, origin := read(row[:])
		origin.Name = pick(t.Names, row[6])
		e.Functions[sourcemap.Function{Name: pick(t.Names, row[5]), Point: point}] = origin
	}
	return e, sound
}

// A packedMap stands for a script, and has none of its text.
type packedMap struct {
	io.ReaderAt
	excerpt *sourcemap.Excerpt
}

// MapExcerpt implements sourcemap.Excerpted.
func (m *packedMap) MapExcerpt() *sourcemap.Excerpt { return m.excerpt }

func (p *Pack) indexSourceMaps() error {
	decoded := map[string]*sourcemap.Excerpt{"": {}}
	for _, row := range p.manifest.SourceMaps {
		if decoded[row.Entry] == nil {
			var t originTable
			if err := p.decode(row.Entry, &t); err != nil {
				return err
			}
			e, sound := t.excerpt()
			if !sound {
				return damaged("its entry %q is not valid (a row is out of range)", row.Entry)
			}
			decoded[row.Entry] = e
		}
		e := decoded[row.Entry]
		if problems := diagnosticsOf(row.Warnings); len(problems) > 0 {
			e = &sourcemap.Excerpt{Problem: problems[0]}
		}
		file := &locate.File{ReaderAt: &packedMap{strings.NewReader(""), e}, Path: string(row.Path)}
		p.index[fileKey{kind: locate.Script, path: row.Path}] = []candidate{{file: file}}
	}
	return nil
}
