package v8

import (
	"bytes"
	"slices"
)

// V8's own limit for a string is 512 Mi units.
const maxSource = 256 << 20

// A script knows where the lines of some source start. It keeps none of the text.
type script struct {
	id   int64
	name string
	// starts is nil if the text could not be read. Offsets count UTF-16 units.
	starts                   []int32
	lineOffset, columnOffset int32
	size                     int32
	// hasMap is set if the text holds a source map.
	hasMap bool
	// object is where the script was last seen.
	object object
	// functionStarts has those that were read, by place in the script's list.
	functionStarts map[uint64]int32
}

// A scriptIdentity stays the same when the collector moves a script.
type scriptIdentity struct {
	id   int64
	name string
	size uint64
}

// locate returns the line and column of an offset, from 1, or zeros.
func (s *script) locate(offset int32) (line, column int32) {
	if s.starts == nil || offset < 0 || offset > s.size {
		return 0, 0
	}
	after, _ := slices.BinarySearch(s.starts, offset+1)
	line, column = int32(after)+s.lineOffset, offset-s.starts[after-1]+1
	if after == 1 {
		column += s.columnOffset
	}
	if line <= 0 {
		return 0, 0 // It is in a wrapper that was put before the file's text.
	}
	return line, max(column, 1)
}

// A lineFinder notes the starts of the lines in the runs of a text.
type lineFinder struct {
	starts []int32
	offset int32
	// afterCR is the offset that follows the last carriage return.
	afterCR int32
}

func newLineFinder() *lineFinder { return &lineFinder{starts: []int32{0}, afterCR: -1} }

func (f *lineFinder) add(run []byte, width int) {
	if width == 1 && bytes.IndexByte(run, '\r') < 0 { // This is many times faster, and the usual case.
		for line := range bytes.Lines(run) {
			f.offset += int32(len(line) - 1)
			f.addUnit(uint16(line[len(line)-1]))
		}
		return
	}
	for at := 0; at < len(run); at += width {
		f.addUnit(unitAt(run, at, width))
	}
}

func (f *lineFinder) addUnit(unit uint16) {
	f.offset++
	switch {
	case unit == '\n' && f.afterCR == f.offset-1:
		f.starts[len(f.starts)-1] = f.offset
	case unit == '\r':
		f.starts, f.afterCR = append(f.starts, f.offset), f.offset
	case unit == '\n', unit == '\u2028', unit == '\u2029':
		f.starts = append(f.starts, f.offset)
	}
}

func (h *heap) identityOf(o object) scriptIdentity {
	return scriptIdentity{
		id: h.field(o, scriptID).integer(), name: h.text(h.field(o, scriptName)),
		size: h.stringLength(h.field(o, scriptSource)),
	}
}

func (h *heap) readScript(o object, identity scriptIdentity) *script {
	s := &script{
		id: identity.id, name: identity.name, size: int32(min(identity.size, maxSource)),
		lineOffset:   int32(h.field(o, scriptLineOffset).integer()),
		columnOffset: int32(h.field(o, scriptColumnOffset).integer()),
	}
	lines, mark := newLineFinder(), markFinder{}
	visit := func(run []byte, width int) {
		lines.add(run, width)
		mark.add(run, width)
	}
	if identity.size > 0 && identity.size <= maxSource && h.eachUnit(h.field(o, scriptSource), visit) {
		s.starts, s.hasMap = lines.starts, mark.found
	}
	return s
}
