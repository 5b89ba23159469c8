package sourcemap

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// digits holds one more than the value of each base64 digit.
var digits = func() (table [256]uint8) {
	for i, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/" {
		table[c] = uint8(i + 1)
	}
	return table
}()

// The fields of a segment, in their order.
const (
	columnField = iota
	sourceField
	fromLineField
	fromColField
	nameField
	fieldCount
)

// decode appends the segments of a document, before its sources and names are appended.
func (m *Map) decode(d *document, start segment) error {
	text := *d.Mappings
	most := strings.Count(text, ",") + strings.Count(text, ";") + 1
	if len(m.segments)+most > maxSegments {
		return fmt.Errorf("it has over %d segments", maxSegments)
	}
	m.segments = slices.Grow(m.segments, most)
	limits := [fieldCount]int64{math.MaxInt32, int64(len(d.Sources)), math.MaxInt32, math.MaxInt32, int64(len(d.Names))}
	values := [fieldCount]int64{columnField: int64(start.column)}
	line := int64(start.line)
	for at := 0; at < len(text); {
		if text[at] == ';' {
			line, values[columnField] = line+1, 0
		}
		if text[at] == ';' || text[at] == ',' {
			at++
			continue
		}
		n, sound := 0, line < math.MaxInt32
		for ; sound && n < fieldCount && !endsSegment(text, at); n++ {
			var delta int64
			delta, at, sound = number(text, at)
			values[n] += delta
			sound = sound && values[n] >= 0 && values[n] < limits[n]
		}
		if !sound || !endsSegment(text, at) || n != sourceField && n < nameField {
			return fmt.Errorf("its mappings are not valid near their character %d", at)
		}
		s := segment{line: int32(line), column: int32(values[columnField]), source: none, named: none}
		if n > sourceField {
			s.source = int32(len(m.sources)) + int32(values[sourceField])
			s.fromLine, s.fromCol = int32(values[fromLineField]), int32(values[fromColField])
		}
		if n > nameField {
			s.named = int32(len(m.names)) + int32(values[nameField])
		}
		m.segments = append(m.segments, s)
	}
	return nil
}

func endsSegment(text string, at int) bool {
	return at == len(text) || text[at] == ',' || text[at] == ';'
}

// number reads a base64 VLQ: five bits a digit from the lowest up, of which the very lowest is the sign.
func number(text string, at int) (value int64, next int, ok bool) {
	const more, longest = 32, 35
	for shift := 0; shift < longest && at < len(text) && digits[text[at]] != 0; shift += 5 {
		digit := int64(digits[text[at]] - 1)
		at++
		value |= digit &^ more << shift
		if digit&more != 0 {
			continue
		}
		if value&1 != 0 {
			return -(value >> 1), at, true
		}
		return value >> 1, at, true
	}
	return 0, at, false
}
