package jitdump

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// order is a byte order that, unlike binary.ByteOrder, the compiler can inline.
type order bool

func (big order) u32(b []byte) uint32 {
	if big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

func (big order) u64(b []byte) uint64 {
	if big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

// Record is one undecoded record. Body, and any slice decoded from it, is valid
// until the next call on the Reader that returned it.
type Record struct {
	Offset int64 // of the record in the file
	Type   Type
	Time   uint64
	Body   []byte // what follows the 16-byte prefix
	order  order
}

// Size returns the bytes that the record takes in the file.
func (r *Record) Size() int64 { return prefixSize + int64(len(r.Body)) }

func (r *Record) expect(t Type, size int) error {
	if r.Type != t {
		return fmt.Errorf("record at byte %d is %v, not %v", r.Offset, r.Type, t)
	}
	if len(r.Body) < size {
		return r.malformed("is too short")
	}
	return nil
}

func (r *Record) malformed(why string) error {
	return fmt.Errorf("%v record at byte %d %s", r.Type, r.Offset, why)
}

// Load decodes a record of TypeLoad.
func (r *Record) Load() (Load, error) {
	if err := r.expect(TypeLoad, loadSize); err != nil {
		return Load{}, err
	}
	b, o := r.Body, r.order
	name, rest, found := bytes.Cut(b[loadSize:], []byte{0})
	size := o.u64(b[24:])
	if !found || size > uint64(len(rest)) {
		return Load{}, r.malformed("is shorter than its name and code")
	}
	// Padding may lie on either side of the code. Take the side that holds zeros.
	code := rest[:size]
	if !allZero(rest[size:]) {
		code = rest[uint64(len(rest))-size:]
	}
	return Load{
		PID: o.u32(b), TID: o.u32(b[4:]), VMA: o.u64(b[8:]), Addr: o.u64(b[16:]),
		Index: o.u64(b[32:]), Name: string(name), Code: code,
	}, nil
}

func allZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// Move decodes a record of TypeMove.
func (r *Record) Move() (Move, error) {
	if err := r.expect(TypeMove, moveSize); err != nil {
		return Move{}, err
	}
	b, o := r.Body, r.order
	return Move{
		PID: o.u32(b), TID: o.u32(b[4:]), VMA: o.u64(b[8:]), OldAddr: o.u64(b[16:]),
		NewAddr: o.u64(b[24:]), Size: o.u64(b[32:]), Index: o.u64(b[40:]),
	}, nil
}

// DebugInfo decodes a record of TypeDebugInfo, and expands the marker that
// repeats the previous file name. With an error it returns the entries so far.
func (r *Record) DebugInfo() (DebugInfo, error) {
	if err := r.expect(TypeDebugInfo, debugSize); err != nil {
		return DebugInfo{}, err
	}
	o, b := r.order, r.Body[debugSize:]
	count := o.u64(r.Body[8:])
	info := DebugInfo{Addr: o.u64(r.Body), Entries: make([]DebugEntry, 0, min(count, uint64(len(b)/(entrySize+1))))}
	file := ""
	for range count {
		name, rest, found := bytes.Cut(b[min(entrySize, len(b)):], []byte{0})
		if !found {
			return info, r.malformed(fmt.Sprintf("holds %d of its %d entries", len(info.Entries), count))
		}
		if string(name) != repeatedName && string(name) != file {
			file = string(name)
		}
		info.Entries = append(info.Entries, DebugEntry{o.u64(b), int32(o.u32(b[8:])), int32(o.u32(b[12:])), file})
		b = rest
	}
	return info, nil
}

// UnwindingInfo decodes a record of TypeUnwindingInfo.
func (r *Record) UnwindingInfo() (UnwindingInfo, error) {
	if err := r.expect(TypeUnwindingInfo, unwindingSize); err != nil {
		return UnwindingInfo{}, err
	}
	o, data := r.order, r.Body[unwindingSize:]
	size, header := o.u64(r.Body), o.u64(r.Body[8:])
	if size > uint64(len(data)) || header > size {
		return UnwindingInfo{}, r.malformed("is shorter than its tables")
	}
	return UnwindingInfo{Data: data[:size], HeaderSize: header, MappedSize: o.u64(r.Body[16:])}, nil
}
