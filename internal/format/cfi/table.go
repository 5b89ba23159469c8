// Package cfi reads DWARF call frame information, from .eh_frame or
// .debug_frame, for 64-bit little-endian machines. Its input is untrusted:
// damage costs the rows that it touches, and nothing else.
package cfi

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// The reasons for which an address has no row.
var (
	ErrNotCovered = errors.New("no entry covers the address")
	ErrDamaged    = errors.New("the entry for the address is damaged")
)

// Section is some bytes, and the address that their relative pointers assume.
type Section struct {
	Data []byte
	Addr uint64
}

// Table finds the rows of one section. It is not safe for concurrent use.
type Table struct {
	frames Section
	debug  bool // in the dialect of .debug_frame
	// search is the sorted table of an .eh_frame_hdr at searchBase. Without one, index is built when first needed.
	search     []byte
	searchBase uint64
	index      []indexed
	cies       map[uint64]*cie // nil for a damaged one
}

type indexed struct{ start, offset uint64 }

// A cie holds what the entries of several functions share.
type cie struct {
	codeUnit  uint64
	dataUnit  int64
	ra        uint64
	encoding  uint8
	augmented bool // each FDE has augmentation data to skip
	signal    bool
	program   reader
}

// An fde describes one range of code.
type fde struct {
	*cie
	start, size uint64
	program     reader
}

// EHFrame returns the table of an .eh_frame. Its .eh_frame_hdr only saves time, and may be empty.
func EHFrame(frames, header Section) *Table {
	t := &Table{frames: frames, cies: map[uint64]*cie{}}
	if addr, search, ok := parseHeader(header); ok && addr == frames.Addr {
		t.search, t.searchBase = search, header.Addr
	}
	return t
}

// DebugFrame returns the table of a .debug_frame.
func DebugFrame(data []byte) *Table {
	return &Table{frames: Section{Data: data}, debug: true, cies: map[uint64]*cie{}}
}

// FramesAddr returns the address of the .eh_frame that an .eh_frame_hdr belongs to.
func FramesAddr(header Section) (uint64, bool) {
	addr, _, ok := parseHeader(header)
	return addr, ok
}

func parseHeader(header Section) (frames uint64, search []byte, ok bool) {
	r := newReader(header.Data, header.Addr)
	version, pointerEncoding, countEncoding, tableEncoding := r.U8(), r.U8(), r.U8(), r.U8()
	frames = r.pointer(pointerEncoding)
	if version != 1 || !r.OK() {
		return 0, nil, false
	}
	if tableEncoding == encDataRelative|encS32 {
		search = r.Array(r.number(countEncoding), 8)
	}
	return frames, search, true
}

// entry returns the body of the entry at an offset, and the offset of its CIE if it is an FDE.
func (t *Table) entry(offset uint64) (body reader, parent uint64, isFDE bool, next uint64) {
	r := newReader(t.frames.Data, t.frames.Addr)
	r.Bytes(offset)
	size, wide := uint64(r.U32()), false
	if size == 1<<32-1 {
		size, wide = r.U64(), true
	}
	idOffset, addr := uint64(r.Offset()), r.here()
	body = newReader(r.Bytes(size), addr)
	if !r.OK() {
		body.fail()
		return body, 0, false, uint64(len(t.frames.Data))
	}
	next = uint64(r.Offset())
	switch {
	case t.debug && wide:
		parent = body.U64()
		isFDE = parent != 1<<64-1
	case t.debug:
		parent = uint64(body.U32())
		isFDE = parent != 1<<32-1
	default:
		back := uint64(body.U32())
		parent, isFDE = idOffset-back, back != 0
	}
	return body, parent, isFDE && body.OK(), next
}

func (t *Table) cieAt(offset uint64) *cie {
	c, seen := t.cies[offset]
	if !seen {
		if body, _, isFDE, _ := t.entry(offset); !isFDE {
			c = parseCIE(body)
		}
		t.cies[offset] = c
	}
	return c
}

func parseCIE(r reader) *cie {
	const longestAugmentation = 16
	version := r.U8()
	var augmentation []byte
	for b := r.U8(); b != 0; b = r.U8() {
		augmentation = append(augmentation, b)
		if len(augmentation) > longestAugmentation {
			return nil
		}
	}
	if version != 1 && version != 3 && (version != 4 || r.U8() != 8 || r.U8() != 0) {
		return nil // version 4 gives the sizes of an address and a segment
	}
	c := &cie{codeUnit: r.ULEB(), dataUnit: r.SLEB()}
	if version == 1 {
		c.ra = uint64(r.U8())
	} else {
		c.ra = r.ULEB()
	}
	var data reader
	c.augmented = len(augmentation) > 0 && augmentation[0] == 'z'
	if c.augmented {
		data, augmentation = newReader(r.block(), 0), augmentation[1:]
	}
	for _, letter := range augmentation {
		switch letter {
		case 'R':
			c.encoding = data.U8()
		case 'L':
			data.U8()
		case 'P':
			data.number(data.U8())
		case 'S':
			c.signal = true
		case 'B', 'G': // arm64's second signing key, and its tagged stacks
		default:
			return nil
		}
	}
	c.program = r.rest()
	if !r.OK() || !data.OK() || c.ra >= Registers {
		return nil
	}
	return c
}

// fdeAt parses the entry at an offset. Its cie is nil if it is anything but a sound FDE.
func (t *Table) fdeAt(offset uint64) (f fde, next uint64) {
	r, parent, isFDE, next := t.entry(offset)
	if !isFDE {
		return f, next
	}
	c := t.cieAt(parent)
	if c == nil {
		return f, next
	}
	f.start, f.size = r.pointer(c.encoding), r.number(c.encoding)
	if c.augmented {
		r.block()
	}
	f.program = r.rest()
	if r.OK() {
		f.cie = c
	}
	return f, next
}

// scan indexes the section. It reads on past a terminator, since some linkers leave one between inputs.
func (t *Table) scan() []indexed {
	if t.index != nil {
		return t.index
	}
	t.index = []indexed{}
	for offset := uint64(0); offset < uint64(len(t.frames.Data)); {
		f, next := t.fdeAt(offset)
		// A linker moves the entries of the code that it dropped to address 0.
		if f.cie != nil && f.size != 0 && f.start != 0 {
			t.index = append(t.index, indexed{f.start, offset})
		}
		offset = next
	}
	slices.SortFunc(t.index, func(a, b indexed) int { return cmp.Compare(a.start, b.start) })
	return t.index
}

// Start returns the lowest address that the table covers.
func (t *Table) Start() (addr uint64, ok bool) {
	if index := t.scan(); len(index) > 0 {
		return index[0].start, true
	}
	return 0, false
}

func (t *Table) searched(i int) indexed {
	field := func(at int) uint64 { return t.searchBase + uint64(int32(binread.Little.U32(t.search[at:]))) }
	return indexed{field(8 * i), field(8*i+4) - t.frames.Addr}
}

// Find sets row to the one that holds for the instruction at addr.
func (t *Table) Find(addr uint64, row *Row) error {
	count, at := len(t.search)/8, t.searched
	if count == 0 {
		count, at = len(t.scan()), func(i int) indexed { return t.index[i] }
	}
	i := sort.Search(count, func(i int) bool { return at(i).start > addr }) - 1
	if i < 0 {
		return ErrNotCovered
	}
	f, _ := t.fdeAt(at(i).offset)
	switch {
	case len(t.search) > 0 && (f.cie == nil || f.start != at(i).start || f.size == 0):
		t.search = nil // the header is wrong, or an empty entry hides the real one
		return t.Find(addr, row)
	case addr-f.start >= f.size:
		return ErrNotCovered
	}
	return f.row(addr, row)
}
