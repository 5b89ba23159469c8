package debuginfo

import (
	"bytes"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// A cursor reads DWARF's encodings. Past the end of its data, every read gives
// zero. Unlike binread.Cursor it can go back, and its one-byte reads inline.
type cursor struct {
	data    []byte
	pos     int
	order   binread.Order
	short   bool // a read went past the end
	unknown bool // and more data would not have helped
}

func (c *cursor) more() bool { return c.pos < len(c.data) }

// fail gives up at something of unknown size.
func (c *cursor) fail() { c.pos, c.short, c.unknown = len(c.data), true, true }

func (c *cursor) skip(n uint64) {
	if n > uint64(len(c.data)-c.pos) {
		c.pos, c.short = len(c.data), true
		return
	}
	c.pos += int(n)
}

func (c *cursor) bytes(n uint64) []byte {
	start := c.pos
	c.skip(n)
	return c.data[start:c.pos]
}

func (c *cursor) u8() uint8 {
	if uint(c.pos) < uint(len(c.data)) {
		c.pos++
		return c.data[c.pos-1]
	}
	c.short = true
	return 0
}

// fixed reads an unsigned number of size bytes.
func (c *cursor) fixed(size uint8) (v uint64) {
	b := c.bytes(uint64(size))
	switch len(b) {
	case 4:
		return uint64(c.order.U32(b))
	case 8:
		return c.order.U64(b)
	}
	for i, x := range b {
		if c.order == binread.Big {
			i = len(b) - 1 - i
		}
		v |= uint64(x) << (8 * i)
	}
	return v
}

func (c *cursor) uleb() uint64 {
	value, size := binread.LEB128(c.data[c.pos:])
	c.skip(uint64(size))
	return value
}

func (c *cursor) sleb() int64 {
	start := c.pos
	value := c.uleb()
	return binread.Signed(value, c.pos-start)
}

// text reads up to a NUL.
func (c *cursor) text() []byte {
	text, _, _ := bytes.Cut(c.data[c.pos:], []byte{0})
	c.skip(uint64(len(text)) + 1)
	return text
}

// length reads the length that starts a unit, which also gives the size of its offsets.
func (c *cursor) length() (n uint64, offsetSize uint8) {
	n = c.fixed(4)
	if n == 0xffffffff {
		return c.fixed(8), 8
	}
	return n, 4
}
