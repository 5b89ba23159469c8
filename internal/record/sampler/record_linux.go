package sampler

import (
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

// Frame returns the first record in data, which is laid out for one of the sampler's events.
func Frame(event *perfdata.Event, data []byte) perfdata.Record {
	o := spool.Order
	r := perfdata.Record{Type: o.U32(data), Misc: o.U16(data[4:]), Data: data[:o.U16(data[6:])], Order: o, Event: event}
	if r.Type == perfdata.RecordSample {
		r.Time = o.U64(data[sampleTID+4:])
	} else {
		r.Time = o.U64(r.Data[len(r.Data)-trailerTime:])
	}
	return r
}

// PIDOf returns a sample's process.
func PIDOf(sample *perfdata.Record) int32 { return int32(spool.Order.U32(sample.Data[sampleTID-4:])) }

// AppendRecord appends a record, without the part of a stack copy that the kernel did not fill.
func AppendRecord(dst []byte, r *perfdata.Record) []byte {
	if at, ok := copyOffset(r); ok {
		e := perfdata.Encoder{Buf: dst, Order: r.Order, Event: r.Event}
		e.CopiedSample(r.Data, at)
		return e.Buf
	}
	return append(dst, r.Data...)
}

// Spool writes a record as AppendRecord would.
func Spool(dst *spool.Writer, r *perfdata.Record) {
	if at, ok := copyOffset(r); ok {
		dst.AddSample(r.Event, r.Data, at)
	} else {
		dst.Add(r.Data)
	}
}

func copyOffset(r *perfdata.Record) (at int, hasCopy bool) {
	if r.Type != perfdata.RecordSample {
		return 0, false
	}
	return stackOffset(r.Event, r.Data)
}
