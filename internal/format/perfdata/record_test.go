package perfdata

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// each visits the records of one type in the builder's file.
func (b *builder) each(kind uint32, visit func(*Record)) {
	seen := false
	must(b.t, open(b.t, b.file()).Records(b.t.Context(), func(r *Record) error {
		if r.Type == kind {
			seen = true
			visit(r)
		}
		return nil
	}))
	if !seen {
		b.t.Errorf("no record of type %d", kind)
	}
}

// fullSample appends a sample with whichever fields the event has, in the kernel's order, and returns its reading.
func (b *builder) fullSample(chain ...uint64) Sample {
	e, want := b.Event, Sample{PID: -1, TID: -1, Period: b.Event.Period}
	field := func(bit uint64, write func()) {
		if e.SampleType&bit != 0 {
			write()
		}
	}
	filler := func(bits ...uint64) {
		for _, bit := range bits {
			field(bit, func() { b.U64(1<<63 | bit) })
		}
	}
	b.record(RecordSample, func() {
		filler(SampleIdentifier)
		field(SampleIP, func() { b.U64(0x1234); want.IP = 0x1234 })
		field(SampleTID, func() { b.U32(7, 8); want.PID, want.TID = 7, 8 })
		field(SampleTime, func() { b.U64(900); want.Time = 900 })
		filler(SampleAddr, SampleID, SampleStreamID)
		field(SampleCPU, func() { b.U32(3, 0); want.CPU = 3 })
		field(SamplePeriod, func() { b.U64(77); want.Period = 77 })
		field(SampleRead, b.counters)
		field(SampleCallchain, func() { b.U64(uint64(len(chain))); b.U64(chain...); want.Callchain = chain })
		field(SampleRaw, func() { b.U32(12, 1, 2, 3) })
		field(SampleBranchStack, func() { want.Branches = b.branchStack() })
		field(SampleRegsUser, func() { b.U64(2, 10, 20); want.RegsABI, want.Regs = 2, []uint64{10, 20} })
		field(SampleStackUser, func() { b.U64(16); b.Text("valid, not"); b.U64(5); want.Stack = []byte("valid") })
		filler(SampleWeight, SampleDataSrc, 1<<17, 1<<19, 1<<21, 1<<22, 1<<23)
	})
	return want
}

func (b *builder) counters() {
	const enabled, running, id, group, lost = 1, 2, 4, 8, 16
	optional := func(bits ...uint64) {
		for _, bit := range bits {
			if b.Event.ReadFormat&bit != 0 {
				b.U64(1 << 60)
			}
		}
	}
	b.U64(2)
	if b.Event.ReadFormat&group == 0 {
		optional(enabled, running, id, lost)
		return
	}
	optional(enabled, running)
	for range 2 {
		b.U64(1 << 60)
		optional(id, lost)
	}
}

func (b *builder) branchStack() []byte {
	b.U64(2)
	if b.Event.BranchSampleType&branchHWIndex != 0 {
		b.U64(31)
	}
	b.U64(1, 2, 0, 3, 4, 0)
	entries := slices.Clone(b.Buf[len(b.Buf)-48:])
	if b.Event.BranchSampleType&branchCounters != 0 {
		b.U64(5, 6)
	}
	return entries
}

func (b *builder) randomFields(random *rand.Rand) {
	const written = 1<<18 - 1 | 1<<19 | 7<<21
	b.Event.SampleType, b.Event.ReadFormat = random.Uint64()&written, random.Uint64N(32)
	b.Event.BranchSampleType, b.Event.RegsUser = random.Uint64()&(branchHWIndex|branchCounters), 0x180
}

// framed returns the builder's only record.
func (b *builder) framed() *Record {
	r := &Record{}
	(&File{Order: b.Order, Events: b.events}).frame(r, b.take())
	return r
}

func TestEveryCombinationOfFields(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		for random, i := rand.New(rand.NewPCG(1, 2)), 0; i < 2000; i++ {
			b.randomFields(random)
			b.Event.SampleType &^= SampleWeight | SampleDataSrc | 0xfe<<16 // what follows the stack is not read
			var got Sample
			want, r := b.fullSample(ContextUser, 5, 6), b.framed()
			err := r.Sample(&got)
			if hasRaw := b.Event.SampleType&SampleRaw != 0; hasRaw && len(got.Raw) == 12 {
				want.Raw = got.Raw
			}
			want.Counters = got.Counters // Those of a group have a test of their own.
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v: %v, %+v, want %+v", b.Event.Attr, err, got, want)
			}
			if len(r.Data) > headerSize {
				r.Data = r.Data[:headerSize+random.IntN(len(r.Data)-headerSize)]
				if r.Sample(&got) == nil {
					t.Fatalf("%+v: no error when cut to %d bytes", b.Event.Attr, len(r.Data))
				}
			}
		}
	})
}

func TestSampleWithChainKeepsOtherFields(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		for random, i := rand.New(rand.NewPCG(3, 4)), 0; i < 500; i++ {
			b.randomFields(random)
			b.fullSample(1)
			b.SampleWithChain(b.framed(), []uint64{7, 8, 9})
			got, original := b.take(), b.Event
			b.Attr(original)
			withRaw := *original
			withRaw.Raw = b.take()
			b.Event = withRaw.WithChains(b.Order)
			b.fullSample(7, 8, 9)
			if !bytes.Equal(got, b.take()) || parseAttr(b.Event.Raw, b.Order) != b.Event.Attr {
				t.Fatalf("%+v became %+v", original.Attr, b.Event)
			}
			b.Event = original
		}
		b.Event.SampleType = basicFields
		b.fullSample()
		b.SampleWithChain(b.framed(), make([]uint64, 9000))
		var s Sample
		if err := b.framed().Sample(&s); err != nil || len(s.Callchain) != (maxRecord-40)/8 {
			t.Errorf("%v, with %d frames of a chain too long for a record", err, len(s.Callchain))
		}
	})
}

func TestSampleOfAKernelThread(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.Event.SampleType, b.Event.RegsUser, b.Event.Flags = SampleRegsUser|SampleStackUser, 0xff, FlagFreq
	b.record(RecordSample, func() { b.U64(0, 0) })
	s := Sample{Stack: []byte{1}, Regs: []uint64{1}}
	if err := b.framed().Sample(&s); err != nil || len(s.Regs)+len(s.Stack) > 0 || s.Period != 0 {
		t.Errorf("%v, %+v", err, s)
	}
}

func TestRecordsFindTheirEvent(t *testing.T) {
	for _, fields := range [][2]uint64{
		{basicFields | SampleIdentifier, SampleIdentifier | SampleTID | SampleTime | SampleCPU},
		{
			basicFields | SampleID | SampleAddr | SampleCPU | SampleStreamID,
			basicFields | SampleID | SampleAddr | SampleCPU | SampleStreamID | SamplePeriod,
		},
	} {
		inBothOrders(t, func(t *testing.T, b *builder) {
			b.Event.SampleType = fields[0]
			b.Event = &Event{IDs: []uint64{21}, Attr: Attr{SampleType: fields[1], Flags: FlagSampleIDAll}}
			b.events = append(b.events, b.Event)
			b.hit(0, 5)
			b.Comm(5, Comm{PID: 3, TID: 4, Name: "vm"})
			for _, kind := range []uint32{RecordSample, RecordComm} {
				b.each(kind, func(r *Record) {
					if pid, tid, _ := r.Origin(); r.Event.Index != 1 || r.Time != 5 ||
						kind == RecordComm && (pid != 3 || tid != 4) {
						t.Errorf("type %d is of event %d and thread %d/%d, at %d", kind,
							r.Event.Index, pid, tid, r.Time)
					}
				})
			}
			b.Event.IDs = []uint64{99}
			b.each(RecordSample, func(r *Record) {
				if r.Sample(&Sample{}) == nil {
					t.Error("a sample with an unknown id was decoded")
				}
			})
		})
	}
}

func expectDecoded[T any](b *builder, decode func(*Record) (T, error), want T) {
	b.t.Helper()
	r := b.framed()
	if got, err := decode(r); err != nil || !reflect.DeepEqual(got, want) {
		b.t.Errorf("%v, %+v, want %+v", err, got, want)
	}
	r.Data = r.Data[:headerSize+6]
	if got, err := decode(r); err == nil {
		b.t.Errorf("a cut-off record gives %+v", got)
	}
}

func TestOtherRecords(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		for _, m := range []Mmap{
			{
				PID: 1, TID: 2, Addr: 3, Size: 4, Offset: 5, Major: 6, Minor: 7, Inode: 8, Prot: 5,
				Flags: MapShared, Path: "/8 bytes",
			},
			{PID: -1, BuildID: []byte{1, 2, 3}, Prot: ProtExec, Path: KernelPath},
			{PID: 1, Path: "//anon"},
		} {
			b.Mmap(9, m)
			expectDecoded(b, (*Record).Mmap, m)
		}
		b.record(RecordMmap, func() { b.U32(1, 2); b.U64(3, 4, 5); b.Text("/old") })
		expectDecoded(b, (*Record).Mmap, Mmap{
			PID: 1, TID: 2, Addr: 3, Size: 4, Offset: 5, Prot: ProtExec, Path: "/old",
		})
		b.Comm(9, Comm{1, 2, "vm", true})
		expectDecoded(b, (*Record).Comm, Comm{1, 2, "vm", true})
		b.Task(RecordFork, 9, Task{1, 2, 3, 4})
		expectDecoded(b, (*Record).Task, Task{1, 2, 3, 4})
		b.record(RecordKsymbol, func() { b.U64(1); b.U32(2); b.U16(1); b.U16(1); b.Text("bpf_prog") })
		expectDecoded(b, (*Record).Ksymbol, Ksymbol{1, 2, true, "bpf_prog"})
		b.record(RecordCallchainDeferred, func() { b.U64(77, 2, 5, 6) })
		expectDecoded(b, func(r *Record) ([]uint64, error) {
			cookie, chain, err := r.DeferredCallchain(nil)
			return append(chain, cookie), err
		}, []uint64{5, 6, 77})
		b.Lost(9, 40)
		lost := b.framed().Lost()
		b.record(RecordLostSamples, func() { b.U64(2) })
		lost += b.framed().Lost()
		if lost != 42 {
			t.Errorf("%d records lost", lost)
		}
	})
}
