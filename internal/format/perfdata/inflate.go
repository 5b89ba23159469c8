package perfdata

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

const maxWindow = 128 << 20 // what zstd's highest level uses

// An inflater sits on both sides of the zstd decoder. As a Reader it supplies
// the payloads, which form one stream; as a Writer it cuts the output into
// records. The decoder asks for input only when it has written all its output,
// so the plain records between payloads keep their place.
type inflater struct {
	s       *splitter
	in      *block
	records []byte // of in, not yet handled
	payload []byte
	out     *block
	partial []byte // a record that straddles two writes
	budget  budget
	err     error
}

func (s *splitter) inflate(first *block) error {
	z := &inflater{s: s, in: first, records: first.data, budget: newBudget(s.part)}
	decoder, err := zstd.NewReader(z, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow),
		zstd.WithDecoderLowmem(false))
	if err != nil {
		return err
	}
	defer decoder.Close()
	_, err = decoder.WriteTo(z)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // perf never ends its frame
	}
	switch {
	case errors.Is(err, errLimit):
	case err != nil:
		err = fmt.Errorf("its compressed records are damaged before byte %d: %w", s.offset, err)
	case len(z.partial) > 0:
		err = errors.New("its last compressed record is cut off")
	}
	return errors.Join(z.flush(), z.err, err)
}

func (z *inflater) Read(dst []byte) (int, error) {
	o := z.s.p.f.Order
	for len(z.payload) == 0 {
		if len(z.records) == 0 {
			if z.in == nil {
				return 0, io.EOF
			}
			z.s.p.recycle(z.in)
			z.in, _, z.err = z.s.next()
			if z.in != nil {
				z.records = z.in.data
			}
			continue
		}
		record := z.records[:o.U16(z.records[6:])]
		z.records = z.records[len(record):]
		switch kind := o.U32(record); {
		case kind == RecordCompressed:
			z.payload = record[headerSize:]
		case kind == RecordCompressed2 && len(record) >= 16:
			z.payload = record[16:][:min(o.U64(record[8:]), uint64(len(record)-16))]
		default:
			if err := z.emit(record); err != nil {
				return 0, err
			}
		}
	}
	n := copy(dst, z.payload)
	z.payload = z.payload[n:]
	return n, nil
}

func (z *inflater) Write(b []byte) (int, error) {
	total, o := len(b), z.s.p.f.Order
	for len(b) > 0 {
		head := b
		if len(z.partial) > 0 || len(b) < headerSize {
			b = z.fill(b, headerSize)
			if len(z.partial) < headerSize {
				break
			}
			head = z.partial
		}
		size := int(o.U16(head[6:]))
		if !plausible(o.U32(head), size) {
			return 0, errors.New("they do not unpack to records")
		}
		var record []byte
		if len(z.partial) == 0 && size <= len(b) {
			record, b = b[:size], b[size:]
		} else {
			b = z.fill(b, size)
			if len(z.partial) < size {
				break
			}
			record, z.partial = z.partial, z.partial[:0]
		}
		if err := z.budget.charge(o.U32(record), size); err != nil {
			return 0, err
		}
		if err := z.emit(record); err != nil {
			return 0, err
		}
	}
	return total, nil
}

// fill moves bytes from b until the partial record has size of them, and returns the rest.
func (z *inflater) fill(b []byte, size int) []byte {
	n := min(max(size-len(z.partial), 0), len(b))
	z.partial = append(z.partial, b[:n]...)
	return b[n:]
}

func (z *inflater) emit(record []byte) error {
	if z.out != nil && len(z.out.data)+len(record) > blockSize {
		if err := z.flush(); err != nil {
			return err
		}
	}
	if z.out == nil {
		buf := z.s.p.buffer()
		z.out = &block{buf: buf, data: buf[:0]}
	}
	z.out.data = append(z.out.data, record...)
	return nil
}

func (z *inflater) flush() error {
	out := z.out
	z.out = nil
	if out == nil {
		return nil
	}
	return z.s.p.send(out)
}
