// Package perfdata reads and writes perf.data, the format of perf record.
package perfdata

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/format/binread"
)

const (
	fileHeaderSize = 104
	pipeHeaderSize = 16
	maxEvents      = 1 << 15
	maxSection     = 64 << 20
)

// ErrNotPerfData is returned for a file that lacks the format's magic number.
var ErrNotPerfData = errors.New("not a perf recording")

var errTooManyEvents = fmt.Errorf("it is past the limit of %d events", maxEvents)

// Part is one file of a recording. Only perf record --threads writes several.
type Part struct {
	Name string
	Data io.ReaderAt
	Size int64
	// Given is the size of the archive that it was unpacked from, or 0. Limits count from that.
	Given int64
}

// Damage describes a part of the recording that could not be read.
type Damage struct {
	Part   string
	Reason string
}

// Section is a byte range of a file.
type Section struct{ Offset, Size uint64 }

// File is an open recording. In the pipe layout, Events and Info fill up as the
// records are read.
type File struct {
	Parts  []Part
	Order  binread.Order
	Pipe   bool
	Events []*Event
	Info   Info
	// Features holds each feature section as recorded, by its number.
	Features map[int][]byte
	// Damage is complete once the records have been read.
	Damage []Damage

	data     Section
	byID     map[uint64]*Event
	consumed atomic.Int64
}

// Open reads the header, which is in the first part.
func Open(parts ...Part) (*File, error) {
	f := &File{Parts: parts, byID: map[uint64]*Event{}, Features: map[int][]byte{}}
	var head [fileHeaderSize]byte
	n, err := parts[0].Data.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	switch string(head[:8]) {
	case "PERFILE2":
	case "2ELIFREP":
		f.Order = binread.Big
	case "PERFFILE":
		return nil, errors.New("this is perf.data version 1, from before 2012; record again with a newer perf")
	default:
		return nil, ErrNotPerfData
	}
	size := f.Order.U64(head[8:])
	if size == pipeHeaderSize && n >= pipeHeaderSize {
		f.Pipe, f.data = true, Section{pipeHeaderSize, uint64(parts[0].Size) - pipeHeaderSize}
		return f, nil
	}
	if uint64(n) < min(max(size, 72), fileHeaderSize) {
		return nil, fmt.Errorf("the header is cut off after %d bytes", n)
	}
	if size < fileHeaderSize {
		clear(head[72:])
	}
	if err := f.readAttrs(f.Order.U64(head[16:]), f.section(head[24:])); err != nil {
		return nil, err
	}
	return f, f.locateData(f.section(head[40:]), head[72:])
}

func (f *File) section(b []byte) Section { return Section{f.Order.U64(b), f.Order.U64(b[8:])} }

func (f *File) locateData(data Section, featureBits []byte) error {
	size := uint64(f.Parts[0].Size)
	if data.Offset > size {
		return fmt.Errorf("its records should start at byte %d, but it has only %d bytes", data.Offset, size)
	}
	rest := size - data.Offset
	switch {
	case data.Size == 0:
		f.damaged(0, "the recorder did not finish it")
		data.Size = rest
	case data.Size > rest:
		f.damaged(0, fmt.Sprintf("it is cut off, with %d of its %d bytes of records", rest, data.Size))
		data.Size = rest
	default:
		f.readFeatures(data.Offset+data.Size, featureBits)
	}
	f.data = data
	return nil
}

func (f *File) damaged(part int, reason string) {
	for _, d := range f.Damage {
		if d.Part == f.Parts[part].Name {
			return // the first cause explains the later ones
		}
	}
	f.Damage = append(f.Damage, Damage{f.Parts[part].Name, reason})
}

func (f *File) read(s Section) ([]byte, error) {
	size := uint64(f.Parts[0].Size)
	if s.Offset > size || s.Size > size-s.Offset || s.Size > maxSection {
		return nil, fmt.Errorf("%d bytes at byte %d lie outside the file", s.Size, s.Offset)
	}
	b := make([]byte, s.Size)
	if n, err := f.Parts[0].Data.ReadAt(b, int64(s.Offset)); n < len(b) {
		return nil, err
	}
	return b, nil
}

func (f *File) readAttrs(stride uint64, s Section) error {
	table, err := f.read(s)
	if err != nil {
		return fmt.Errorf("its event list is damaged: %w", err)
	}
	if stride < oldestAttrSize+16 || stride > s.Size {
		return fmt.Errorf("its event list is damaged: %d bytes in entries of %d", s.Size, stride)
	}
	if s.Size/stride > maxEvents {
		return errTooManyEvents
	}
	budget := uint64(f.Parts[0].Size) // id lists do not overlap, so together they fit in the file
	for ; uint64(len(table)) >= stride; table = table[stride:] {
		list := f.section(table[stride-16:])
		list.Size = min(list.Size, budget)
		ids, err := f.read(list)
		if err != nil {
			f.damaged(0, "an event's id list is damaged: "+err.Error())
		}
		budget -= uint64(len(ids))
		f.addEvent(table[:stride-16], ids)
	}
	return nil
}

func (f *File) addEvent(attr, ids []byte) {
	e := &Event{Attr: parseAttr(attr, f.Order), Index: len(f.Events), Raw: append([]byte(nil), attr...)}
	e.Name = e.genericName()
	for ; len(ids) >= 8; ids = ids[8:] {
		id := f.Order.U64(ids)
		e.IDs = append(e.IDs, id)
		f.byID[id] = e
	}
	f.Events = append(f.Events, e)
}

// EventOf returns the event with an id, or nil.
func (f *File) EventOf(id uint64) *Event { return f.byID[id] }

// Progress returns the share of the recording read so far. Any goroutine may call it.
func (f *File) Progress() float64 {
	var total int64
	for _, p := range f.Parts {
		total += p.Size
	}
	return float64(f.consumed.Load()) / float64(max(total, 1))
}
