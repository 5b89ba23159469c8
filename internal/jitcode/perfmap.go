package jitcode

import (
	"errors"
	"io"

	"github.com/jitscope/jitscope/internal/addrmap"
	"github.com/jitscope/jitscope/internal/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/perfmap"
)

// Map is a perf map, in which later lines cover earlier ones.
type Map struct {
	*Source
	ranges addrmap.Map[int32]
	listed map[listing]bool // made when first needed
}

type listing struct {
	addr uint64
	name string
}

// ReadMap reads every good line of a perf map.
func ReadMap(f *locate.File) *Map {
	m := &Map{Source: &Source{File: f, IsMap: true}}
	for r := perfmap.NewReader(f.Reader()); ; {
		entry, err := r.Next()
		if errors.Is(err, io.EOF) {
			return m
		}
		if err != nil {
			if m.Damage == nil {
				m.Damage = err
			}
			if syntax := new(*perfmap.SyntaxError); !errors.As(err, syntax) {
				return m
			}
		} else if entry.Size > 0 {
			m.ranges.Set(entry.Addr, entry.Addr+entry.Size, int32(len(m.Codes)))
			m.Codes = model.Append(m.Codes, Code{Source: m.Source, Addr: entry.Addr, Size: entry.Size, load: int64(len(m.names))})
			m.names = model.Append(m.names, entry.Name)
		}
	}
}

// Find returns the code at addr, or nil.
func (m *Map) Find(addr uint64) *Code {
	if r, ok := m.ranges.Find(addr); ok {
		return &m.Codes[r.Value]
	}
	return nil
}

// Lists reports whether any line, covered or not, has this address and name. It is for one goroutine.
func (m *Map) Lists(addr uint64, name string) bool {
	if m.listed == nil {
		m.listed = make(map[listing]bool, len(m.Codes))
		for i := range m.Codes {
			m.listed[listing{m.Codes[i].Addr, m.names[i]}] = true
		}
	}
	return m.listed[listing{addr, name}]
}

// Reused reports whether code was announced over other code of a different
// name, so that the map cannot tell which of them a sample hit.
func (m *Map) Reused() map[*Code]bool {
	reused := map[*Code]bool{}
	for i := range m.Codes {
		old := &m.Codes[i]
		if now := m.Find(old.Addr); now != old && now != nil && now.Name() != old.Name() {
			reused[now] = true
		}
	}
	return reused
}
