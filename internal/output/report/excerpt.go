package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	lineContext = 3
	// maxLineText keeps a minified bundle from being embedded once for each of its functions.
	maxLineText = 400
	// maxBody bounds the search for a function's end.
	maxBody = 2000
)

// Source returns a listing without its Versions.
func (l *Lister) Source(function int32) Listing {
	f, listing := &l.p.Functions[function], Listing{Function: function}
	files := map[string]map[int32][]int32{}
	for _, i := range l.frames[function] {
		if frame := &l.p.Frames[i]; frame.File != "" && frame.Line > 0 {
			if files[frame.File] == nil {
				files[frame.File] = map[int32][]int32{}
			}
			files[frame.File][frame.Line] = append(files[frame.File][frame.Line], i)
		}
	}
	switch {
	case f.Managed && f.Module != model.None && l.p.Modules[f.Module].LineLimit != "":
		listing.Note = l.p.Modules[f.Module].LineLimit
	case len(files) > 0:
	case f.File != "":
		listing.Note = "The recording has no line table for the sampled code, so samples are not counted by line."
	case f.Kind == model.Native:
		listing.Note = "There is no source to show: no debug information gives this function's lines."
	default:
		listing.Note = "There is no source to show: the recording names no file for this function."
	}
	if f.File != "" {
		listing.Excerpts = append(listing.Excerpts, l.excerpt(f, f.File, files[f.File]))
		delete(files, f.File)
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		listing.Excerpts = append(listing.Excerpts, l.excerpt(f, file, files[file]))
	}
	return listing
}

func (l *Lister) excerpt(f *model.Function, path string, frames map[int32][]int32) Excerpt {
	e, sampled := Excerpt{File: path}, slices.Sorted(maps.Keys(frames))
	source, err := l.p.Sources.Read(path)
	if err != nil {
		e.Note, e.Missing = sentence(err.Error(), path), true
		for _, number := range sampled {
			e.Lines = append(e.Lines, Line{Number: number, Frames: frames[number]})
		}
		return e
	}
	count, first := int32(len(source.Lines)), int32(0)
	numbers := slices.Clone(sampled)
	add := func(from, to int32) {
		for n := max(from, 1); n <= min(to, count); n++ {
			numbers = append(numbers, n)
		}
	}
	for _, n := range sampled {
		add(n-lineContext, min(n, count)+lineContext)
	}
	if path == f.File {
		first = f.Line
		if first == 0 {
			first, e.owner = l.definitionsIn(path, source.Lines).find(f.Name)
		}
		if first > 0 && first <= count {
			last := bodyEnd(source.Lines, first)
			if l.Lines > 0 && int(last-first) >= l.Lines {
				last = first + 2*lineContext
			}
			add(first, last)
		}
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	e.Lines = slices.Grow(e.Lines, len(numbers))
	for _, n := range numbers {
		line := Line{Number: n, Frames: frames[n]}
		if n <= count {
			line.Text = source.Lines[n-1]
		}
		if len(line.Text) > maxLineText {
			e.Lines = append(e.Lines, l.pieces(f, lineKey{path, n}, line.Text, line.Frames)...)
			continue
		}
		e.Lines = append(e.Lines, line)
	}
	switch last := slices.Max(append(sampled, first)); {
	case last > count:
		e.Note = fmt.Sprintf("The source file %s has changed since the recording: the code is from line %d, and "+
			"the file has only %d.", path, last, count)
	case source.Modified:
		e.Note = fmt.Sprintf(
			"The source file %s has changed since the recording, so its lines may not match the samples.", path)
	case len(e.Lines) == 0:
		e.Note = fmt.Sprintf("The recording does not say where in %s this function is.", path)
	}
	return e
}

// sentence makes an error's text a sentence. A path at its start keeps its case.
func sentence(text, path string) string {
	if !strings.HasPrefix(text, path) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return text + "."
}

func lineText(line string) string {
	if len(line) <= maxLineText {
		return line
	}
	end := maxLineText
	for end > 0 && !utf8.RuneStart(line[end]) {
		end--
	}
	return line[:end] + "…"
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// bodyEnd guesses a function's last line from indentation, which works for most languages.
func bodyEnd(lines []string, first int32) int32 {
	for int(first) < len(lines) && strings.HasPrefix(strings.TrimSpace(lines[first-1]), "@") {
		first++ // A decorated function starts at its decorator.
	}
	level, last := indent(lines[first-1]), first
	for n := first + 1; n <= min(int32(len(lines)), first+maxBody); n++ {
		line := lines[n-1]
		text := strings.TrimSpace(line)
		switch {
		case text == "" || text[0] == '#':
		case indent(line) > level, text[0] == '{',
			strings.IndexByte(")}", text[0]) >= 0 && strings.IndexByte("{:", text[len(text)-1]) >= 0:
			last = n
		case strings.IndexByte("})]", text[0]) >= 0 || text == "end":
			return n
		default:
			return last
		}
	}
	return last
}
