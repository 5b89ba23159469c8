package jitcode

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/perfmap"
)

// Map is a perf map, in which later lines cover earlier ones.
type Map struct {
	*Source
	lines []mapLine // by address
	// contested holds the lines that overlap others. Most do not, and are spared the tree.
	contested addrmap.Map[int32]
}

type mapLine struct {
	addr      uint64
	code      int32
	contested bool
}

// ReadMap reads every good line of a perf map.
func ReadMap(f *locate.File) *Map {
	m := &Map{Source: &Source{File: f, IsMap: true}}
	defer m.index()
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
			m.Codes = model.Append(m.Codes, Code{Source: m.Source, Addr: entry.Addr, Size: entry.Size, load: int64(len(m.names))})
			m.names = model.Append(m.names, entry.Name)
		}
	}
}

func (m *Map) index() {
	m.lines = make([]mapLine, len(m.Codes))
	for i := range m.Codes {
		m.lines[i] = mapLine{addr: m.Codes[i].Addr, code: int32(i)}
	}
	slices.SortFunc(m.lines, func(a, b mapLine) int { return cmp.Compare(a.addr, b.addr) })
	var contested []int32
	var reach uint64
	for i := range m.lines {
		l := &m.lines[i]
		end := l.addr + m.Codes[l.code].Size
		if l.contested = l.addr < reach || (i+1 < len(m.lines) && m.lines[i+1].addr < end); l.contested {
			contested = append(contested, l.code)
		}
		reach = max(reach, end)
	}
	slices.Sort(contested)
	for _, i := range contested {
		m.contested.Set(m.Codes[i].Addr, m.Codes[i].Addr+m.Codes[i].Size, i)
	}
}

// upTo returns the lines that start at addr or below.
func (m *Map) upTo(addr uint64) []mapLine {
	return m.lines[:sort.Search(len(m.lines), func(i int) bool { return m.lines[i].addr > addr })]
}

// Find returns the code at addr, or nil.
func (m *Map) Find(addr uint64) *Code {
	lines := m.upTo(addr)
	if len(lines) == 0 {
		return nil
	}
	if l := lines[len(lines)-1]; !l.contested && addr-l.addr < m.Codes[l.code].Size {
		return &m.Codes[l.code]
	}
	if r, ok := m.contested.Find(addr); ok {
		return &m.Codes[r.Value]
	}
	return nil
}

// Lists reports whether any line, covered or not, has this address and name.
func (m *Map) Lists(addr uint64, name string) bool {
	for _, l := range slices.Backward(m.upTo(addr)) {
		if l.addr != addr || m.names[l.code] == name {
			return l.addr == addr
		}
	}
	return false
}

// Reused returns the code that was announced over other code of a different
// name, so that the map cannot tell which of them a sample hit.
func (m *Map) Reused() map[*Code]bool {
	reused := map[*Code]bool{}
	for _, l := range m.lines {
		if !l.contested {
			continue
		}
		old := &m.Codes[l.code]
		if now := m.Find(old.Addr); now != old && now != nil && now.Name() != old.Name() {
			reused[now] = true
		}
	}
	return reused
}
