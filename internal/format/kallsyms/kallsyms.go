// Package kallsyms reads the kernel's list of its own symbols.
package kallsyms

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"
	"sync"
)

const (
	maxSize = 256 << 20
	maxLine = 64 << 10
	// shortestText is that of a type and a name.
	shortestText = 3
)

// Symbol is a kernel function.
type Symbol struct {
	Name       string
	Module     string // empty in the kernel's own image
	Addr, Size uint64 // the size reaches to the next symbol, and is 0 for the last
}

// Table is a parsed list.
type Table struct {
	// OnlyImage is set if the list had no place for the modules.
	OnlyImage bool

	text    []byte
	entries []entry // by address
	// stored, if not nil, stands for text. recalled has what was read of it.
	stored   io.ReaderAt
	recalled sync.Map
}

type entry struct {
	addr       uint64
	start, end uint32 // of "TYPE NAME[\t[MODULE]]" in text
}

// Read parses lines of the form "ADDRESS TYPE NAME", and skips any other.
func Read(src io.Reader) (*Table, error) {
	const typicalCount = 128_000
	t := &Table{text: make([]byte, 0, 24*typicalCount), entries: make([]entry, 0, typicalCount)}
	lines := bufio.NewScanner(src)
	lines.Buffer(make([]byte, maxLine), maxLine)
	for lines.Scan() {
		number, rest, _ := bytes.Cut(lines.Bytes(), []byte{' '})
		if addr, err := parseAddr(number); err == nil && len(rest) >= shortestText {
			t.entries = append(t.entries, entry{addr, uint32(len(t.text)), uint32(len(t.text) + len(rest))})
			t.text = append(t.text, rest...)
			if len(t.text) > maxSize {
				return nil, fmt.Errorf("its names are over the limit of %d bytes", maxSize)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	slices.SortFunc(t.entries, func(a, b entry) int {
		if a.addr != b.addr {
			return cmp.Compare(a.addr, b.addr)
		}
		return cmp.Compare(a.start, b.start)
	})
	return t, nil
}

// parseAddr is quick for the full width, in which the kernel writes.
func parseAddr(number []byte) (uint64, error) {
	var b [8]byte
	if len(number) != 2*len(b) {
		return strconv.ParseUint(string(number), 16, 64)
	}
	_, err := hex.Decode(b[:], number)
	return binary.BigEndian.Uint64(b[:]), err
}

// Addr returns the address of a symbol of the kernel's image, or 0.
func (t *Table) Addr(name string) uint64 {
	for _, e := range t.entries {
		if int(e.end-e.start) == 2+len(name) && string(t.textOf(e)[2:]) == name {
			return e.addr
		}
	}
	return 0
}

func (t *Table) isInModule(e entry) bool {
	return !t.OnlyImage && bytes.IndexByte(t.textOf(e), '\t') >= 0
}

// Move adds a distance to the image's addresses, which differ so from boot to boot.
// It drops the modules, whose places are unrelated.
func (t *Table) Move(distance uint64) {
	t.entries = slices.DeleteFunc(t.entries, func(e entry) bool {
		return t.isInModule(e) || (e.addr+distance)>>63 != e.addr>>63
	})
	for i := range t.entries {
		t.entries[i].addr += distance
	}
}

// Lookup returns the function that holds addr. Of aliases it takes the last, as perf does.
func (t *Table) Lookup(addr uint64) (Symbol, bool) {
	next := sort.Search(len(t.entries), func(i int) bool { return t.entries[i].addr > addr })
	if next == 0 {
		return Symbol{}, false
	}
	e := t.entries[next-1]
	text := t.textOf(e)
	name, module, _ := bytes.Cut(text[2:], []byte{'\t'})
	s := Symbol{Name: string(name), Module: string(bytes.Trim(module, "[]")), Addr: e.addr}
	if next < len(t.entries) {
		s.Size = t.entries[next].addr - e.addr
	}
	kind := text[0] | 0x20
	return s, (kind == 't' || kind == 'w') && s.Name != "_etext" && s.Name != "_einittext"
}
