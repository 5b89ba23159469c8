package perfdata

import (
	"io"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Writer writes a recording in the file layout. Until Finish, the file reads as
// an unfinished recording. It does not buffer.
type Writer struct {
	dst    io.WriterAt
	order  binread.Order
	events []*Event
	stride uint64
	attrs  Section
	data   Section
}

// NewWriter writes the header and the events, whose attrs must be of one size.
func NewWriter(dst io.WriterAt, order binread.Order, events []*Event) (*Writer, error) {
	w := &Writer{dst: dst, order: order, events: events}
	ids, attrs := Encoder{Order: order}, Encoder{Order: order}
	for _, event := range events {
		attrs.Attr(event)
		attrs.U64(uint64(fileHeaderSize+len(ids.Buf)), uint64(8*len(event.IDs)))
		ids.U64(event.IDs...)
	}
	w.stride = uint64(len(attrs.Buf) / max(len(events), 1))
	w.attrs = Section{uint64(fileHeaderSize + len(ids.Buf)), uint64(len(attrs.Buf))}
	w.data.Offset = w.attrs.Offset + w.attrs.Size
	_, err := dst.WriteAt(slices.Concat(w.header([4]uint64{}), ids.Buf, attrs.Buf), 0)
	return w, err
}

func (w *Writer) header(features [4]uint64) []byte {
	const magic = 0x32454c4946524550 // PERFILE2
	e := Encoder{Order: w.order}
	e.U64(magic, fileHeaderSize, w.stride, w.attrs.Offset, w.attrs.Size, w.data.Offset, w.data.Size, 0, 0)
	e.U64(features[:]...)
	return e.Buf
}

// Write appends encoded records.
func (w *Writer) Write(records []byte) (int, error) {
	n, err := w.dst.WriteAt(records, int64(w.data.Offset+w.data.Size))
	if err == nil {
		w.data.Size += uint64(n)
	}
	return n, err
}

// Finish writes the feature sections, by their numbers, and the final header.
func (w *Writer) Finish(features map[int][]byte) error {
	var bitmap [4]uint64
	table := Encoder{Order: w.order}
	var contents []byte
	end := w.data.Offset + w.data.Size
	for _, n := range slices.Sorted(maps.Keys(features)) {
		bitmap[n/64] |= 1 << (n % 64)
		table.U64(end+uint64(16*len(features)+len(contents)), uint64(len(features[n])))
		contents = append(contents, features[n]...)
	}
	if _, err := w.dst.WriteAt(append(table.Buf, contents...), int64(end)); err != nil {
		return err
	}
	_, err := w.dst.WriteAt(w.header(bitmap), 0)
	return err
}

// Describe encodes info and the events' names as feature sections for Finish.
func (w *Writer) Describe(info Info) map[int][]byte {
	features := map[int][]byte{}
	e := Encoder{Order: w.order}
	end := func(n int) { features[n], e.Buf = e.Buf, nil }
	text := func(s string) {
		e.U32(uint32(len(s) + 8 - len(s)%8))
		e.Text(s)
	}
	for n, s := range map[int]string{
		FeatureHostname: info.Hostname, FeatureOSRelease: info.OSRelease, FeatureVersion: info.Version,
		FeatureArch: info.Arch,
	} {
		text(s)
		end(n)
	}
	e.U32(uint32(len(info.Command)))
	for _, word := range info.Command {
		text(word)
	}
	e.execs(info.Execs, text)
	end(FeatureCommand)
	e.U32(uint32(len(w.events)), uint32(w.stride-16))
	for _, event := range w.events {
		e.Attr(event)
		e.U32(uint32(len(event.IDs)))
		text(event.Name)
		e.U64(event.IDs...)
	}
	end(FeatureEventDesc)
	if info.WallTime != 0 {
		e.U32(1, uint32(w.events[0].ClockID))
		e.U64(info.WallTime, info.ClockTime)
		end(FeatureClockData)
	}
	for _, path := range slices.Sorted(maps.Keys(info.BuildIDs)) {
		e.buildID(path, info.BuildIDs[path])
	}
	if len(e.Buf) > 0 {
		end(FeatureBuildID)
	}
	return features
}

// KernelPath is how a recording names the kernel's image.
const KernelPath = "[kernel.kallsyms]"

func (e *Encoder) buildID(path string, id []byte) {
	mode := uint16(ModeUser)
	if path == KernelPath {
		mode = ModeKernel
	}
	start := e.Begin(0, mode|miscBuildIDSize)
	e.U32(1<<32 - 1) // the host, not a guest
	var field [24]byte
	field[20] = byte(copy(field[:20], id))
	e.Buf = append(e.Buf, field[:]...)
	e.Text(path)
	e.End(start)
}
