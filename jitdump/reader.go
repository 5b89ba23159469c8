package jitdump

import (
	"errors"
	"fmt"
	"io"
)

// ErrNotJitdump is returned for a file that lacks the format's magic number.
var ErrNotJitdump = errors.New("not a jitdump file")

const (
	sequentialRead = 256 << 10
	randomRead     = 2 << 10
)

// Reader reads the records of a file that may be damaged or still growing.
// It is not safe for concurrent use, but many Readers can share one file.
type Reader struct {
	src    io.ReaderAt
	header Header
	order  order
	next   int64
	record Record

	window      []byte
	windowStart int64
	readAhead   int
	ioErr       error

	lastTime uint64
	started  bool
}

// NewReader reads the header. If the file is shorter than its header, the
// error wraps io.ErrUnexpectedEOF.
func NewReader(src io.ReaderAt) (*Reader, error) {
	r := &Reader{src: src, readAhead: headerSize}
	b := r.peek(0, headerSize)
	if r.ioErr != nil {
		return nil, r.ioErr
	}
	if len(b) >= 4 {
		r.order = order(true).u32(b) == magic
		if r.order.u32(b) != magic {
			return nil, ErrNotJitdump
		}
	}
	if len(b) < headerSize {
		return nil, fmt.Errorf("the header is cut off after %d bytes: %w", len(b), io.ErrUnexpectedEOF)
	}
	o := r.order
	r.header = Header{
		BigEndian: bool(o), Version: o.u32(b[4:]), Machine: o.u32(b[12:]), Pad: o.u32(b[16:]),
		PID: o.u32(b[20:]), Timestamp: o.u64(b[24:]), Flags: o.u64(b[32:]),
	}
	// No real header is this small or large, so look for records at the usual place.
	r.next = int64(o.u32(b[8:]))
	if r.next < headerSize || r.next > 4096 {
		r.next = headerSize
	}
	return r, nil
}

// Header returns the file's header.
func (r *Reader) Header() Header { return r.header }

// Next returns the next record, which is valid until the next call.
//
// At the end of the file it returns io.EOF, or a *DamageError that wraps
// io.ErrUnexpectedEOF if the last record is incomplete. In both cases a later
// call resumes at the same place, and so sees what a writer has added since.
// After any other *DamageError, Next goes on with the next sound record.
func (r *Reader) Next() (*Record, error) {
	// The buffer grows with the file, since a forking server leaves thousands of small dumps.
	r.readAhead, r.ioErr = int(min(max(4*r.next, randomRead), sequentialRead)), nil
	start := r.next
	size, state := r.examine(start)
	if state == whole {
		r.peek(start, int(size)+fixedPart) // one read for the record and the start of the next
		if !r.boundaryAt(start+size) && !r.survivedDamage(start, size) {
			state = unsound
		}
	}
	if state == whole {
		if record := r.decode(start, size); record != nil {
			r.next, r.lastTime, r.started = start+size, record.Time, true
			return record, nil
		}
	}
	err := io.EOF
	if state != absent {
		err = r.skipDamage(start)
	}
	if r.next == start {
		r.window = r.window[:0] // a writer may yet fill in what was read, if it sized the file first
	}
	if r.ioErr != nil {
		return nil, r.ioErr
	}
	return nil, err
}

// RecordAt returns the record at an offset that Next reported earlier. It does
// not change where Next goes on.
func (r *Reader) RecordAt(offset int64) (*Record, error) {
	r.readAhead, r.ioErr = randomRead, nil
	if b := r.peek(offset, prefixSize); len(b) == prefixSize {
		if size := int64(r.order.u32(b[4:])); size >= prefixSize && size <= maxRecordSize {
			if record := r.decode(offset, size); record != nil {
				return record, nil
			}
		}
	}
	if r.ioErr != nil {
		return nil, r.ioErr
	}
	return nil, fmt.Errorf("no record at byte %d", offset)
}

func (r *Reader) decode(offset, size int64) *Record {
	b := r.peek(offset, int(size))
	if int64(len(b)) < size {
		return nil
	}
	r.record = Record{offset, Type(r.order.u32(b)), r.order.u64(b[8:]), b[prefixSize:], r.order}
	return &r.record
}

// peek returns n bytes at offset, or fewer at the end of the file.
func (r *Reader) peek(offset int64, n int) []byte {
	if at := offset - r.windowStart; at >= 0 && at+int64(n) <= int64(len(r.window)) {
		return r.window[at : at+int64(n)]
	}
	// A size from the file must not allocate more than the file holds. n may include the next record's fixedPart.
	if n > sequentialRead+fixedPart && !r.exists(offset+int64(n)-fixedPart-1) {
		n = sequentialRead
	}
	size := max(n, r.readAhead)
	if cap(r.window) < size {
		r.window = make([]byte, size)
	}
	got, err := r.src.ReadAt(r.window[:size], offset)
	if err != nil && !errors.Is(err, io.EOF) {
		r.ioErr = err
	}
	r.window, r.windowStart = r.window[:got], offset
	return r.window[:min(n, got)]
}

func (r *Reader) exists(offset int64) bool {
	if offset >= r.windowStart && offset < r.windowStart+int64(len(r.window)) {
		return true
	}
	var b [1]byte
	n, _ := r.src.ReadAt(b[:], offset)
	return n == 1
}
