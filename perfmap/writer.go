package perfmap

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// shortestName is what a name is padded to, since perf drops a shorter one.
const shortestName = 3

// Writer encodes entries into a buffer, which Flush hands to the file in one
// Write. It is not safe for concurrent use.
type Writer struct {
	dst io.Writer
	buf []byte
}

// NewWriter returns a Writer that writes to dst.
func NewWriter(dst io.Writer) *Writer { return &Writer{dst: dst} }

// Write adds a line. A line break or NUL in the name becomes a space, and
// spaces pad a name to three bytes. It refuses
// an entry that no reader would take: one with a blank name or an impossible range.
func (w *Writer) Write(e Entry) error {
	if strings.TrimLeft(e.Name, " \t\r\n\x00") == "" {
		return errors.New("a perf map entry needs a name")
	}
	if e.Addr+e.Size < e.Addr {
		return fmt.Errorf("the code at %#x runs past the end of the address space", e.Addr)
	}
	w.buf = append(strconv.AppendUint(w.buf, e.Addr, 16), ' ')
	w.buf = append(strconv.AppendUint(w.buf, e.Size, 16), ' ')
	start := len(w.buf)
	w.buf = append(w.buf, e.Name...)
	for i, c := range w.buf[start:] {
		if c == '\n' || c == '\r' || c == 0 {
			w.buf[start+i] = ' '
		}
	}
	for len(w.buf)-start < shortestName {
		w.buf = append(w.buf, ' ')
	}
	w.buf = append(w.buf, '\n')
	return nil
}

// Flush writes the buffer and empties it, also when the write fails.
func (w *Writer) Flush() error {
	if len(w.buf) == 0 {
		return nil
	}
	_, err := w.dst.Write(w.buf)
	w.buf = w.buf[:0]
	return err
}
