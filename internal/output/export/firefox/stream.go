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

// index writes null for model.None.
func (s *stream) index(i int32) {
	if i == model.None {
		s.raw("null")
	} else {
		s.number(int64(i))
	}
}

// positive writes null for a number that is not known.
func (s *stream) positive(n int64) {
	if n <= 0 {
		s.raw("null")
	} else {
		s.number(n)
	}
}

// column writes `,"name":[...]`, calling item for each of n elements.
func (s *stream) column(name string, n int, item func(i int)) {
	s.raw(`,"` + name + `":[`)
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

func (s *stream) constant(name string, n int, value string) {
	const run = 1024
	text := strings.Repeat(value+",", min(n, run))
	s.column(name, (n+run-1)/run, func(i int) { s.raw(text[:min(n-i*run, run)*(len(value)+1)-1]) })
}

// table starts `,"name":{"length":n`.
func (s *stream) table(name string, n int) {
	s.raw(`,"` + name + `":{"length":`)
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
