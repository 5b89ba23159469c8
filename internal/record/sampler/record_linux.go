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
	if r.Type == perfdata.RecordSample {
		if at, ok := stackOffset(r.Event, r.Data); ok {
			e := perfdata.Encoder{Buf: dst, Order: r.Order, Event: r.Event}
			e.CopiedSample(r.Data, at)
			return e.Buf
		}
	}
	return append(dst, r.Data...)
}
