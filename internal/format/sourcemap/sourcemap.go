// Package sourcemap reads source maps of version 3 (ECMA-426), and says where the
// positions and functions of a generated script come from. A map is untrusted.
//
// The module go-sourcemap/sourcemap does not serve: its lookup falls back to an earlier
// line, it panics on a bad index, and it does not list the segments, by which a stale map is told.
package sourcemap

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// The limits on a map. Its size is limited where it is found.
const (
	maxSegments = 32 << 20
	maxEntries  = 4 << 20 // of sources, names and sections together
	maxNesting  = 8
)

const bom = "\uFEFF"

// Point is a position in a generated script. Both count from 1, and a Column of 0 is unknown.
// Columns count UTF-16 units.
type Point struct{ Line, Column int32 }

// Origin is a position in an original source, counted like a Point.
type Origin struct {
	File         string
	Line, Column int32
	Name         string // only of a function
}

// Map is a decoded source map. The sections of an index map are merged.
type Map struct {
	sources  []source
	names    []string
	segments []segment // in the order of the script
}

type source struct {
	path    string // empty if it has none that can be shown
	content *string
}

// A segment counts from 0, as maps do. Its source and name are none or an index.
type segment struct {
	line, column                     int32
	source, fromLine, fromCol, named int32
}

const none = -1

func (s segment) compare(t segment) int {
	return cmp.Or(cmp.Compare(s.line, t.line), cmp.Compare(s.column, t.column))
}

type document struct {
	Version  int       `json:"version"`
	Root     string    `json:"sourceRoot"`
	Sources  []string  `json:"sources"`
	Contents []*string `json:"sourcesContent"`
	Names    []string  `json:"names"`
	Mappings *string   `json:"mappings"`
	Sections []section `json:"sections"`
}

type section struct {
	Offset struct{ Line, Column int32 } `json:"offset"`
	Map    *document                    `json:"map"`
}

// Parse decodes a map. Relative sources count from location, the path or URL of the map itself.
// Its errors quote nothing of the data.
func Parse(data []byte, location string) (*Map, error) {
	d, err := parseDocument(data)
	if err != nil {
		return nil, err
	}
	m := &Map{}
	if err := m.add(d, location, segment{}, 0); err != nil {
		return nil, err
	}
	if !slices.IsSortedFunc(m.segments, segment.compare) {
		slices.SortStableFunc(m.segments, segment.compare)
	}
	return m, nil
}

func parseDocument(data []byte) (*document, error) {
	data = bytes.TrimPrefix(data, []byte(bom))
	if bytes.HasPrefix(data, []byte(")]}")) { // Servers add this line so that the map cannot be run.
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	if countEntries(data) > maxEntries {
		return nil, fmt.Errorf("it has over %d sources, names and sections", maxEntries)
	}
	var d document
	if err := json.Unmarshal(data, &d); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("it is not JSON, or is cut off, at byte %d", syntax.Offset)
		}
		return nil, errors.New("its fields are not those of a source map")
	}
	return &d, nil
}

// countEntries counts the commas between JSON values, before decoding makes each value many times as large.
func countEntries(data []byte) (n int) {
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			n++
		}
	}
	return n
}

// add appends a map whose part of the script begins at start.
func (m *Map) add(d *document, location string, start segment, depth int) error {
	switch {
	case d == nil:
		return errors.New("a section holds no map")
	case d.Version != 3:
		return errors.New("it is not a source map of version 3")
	case depth > maxNesting:
		return fmt.Errorf("its sections are nested over %d deep", maxNesting)
	case d.Mappings == nil && d.Sections == nil:
		return errors.New("it has no mappings")
	}
	for _, s := range d.Sections {
		inner := segment{line: start.line + s.Offset.Line, column: s.Offset.Column, source: none, named: none}
		if s.Offset.Line == 0 {
			inner.column += start.column
		}
		if min(s.Offset.Line, s.Offset.Column, inner.line, inner.column) < 0 {
			return errors.New("a section's offset is out of range")
		}
		m.segments = append(m.segments, inner) // It ends the last segment of the section before.
		if err := m.add(s.Map, location, inner, depth+1); err != nil {
			return err
		}
	}
	if d.Sections != nil {
		return nil
	}
	if err := m.decode(d, start); err != nil {
		return err
	}
	for i, name := range d.Sources {
		s := source{path: sourcePath(location, d.Root, name)}
		if i < len(d.Contents) {
			s.content = d.Contents[i]
		}
		m.sources = append(m.sources, s)
	}
	m.names = append(m.names, d.Names...)
	return nil
}

// find returns the segment that covers a column. A segment ends with its line.
func (m *Map) find(line, column int32) (segment, bool) {
	at := segment{line: line, column: column}
	i := sort.Search(len(m.segments), func(i int) bool { return m.segments[i].compare(at) > 0 }) - 1
	if i < 0 || m.segments[i].line != line {
		return segment{}, false
	}
	return m.segments[i], true
}

func (m *Map) origin(s segment) (Origin, bool) {
	if s.source == none || m.sources[s.source].path == "" {
		return Origin{}, false
	}
	return Origin{File: m.sources[s.source].path, Line: s.fromLine + 1, Column: s.fromCol + 1}, true
}

// Position returns where a point comes from. Without a column, all of its line must come from one line.
func (m *Map) Position(p Point) (Origin, bool) {
	if p.Column > 0 {
		s, found := m.find(p.Line-1, p.Column-1)
		if !found {
			return Origin{}, false
		}
		return m.origin(s)
	}
	first, _ := slices.BinarySearchFunc(m.segments, segment{line: p.Line - 1}, segment.compare)
	var only Origin
	for _, s := range m.segments[first:] {
		if s.line != p.Line-1 {
			break
		}
		o, known := m.origin(s)
		o.Column = 0
		if known && only != (Origin{}) && o != only {
			return Origin{}, false
		}
		only = cmp.Or(only, o)
	}
	return only, only.File != ""
}

// Texts returns the original sources that the map holds itself, by their paths.
// A path with two different texts has none.
func (m *Map) Texts() map[string]string {
	texts := map[string]string{}
	var ambiguous []string
	for _, s := range m.sources {
		if s.content == nil || *s.content == "" || s.path == "" {
			continue
		}
		if earlier, seen := texts[s.path]; seen && earlier != *s.content {
			ambiguous = append(ambiguous, s.path)
		}
		texts[s.path] = *s.content
	}
	for _, path := range ambiguous {
		delete(texts, path)
	}
	return texts
}
