package sampler

import (
	"bytes"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/spool"
)

func TestRecordsWrapAroundTheRing(t *testing.T) {
	r := &ring{control: &unix.PerfEventMmapPage{}, data: make([]byte, 128)}
	for round := range uint64(20) {
		e := perfdata.Encoder{Order: spool.Order, Event: &perfdata.Event{}}
		for n := range uint64(3) {
			e.Lost(0, round*3+n)
		}
		for _, b := range e.Buf {
			r.data[r.control.Data_head%128] = b
			r.control.Data_head++
		}
		var got [][]byte
		r.drain(make([]byte, 64), func(record []byte) { got = append(got, slices.Clone(record)) })
		if len(got) != 3 || !bytes.Equal(slices.Concat(got...), e.Buf) || r.control.Data_tail != r.control.Data_head {
			t.Fatalf("round %d: got %x, want %x", round, got, e.Buf)
		}
	}
}
