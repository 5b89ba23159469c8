package pprof

import (
	"bufio"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
)

// A message is the fields of one, encoded. Its methods append, as append does.
type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	if value == 0 {
		return m
	}
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

// numbers appends the fields from 1 on.
func (m message) numbers(values ...uint64) message {
	for i, value := range values {
		m = m.number(protowire.Number(1+i), value)
	}
	return m
}

// packed appends an element of a packed list.
func (m message) packed(value uint64) message { return protowire.AppendVarint(m, value) }

func (m message) inner(field protowire.Number, content message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), content)
}

// A stream writes the fields of a profile, and numbers its strings.
type stream struct {
	out     *bufio.Writer // It keeps the first error.
	count   uint64
	strings map[string]uint64
}

func newStream(dst io.Writer) *stream {
	s := &stream{out: bufio.NewWriterSize(dst, 256<<10), strings: map[string]uint64{"": 0}, count: 1}
	s.write(stringField, nil)
	return s
}

func (s *stream) write(field protowire.Number, content message) {
	_, _ = s.out.Write(message(s.out.AvailableBuffer()).inner(field, content))
}

// fresh returns the number of a string that is unlikely to come again.
func (s *stream) fresh(untrusted string) uint64 {
	if untrusted == "" {
		return 0
	}
	s.write(stringField, message(text(untrusted)))
	s.count++
	return s.count - 1
}

func (s *stream) shared(untrusted string) uint64 {
	number, known := s.strings[untrusted]
	if !known {
		number = s.fresh(untrusted)
		s.strings[untrusted] = number
	}
	return number
}
