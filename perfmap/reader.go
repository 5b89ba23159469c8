// Package perfmap reads and writes perf map files (/tmp/perf-PID.map), in which
// a runtime lists its compiled functions, one "START SIZE NAME" a line.
//
// A map has no times, so it is ambiguous where addresses were reused. Most
// readers let the later line win.
package perfmap

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// maxLine bounds the memory that one line takes. Longer names are cut.
const maxLine = 64 << 10

// Entry is one line of a map.
type Entry struct {
	Addr uint64
	Size uint64
	Name string
}

// SyntaxError describes a line that is not an entry.
type SyntaxError struct {
	Line   int   // from 1
	Offset int64 // of the line's first byte
	Reason string
}

// Error implements error.
func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d %s", e.Line, e.Reason) }

// Reader reads a map in any spelling that runtimes use: numbers with or without
// 0x, spaces or tabs around fields, LF or CRLF, and blank lines.
type Reader struct {
	src          *bufio.Reader
	line         int
	offset, next int64
	cut          bool
}

// NewReader returns a Reader that reads from src.
func NewReader(src io.Reader) *Reader { return &Reader{src: bufio.NewReaderSize(src, maxLine)} }

// Position returns the line number and byte offset of the last line read.
func (r *Reader) Position() (line int, offset int64) { return r.line, r.offset }

// Truncated reports whether the name of the last entry may have lost its end: its
// line had no line end, or ran into NUL bytes, as after a crash.
func (r *Reader) Truncated() bool { return r.cut }

// Next returns the next entry, or io.EOF. After a *SyntaxError it goes on with
// the following line.
func (r *Reader) Next() (Entry, error) {
	for {
		line, err := r.readLine()
		if err != nil {
			return Entry{}, err
		}
		if r.line == 1 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		line = skipBlanks(line)
		if at := bytes.IndexByte(line, 0); at > 0 {
			line, r.cut = line[:at], true
		}
		line = bytes.TrimRight(line, "\n\r \t")
		if len(line) == 0 {
			continue
		}
		entry, reason := parse(line)
		if reason != "" {
			return Entry{}, &SyntaxError{r.line, r.offset, reason}
		}
		return entry, nil
	}
}

func (r *Reader) readLine() ([]byte, error) {
	line, err := r.src.ReadSlice('\n')
	r.offset = r.next
	r.next += int64(len(line))
	if errors.Is(err, bufio.ErrBufferFull) {
		line = bytes.Clone(line)
		for errors.Is(err, bufio.ErrBufferFull) {
			var rest []byte
			rest, err = r.src.ReadSlice('\n')
			r.next += int64(len(rest))
		}
	}
	if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return nil, err
	}
	r.line++
	r.cut = err != nil && !bytes.HasSuffix(line, []byte("\r"))
	return line, nil
}

func parse(line []byte) (entry Entry, reason string) {
	var ok bool
	entry.Addr, line, ok = hexField(line)
	if !ok {
		return entry, "does not start with a hexadecimal address"
	}
	entry.Size, line, ok = hexField(line)
	if !ok {
		return entry, "has no hexadecimal size"
	}
	if len(line) == 0 {
		return entry, "has no name"
	}
	if entry.Addr+entry.Size < entry.Addr {
		return entry, "runs past the end of the address space"
	}
	if at := bytes.IndexByte(line, '\r'); at >= 0 {
		_, rest, isAddr := hexField(line[at+1:])
		if _, _, isSize := hexField(rest); isAddr && isSize {
			return entry, "runs on into the next, because it ends in CR and not LF"
		}
	}
	entry.Name = string(line)
	return entry, ""
}

func hexField(b []byte) (value uint64, rest []byte, ok bool) {
	if len(b) > 2 && b[0] == '0' && b[1]|0x20 == 'x' {
		b = b[2:]
	}
	i := 0
	for ; i < len(b) && b[i] != ' ' && b[i] != '\t'; i++ {
		digit := b[i] - '0'
		if digit > 9 {
			digit = b[i] | 0x20 - 'a'
			if digit > 5 {
				return 0, nil, false
			}
			digit += 10
		}
		if value>>60 != 0 {
			return 0, nil, false
		}
		value = value<<4 | uint64(digit)
	}
	return value, skipBlanks(b[i:]), i > 0
}

func skipBlanks(b []byte) []byte {
	for len(b) > 0 && (b[0] == ' ' || b[0] == '\t') {
		b = b[1:]
	}
	return b
}
