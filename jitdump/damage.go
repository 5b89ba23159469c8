package jitdump

import (
	"bytes"
	"fmt"
	"io"
)

// DamageError describes bytes that hold no sound record.
type DamageError struct {
	Offset int64
	Size   int64
	atEnd  bool
}

// Error implements error.
func (e *DamageError) Error() string {
	if e.atEnd {
		return fmt.Sprintf("the last %d bytes, from byte %d, are not a whole record", e.Size, e.Offset)
	}
	return fmt.Sprintf("%d damaged bytes at byte %d", e.Size, e.Offset)
}

// Unwrap returns io.ErrUnexpectedEOF if the bytes run to the end of the file.
func (e *DamageError) Unwrap() error {
	if e.atEnd {
		return io.ErrUnexpectedEOF
	}
	return nil
}

type soundness int

const (
	absent soundness = iota
	partial
	unsound
	whole
)

const (
	fixedPart = prefixSize + loadSize
	// Neighbouring records are closer in time than this, and random bytes are not.
	nearInTime = 1 << 50
	maxPadding = 64
	// repeatSpan covers a stdio buffer that a forked child wrote a second time.
	repeatSpan = 64 << 10
)

// examine judges the record at offset by its fixed fields.
func (r *Reader) examine(offset int64) (int64, soundness) {
	b := r.peek(offset, fixedPart)
	switch {
	case len(b) == 0:
		return 0, absent
	case len(b) < prefixSize:
		return 0, partial
	case !r.plausible(b):
		return 0, unsound
	}
	size := int64(r.order.u32(b[4:]))
	if !r.exists(offset + size - 1) {
		return size, partial
	}
	return size, whole
}

// plausible reports whether b, at least a prefix long, can start a record.
func (r *Reader) plausible(b []byte) bool {
	o := r.order
	size := uint64(o.u32(b[4:]))
	if size < prefixSize || size > maxRecordSize {
		return false
	}
	body := size - prefixSize
	field := func(at int) uint64 {
		if len(b) < prefixSize+at+8 {
			return 0
		}
		return o.u64(b[prefixSize+at:])
	}
	switch t := Type(o.u32(b)); t {
	case TypeLoad:
		return body > loadSize && field(24) < body-loadSize
	case TypeMove:
		return body >= moveSize && body <= moveSize+maxPadding
	case TypeDebugInfo:
		return body >= debugSize && field(8) <= body/entrySize
	case TypeClose:
		return body <= maxPadding
	case TypeUnwindingInfo:
		return body >= unwindingSize && field(0) <= body-unwindingSize && field(8) <= field(0)
	default:
		return t < 1<<12 && r.near(o.u64(b[8:]))
	}
}

func (r *Reader) near(time uint64) bool {
	return !r.started || max(time, r.lastTime)-min(time, r.lastTime) < nearInTime
}

// boundaryAt reports whether a record, or the end of the file, is at offset.
func (r *Reader) boundaryAt(offset int64) bool {
	b := r.peek(offset, fixedPart)
	return len(b) < prefixSize || r.plausible(b)
}

// tight reports whether a record's content fills it, as random bytes do not.
func (r *Reader) tight(offset, size int64) bool {
	b := r.peek(offset, int(min(size, repeatSpan)))
	if int64(len(b)) < min(size, repeatSpan) {
		return false
	}
	t, body, bodySize := Type(r.order.u32(b)), b[prefixSize:], uint64(size-prefixSize)
	switch t {
	case TypeLoad:
		name := bytes.IndexByte(body[loadSize:], 0)
		return name >= 0 && bodySize-loadSize-uint64(name)-1-r.order.u64(body[24:]) < 8
	case TypeUnwindingInfo:
		return bodySize-unwindingSize-r.order.u64(body) < maxPadding
	default:
		return t <= TypeUnwindingInfo
	}
}

// survivedDamage decides whether a record that damage follows is itself whole.
// It is not if a sound record starts inside it, or if it is written again.
func (r *Reader) survivedDamage(offset, size int64) bool {
	if !r.tight(offset, size) {
		return false
	}
	if _, found := r.findRecord(offset+1, offset+size); found {
		return false
	}
	b := r.peek(offset, repeatSpan)
	return len(b) >= prefixSize && !bytes.Contains(b[1:], b[:min(size, fixedPart/2, int64(len(b)))])
}

// findRecord returns the first offset in [from, to) at which a sound record
// starts, or else where the search ended.
func (r *Reader) findRecord(from, to int64) (int64, bool) {
	for offset := from; offset < to; offset++ {
		b := r.peek(offset, fixedPart)
		if len(b) < prefixSize {
			return offset + int64(len(b)), false
		}
		time := r.order.u64(b[8:])
		if Type(r.order.u32(b)) > TypeUnwindingInfo || !r.plausible(b) || !r.near(time) || time < r.lastTime/2 {
			continue
		}
		// Probe through a second window, so that a false start does not discard this one.
		probe := Reader{src: r.src, order: r.order, readAhead: fixedPart, lastTime: time, started: true}
		if size, state := probe.examine(offset); state == whole && probe.boundaryAt(offset+size) &&
			probe.tight(offset, size) {
			return offset, true
		}
	}
	return to, false
}

func (r *Reader) skipDamage(start int64) error {
	r.readAhead = max(r.readAhead, repeatSpan)
	end, found := r.findRecord(start+1, 1<<62)
	if !found {
		return &DamageError{Offset: start, Size: end - start, atEnd: true}
	}
	// A live writer may have completed the record during the search.
	if size, state := r.examine(start); state == whole && start+size <= end && r.boundaryAt(start+size) {
		return &DamageError{Offset: start, Size: size, atEnd: true}
	}
	r.next = end
	return &DamageError{Offset: start, Size: end - start}
}
