package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/binread"
)

func TestRecordsStraddlePayloads(t *testing.T) {
	inBothOrders(t, func(t *testing.T, b *builder) {
		b.hit(5, upTo(12)...)
		plain := b.take()
		for _, kind := range []uint32{RecordCompressed, RecordCompressed2} {
			// Flushes cut records and their headers, and payloads cut zstd's blocks.
			for _, sizes := range [][2]int{{1, 1000}, {7, 1000}, {85, 3}, {len(plain), 1}, {len(plain), 1000}} {
				b.take()
				c := b.compressor(kind)
				for piece := range slices.Chunk(plain, sizes[0]) {
					c.add(piece, sizes[1])
					b.FinishedRound()
				}
				for _, content := range [][]byte{b.file(), b.pipe()} {
					f := open(t, content)
					expectTimes(t, f.Records, upTo(12)...)
					expectDamage(t, f, "")
				}
			}
		}
	})
}

func TestPlainRecordsKeepTheirPlace(t *testing.T) {
	b := newBuilder(t, binread.Little)
	c := b.compressor(RecordCompressed)
	// Every third run unpacks to more than a block.
	for time := uint64(1); time < 600; time += 100 {
		b.hit(1, time)
		before := b.take()
		b.hit(int(time%3*400), upTo(time + 99)[time:]...)
		run := b.take()
		b.Buf = before
		c.add(run, 60_000)
	}
	f := open(t, b.file())
	expectTimes(t, f.Records, upTo(600)...)
	expectDamage(t, f, "")
}

func TestDamagedCompression(t *testing.T) {
	for _, c := range []struct {
		want   string
		damage func(*compressor, []byte)
	}{
		{"last compressed record is cut off", func(c *compressor, record []byte) { c.add(record[:20], 1000) }},
		{"do not unpack to records", func(c *compressor, _ []byte) { c.add(make([]byte, 64), 1000) }},
		{"compressed records are damaged", func(c *compressor, _ []byte) {
			c.record(RecordCompressed, func() { c.U64(1<<64-1, 1<<64-1) })
		}},
	} {
		b := newBuilder(t, binread.Little)
		b.hit(1, 1, 2)
		z, good := b.compressor(RecordCompressed), b.take()
		z.add(good, 1000)
		c.damage(z, good)
		f := open(t, b.file())
		expectTimes(t, f.Ordered, 1, 2)
		expectDamage(t, f, c.want)
	}
}

func TestInflationIsBounded(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.record(200, func() { b.Buf = append(b.Buf, make([]byte, 1<<15-headerSize)...) })
	plain, c := bytes.Repeat(b.take(), 1024), b.compressor(RecordCompressed)
	c.add(plain, 60_000)
	content := b.file()
	f := open(t, content)
	defer func(old int64) { maxInflation = old }(maxInflation)
	maxInflation = int64(len(plain) / len(content) / 2)
	expectTimes(t, f.Records)
	expectDamage(t, f, fmt.Sprint("limit of ", maxInflation, " times"))
}

func TestRecordsAreBudgetedFromTheBytesGiven(t *testing.T) {
	for want, add := range map[string]func(*builder){
		"forks and mappings": func(b *builder) { b.Task(RecordFork, 1, Task{PID: 2, TID: 2}) },
		"records plus":       func(b *builder) { b.FinishedRound() },
	} {
		b := newBuilder(t, binread.Little)
		add(b)
		one, c := b.take(), b.compressor(RecordCompressed)
		c.add(bytes.Repeat(one, (16<<20)/len(one)), 60_000)
		f := open(t, b.file())
		expectTimes(t, f.Records)
		expectDamage(t, f, want)
	}
	part := Part{Size: 1 << 30, Given: 1000}
	if b := newBudget(part); b != newBudget(Part{Size: 1000}) {
		t.Errorf("a part of a small archive may unpack to %+v", b)
	}
}

func TestAPipeHasTheLimitOnEvents(t *testing.T) {
	b := newBuilder(t, binread.Little)
	for range maxEvents {
		b.record(RecordAttr, func() { b.Attr(b.Event) })
	}
	f, err := Open(partOf("pipe", b.pipe()))
	must(t, err)
	if err := f.Records(t.Context(), func(*Record) error { return nil }); !errors.Is(err, errTooManyEvents) {
		t.Errorf("got %v", err)
	}
}
