package sourcemap

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/format/outline"
)

// Script is a generated script with a map that fits it. It implements Origins.
type Script struct {
	*Map
	// text has one byte for each UTF-16 unit, so that a column is an offset.
	text []byte
	// lines has the offset of each line, and then one past the end.
	lines []int32
	// outline is made when a name first needs it. It is nil for a text that is not understood.
	outline func() *outline.Outline
}

// foreign stands for a unit that is not ASCII.
const foreign = 0x80

// NewScript returns an error if the map was made for another text.
func NewScript(text []byte, m *Map) (*Script, error) {
	s := newScript(text, m)
	// Sound maps have a few such segments.
	const oneIn = 50
	if n := s.misfits(); n*oneIn > len(m.segments) {
		return nil, fmt.Errorf("%d of its %d positions are inside a word or past a line's end", n, len(m.segments))
	}
	return s, nil
}

func newScript(text []byte, m *Map) *Script {
	text = bytes.TrimPrefix(text, []byte(bom))
	s := &Script{Map: m, lines: make([]int32, 1, bytes.Count(text, []byte{'\n'})+2)}
	s.outline = sync.OnceValue(s.newOutline)
	if isPlain(text) {
		s.text = text
		s.findLines()
	} else {
		s.narrow(text)
	}
	s.lines = append(s.lines, int32(len(s.text)+1))
	return s
}

// isPlain reports whether a text has one byte for each unit and line end already, as most do.
func isPlain(text []byte) bool {
	var all uint64
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		all |= binary.LittleEndian.Uint64(rest)
	}
	for _, c := range rest {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0 && bytes.IndexByte(text, '\r') < 0
}

func (s *Script) findLines() {
	end := 0
	for line := range bytes.Lines(s.text) {
		end += len(line)
		if line[len(line)-1] == '\n' {
			s.lines = append(s.lines, int32(end))
		}
	}
}

// narrow fills in the text and its lines.
func (s *Script) narrow(text []byte) {
	s.text = make([]byte, 0, len(text))
	for at := 0; at < len(text); {
		run := at
		for at < len(text) && text[at]-' ' < utf8.RuneSelf-' ' {
			at++
		}
		s.text = append(s.text, text[run:at]...)
		if at == len(text) {
			break
		}
		r, size := rune(text[at]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[at:])
		}
		at += size
		switch {
		case r == '\r' && at < len(text) && text[at] == '\n':
		case r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			s.text = append(s.text, '\n')
			s.lines = append(s.lines, int32(len(s.text)))
		case r < utf8.RuneSelf:
			s.text = append(s.text, byte(r))
		default:
			s.text = append(s.text, []byte{foreign, foreign}[:utf16.RuneLen(r)]...)
		}
	}
}

// offset takes a line and a column that count from 0. The end of a line is on it.
func (s *Script) offset(line, column int32) (int, bool) {
	if line < 0 || column < 0 || int(line) >= len(s.lines)-1 || column >= s.lines[line+1]-s.lines[line] {
		return 0, false
	}
	return int(s.lines[line] + column), true
}

// misfits counts the segments that start where no token does.
func (s *Script) misfits() (n int) {
	previous := none
	for _, seg := range s.segments {
		at, inside := s.offset(seg.line, seg.column)
		switch {
		case seg.source == none:
		case !inside:
			// Some tools map the place after a line's end, or the start of a line after the last.
			if _, near := s.offset(seg.line, seg.column-1); !near && seg.column > 0 {
				n++
			}
		case s.inWord(at-1) && s.inWord(at) && at > previous+1: // Some tools map every character.
			n++
		}
		previous = at
	}
	return n
}

func (s *Script) inWord(at int) bool {
	if at < 0 || at >= len(s.text) {
		return false
	}
	c := s.text[at]
	return c == '_' || c == '$' || c-'0' < 10 || c|0x20-'a' < 26
}
