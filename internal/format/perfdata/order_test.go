package perfdata

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/binread"
)

func (b *builder) rounds(rounds ...[]uint64) {
	for _, times := range rounds {
		b.hit(1, times...)
		b.FinishedRound()
	}
}

func TestOrderLagsOneRound(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.rounds([]uint64{5, 3}, []uint64{8, 1, 4}, []uint64{6, 2, 9}, []uint64{10})
	f := open(t, b.file())
	expectTimes(t, f.Records, 5, 3, 8, 1, 4, 6, 2, 9, 10)
	// 1 is a round late, which is allowed. 2 is later still, and comes as soon as it can.
	expectTimes(t, f.Ordered, 1, 3, 4, 5, 2, 6, 8, 9, 10)
}

func TestEqualTimesKeepTheFilesOrder(t *testing.T) {
	b := newBuilder(t, binread.Little)
	b.hit(1, 9)
	const threads = 40_000 // more than a block of them
	for tid := range int32(threads) {
		b.Comm(5, Comm{TID: tid + 2})
	}
	b.Comm(0, Comm{TID: 0})
	b.Comm(1<<64-1, Comm{TID: 1}) // like 0, this means no time
	next := int32(0)
	must(t, open(t, b.file()).Ordered(t.Context(), func(r *Record) error {
		if c, _ := r.Comm(); r.Type == RecordComm && c.TID == next {
			next++
		}
		return nil
	}))
	if next != threads+2 {
		t.Errorf("thread %d is out of order", next)
	}
}

// interleaved returns several blocks of samples that CPUs wrote in turns, without rounds.
func interleaved(b *builder, cpus, samples uint64) []byte {
	random := rand.New(rand.NewPCG(1, cpus))
	for cpu := range cpus {
		for time := cpu + 1; time <= samples; time += cpus {
			b.hit(random.IntN(2)*random.IntN(8000), time)
		}
	}
	return b.take()
}

func shrinkWindow(t *testing.T) {
	old := residentBlocks
	t.Cleanup(func() { residentBlocks = old })
	residentBlocks = 1
}

// tempDir sends temporary files to a new folder.
func tempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
}

func TestEvictedBlocksAreReadAgain(t *testing.T) {
	shrinkWindow(t)
	inBothOrders(t, func(t *testing.T, b *builder) {
		b.Buf = interleaved(b, 5, 400)
		content := b.file()
		tempDir(t, filepath.Join(t.TempDir(), "none")) // plain blocks need no temporary file
		f := open(t, content)
		expectTimes(t, f.Ordered, upTo(400)...)

		err := f.Ordered(t.Context(), func(*Record) error { clear(content); return nil })
		if err == nil || !strings.Contains(err.Error(), "changed while it was read") {
			t.Errorf("after the file changed: %v", err)
		}
	})
}

func TestDecompressedBlocksSpill(t *testing.T) {
	shrinkWindow(t)
	b := newBuilder(t, binread.Little)
	b.compressor(RecordCompressed2).add(interleaved(b, 3, 600), 60_000)
	f, dir := open(t, b.file()), t.TempDir()
	tempDir(t, dir)
	expectTimes(t, f.Ordered, upTo(600)...)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
	tempDir(t, filepath.Join(dir, "none"))
	if err := f.Ordered(t.Context(), func(*Record) error {
		return nil
	}); err == nil || !strings.Contains(err.Error(), "temporary space") {
		t.Errorf("without a folder for temporary files: %v", err)
	}
}

// Trace data ends a block, so here more blocks wait at once than there are slots to read them into.
func TestMoreBlocksThanSlots(t *testing.T) {
	shrinkWindow(t)
	const blocks = rereadSlots + 20
	b := newBuilder(t, binread.Little)
	for _, time := range slices.Backward(upTo(blocks)) {
		b.hit(1, time+blocks, time, time+2*blocks)
		b.record(RecordTracingData, func() { b.U32(0) })
	}
	expectTimes(t, open(t, b.file()).Ordered, upTo(3*blocks)...)
}
