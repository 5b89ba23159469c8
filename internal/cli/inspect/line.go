// Package inspect lists the records of a jitdump, a perf map or a perf.data, as text or JSON Lines.
package inspect

import (
	"bufio"
	"io"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/export/jsontext"
)

// Printer writes one line for each record. Both forms have the same fields.
type Printer struct {
	dst  *bufio.Writer
	json bool
	b    []byte
}

// NewPrinter returns a Printer that writes to dst.
func NewPrinter(dst io.Writer, json bool) *Printer {
	return &Printer{dst: bufio.NewWriterSize(dst, 64<<10), json: json}
}

// Flush writes what is buffered.
func (p *Printer) Flush() error { return p.dst.Flush() }

// begin starts a record. A negative offset is unknown.
func (p *Printer) begin(offset int64, kind string) {
	if p.json {
		p.b = append(p.b[:0], '{')
		p.text("type", kind)
		if offset >= 0 {
			p.int("offset", offset)
		}
		return
	}
	place := "-"
	if offset >= 0 {
		place = strconv.FormatInt(offset, 10)
	}
	const spaces = "          "
	p.b = append(append(append(append(p.b[:0], spaces[min(len(place), len(spaces)):]...), place...), "  "...), kind...)
}

func (p *Printer) end() error {
	if p.json {
		p.b = append(p.b, '}')
	}
	p.b = append(p.b, '\n')
	_, err := p.dst.Write(p.b)
	return err
}

func (p *Printer) key(name string) {
	if p.json {
		p.comma()
		p.b = append(append(append(p.b, '"'), name...), `":`...)
	} else {
		p.b = append(append(append(p.b, ' '), name...), '=')
	}
}

func (p *Printer) comma() {
	if last := p.b[len(p.b)-1]; last != '{' && last != '[' {
		p.b = append(p.b, ',')
	}
}

func (p *Printer) int(key string, value int64) {
	p.key(key)
	p.b = strconv.AppendInt(p.b, value, 10)
}

func (p *Printer) uint(key string, value uint64) {
	p.key(key)
	p.b = strconv.AppendUint(p.b, value, 10)
}

func (p *Printer) bool(key string, value bool) {
	p.key(key)
	p.b = strconv.AppendBool(p.b, value)
}

func (p *Printer) hex(key string, value uint64) {
	p.key(key)
	p.appendHex(value)
}

// appendHex makes a string in JSON, whose readers round 64-bit numbers.
func (p *Printer) appendHex(value uint64) {
	if p.json {
		p.b = append(strconv.AppendUint(append(p.b, `"0x`...), value, 16), '"')
	} else {
		p.b = strconv.AppendUint(append(p.b, "0x"...), value, 16)
	}
}

func (p *Printer) hexList(key string, values []uint64) {
	p.key(key)
	p.b = append(p.b, '[')
	for _, value := range values {
		p.comma()
		p.appendHex(value)
	}
	p.b = append(p.b, ']')
}

func (p *Printer) text(key, value string) {
	p.key(key)
	switch {
	case p.json:
		p.b = jsontext.AppendString(p.b, value)
	case value == "" || strings.ContainsAny(value, ` "`):
		p.b = append(append(append(p.b, '"'), strings.ReplaceAll(model.Printable(value), `"`, `\"`)...), '"')
	default:
		p.b = append(p.b, model.Printable(value)...)
	}
}

// fault adds what is wrong with a record, if anything.
func (p *Printer) fault(err error) {
	if err != nil {
		p.text("error", err.Error())
	}
}

// list adds n objects, which as text have an indented line each. It comes last in a record.
func (p *Printer) list(key string, n int, item func(i int)) {
	open, end := "\n             ", ""
	if p.json {
		p.key(key)
		p.b = append(p.b, '[')
		open = "{"
		end = "}"
	}
	for i := range n {
		if p.json {
			p.comma()
		}
		p.b = append(p.b, open...)
		item(i)
		p.b = append(p.b, end...)
	}
	if p.json {
		p.b = append(p.b, ']')
	}
}
