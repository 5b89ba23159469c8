package perfdata

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/jitscope/jitscope/internal/format/binread"
)

const basicFields = SampleIP | SampleTID | SampleTime | SampleCallchain

// A builder makes recordings in memory.
type builder struct {
	Encoder
	t      testing.TB
	events []*Event
	info   Info
}

func newBuilder(t testing.TB, o binread.Order) *builder {
	event := &Event{
		Name: "clock", IDs: []uint64{11, 12}, Attr: Attr{
			Type: TypeSoftware, Period: 500, SampleType: basicFields, Flags: FlagSampleIDAll,
		},
	}
	return &builder{
		Encoder: Encoder{Order: o, Event: event}, t: t, events: []*Event{event}, info: Info{Hostname: "box"},
	}
}

func inBothOrders(t *testing.T, test func(*testing.T, *builder)) {
	for name, o := range map[string]binread.Order{"little": binread.Little, "big": binread.Big} {
		t.Run(name, func(t *testing.T) { test(t, newBuilder(t, o)) })
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hit adds a sample for each time. Its address and its callchain of depth entries repeat the time.
func (b *builder) hit(depth int, times ...uint64) {
	for _, time := range times {
		b.Sample(ModeUser, &Sample{
			IP: time, PID: 1, TID: 2, Time: time, Callchain: slices.Repeat([]uint64{time}, depth),
		})
	}
}

// record adds a record of any type, whose body fill appends.
func (b *builder) record(kind uint32, fill func()) {
	start := b.Begin(kind, 0)
	fill()
	b.End(start)
}

// take returns the records so far, and starts anew.
func (b *builder) take() (records []byte) {
	records, b.Buf = b.Buf, nil
	return records
}

func (b *builder) file() []byte {
	f, err := os.Create(filepath.Join(b.t.TempDir(), "perf.data"))
	must(b.t, err)
	defer f.Close()
	w, err := NewWriter(f, b.Order, b.events)
	must(b.t, err)
	_, err = w.Write(b.Buf)
	must(b.t, err)
	must(b.t, w.Finish(w.Describe(b.info)))
	content, err := os.ReadFile(f.Name())
	must(b.t, err)
	return content
}

func (b *builder) pipe() []byte {
	var out bytes.Buffer
	must(b.t, open(b.t, b.file()).WritePipe(context.Background(), &out))
	return out.Bytes()
}

// A compressor writes one zstd frame that is flushed but never ended, as perf does.
type compressor struct {
	*builder
	kind    uint32
	encoder *zstd.Encoder
	out     bytes.Buffer
}

func (b *builder) compressor(kind uint32) *compressor {
	c := &compressor{builder: b, kind: kind}
	var err error
	c.encoder, err = zstd.NewWriter(&c.out, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithWindowSize(1<<17))
	must(b.t, err)
	return c
}

// add compresses any bytes, into payloads of at most limit bytes.
func (c *compressor) add(plain []byte, limit int) {
	_, err := c.encoder.Write(plain)
	must(c.t, err)
	must(c.t, c.encoder.Flush())
	for payload := range slices.Chunk(c.out.Bytes(), limit) {
		c.record(c.kind, func() {
			if c.kind == RecordCompressed2 {
				c.U64(uint64(len(payload)))
				payload = append(slices.Clone(payload), bytes.Repeat([]byte{0xff}, -len(payload)&7)...)
			}
			c.Buf = append(c.Buf, payload...)
		})
	}
	c.out.Reset()
}

func partOf(name string, content []byte) Part {
	return Part{Name: name, Data: bytes.NewReader(content), Size: int64(len(content))}
}

func open(t testing.TB, contents ...[]byte) *File {
	t.Helper()
	var parts []Part
	for i, content := range contents {
		parts = append(parts, partOf(strings.Repeat("+", i)+"data", content))
	}
	f, err := Open(parts...)
	must(t, err)
	return f
}

type reader func(context.Context, func(*Record) error) error

// timesOf returns the times of the samples from hit, and checks that each is intact.
func timesOf(t testing.TB, read reader) (times []uint64) {
	t.Helper()
	var s Sample
	must(t, read(context.Background(), func(r *Record) error {
		if r.Type != RecordSample {
			return nil
		}
		err := r.Sample(&s)
		if s.IP != r.Time || slices.ContainsFunc(s.Callchain, func(entry uint64) bool { return entry != r.Time }) {
			t.Errorf("the sample at %d has another's content", r.Time)
		}
		times = append(times, r.Time)
		return err
	}))
	return times
}

func expectTimes(t testing.TB, read reader, want ...uint64) {
	t.Helper()
	if got := timesOf(t, read); !slices.Equal(got, want) {
		t.Errorf("%d samples, at %v; want %d, at %v", len(got), got[:min(len(got), 30)], len(want),
			want[:min(len(want), 30)])
	}
}

// expectDamage wants no damage for an empty reason.
func expectDamage(t testing.TB, f *File, reason string) {
	t.Helper()
	if len(f.Damage) != min(len(reason), 1) || reason != "" && !strings.Contains(f.Damage[0].Reason, reason) {
		t.Errorf("damage %q, want %q", f.Damage, reason)
	}
}

func upTo(n uint64) (times []uint64) {
	for time := range n {
		times = append(times, time+1)
	}
	return times
}
