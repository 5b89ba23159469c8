package compare

import (
	"slices"
	"strings"
	"unicode"

	"github.com/jitscope/jitscope/internal/model"
)

// Limits on the work for one function.
const (
	mostBodyBytes  = 2000
	mostOwnerBytes = 200
	mostLinesAbove = 2000
)

// A sourceText is a file as one run had it.
type sourceText struct {
	lines []string
	// squeezed is all of it without white space, once that was needed.
	squeezed string
}

// An excerpt is what tells a function from its namesakes, wherever it stands. It has no white space.
type excerpt struct {
	// owner is the head of the block around it, and what precedes it on its line: a class, or a route.
	owner string
	body  string
}

type sourceKey struct {
	profile *model.Profile
	path    string
}

// texts reads each file, and cuts each function, at most once.
type texts struct {
	files    map[sourceKey]*sourceText
	excerpts map[*entry]excerpt
}

func newTexts() texts { return texts{map[sourceKey]*sourceText{}, map[*entry]excerpt{}} }

// file returns nil unless the text that ran is at hand.
func (t texts) file(e *entry) *sourceText {
	if e.function.File == "" || e.profile.Sources == nil {
		return nil
	}
	key := sourceKey{e.profile, e.function.File}
	text, seen := t.files[key]
	if !seen {
		file, err := e.profile.Sources.Read(key.path)
		if err == nil && !file.Modified {
			text = &sourceText{lines: file.Lines}
		}
		t.files[key] = text
	}
	return text
}

func (t texts) readable(e *entry) bool {
	text := t.file(e)
	return text != nil && e.line > 0 && int(e.line) <= len(text.lines)
}

// of needs a readable entry.
func (t texts) of(e *entry) excerpt {
	x, seen := t.excerpts[e]
	if !seen {
		x = t.file(e).cut(int(e.line)-1, int(e.column)-1)
		t.excerpts[e] = x
	}
	return x
}

func (s *sourceText) holds(body string) bool {
	if s.squeezed == "" {
		s.squeezed = squeeze(strings.Join(s.lines, ""))
	}
	return strings.Contains(s.squeezed, body)
}

// cut guesses a function's extent from brackets and indentation, which serves any language.
// line and column count from 0.
func (s *sourceText) cut(line, column int) excerpt {
	first := s.lines[line]
	start := byteAt(first, column)
	indent := indentOf(first)
	owner := first[max(start-mostOwnerBytes, 0):start]
	for _, above := range slices.Backward(s.lines[max(line-mostLinesAbove, 0):line]) {
		if indentOf(above) < indent && !isBlank(above) {
			owner = above[:min(len(above), mostOwnerBytes)] + owner
			break
		}
	}
	body := first[start:min(len(first), start+mostBodyBytes)]
	for _, below := range s.lines[line+1:] {
		if len(body) >= mostBodyBytes || indentOf(below) <= indent && !isBlank(below) {
			break
		}
		body += below[:min(len(below), mostBodyBytes)] + " "
	}
	return excerpt{squeeze(owner), squeeze(upToItsEnd(body))}
}

// byteAt returns where a column, in UTF-16 units, starts.
func byteAt(line string, column int) int {
	for at, r := range line {
		if column <= 0 {
			return at
		}
		column--
		if r > 0xffff {
			column--
		}
	}
	return len(line)
}

// upToItsEnd stops at the brace that ends a body, or at a bracket that was opened before it.
func upToItsEnd(text string) string {
	depth := 0
	for at, r := range text {
		switch r {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
			if depth < 0 || depth == 0 && r == '}' {
				return text[:at]
			}
		}
	}
	return text
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// isBlank also holds for a line with only an opening brace, which belongs to the one above.
func isBlank(line string) bool { return strings.Trim(line, " \t{") == "" }

func squeeze(text string) string { return strings.Join(strings.Fields(text), "") }

// likeness is the part of two bodies' words that both have, from 0 to 1.
func likeness(a, b map[string]bool) float64 {
	shared := 0
	for word := range a {
		if b[word] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(a)+len(b)-shared, 1))
}

func wordsOf(body string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(body, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) }) {
		words[word] = true
	}
	return words
}
