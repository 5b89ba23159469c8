package jitcode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/jitdump"
)

// Book is what a reader took from a runtime's memory, and the Source of its own Catalog.
// It has only code that was sampled.
type Book struct {
	Catalog
	Functions []facts.Function
	// Scripts has the texts that ran under each file's name, of those that hold a source map.
	Scripts map[string][][]byte

	details []Details
	tables  map[uint64][]byte // the latest at each address
	threads map[int32][]facts.Thread
	calls   []facts.Call
	samples map[moment]int32
}

// Details is what a Book knows of one Code.
type Details struct {
	facts.Code
	Spans []facts.Span // in order
	Bytes []byte       // nil unless a sample had its pc there
	Table *facts.Table // nil without one
}

func newBook(path string) *Book {
	b := &Book{Scripts: map[string][][]byte{}, threads: map[int32][]facts.Thread{}, samples: map[moment]int32{}}
	b.Catalog = Catalog{Source: b, Rank: RankFact, Path: path}
	return b
}

// ReadBook reads a file of facts, up to any damage. It fails only without a header.
func ReadBook(f *locate.File) (*Book, error) {
	if f.Size > facts.MaxSize {
		return nil, fmt.Errorf("it is past the limit of %d MiB", facts.MaxSize>>20)
	}
	content, err := f.Content()
	if err != nil {
		return nil, err
	}
	b := newBook(f.Path)
	b.Damage = facts.Read(content, b.add)
	if errors.Is(b.Damage, facts.ErrHeader) {
		return nil, b.Damage
	}
	for i := range b.details {
		slices.SortStableFunc(b.details[i].Spans, func(a, b facts.Span) int { return cmp.Compare(a.Start, b.Start) })
	}
	b.sortEvents()
	return b, nil
}

func (b *Book) add(record facts.Record) {
	switch r := record.(type) {
	case facts.Function:
		b.Functions = append(b.Functions, r)
	case facts.Code:
		id := len(b.Codes)
		b.details = append(b.details, Details{Code: r})
		b.Codes = append(b.Codes, Code{
			Catalog: &b.Catalog, Addr: r.Addr, Size: r.Size, Time: r.Time, Number: int32(id),
		})
		b.Events = append(b.Events, Event{Time: r.Time, Addr: r.Addr, Code: int32(id)})
	case facts.Span:
		b.details[r.Code].Spans = append(b.details[r.Code].Spans, r)
	case facts.Bytes:
		if d := &b.details[r.Code]; uint64(len(r.Bytes)) == d.Size {
			d.Bytes = r.Bytes
		}
	case facts.Table:
		b.addTable(r)
	case facts.Free:
		b.Events = append(b.Events, Event{Time: r.Time, Addr: b.Codes[r.Code].Addr, Code: r.Code, Action: Free})
	case facts.Script:
		b.Scripts[r.File] = append(b.Scripts[r.File], r.Text)
	case facts.Thread:
		b.threads[r.TID] = append(b.threads[r.TID], r)
	case facts.Call:
		b.calls = append(b.calls, r)
	case facts.Sample:
		b.samples[moment{r.Time, r.TID}] = r.Call
	}
}

func (b *Book) addTable(t facts.Table) {
	if b.tables == nil {
		b.tables = map[uint64][]byte{}
	}
	if len(t.Bytes) == 0 {
		t.Bytes = b.tables[t.Addr]
	}
	b.tables[t.Addr], b.details[t.Code].Table = t.Bytes, &t
}

// Book returns the catalog's source if that is a Book, and else nil.
func (c *Catalog) Book() *Book {
	b, _ := c.Source.(*Book)
	return b
}

// Details returns what a Book knows of the code, which may be nil. It is nil for any other source.
func (c *Code) Details() *Details {
	if c == nil || c.Catalog.Book() == nil {
		return nil
	}
	return &c.Catalog.Book().details[c.Number]
}

// SpanAt returns the span that holds an offset, or nil.
func (d *Details) SpanAt(offset uint64) *facts.Span {
	i := sort.Search(len(d.Spans), func(i int) bool { return d.Spans[i].Start > offset }) - 1
	if i < 0 || offset >= d.Spans[i].End {
		return nil
	}
	return &d.Spans[i]
}

// ThreadName returns the whole name that a thread had at a time, if that was read after it began.
func (b *Book) ThreadName(tid int32, began, time uint64) string {
	names := b.threads[tid]
	i := sort.Search(len(names), func(i int) bool { return names[i].Time > time }) - 1
	if i < 0 || names[i].Time < began {
		return ""
	}
	return names[i].Name
}

// Name implements Source.
func (b *Book) Name(c *Code) string { return b.Functions[c.Details().Function].Symbol }

// Bytes implements Source.
func (*Book) Bytes(c *Code) ([]byte, error) {
	if code := c.Details().Bytes; code != nil {
		return code, nil
	}
	return nil, errors.New("it was interpreted, or only called other code when it was sampled")
}

// Lines implements Source. Each line is that of the innermost function.
func (b *Book) Lines(c *Code) (lines Lines) {
	for _, s := range c.Details().Spans {
		if len(s.Places) == 0 {
			continue
		}
		if n := len(lines); n > 0 && lines[n-1].Offset == int64(s.Start) {
			lines = lines[:n-1]
		}
		at := s.Places[len(s.Places)-1]
		line := Line{Offset: int64(s.Start), File: b.Functions[at.Function].File, Line: at.Line, Column: at.Column}
		lines = append(lines, line, Line{Offset: int64(s.End)})
	}
	return lines
}

// Unwinding implements Source.
func (*Book) Unwinding(*Code) (jitdump.UnwindingInfo, bool) { return jitdump.UnwindingInfo{}, false }
