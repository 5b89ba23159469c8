package cfi

import "github.com/jitscope/jitscope/internal/format/binread"

// Pointer encodings: the low half is the format, the high half what the value is relative to.
const (
	encAbsolute = 0x00
	encULEB     = 0x01
	encU16      = 0x02
	encU32      = 0x03
	encU64      = 0x04
	encSLEB     = 0x09
	encS16      = 0x0a
	encS32      = 0x0b
	encS64      = 0x0c
	encFormat   = 0x0f

	encPCRelative   = 0x10
	encDataRelative = 0x30
	encRelation     = 0x70
)

// A reader decodes DWARF's numbers from bytes that lie at a known address.
type reader struct {
	binread.Cursor
	addr uint64
}

func newReader(data []byte, addr uint64) reader {
	return reader{binread.New(data, binread.Little), addr}
}

func (r *reader) fail() { r.Bytes(1<<64 - 1) }

func (r *reader) here() uint64 { return r.addr + uint64(r.Offset()) }

// rest returns a reader of what is left.
func (r *reader) rest() reader {
	addr := r.here()
	return newReader(r.Bytes(uint64(r.Len())), addr)
}

func (r *reader) block() []byte { return r.Bytes(r.ULEB()) }

func (r *reader) number(encoding uint8) uint64 {
	switch encoding & encFormat {
	case encAbsolute, encU64, encS64:
		return r.U64()
	case encULEB:
		return r.ULEB()
	case encSLEB:
		return uint64(r.SLEB())
	case encU16:
		return uint64(r.U16())
	case encS16:
		return uint64(int16(r.U16()))
	case encU32:
		return uint64(r.U32())
	case encS32:
		return uint64(int32(r.U32()))
	}
	r.fail()
	return 0
}

func (r *reader) pointer(encoding uint8) uint64 {
	switch at := r.here(); encoding & encRelation {
	case encAbsolute:
		return r.number(encoding)
	case encPCRelative:
		return at + r.number(encoding)
	}
	r.fail() // neither architecture defines another base for these sections
	return 0
}
