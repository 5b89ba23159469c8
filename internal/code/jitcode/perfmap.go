package jitcode

import (
	"errors"
	"io"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/jitdump"
	"github.com/jitscope/jitscope/perfmap"
)

// Names is a Source that has only names. A Code's number is its index.
type Names []string

// Name implements Source.
func (n Names) Name(c *Code) string { return n[c.Number] }

// Bytes implements Source.
func (Names) Bytes(*Code) ([]byte, error) {
	return nil, errors.New("a perf map holds no machine code; have the runtime write a jitdump")
}

// Lines implements Source.
func (Names) Lines(*Code) Lines { return nil }

// Unwinding implements Source.
func (Names) Unwinding(*Code) (jitdump.UnwindingInfo, bool) { return jitdump.UnwindingInfo{}, false }

// ReadMap reads every good line of a perf map. The lines have an order, and
// bounds on their times if the recorder watched the file grow.
func ReadMap(f *locate.File) *Catalog {
	c := &Catalog{Path: f.Path, Rank: RankMap, NamesOnly: true, Clock: orderOnly{}, Cut: map[*Code]bool{}}
	var names Names
	var starts []int64
	var cut []int
	r := perfmap.NewReader(f.Reader())
	for {
		entry, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if c.Damage == nil {
			c.Damage = err
		}
		if _, isSyntax := errors.AsType[*perfmap.SyntaxError](err); err != nil && !isSyntax {
			break
		}
		if err != nil || entry.Size == 0 {
			continue
		}
		id := len(names)
		if r.Truncated() {
			cut = append(cut, id)
		}
		c.Codes = model.Append(c.Codes, Code{Catalog: c, Addr: entry.Addr, Size: entry.Size, Number: int32(id)})
		names = model.Append(names, entry.Name)
		if len(f.Growth) > 0 {
			_, start := r.Position()
			starts = model.Append(starts, start)
		}
	}
	c.Source = names
	c.Events = make([]Event, len(c.Codes))
	for id, code := range c.Codes {
		c.Events[id] = Event{Addr: code.Addr, Code: int32(id)}
	}
	for _, id := range cut {
		c.Cut[&c.Codes[id]] = true
	}
	if len(f.Growth) > 0 {
		c.Clock = newWatched(f.Growth, starts, f.Size)
	}
	return c
}
