// Package spool writes the kernel's records to a compressed perf.data.
package spool

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const (
	batchSize = 512 << 10
	maxRecord = 1 << 16
	// backlog is how many batches may wait for a slow disk before the kernel starts to drop samples.
	backlog = 256
	// maxDelay bounds what is lost if the recorder is killed.
	maxDelay   = time.Second
	maxPayload = maxRecord - 16
)

// Order is this machine's byte order.
var Order = binread.Order(binary.NativeEndian.Uint16([]byte{0, 1}) == 1)

type batch struct {
	records, changes []byte
	endsRound        bool
}

// Writer compresses and writes on a goroutine of its own, so that the rings are emptied meanwhile.
type Writer struct {
	file    *perfdata.Writer
	records []byte
	// changes are the records about processes and code. They stay plain, since perf inject does not unpack any.
	changes []byte
	sent    time.Time
	full    chan batch
	free    chan []byte
	done    chan struct{}
	failure atomic.Pointer[error]
	// The sizes before and after compression.
	plain, packed int
}

// File is where a spool goes.
type File interface {
	io.WriterAt
	Truncate(size int64) error
}

// wholeWrites takes back a write that fails, so that a full disk leaves no half of a record.
type wholeWrites struct{ File }

func (f wholeWrites) WriteAt(b []byte, at int64) (int, error) {
	n, err := f.File.WriteAt(b, at)
	if err != nil && at > 0 && f.Truncate(at) == nil {
		n = 0
	}
	return n, err
}

// New writes the header. Up to plainRoom bytes of the first records are not compressed.
func New(dst File, events []*perfdata.Event, plainRoom int) (*Writer, error) {
	file, err := perfdata.NewWriter(wholeWrites{dst}, Order, events)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		file: file, sent: time.Now(),
		full: make(chan batch, backlog), free: make(chan []byte, backlog), done: make(chan struct{}),
	}
	go w.compress(plainRoom)
	return w, nil
}

// Add copies whole records.
func (w *Writer) Add(records []byte) {
	for len(records) > 0 {
		size := int(Order.U16(records[6:]))
		w.makeRoom()
		if isChange(records[:size]) {
			w.changes = append(w.changes, records[:size]...)
		} else {
			w.records = append(w.records, records[:size]...)
		}
		records = records[size:]
	}
}

// AddSample copies a sample whose last field is a stack copy, with that field's size at stackAt.
func (w *Writer) AddSample(event *perfdata.Event, record []byte, stackAt int) {
	w.makeRoom()
	e := perfdata.Encoder{Buf: w.records, Order: Order, Event: event}
	e.CopiedSample(record, stackAt)
	w.records = e.Buf
}

// isChange reports whether a record is about processes or their code.
func isChange(record []byte) bool {
	kind := Order.U32(record)
	return kind == perfdata.RecordMmap2 || kind == perfdata.RecordComm || kind == perfdata.RecordFork
}

func (w *Writer) makeRoom() {
	if len(w.records)+len(w.changes) >= batchSize {
		w.send(false)
	}
}

// EndRound says that every ring has been emptied once more.
func (w *Writer) EndRound() {
	if size := len(w.records) + len(w.changes); size >= batchSize/2 || size > 0 && time.Since(w.sent) > maxDelay {
		w.send(true)
	}
}

func (w *Writer) send(endsRound bool) {
	w.full <- batch{w.records, w.changes, endsRound}
	w.changes, w.sent = nil, time.Now()
	select {
	case w.records = <-w.free:
	default:
		w.records = make([]byte, 0, batchSize+maxRecord)
	}
}

// Err returns why writing has stopped, if it has.
func (w *Writer) Err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// compress writes one zstd frame that is flushed after each batch and never ended, as perf does.
func (w *Writer) compress(plainRoom int) {
	defer close(w.done)
	var stream bytes.Buffer
	z, err := zstd.NewWriter(&stream, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false), zstd.WithNoEntropyCompression(true))
	e := perfdata.Encoder{Order: Order}
	for b := range w.full {
		if err == nil {
			_, err = w.file.Write(b.changes)
		}
		plainRoom = max(plainRoom-len(b.records), 0)
		switch {
		case err != nil:
		case plainRoom > 0:
			err = w.writePlain(b)
		default:
			_, err = z.Write(b.records)
			err = cmp.Or(err, z.Flush())
			w.plain, w.packed = w.plain+len(b.records), w.packed+stream.Len()
		}
		for err == nil && stream.Len() > 0 {
			e.Buf = e.Buf[:0]
			start := e.Begin(perfdata.RecordCompressed, 0)
			e.Buf = append(e.Buf, stream.Next(maxPayload)...)
			e.End(start)
			if b.endsRound && stream.Len() == 0 {
				e.FinishedRound()
			}
			_, err = w.file.Write(e.Buf)
		}
		if failure := err; failure != nil {
			w.failure.Store(&failure)
		}
		select {
		case w.free <- b.records[:0]:
		default:
		}
	}
}

func (w *Writer) writePlain(b batch) error {
	e := perfdata.Encoder{Buf: b.records, Order: Order}
	if b.endsRound {
		e.FinishedRound()
	}
	_, err := w.file.Write(e.Buf)
	return err
}

// Finish writes the rest, and the description. The recording ran from start to end.
// After an error, the file reads as an unfinished recording.
func (w *Writer) Finish(info perfdata.Info, cpus int, start, end uint64) error {
	// Without a record, the file would read as unfinished.
	e := perfdata.Encoder{Buf: w.records, Order: Order}
	e.FinishedRound()
	w.full <- batch{e.Buf, w.changes, false}
	close(w.full)
	<-w.done
	if w.Err() != nil {
		return w.Err()
	}
	features := w.file.Describe(info)
	e.Buf = nil
	const zstdType, level = 1, 1
	// The last number is the room that perf makes for what one record unpacks to.
	e.U32(0, zstdType, level, uint32(w.plain/max(w.packed, 1)), 2*batchSize)
	features[perfdata.FeatureCompressed], e.Buf = e.Buf, nil
	e.U32(uint32(cpus), uint32(cpus))
	features[perfdata.FeatureCPUs], e.Buf = e.Buf, nil
	e.U64(start, end)
	features[perfdata.FeatureSampleTime] = e.Buf
	return w.file.Finish(features)
}
