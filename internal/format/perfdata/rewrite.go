package perfdata

import (
	"context"
	"io"
	"maps"
	"math/bits"
	"slices"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// Numbers of further feature sections.
const (
	FeatureTracingData = 1
	FeatureAuxtrace    = 18
)

// WithChains returns the event that fits the samples of SampleWithChain.
func (e *Event) WithChains(o binread.Order) *Event {
	changed := *e
	changed.SampleType = e.SampleType&^(SampleRegsUser|SampleStackUser) | SampleCallchain
	changed.Flags &^= FlagExcludeCallchainUser
	changed.RegsUser, changed.StackUser = 0, 0
	fields := Encoder{Order: o}
	fields.Attr(&Event{Attr: changed.Attr})
	changed.Raw = slices.Clone(e.Raw)
	for _, field := range [][2]int{{24, 32}, {40, 48}, {80, 92}} {
		copy(changed.Raw[min(field[0], len(e.Raw)):], fields.Buf[field[0]:field[1]])
	}
	return &changed
}

// SampleWithChain appends a well-formed sample with chain as its callchain, and
// without its user registers and stack. All its other fields stay.
func (e *Encoder) SampleWithChain(r *Record, chain []uint64) {
	c, has := r.Body(), r.Event.SampleType
	c.Bytes(uint64(r.Event.size(headFields)))
	if has&SampleRead != 0 {
		counters(nil, &c, r.Event.ReadFormat)
	}
	body := r.Data[headerSize:]
	before := body[:c.Offset()]
	if has&SampleCallchain != 0 {
		c.Array(c.U64(), 8)
	}
	chainEnd := c.Offset()
	if has&SampleRaw != 0 {
		c.Bytes(uint64(c.U32()))
	}
	if has&SampleBranchStack != 0 {
		branches(&c, r.Event.BranchSampleType)
	}
	between := body[chainEnd:c.Offset()]
	if has&SampleRegsUser != 0 && c.U64() != 0 {
		c.Array(uint64(bits.OnesCount64(r.Event.RegsUser)), 8)
	}
	if has&SampleStackUser != 0 && len(c.Bytes(c.U64())) > 0 {
		c.U64()
	}
	after := body[c.Offset():]

	room := (maxRecord - headerSize - 8 - len(before) - len(between) - len(after)) / 8
	chain = chain[:min(len(chain), max(room, 0))]
	start := e.Begin(RecordSample, r.Misc)
	e.Buf = append(e.Buf, before...)
	e.U64(uint64(len(chain)))
	e.U64(chain...)
	e.Buf = append(append(e.Buf, between...), after...)
	e.End(start)
}

// WritePipe writes a recording of one part in the pipe layout.
func (f *File) WritePipe(ctx context.Context, dst io.Writer) error {
	e := Encoder{Order: f.Order}
	e.U64(binread.Little.U64([]byte("PERFILE2")), pipeHeaderSize)
	for _, event := range f.Events {
		start := e.Begin(RecordAttr, 0)
		e.Attr(event)
		e.U64(event.IDs[:min(len(event.IDs), (maxRecord-headerSize-len(event.Raw))/8)]...)
		e.End(start)
	}
	for _, n := range slices.Sorted(maps.Keys(f.Features)) {
		e.feature(n, f.Features[n])
	}
	if _, err := dst.Write(e.Buf); err != nil {
		return err
	}
	records := io.NewSectionReader(f.Parts[0].Data, int64(f.data.Offset), int64(f.data.Size))
	for buf := make([]byte, blockSize); ctx.Err() == nil; {
		if n, err := io.CopyBuffer(struct{ io.Writer }{dst}, io.LimitReader(records, 16*blockSize), buf); n == 0 ||
			err != nil {
			return err
		}
	}
	return ctx.Err()
}

// feature appends a feature section as the records that stand for it in a pipe.
func (e *Encoder) feature(n int, content []byte) {
	padding := make([]byte, -len(content)&7)
	switch {
	case n == FeatureTracingData:
		start := e.Begin(RecordTracingData, 0)
		e.U32(uint32(len(content)+len(padding)), 0)
		e.End(start)
		e.Buf = append(append(e.Buf, content...), padding...)
	case n == FeatureBuildID:
		for entry := recordAt(content, 0, e.Order); entry != nil; entry = recordAt(content, 0, e.Order) {
			e.U32(RecordBuildID)
			e.Buf = append(e.Buf, entry[4:]...)
			content = content[len(entry):]
		}
	case len(content) > 0 && 16+len(content)+len(padding) <= maxRecord:
		start := e.Begin(RecordFeature, 0)
		e.U64(uint64(n))
		e.Buf = append(append(e.Buf, content...), padding...)
		e.End(start)
	}
}
