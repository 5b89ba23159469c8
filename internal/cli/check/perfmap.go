package check

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/perfmap"
)

func checkMap(r *Result, f *locate.File) error {
	type listed struct {
		line int
		name string
	}
	var ranges addrmap.Map[listed]
	for reader := perfmap.NewReader(f.Reader()); ; {
		e, err := reader.Next()
		line, offset := reader.Position()
		switch {
		case errors.As(err, new(*perfmap.SyntaxError)):
			r.add(badLine, offset, "%v", err)
			continue
		case errors.Is(err, io.EOF):
			return checkLineEnds(r, f)
		case err != nil:
			return err
		case e.Size == 0:
			r.add(emptyCode, offset, "line %d gives %s a size of 0", line, quote(e.Name))
		case len(e.Name) < 3:
			r.add(shortName, offset, "line %d has the name %s", line, quote(e.Name))
		}
		r.Functions++
		var covered listed
		ranges.Remove(e.Addr, e.Addr+e.Size, func(old listed) bool {
			if old.name != e.Name {
				covered = old
			}
			return true
		})
		if covered.line != 0 {
			r.add(overlap, offset, "line %d, %s, overlaps %s of line %d", line, quote(e.Name),
				quote(covered.name), covered.line)
		}
		ranges.Set(e.Addr, e.Addr+e.Size, listed{line, e.Name})
	}
}

// checkLineEnds finds what perfmap.Reader forgives, and perf does not.
func checkLineEnds(r *Result, f *locate.File) error {
	var offset, lineStart int64
	reported := false
	for src := bufio.NewReaderSize(f.Reader(), 64<<10); ; {
		piece, err := src.ReadSlice('\n')
		if offset == 0 && bytes.HasPrefix(piece, []byte("\uFEFF")) {
			r.add(windowsText, 0, "the file starts with a byte order mark")
		}
		offset += int64(len(piece))
		switch {
		case err == nil:
			lineStart = offset
			if !reported && bytes.HasSuffix(piece, []byte("\r\n")) {
				r.add(windowsText, offset-2, "lines end in CR LF")
				reported = true
			}
		case errors.Is(err, io.EOF):
			if offset > lineStart {
				r.add(noNewline, lineStart, "the last line does not end with a newline")
			}
			return nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}
