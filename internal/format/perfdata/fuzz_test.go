package perfdata

import (
	"io"
	"testing"

	"github.com/jitscope/jitscope/internal/format/binread"
)

func addSeeds(f *testing.F) {
	for _, o := range []binread.Order{binread.Little, binread.Big} {
		b := newBuilder(f, o)
		b.info = Info{Command: []string{"perf"}, BuildIDs: map[string][]byte{"/vm": {1}}, WallTime: 1}
		b.Event.SampleType, b.Event.ReadFormat, b.Event.RegsUser = 1<<17-1, 31, 3
		b.events = append(b.events, &Event{IDs: []uint64{1<<63 | SampleIdentifier}, Attr: b.Event.Attr})
		b.Mmap(3, Mmap{Path: "/vm", BuildID: []byte{1}})
		b.Comm(2, Comm{Name: "vm"})
		b.FinishedRound()
		b.fullSample(ContextUser, 1)
		b.record(RecordTimeConv, func() { b.U64(1, 2, 3) })
		b.record(RecordTracingData, func() { b.U32(0) })
		f.Add(b.file())
		f.Add(b.pipe())
		for _, kind := range []uint32{RecordCompressed, RecordCompressed2} {
			b.take()
			b.fullSample()
			b.compressor(kind).add(b.take(), 50)
			f.Add(b.pipe())
		}
	}
}

func decodeAll(t *testing.T, r *Record) {
	if len(r.Data) < headerSize || int(r.Order.U16(r.Data[6:])) != len(r.Data) {
		t.Fatalf("a record is badly framed: %x", r.Data)
	}
	// Any error will do, but no panic.
	_, _ = r.Mmap()
	_, _ = r.Comm()
	_, _ = r.Task()
	_, _ = r.Ksymbol()
	_, _, _ = r.DeferredCallchain(nil)
	r.Origin()
	r.Lost()
	if r.Type != RecordSample || r.Sample(&Sample{}) != nil {
		return
	}
	e := Encoder{Order: r.Order}
	e.SampleWithChain(r, []uint64{1})
	if again := (Record{
		Data: e.Buf, Order: r.Order, Event: r.Event.WithChains(r.Order),
	}); again.Sample(&Sample{}) != nil {
		t.Fatalf("the sample %x was rewritten to %x", r.Data, e.Buf)
	}
}

// FuzzRead checks that nothing panics or hangs, and that sorting neither loses nor adds a record.
func FuzzRead(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Open(partOf("data", content))
		if err != nil {
			return
		}
		var counts [2]int
		for i, read := range []reader{file.Records, file.Ordered} {
			must(t, read(t.Context(), func(r *Record) error {
				counts[i]++
				decodeAll(t, r)
				return nil
			}))
		}
		if counts[0] != counts[1] {
			t.Errorf("%d records in file order, and %d in time order", counts[0], counts[1])
		}
		must(t, file.WritePipe(t.Context(), io.Discard))
	})
}
