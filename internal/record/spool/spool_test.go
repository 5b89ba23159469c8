package spool

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

var errFull = errors.New("the disk is full")

type disk struct {
	content []byte
	room    int
}

func (d *disk) WriteAt(b []byte, at int64) (int, error) {
	n := max(min(len(b), d.room-int(at)), 0)
	d.content = append(d.content, make([]byte, max(int(at)+n-len(d.content), 0))...)
	copy(d.content[at:], b[:n])
	if n < len(b) {
		return n, errFull
	}
	return n, nil
}

func (d *disk) Truncate(size int64) error {
	d.content = d.content[:size]
	return nil
}

// write spools samples whose stack copies are partly filled, as the kernel leaves them, and returns the filled parts.
func write(t *testing.T, d *disk, plainRoom int) (stacks [][]byte, err error) {
	event := &perfdata.Event{Attr: perfdata.Attr{SampleType: perfdata.SampleTime | perfdata.SampleStackUser}}
	w, err := New(d, []*perfdata.Event{event}, plainRoom)
	if err != nil {
		t.Fatal(err)
	}
	noise := rand.NewChaCha8([32]byte{})
	for i := range 400 {
		stack := make([]byte, 8192)
		_, _ = noise.Read(stack)
		e := perfdata.Encoder{Order: Order, Event: event}
		e.Sample(perfdata.ModeUser, &perfdata.Sample{Time: uint64(i + 1), Stack: stack})
		used := []int{0, 13, 4096, 8192}[i%4]
		e.Buf = e.Buf[:len(e.Buf)-8]
		e.U64(uint64(used))
		w.AddSample(event, e.Buf, 16)
		stacks = append(stacks, stack[:used])
		if i%250 == 0 {
			w.EndRound()
		}
	}
	return stacks, w.Finish(perfdata.Info{}, 1, 1, 400)
}

func read(t *testing.T, d *disk) (stacks [][]byte, size int, damage []perfdata.Damage) {
	f, err := perfdata.Open(perfdata.Part{Data: bytes.NewReader(d.content), Size: int64(len(d.content))})
	if err == nil {
		err = f.Ordered(context.Background(), func(r *perfdata.Record) error {
			var s perfdata.Sample
			if r.Type != perfdata.RecordSample {
				return nil
			}
			err := r.Sample(&s)
			stacks, size = append(stacks, slices.Clone(s.Stack)), size+len(r.Data)
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return stacks, size, f.Damage
}

func TestOnlyTheUsedStackIsKept(t *testing.T) {
	// The recording is compressed, plain at first, and plain.
	for _, plainRoom := range []int{0, 600 << 10, 1 << 30} {
		d := &disk{room: 1 << 30}
		want, err := write(t, d, plainRoom)
		got, size, damage := read(t, d)
		if err != nil || damage != nil || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("read %d of %d samples as written: %v, %v", len(got), len(want), err, damage)
		}
		if most := 100*(16+4096+8192) + 400*32; size > most {
			t.Errorf("the samples take %d bytes, want at most %d", size, most)
		}
	}
}

func TestFullDiskLeavesTheStartReadable(t *testing.T) {
	d := &disk{room: 700 << 10}
	want, err := write(t, d, 0)
	got, _, damage := read(t, d)
	if !errors.Is(err, errFull) || damage == nil || len(got) < 100 ||
		!slices.EqualFunc(got, want[:len(got)], bytes.Equal) {
		t.Errorf("read %d samples: %v, %v", len(got), err, damage)
	}
}
