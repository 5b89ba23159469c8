// Package binread decodes untrusted bytes without a bounds check at each call.
package binread

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// Order is a byte order that, unlike binary.ByteOrder, the compiler can inline.
type Order bool

// The byte orders.
const (
	Little Order = false
	Big    Order = true
)

// U16 decodes the first two bytes of b.
func (o Order) U16(b []byte) uint16 {
	if o {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

// U32 decodes the first four bytes of b.
func (o Order) U32(b []byte) uint32 {
	if o {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// U64 decodes the first eight bytes of b.
func (o Order) U64(b []byte) uint64 {
	if o {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

// Cursor reads fields in sequence. After the first read past the end, every
// read gives zero and Err says where that happened.
type Cursor struct {
	data   []byte
	offset int
	order  Order
	failed bool
}

// New returns a Cursor at the start of data.
func New(data []byte, order Order) Cursor { return Cursor{data: data, order: order} }

// Err returns nil if every read so far was within bounds.
func (c *Cursor) Err() error {
	if c.failed {
		return fmt.Errorf("data ends inside the field at byte %d", c.offset)
	}
	return nil
}

// OK reports whether every read so far was within bounds.
func (c *Cursor) OK() bool { return !c.failed }

// Offset returns the number of bytes read.
func (c *Cursor) Offset() int { return c.offset }

// Len returns the number of bytes left.
func (c *Cursor) Len() int { return len(c.data) - c.offset }

// Bytes returns the next n bytes without copying them, or nil.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(c.data)-c.offset) {
		c.data, c.failed = c.data[:c.offset], true
		return nil
	}
	start := c.offset
	c.offset += int(n)
	return c.data[start:c.offset]
}

// Array returns the next count elements of the given size, or nil.
func (c *Cursor) Array(count, size uint64) []byte {
	return c.Bytes(min(count, 1<<40) * size)
}

// U8 reads a byte.
func (c *Cursor) U8() uint8 {
	if b := c.Bytes(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 {
	if b := c.Bytes(2); len(b) == 2 {
		return c.order.U16(b)
	}
	return 0
}

// U32 reads four bytes.
func (c *Cursor) U32() uint32 {
	if b := c.Bytes(4); len(b) == 4 {
		return c.order.U32(b)
	}
	return 0
}

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 {
	if b := c.Bytes(8); len(b) == 8 {
		return c.order.U64(b)
	}
	return 0
}

// LEB128 decodes the number that starts b, and returns its size. If b ends too soon, that is one more than it has.
func LEB128(b []byte) (value uint64, size int) {
	for i, part := range b {
		value |= uint64(part&0x7f) << (7 * uint(i))
		if part < 0x80 {
			return value, i + 1
		}
	}
	return value, len(b) + 1
}

// Signed extends the sign of a LEB128 number of some size.
func Signed(value uint64, size int) int64 {
	spare := uint(max(64-7*size, 0))
	return int64(value<<spare) >> spare
}

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	value, size := LEB128(c.data[c.offset:])
	c.Bytes(uint64(size))
	return value
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	value, size := LEB128(c.data[c.offset:])
	c.Bytes(uint64(size))
	return Signed(value, size)
}

// CString returns b up to its first NUL, or all of it.
func CString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
