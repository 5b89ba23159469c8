// Package outline finds the names that a person would use for the functions of a JavaScript text, where the
// runtime has none or a bare one. It matches brackets and reads the words around them, and is no parser.
// The text is untrusted: whatever is not understood gets no name.
package outline

import (
	"bytes"
	"slices"
	"sort"
)

// maxDepth bounds each walk to the outside.
const maxDepth = 512

// A group lies between two brackets, or is the body of an arrow function.
type group struct {
	// open is at the bracket, at the $ of a template's part, or at the = of an arrow.
	open, close int32
	parent      int32
}

const none = -1

// Outline knows the groups of a text.
type Outline struct {
	// Spell returns what the word at an offset is called in the original source.
	Spell func(offset int, word string) string

	text   []byte
	groups []group // in the order of their openings
}

// New returns nil if the brackets of a text do not match. Its lines must end in LF. It overwrites the comments.
func New(text []byte) *Outline {
	s := scanner{Outline: &Outline{text: text, Spell: func(_ int, word string) string { return word }}}
	const bytesPerGroup = 32 // That is usual for code which is not minified.
	s.groups = make([]group, 0, len(text)/bytesPerGroup)
	if bytes.HasPrefix(text, []byte("#!")) {
		s.blank(0, "\n")
	}
	for at := 0; at < len(text); {
		if !matters[text[at]] {
			at++
			continue
		}
		at = s.step(at)
		if at == none || len(s.open) > maxDepth {
			return nil
		}
	}
	s.endArrows(len(text))
	if len(s.open) > 0 {
		return nil
	}
	return s.Outline
}

var matters = func() (table [256]bool) {
	for _, c := range []byte("()[]{}\"'`/,;>\n") {
		table[c] = true
	}
	return table
}()

type scanner struct {
	*Outline
	open []int32
}

// step takes a character that matters. It returns where to go on, or none.
func (s *scanner) step(at int) int {
	switch c := s.text[at]; c {
	case '(', '[', '{':
		s.push(at)
	case ')', ']', '}':
		return s.closeBracket(at)
	case '"', '\'':
		return s.afterString(at)
	case '`':
		return s.afterTemplate(at + 1)
	case '/':
		return s.afterSlash(at)
	case '>':
		if s.at(at-1) == '=' {
			s.push(at - 1)
		}
	case '\n':
		if s.innermost() == '=' && s.endsStatement(at) {
			s.endArrows(at)
		}
	default:
		s.endArrows(at)
	}
	return at + 1
}

func (s *scanner) push(at int) {
	g := group{open: int32(at), parent: none}
	if len(s.open) > 0 {
		g.parent = s.open[len(s.open)-1]
	}
	s.open = append(s.open, int32(len(s.groups)))
	s.groups = append(s.groups, g)
}

func (s *scanner) pop(at int) {
	s.groups[s.open[len(s.open)-1]].close = int32(at)
	s.open = s.open[:len(s.open)-1]
}

// innermost returns the character that opens the innermost open group, or 0.
func (s *scanner) innermost() byte {
	if len(s.open) == 0 {
		return 0
	}
	return s.kind(s.open[len(s.open)-1])
}

// endArrows ends the bodies before an offset.
func (s *scanner) endArrows(at int) {
	for s.innermost() == '=' {
		s.pop(at - 1)
	}
}

// endsStatement reports whether a line end stands for a semicolon.
func (s *scanner) endsStatement(at int) bool {
	next := at + 1
	for s.at(next) == ' ' || s.at(next) == '\t' {
		next++
	}
	if !isWord(s.at(next)) {
		return false
	}
	last := s.at(s.trim(at) - 1)
	return isWord(last) || isOneOf(last, ")]}\"'`")
}

func (s *scanner) closeBracket(at int) int {
	s.endArrows(at)
	switch pair := string([]byte{s.innermost(), s.text[at]}); pair {
	case "()", "[]", "{}":
		s.pop(at)
	case "$}":
		s.pop(at)
		return s.afterTemplate(at + 1)
	default:
		if len(s.open) > 0 { // Otherwise it may end a loader's wrapper, whose start is not in the text.
			return none
		}
	}
	return at + 1
}

func (s *scanner) afterString(start int) int {
	for at := start + 1; at < len(s.text) && s.text[at] != '\n'; at++ {
		switch s.text[at] {
		case '\\':
			at++
		case s.text[start]:
			return at + 1
		}
	}
	return none
}

// afterTemplate skips text up to its end, or into its next part.
func (s *scanner) afterTemplate(at int) int {
	for ; at < len(s.text); at++ {
		switch c := s.text[at]; {
		case c == '\\':
			at++
		case c == '`':
			return at + 1
		case c == '$' && s.at(at+1) == '{':
			s.push(at)
			return at + 2
		}
	}
	return none
}

func (s *scanner) afterSlash(start int) int {
	switch {
	case s.at(start+1) == '/':
		return s.blank(start, "\n")
	case s.at(start+1) == '*':
		end := s.blank(start+2, "*/")
		copy(s.text[start:], "  ")
		copy(s.text[end:], "  ")
		return end
	case !s.expectsValue(start):
		return start + 1
	}
	inClass := false
	for at := start + 1; at < len(s.text) && s.text[at] != '\n'; at++ {
		switch c := s.text[at]; {
		case c == '\\':
			at++
		case c == '[' || c == ']':
			inClass = c == '['
		case c == '/' && !inClass:
			return at + 1
		}
	}
	return none
}

// blank overwrites the text from an offset up to a mark or the end, and returns where that is.
func (s *scanner) blank(at int, mark string) int {
	length := bytes.Index(s.text[at:], []byte(mark))
	if length < 0 {
		length = len(s.text) - at
	}
	for i := range s.text[at : at+length] {
		s.text[at+i] = ' '
	}
	return at + length
}

var (
	// beforeValue are the keywords that an expression can follow.
	beforeValue = []string{
		"return", "typeof", "case", "in", "of", "void", "delete", "throw", "new", "else", "do", "yield", "await",
		"instanceof", "default",
	}
	// beforeCondition are those that have parentheses, but no parameters or arguments.
	beforeCondition = []string{"if", "for", "while", "switch", "catch", "with", "await"}
)

// expectsValue reports whether a slash starts a regular expression.
func (s *scanner) expectsValue(at int) bool {
	end := s.trim(at)
	switch last := s.at(end - 1); {
	case isWord(last):
		return s.followsKeyword(end, beforeValue)
	case last == ')':
		// The group that has just ended is the last one, or holds it.
		g := int32(len(s.groups) - 1)
		for g != none && int(s.groups[g].close) != end-1 {
			g = s.groups[g].parent
		}
		return g != none && s.followsKeyword(int(s.groups[g].open), beforeCondition)
	case last == '+' || last == '-':
		return s.at(end-2) != last
	case last == '!':
		return !isWord(s.at(end-2)) && !isOneOf(s.at(end-2), ")]") || s.followsKeyword(end-1, beforeValue)
	default:
		return !isOneOf(last, "]\"'`.")
	}
}

// at returns 0 outside the text.
func (o *Outline) at(offset int) byte {
	if offset < 0 || offset >= len(o.text) {
		return 0
	}
	return o.text[offset]
}

func (o *Outline) kind(g int32) byte {
	if g == none {
		return 0
	}
	return o.text[o.groups[g].open]
}

// around returns the innermost group that holds an offset, or none. A group holds its brackets.
func (o *Outline) around(offset int) int32 {
	g := int32(sort.Search(len(o.groups), func(i int) bool { return int(o.groups[i].open) > offset }) - 1)
	for g != none && int(o.groups[g].close) < offset {
		g = o.groups[g].parent
	}
	return g
}

// outside is around for the start of something, which may itself be a bracket.
func (o *Outline) outside(start int) int32 {
	g := o.around(start)
	if g != none && int(o.groups[g].open) == start {
		return o.groups[g].parent
	}
	return g
}

// opening returns the offset of the bracket that the one at an offset closes, or else that offset.
func (o *Outline) opening(offset int) int {
	for g := o.around(offset); g != none && int(o.groups[g].close) == offset; g = o.groups[g].parent {
		if o.kind(g) != '=' {
			return int(o.groups[g].open)
		}
	}
	return offset
}

// trim returns the end of what stands before an offset.
func (o *Outline) trim(end int) int {
	for end > 0 && o.text[end-1] <= ' ' {
		end--
	}
	return end
}

// wordBefore returns the word that stands before an offset, and its start. Without one, that is the trimmed offset.
func (o *Outline) wordBefore(end int) (word string, start int) {
	end = o.trim(end)
	start = end
	for start > end-longestWord && isWord(o.at(start-1)) {
		start--
	}
	return string(o.text[start:end]), start
}

const longestWord = 256

func (o *Outline) followsKeyword(end int, keywords []string) bool {
	word, start := o.wordBefore(end)
	return slices.Contains(keywords, word) && (o.at(start-1) != '.' || o.at(start-2) == '.')
}

func isWord(c byte) bool {
	return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c == '#' || c >= 0x80
}

func isOneOf(c byte, set string) bool { return bytes.IndexByte([]byte(set), c) >= 0 }
