package sourcemap

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/format/outline"
)

// reach is how far before a function its names are looked for. That of its class can be far.
const reach = 64 << 10

var (
	word       = regexp.MustCompile(`[\pL_$][\pL\pN_$]*`)
	identifier = regexp.MustCompile(`^#?[\pL_$][\pL\pM\pN_$]*$`)
	// Compilers map these words to the name of what they export or define.
	fixedWords = []string{"exports", "module", "prototype", "this", "default", "get", "set"}
)

// Function is a function as the runtime knows it. It starts at its parameters, or an arrow function at its first token.
type Function struct {
	Name string
	Point
}

// Function returns a function's original name and start.
func (s *Script) Function(f Function) (Origin, bool) {
	if f.Point == (Point{1, 1}) { // It is the top level, which in a bundle belongs to no one source.
		if len(s.sources) != 1 || s.sources[0].path == "" {
			return Origin{}, false
		}
		return Origin{File: s.sources[0].path, Line: 1, Column: 1, Name: s.name(f)}, true
	}
	o, found := s.Position(f.Point)
	if !found {
		return o, false
	}
	o.Name = s.name(f)
	return o, true
}

// These are the names of functions that have none.
const anonymous, topLevel = "(anonymous)", "(top level)"

// name returns what a person would call a function of the original.
func (s *Script) name(f Function) string {
	start, inside := s.offset(f.Line-1, f.Column-1)
	switch {
	case !inside || f.Name == topLevel:
		return f.Name
	case f.Name == anonymous && start == 0 && !s.outline().IsStart(0):
		return topLevel // Node wraps a module in a function.
	case f.Name == anonymous:
		return cmp.Or(s.outline().Describe(start), f.Name)
	}
	name := f.Name
	if len(s.names) > 0 {
		// The name at the start itself is often a parameter's. And a name can have parts, as "t.run" has.
		name = word.ReplaceAllStringFunc(name, func(part string) string { return s.original(part, start) })
	}
	if bytes.HasSuffix(s.text[:start], []byte("function "+f.Name)) {
		return name // It is no member, so the text need not be scanned.
	}
	if class := s.outline().Class(start, f.Name); class != "" {
		return class + "." + name
	}
	return name
}

func (s *Script) newOutline() *outline.Outline {
	o := outline.New(s.text)
	if o != nil && len(s.names) > 0 {
		o.Spell = func(offset int, word string) string {
			if slices.Contains(fixedWords, word) {
				return word
			}
			return cmp.Or(s.nameAt(offset), word)
		}
	}
	return o
}

// Unmapped returns the Origins of a script without a map. They change only the names of its functions.
func Unmapped(file string, text []byte) Origins { return unmapped{file, newScript(text, &Map{})} }

type unmapped struct {
	file   string
	script *Script
}

func (unmapped) Position(Point) (Origin, bool) { return Origin{}, false }

func (u unmapped) Function(f Function) (Origin, bool) {
	name := u.script.name(f)
	return Origin{File: u.file, Line: f.Line, Column: f.Column, Name: name}, name != f.Name
}

// original returns the map's name for a word in the definition that holds start, or else the word.
func (s *Script) original(part string, start int) string {
	if slices.Contains(fixedWords, part) {
		return part
	}
	// The budget keeps a text that repeats the word from taking quadratic time.
	from, budget := max(start-reach, 0), 4*reach
	for end := start; budget > 0; {
		found := bytes.LastIndex(s.text[from:end], []byte(part))
		if found < 0 {
			break
		}
		end = from + found
		after := end + len(part)
		if s.inWord(end-1) || s.inWord(after) {
			continue
		}
		length := definitionLength(s.text[after:start])
		budget -= length
		if after+length < start || !s.defines(end, after, start) {
			continue
		}
		if name := s.nameAt(end); name != "" {
			return name
		}
		break
	}
	return part
}

var (
	keyword = regexp.MustCompile(`(^|[^\w$.])(class\s+|function[\s*]+)$`)
	// binding follows the name of what is assigned to, or of a property.
	binding = regexp.MustCompile(`^(\.[\w$]+)*\s*(:|=([^=>]|$))`)
)

// defines reports whether the word from one offset up to another names something, and is not just used.
func (s *Script) defines(from, to, start int) bool {
	const context = 128
	following := s.text[to:min(to+context, start)]
	return to+len(following) == start && len(bytes.TrimSpace(following)) == 0 ||
		keyword.Match(s.text[max(from-context, 0):from]) || binding.Match(following)
}

// nameAt returns the name of the segment that starts at an offset, or "".
func (s *Script) nameAt(offset int) string {
	line, exact := slices.BinarySearch(s.lines, int32(offset))
	if !exact {
		line--
	}
	column := int32(offset) - s.lines[line]
	seg, found := s.find(int32(line), column)
	if !found || seg.column != column || seg.named == none || !isIdentifier(s.names[seg.named]) {
		return ""
	}
	return s.names[seg.named]
}

// definitionLength returns how much of the text after a name belongs to that name's definition.
func definitionLength(text []byte) int {
	depth, quote := 0, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote || c == '\n' && quote != '`' {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
			if depth < 0 || depth == 0 && c == '}' {
				return i
			}
		case depth == 0 && (c == ',' || c == ';'):
			return i
		}
	}
	return len(text)
}

func isIdentifier(name string) bool {
	const longest = 256
	return utf8.RuneCountInString(name) <= longest && identifier.MatchString(name)
}
