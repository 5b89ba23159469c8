package report

import (
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/locate"
)

// A definition is a line that starts a function or a class.
type definition struct {
	name   string
	line   int32
	indent int
}

// definitions has those of a file, so that it is scanned once for all its functions.
type definitions struct {
	all    []definition
	byName map[string][]definition
}

func (l *Lister) definitionsIn(path string, lines []string) *definitions {
	if known := l.definitions[path]; known != nil {
		return known
	}
	if l.definitions == nil {
		l.definitions = map[string]*definitions{}
	}
	d := &definitions{byName: map[string][]definition{}}
	for i, line := range lines {
		text := strings.TrimPrefix(strings.TrimLeft(line, " \t"), "async ")
		keyword, rest, _ := strings.Cut(text, " ")
		if slices.Contains([]string{"def", "class", "function", "func", "fn"}, keyword) {
			found := definition{rest[:max(strings.IndexAny(rest, "(:[ "), 0)], int32(i + 1), indent(line)}
			d.all, d.byName[found.name] = append(d.all, found), append(d.byName[found.name], found)
		}
	}
	l.definitions[path] = d
	return d
}

// find returns the line that defines a function, for runtimes that name
// only the file, or 0 if that is not clear. It also returns the line of the function's owner, if any.
func (d *definitions) find(function string) (found, foundOwner int32) {
	parts := strings.Split(function, ".")
	word, owner := locate.SourceWord(function), ""
	candidates := d.byName[word]
	if len(parts) > 1 && len(candidates) > 0 {
		owner, candidates = parts[len(parts)-2], d.all
	}
	ownerIndent, ownerLine := -1, int32(0)
	for _, c := range candidates {
		if c.indent <= ownerIndent {
			ownerIndent = -1
		}
		switch {
		case c.name == "":
		case c.name == owner:
			ownerIndent, ownerLine = c.indent, c.line
		case c.name != word, owner == "" && c.indent > 0, owner != "" && owner != "<locals>" && ownerIndent < 0:
		case found != 0:
			return 0, 0
		default:
			found, foundOwner = c.line, ownerLine
		}
	}
	return found, foundOwner
}
