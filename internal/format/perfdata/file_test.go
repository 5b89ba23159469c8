package perfdata

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/binread"
)

func TestLayoutsDescribeTheRecording(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		b.info = Info{
			Hostname: "box", OSRelease: "6.1.0", Version: "6.1", Arch: "s390x",
			Command: []string{"perf", "record", "12345678"},
			BuildIDs: map[string][]byte{
				"/bin/vm": {1, 2, 3, 0}, KernelPath: bytes.Repeat([]byte{7}, 20),
			}, WallTime: 1e18, ClockTime: 5e9,
		}
		b.Event.Attr = Attr{
			Type: TypeSoftware, Config: 1, Period: 99, SampleType: basicFields, ReadFormat: 4,
			Flags:            FlagFreq | FlagUseClockID | FlagDisabled,
			BranchSampleType: BranchCallStack, RegsUser: 0xff0fff, StackUser: 8192,
			ClockID: ClockMonotonic, MaxStack: 300,
		}
		b.hit(1, 1, 2, 3)
		for _, pipe := range []bool{false, true} {
			content := b.file()
			if pipe {
				content = b.pipe()
			}
			f := open(t, content)
			expectTimes(t, f.Records, 1, 2, 3)
			expectTimes(t, f.Ordered, 1, 2, 3) // a second reading must not list the events twice
			expectDamage(t, f, "")
			if f.Pipe != pipe || f.Order != b.Order || !reflect.DeepEqual(f.Info, b.info) || len(f.Events) != 1 {
				t.Fatalf("pipe %v: %+v", pipe, f)
			}
			if e := f.Events[0]; e.Attr != b.Event.Attr || e.Name != "clock" || !slices.Equal(e.IDs, b.Event.IDs) ||
				!e.Monotonic() || !e.CountsTime() {
				t.Errorf("pipe %v: %+v", pipe, e)
			}
		}
	})
}

// The Encoder could share a mistake with the reader, so these bytes follow the format's documents.
func TestBigEndianByHand(t *testing.T) {
	attr := make([]byte, 64)
	attr[3], attr[7], attr[15], attr[31] = TypeSoftware, 64, 2, SampleIP|SampleTime
	attr[40], attr[41], attr[42] = 0x80, 0x20, 0x20 // disabled, freq and sample_id_all
	content := slices.Concat([]byte("2ELIFREP\x00\x00\x00\x00\x00\x00\x00\x10"),
		[]byte{0, 0, 0, RecordAttr, 0, 0, 0, 72}, attr,
		[]byte{0, 0, 0, RecordSample, 0, ModeUser, 0, 24, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 0, 0, 1, 2})
	f := open(t, content)
	expectTimes(t, f.Ordered, 0x102)
	if e := f.Events[0]; e.Flags != FlagDisabled|FlagFreq|FlagSampleIDAll || e.Name != "page-faults" {
		t.Errorf("%+v", e)
	}
}

func TestAttrsOfEverySize(t *testing.T) {
	for _, size := range []int{0, 64, 72, 80, 96, 104, 112, 120, 128, 136, 144} {
		b := newBuilder(t, binread.Little)
		b.Event.RegsUser, b.Event.MaxStack = 0xff, 64
		b.Attr(b.Event)
		b.Event.Raw = append(b.take(), bytes.Repeat([]byte{0xee}, 16)...)[:max(size, 64)]
		binary.LittleEndian.PutUint32(b.Event.Raw[4:], uint32(size))
		want := b.Event.Attr
		if size < 112 {
			want.MaxStack = 0
		}
		if size < 96 {
			want.RegsUser = 0
		}
		b.hit(1, 1)
		for _, content := range [][]byte{b.file(), b.pipe()} {
			f := open(t, content)
			expectTimes(t, f.Ordered, 1)
			if f.Events[0].Attr != want || len(f.Events[0].IDs) != 2 {
				t.Errorf("size %d: %+v", size, f.Events[0])
			}
		}
	}
}

func patched(content []byte, at int, value uint64) []byte {
	content = slices.Clone(content)
	binary.LittleEndian.PutUint64(content[at:], value)
	return content
}

func TestRefusals(t *testing.T) {
	good := newBuilder(t, binread.Little).file()
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{nil, "not a perf recording"},
		{[]byte("\x7fELF and so on"), "not a perf recording"},
		{[]byte("PERFFILE"), "version 1"},
		{good[:12], "cut off after 12 bytes"},
		{good[:100], "cut off after 100 bytes"},
		{patched(good, 16, 0), "event list is damaged"},
		{patched(good, 24, 1<<63), "event list is damaged"},
		{patched(good, 32, 1<<62), "event list is damaged"},
		{patched(good, 40, 1<<40), "should start at byte"},
	} {
		if _, err := Open(partOf("data", c.content)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestHeaderWithoutFeatures(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.hit(1, 1)
	f := open(t, patched(b.file(), 8, 72))
	expectTimes(t, f.Ordered, 1)
	expectDamage(t, f, "")
	if f.Events[0].Name != "cpu-clock" {
		t.Errorf("the event is called %q", f.Events[0].Name)
	}
}

func TestUnfinishedFile(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.hit(1, 1, 2, 3)
	content := b.file()
	end := bytes.Index(content, b.Buf) + len(b.Buf)
	f := open(t, patched(content, 48, 0)[:end-5]) // the feature bits stay set, as perf leaves them
	expectTimes(t, f.Ordered, 1, 2)
	expectDamage(t, f, "did not finish")
}

func TestCutAtEveryByte(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		b.hit(2, 1, 2, 3, 4)
		size := len(b.Buf) / 4
		for _, content := range [][]byte{b.file(), b.pipe()} {
			start := bytes.Index(content, b.Buf)
			for cut := start; cut < len(content); cut++ {
				f := open(t, content[:cut])
				expectTimes(t, f.Ordered, upTo(uint64(min((cut-start)/size, 4)))...)
				if unnoticeable := f.Pipe && (cut-start)%size == 0; (len(f.Damage) == 0) != unnoticeable {
					t.Fatalf("cut at %d of %d: damage %q", cut, len(content), f.Damage)
				}
			}
		}
	})
}

func TestResynchronisation(t *testing.T) {
	for name, junk := range map[string][]byte{
		"zeros": make([]byte, 100), "ones": bytes.Repeat([]byte{0xff}, 13),
		"several blocks": make([]byte, 2*blockSize+77),
		"nearly a block": make([]byte, blockSize-20), "a record of no size": {RecordSample, 0, 0, 0, 0, 0, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuilder(t, binread.Little)
			b.hit(3, 1, 2)
			b.Buf = append(b.Buf, junk...)
			b.hit(3, upTo(9)[2:]...)
			f := open(t, b.file())
			expectTimes(t, f.Ordered, upTo(9)...)
			expectDamage(t, f, "damaged at byte")
		})
	}
}

func TestDataAfterARecordIsSkipped(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		b.hit(1, 99)
		decoy := b.take()
		b.record(RecordTracingData, func() { b.U32(uint32(len(decoy))) })
		b.Buf = append(b.Buf, decoy...)
		b.hit(1, 1)
		b.record(RecordAuxtrace, func() { b.U64(uint64(len(decoy)*20_000), 0, 0, 0, 0) })
		b.Buf = append(b.Buf, bytes.Repeat(decoy, 20_000)...)
		b.record(200, func() { b.Buf = append(b.Buf, "of a type to come"...) })
		b.hit(1, 2)
		f := open(t, b.pipe())
		expectTimes(t, f.Ordered, 1, 2)
		expectDamage(t, f, "")

		b.record(RecordAuxtrace, func() { b.U64(1<<64-8, 0, 0, 0, 0) })
		b.hit(1, 3)
		f = open(t, b.pipe())
		expectTimes(t, f.Ordered, 1, 2)
		expectDamage(t, f, "trace data")
	})
}

func TestDirectory(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.hit(1, 4, 2)
	plain := b.take()
	compressed := make([][]byte, 2)
	for i := range compressed { // each part has a stream of its own
		b.hit(1, uint64(5+i))
		b.compressor(RecordCompressed).add(b.take(), 1000)
		compressed[i] = b.take()
	}
	b.hit(1, 3)
	b.FinishedRound()
	b.FinishedRound()
	b.hit(1, 1)
	f := open(t, b.file(), compressed[1], nil, append(plain, 1, 2, 3), compressed[0])
	expectTimes(t, f.Ordered, upTo(6)...)
	expectDamage(t, f, "last 3 bytes")
	if f.Damage[0].Part != "+++data" {
		t.Errorf("the damage is said to be in %s", f.Damage[0].Part)
	}
}

func TestDescribingRecords(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		b.record(RecordEventUpdate, func() { b.U64(2, 12); b.Text("renamed") })
		b.record(RecordTimeConv, func() { b.U64(4, 24, 1000) })
		for _, id := range []byte{1, 2, 1} {
			start := len(b.Buf)
			b.buildID("/bin/rebuilt", []byte{id})
			(&Encoder{Buf: b.Buf[:start], Order: b.Order}).U32(RecordBuildID)
		}
		f := open(t, b.pipe())
		expectTimes(t, f.Records)
		if id, listed := f.Info.BuildIDs["/bin/rebuilt"]; !listed || id != nil || f.Events[0].Name != "renamed" {
			t.Errorf("event %q, build ids %v", f.Events[0].Name, f.Info.BuildIDs)
		}
		if got := f.Info.TimeConv.Time(104); got != 1000+104*24/16 {
			t.Errorf("tick 104 is at %d", got)
		}
	})
	short := TimeConv{Mult: 1, Cycles: 0x1f0, Mask: 0xff, Short: true}
	if got := short.Time(0x10); got != 0x210 {
		t.Errorf("a wrapped counter gives %#x", got)
	}
}

func TestVisitorAndContextStopTheReading(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.hit(4000, upTo(200)...)
	f, stop := open(t, b.file()), errors.New("stop")
	for _, read := range []reader{f.Records, f.Ordered} {
		visits := 0
		if err := read(t.Context(), func(*Record) error {
			visits++
			return stop
		}); !errors.Is(err, stop) || visits != 1 {
			t.Errorf("%v after %d visits", err, visits)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := read(ctx, func(*Record) error { return nil }); !errors.Is(err, context.Canceled) {
			t.Errorf("after a cancellation: %v", err)
		}
	}
	expectDamage(t, f, "")
}
