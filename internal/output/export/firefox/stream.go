package firefox

import (
	"io"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/jsontext"
)

const flushAt = 256 << 10

// A stream writes JSON text, and keeps the first error.
type stream struct {
	dst io.Writer
	b   []byte
	err error
}

func (s *stream) flush() {
	if s.err == nil {
		_, s.err = s.dst.Write(s.b)
	}
	s.b = s.b[:0]
}

func (s *stream) raw(text string)  { s.b = append(s.b, text...) }
func (s *stream) text(text string) { s.b = jsontext.AppendString(s.b, text) }
func (s *stream) number(n int64)   { s.b = jsontext.AppendInt(s.b, n) }
func (s *stream) millis(ns int64)  { s.b = jsontext.AppendMillis(s.b, ns) }
func (s *stream) flag(on bool)     { s.b = strconv.AppendBool(s.b, on) }

// positive writes null for a number that is not known.
func (s *stream) positive(n int64) {
	if n <= 0 {
		s.raw("null")
	} else {
		s.number(n)
	}
}

// key writes `,"name":` and the start of its value.
func (s *stream) key(name, start string) {
	s.raw(`,"`)
	s.raw(name)
	s.raw(`":`)
	s.raw(start)
}

// column writes `,"name":[...]`, calling item for each of n elements.
func (s *stream) column(name string, n int, item func(i int)) {
	s.key(name, "[")
	for i := range n {
		if i > 0 {
			s.b = append(s.b, ',')
		}
		item(i)
		if len(s.b) >= flushAt {
			s.flush()
		}
	}
	s.raw("]")
}

// run is how many elements of a long column are written at once.
const run = 1024

// runs writes a column of n elements. add writes some of them, each with a comma after it.
func (s *stream) runs(name string, n int, add func(from, to int)) {
	s.column(name, (n+run-1)/run, func(i int) {
		add(i*run, min((i+1)*run, n))
		s.b = s.b[:len(s.b)-1]
	})
}

// numbers writes null for those below least.
func (s *stream) numbers(name string, column []int32, least int32) {
	s.runs(name, len(column), func(from, to int) { s.b = jsontext.AppendColumn(s.b, column[from:to], least) })
}

// indexes writes null for model.None.
func (s *stream) indexes(name string, column []int32) { s.numbers(name, column, 0) }

// These are runs of one value.
var (
	nulls = strings.Repeat("null,", run)
	zeros = strings.Repeat("0,", run)
	ones  = strings.Repeat("1,", run)
)

func (s *stream) constant(name string, n int, values string) {
	s.runs(name, n, func(from, to int) { s.raw(values[:len(values)/run*(to-from)]) })
}

// table starts `,"name":{"length":n`.
func (s *stream) table(name string, n int) {
	s.key(name, `{"length":`)
	s.number(int64(n))
}

// A subset numbers the rows of a profile's table that one thread uses.
type subset struct {
	rows  []int32
	local []int32 // by row of the profile: one past its index in rows, or 0
}

func (s *subset) add(row int32) int32 {
	if row == model.None {
		return model.None
	}
	if s.local[row] == 0 {
		s.rows = model.Append(s.rows, row)
		s.local[row] = int32(len(s.rows))
	}
	return s.local[row] - 1
}

func (s *subset) reset(size int) {
	if s.local == nil {
		s.local = make([]int32, size)
	}
	for _, row := range s.rows {
		s.local[row] = 0
	}
	s.rows = s.rows[:0]
}
