// Package jitnote reads and writes the notes that jitlog adds to a jitdump: tiers, inlined calls,
// moves of code with an unwind table, and unloads. A note is a DEBUG_INFO record without entries,
// so that other readers skip it. docs/writing-a-jit.md has the layout.
package jitnote

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/jitdump"
)

// Mark follows the count of entries in a note.
const Mark = 0x4A4C4F47

// Kind is what a note says.
type Kind uint32

// The kinds. Readers skip any other.
const (
	// Details gives the tier and the inlined calls of the next load.
	Details Kind = 1 + iota
	// Moved says that the next load is earlier code at a new address.
	Moved
	// Unload says that all code in a range is gone.
	Unload
)

// String returns the kind's name as inspect spells it.
func (k Kind) String() string {
	if k >= Details && k <= Unload {
		return [...]string{"DETAILS", "MOVED", "UNLOAD"}[k-Details]
	}
	return fmt.Sprintf("NOTE_%d", uint32(k))
}

// Note is a decoded note. It is valid as long as its record is.
type Note struct {
	Kind   Kind
	Addr   uint64
	Offset int64 // of its record

	Tier string // of Details
	// OldAddr and Index are those of the code before it Moved.
	OldAddr, Index uint64
	// Size and PID are those of an Unload.
	Size uint64
	PID  uint32

	body []byte
	rest binread.Cursor
}

// Inline is an inlined call, whose body has the offsets from Start up to End.
type Inline struct {
	Start, End     uint32
	CallLine       int32
	Name, CallFile string
}

const headSize = 24

// Is reports whether a record is a note.
func Is(r *jitdump.Record, bigEndian bool) bool {
	order := binread.Order(bigEndian)
	return r.Type == jitdump.TypeDebugInfo && len(r.Body) >= headSize &&
		order.U64(r.Body[8:]) == 0 && order.U32(r.Body[16:]) == Mark
}

// Read decodes a record that Is a note, but for its inlined calls.
func Read(r *jitdump.Record, bigEndian bool) (Note, error) {
	n := Note{Offset: r.Offset, body: r.Body, rest: binread.New(r.Body, binread.Order(bigEndian))}
	n.Addr = n.rest.U64()
	n.rest.Bytes(12)
	n.Kind = Kind(n.rest.U32())
	switch n.Kind {
	case Details:
		n.Tier = n.text()
	case Moved:
		n.OldAddr, n.Index = n.rest.U64(), n.rest.U64()
	case Unload:
		n.Size, n.PID = n.rest.U64(), uint32(n.rest.U64())
	}
	return n, n.err()
}

// Inlined decodes the inlined calls of Details. With an error it returns those so far.
func (n Note) Inlined() (calls []Inline, err error) {
	for count := n.rest.U32(); count > 0; count-- {
		in := Inline{Start: n.rest.U32(), End: n.rest.U32(), CallLine: int32(n.rest.U32())}
		in.Name, in.CallFile = n.text(), n.text()
		if !n.rest.OK() {
			break
		}
		calls = append(calls, in)
	}
	return calls, n.err()
}

// text reads up to a NUL, and fails without one.
func (n *Note) text() string {
	text, _, _ := bytes.Cut(n.body[n.rest.Offset():], []byte{0})
	n.rest.Bytes(uint64(len(text)) + 1)
	return string(text)
}

func (n *Note) err() error {
	if n.rest.OK() {
		return nil
	}
	return fmt.Errorf("%v note at byte %d is shorter than its content", n.Kind, n.Offset)
}

var little = binary.LittleEndian

// DetailsRecord returns a whole little-endian record. The texts must hold no NUL.
func DetailsRecord(time, addr uint64, tier string, calls []Inline) []byte {
	b := little.AppendUint32(appendText(nil, tier), uint32(len(calls)))
	for _, in := range calls {
		for _, v := range [...]uint32{in.Start, in.End, uint32(in.CallLine)} {
			b = little.AppendUint32(b, v)
		}
		b = appendText(appendText(b, in.Name), in.CallFile)
	}
	return Record(time, Details, addr, b)
}

// Record returns a whole little-endian record, with the content that follows the kind.
func Record(time uint64, kind Kind, addr uint64, content []byte) []byte {
	const prefixSize = 16
	b := little.AppendUint32(nil, uint32(jitdump.TypeDebugInfo))
	b = little.AppendUint32(b, uint32(prefixSize+headSize+len(content)))
	for _, v := range [...]uint64{time, addr, 0, uint64(kind)<<32 | Mark} {
		b = little.AppendUint64(b, v)
	}
	return append(b, content...)
}

func appendText(b []byte, s string) []byte { return append(append(b, s...), 0) }
