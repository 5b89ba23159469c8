package jitdump

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Writer encodes records into a buffer, which Flush hands to the file in one
// Write. A function's records therefore stay together. It is not safe for
// concurrent use.
type Writer struct {
	dst   io.Writer
	order binary.AppendByteOrder
	buf   []byte
}

var errNUL = errors.New("a name holds a NUL byte")

// NewWriter returns a Writer for a new file, with the header in its buffer.
// A Version of 0 is written as 1.
func NewWriter(dst io.Writer, h Header) *Writer {
	w := &Writer{dst: dst, order: binary.LittleEndian}
	if h.BigEndian {
		w.order = binary.BigEndian
	}
	w.u32(magic, max(h.Version, 1), headerSize, h.Machine, h.Pad, h.PID)
	w.u64(h.Timestamp, h.Flags)
	return w
}

func (w *Writer) u32(values ...uint32) {
	for _, v := range values {
		w.buf = w.order.AppendUint32(w.buf, v)
	}
}

func (w *Writer) u64(values ...uint64) {
	for _, v := range values {
		w.buf = w.order.AppendUint64(w.buf, v)
	}
}

func (w *Writer) begin(t Type, time uint64, bodySize int) error {
	if bodySize > maxRecordSize-prefixSize {
		return fmt.Errorf("a %v record of %d bytes is over the limit of %d", t, bodySize, maxRecordSize)
	}
	w.u32(uint32(t), uint32(prefixSize+bodySize))
	w.u64(time)
	return nil
}

// WriteLoad adds a LOAD record. Its tables must be written before it.
func (w *Writer) WriteLoad(time uint64, l Load) error {
	if strings.IndexByte(l.Name, 0) >= 0 {
		return errNUL
	}
	if err := w.begin(TypeLoad, time, loadSize+len(l.Name)+1+len(l.Code)); err != nil {
		return err
	}
	w.u32(l.PID, l.TID)
	w.u64(l.VMA, l.Addr, uint64(len(l.Code)), l.Index)
	w.buf = append(append(append(w.buf, l.Name...), 0), l.Code...)
	return nil
}

// WriteMove adds a MOVE record.
func (w *Writer) WriteMove(time uint64, m Move) error {
	if err := w.begin(TypeMove, time, moveSize); err != nil {
		return err
	}
	w.u32(m.PID, m.TID)
	w.u64(m.VMA, m.OldAddr, m.NewAddr, m.Size, m.Index)
	return nil
}

// WriteDebugInfo adds a DEBUG_INFO record. It spells out every file name,
// because perf 6.1 misreads the marker for a repeated one.
func (w *Writer) WriteDebugInfo(time uint64, d DebugInfo) error {
	size := debugSize
	for _, e := range d.Entries {
		if strings.IndexByte(e.File, 0) >= 0 {
			return errNUL
		}
		if e.File == repeatedName {
			return errors.New("a file's name is the marker for a repeated one")
		}
		size += entrySize + len(e.File) + 1
	}
	if err := w.begin(TypeDebugInfo, time, size); err != nil {
		return err
	}
	w.u64(d.Addr, uint64(len(d.Entries)))
	for _, e := range d.Entries {
		w.u64(e.Addr)
		w.u32(uint32(e.Line), uint32(e.Discriminator))
		w.buf = append(append(w.buf, e.File...), 0)
	}
	return nil
}

// WriteUnwindingInfo adds an UNWINDING_INFO record.
func (w *Writer) WriteUnwindingInfo(time uint64, u UnwindingInfo) error {
	if u.HeaderSize > uint64(len(u.Data)) {
		return fmt.Errorf("a table header of %d bytes does not fit in %d bytes of data", u.HeaderSize, len(u.Data))
	}
	if err := w.begin(TypeUnwindingInfo, time, unwindingSize+len(u.Data)); err != nil {
		return err
	}
	w.u64(uint64(len(u.Data)), u.HeaderSize, u.MappedSize)
	w.buf = append(w.buf, u.Data...)
	return nil
}

// WriteClose adds a CLOSE record, which says that all the code is gone.
func (w *Writer) WriteClose(time uint64) error { return w.begin(TypeClose, time, 0) }

// Flush writes the buffer and empties it, also when the write fails.
func (w *Writer) Flush() error {
	if len(w.buf) == 0 {
		return nil
	}
	_, err := w.dst.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}
