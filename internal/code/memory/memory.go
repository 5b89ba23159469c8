// Package memory reads the memory of a running process. Everything in it is untrusted
// and may be half written, so a read that fails gives zeros and leaves a mark.
package memory

import (
	"bytes"
	"encoding/binary"
	"io"
)

// A block is read whole, since a system call costs more than the bytes. None crosses a page.
const (
	blockSize = 1024
	maxBlocks = 1 << 15
	// fewestSlots is a power of two.
	fewestSlots = 64
)

type block [blockSize]byte

// A slot is empty unless it is of the current turn. Its block is nil if that cannot be read.
type slot struct {
	addr, turn uint64
	*block
}

// Memory belongs to one goroutine. It keeps what it has read until Forget.
type Memory struct {
	src io.ReaderAt
	// slots finds blocks by open addressing. Unlike a map it is emptied at once, which a reader does at each sample.
	slots []slot
	turn  uint64
	// The first blocks are in use.
	blocks []*block
	used   int
	faults int
}

// New returns the memory behind a reader whose offsets are addresses.
func New(src io.ReaderAt) *Memory {
	return &Memory{src: src, slots: make([]slot, fewestSlots), turn: 1}
}

// Forget makes later reads see the memory as it is then.
func (m *Memory) Forget() {
	m.turn++
	m.used = 0
}

// Faults counts the reads that have failed. A caller compares it before and after its own.
func (m *Memory) Faults() int { return m.faults }

func (m *Memory) find(addr uint64) *slot {
	for i := addr * 0x9E3779B97F4A7C15 >> 40; ; i++ {
		if s := &m.slots[i&uint64(len(m.slots)-1)]; s.turn != m.turn || s.addr == addr {
			return s
		}
	}
}

func (m *Memory) block(addr uint64) *block {
	if s := m.find(addr); s.turn == m.turn {
		return s.block
	}
	return m.fetch(addr)
}

func (m *Memory) fetch(addr uint64) *block {
	if m.used == maxBlocks {
		m.Forget()
	}
	if 2*m.used == len(m.slots) {
		m.grow()
	}
	if m.used == len(m.blocks) {
		m.blocks = append(m.blocks, new(block))
	}
	b := m.blocks[m.used]
	m.used++
	if n, _ := m.src.ReadAt(b[:], int64(addr)); n < blockSize { // The cause makes no difference.
		b = nil
	}
	*m.find(addr) = slot{addr, m.turn, b}
	return b
}

func (m *Memory) grow() {
	old := m.slots
	m.slots = make([]slot, 2*len(old))
	for _, s := range old {
		if s.turn == m.turn {
			*m.find(s.addr) = s
		}
	}
}

func (m *Memory) fill(dst []byte, addr uint64) bool {
	for len(dst) > 0 {
		b := m.block(addr &^ (blockSize - 1))
		if b == nil {
			m.faults++
			return false
		}
		n := copy(dst, b[addr%blockSize:])
		dst, addr = dst[n:], addr+uint64(n)
	}
	return true
}

// Uint reads a little-endian number of up to eight bytes.
func (m *Memory) Uint(addr uint64, size int) uint64 {
	if at := addr % blockSize; at+8 <= blockSize {
		if b := m.block(addr - at); b != nil {
			return binary.LittleEndian.Uint64(b[at:]) & (1<<(8*size) - 1)
		}
	}
	var b [8]byte
	if !m.fill(b[:size], addr) {
		return 0
	}
	return binary.LittleEndian.Uint64(b[:])
}

// Int is Uint for a signed number.
func (m *Memory) Int(addr uint64, size int) int64 {
	unused := 64 - 8*size
	return int64(m.Uint(addr, size)<<unused) >> unused
}

// Word reads a pointer.
func (m *Memory) Word(addr uint64) uint64 { return m.Uint(addr, 8) }

// Bytes returns a copy, or nil. The caller bounds the size.
func (m *Memory) Bytes(addr, size uint64) []byte { return m.BytesInto(nil, addr, size) }

// BytesInto is Bytes, into b if that has room.
func (m *Memory) BytesInto(b []byte, addr, size uint64) []byte {
	if b == nil || uint64(cap(b)) < size {
		b = make([]byte, size)
	}
	b = b[:size]
	if size <= blockSize {
		if !m.fill(b, addr) {
			return nil
		}
		return b
	}
	if !m.ReadAfresh(b, addr) {
		return nil
	}
	return b
}

// ReadAfresh fills dst in one read, and reports whether it could.
func (m *Memory) ReadAfresh(dst []byte, addr uint64) bool {
	n, _ := m.src.ReadAt(dst, int64(addr)) // The cause makes no difference.
	if n < len(dst) {
		m.faults++
	}
	return n == len(dst)
}

// CString reads a text that ends with a NUL within some bytes, or else returns "".
func (m *Memory) CString(addr uint64, most int) string {
	var text []byte
	for len(text) <= most {
		b := m.block(addr &^ (blockSize - 1))
		if b == nil {
			break
		}
		part, _, ended := bytes.Cut(b[addr%blockSize:], []byte{0})
		text = append(text, part...)
		if ended && len(text) <= most {
			return string(text)
		}
		addr += uint64(len(part))
	}
	m.faults++
	return ""
}
