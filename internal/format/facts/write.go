package facts

import (
	"encoding/binary"
	"sync"
)

// Header returns the start of a file.
func Header() []byte { return binary.AppendUvarint([]byte(magic), version) }

// Append appends a record.
func Append(file []byte, r Record) []byte {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	*e = (*e)[:0]
	file = binary.AppendUvarint(file, r.encode(e))
	file = binary.AppendUvarint(file, uint64(len(*e)))
	return append(file, *e...)
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

type encoder []byte

func (e *encoder) numbers(values ...uint64) {
	for _, v := range values {
		*e = binary.AppendUvarint(*e, v)
	}
}

func (e *encoder) small(values ...int32) {
	for _, v := range values {
		e.numbers(uint64(max(v, 0)))
	}
}

func (e *encoder) text(s string) {
	e.numbers(uint64(len(s)))
	*e = append(*e, s...)
}

func (f Function) encode(e *encoder) uint64 {
	e.text(f.Symbol)
	e.text(f.File)
	e.small(f.Line)
	return functionRecord
}

func (c Code) encode(e *encoder) uint64 {
	e.numbers(c.Time, c.Addr, c.Size)
	e.small(c.Function)
	e.text(c.Tier.Name)
	e.numbers(uint64(c.Tier.Level), uint64(len(c.Notes)))
	e.numbers(c.Notes...)
	return codeRecord
}

func (s Span) encode(e *encoder) uint64 {
	e.small(s.Code)
	e.numbers(s.Start, s.End, uint64(len(s.Places)))
	for _, p := range s.Places {
		e.small(p.Function, p.Line, p.Column)
	}
	return spanRecord
}

func (b Bytes) encode(e *encoder) uint64 {
	e.small(b.Code)
	e.numbers(uint64(len(b.Bytes)))
	*e = append(*e, b.Bytes...)
	return bytesRecord
}

func (f Free) encode(e *encoder) uint64 {
	e.numbers(f.Time)
	e.small(f.Code)
	return freeRecord
}

func (t Thread) encode(e *encoder) uint64 {
	e.numbers(t.Time)
	e.small(t.TID)
	e.text(t.Name)
	return threadRecord
}

func (c Call) encode(e *encoder) uint64 {
	e.small(c.Caller, c.Code)
	e.numbers(c.Offset, c.Anchor)
	return callRecord
}

func (s Sample) encode(e *encoder) uint64 {
	e.numbers(s.Time)
	e.small(s.TID, s.Call)
	return sampleRecord
}

func (s Script) encode(e *encoder) uint64 {
	e.text(s.File)
	e.numbers(uint64(len(s.Text)))
	*e = append(*e, s.Text...)
	return scriptRecord
}

func (t Table) encode(e *encoder) uint64 {
	e.small(t.Code)
	e.numbers(t.Addr, uint64(len(t.Bytes)))
	*e = append(*e, t.Bytes...)
	return tableRecord
}
