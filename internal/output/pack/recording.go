package pack

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const (
	// batchSize is how many bytes of records go into one zstd frame.
	batchSize = 4 << 20
	// maxPayload is what a record's 16-bit size leaves room for.
	maxPayload = 1<<16 - 16
)

// A copier writes the kept records as perf record -z would.
type copier struct {
	*writer
	batch  perfdata.Encoder
	sample perfdata.Sample
	// rounds is set if the copy gets rounds of its own, in place of the original's.
	rounds bool

	out     *perfdata.Writer
	zstd    *zstd.Encoder
	spare   []byte
	frame   []byte
	pending chan error // of the batch that is being compressed, if any
}

func (w *writer) copyRecording(dst io.WriterAt) (err error) {
	f := w.Recording
	c := &copier{writer: w, batch: perfdata.Encoder{Order: f.Order}, rounds: len(f.Parts) > 1}
	if len(f.Events) == 0 {
		return errors.New("the recording describes no event")
	}
	if c.out, err = perfdata.NewWriter(dst, f.Order, ofOneSize(f)); err != nil {
		return err
	}
	// File order keeps a late record as late as it was. Several files have no common order but time.
	walk := f.Records
	if c.rounds {
		walk = f.Ordered
	}
	if err = walk(w.ctx, c.add); err == nil {
		c.batch.FinishedRound() // a file without records would count as unfinished
		err = c.flush()
	}
	if err = errors.Join(err, c.wait()); err != nil {
		return err
	}
	return c.out.Finish(c.features())
}

// ofOneSize pads the events' attrs, which only the pipe layout lets differ.
func ofOneSize(f *perfdata.File) (events []*perfdata.Event) {
	size := len(slices.MaxFunc(f.Events, func(a, b *perfdata.Event) int { return len(a.Raw) - len(b.Raw) }).Raw)
	for _, e := range f.Events {
		events = append(events, &perfdata.Event{IDs: e.IDs, Raw: slices.Concat(e.Raw, make([]byte, size-len(e.Raw)))})
	}
	return events
}

func (c *copier) add(r *perfdata.Record) error {
	switch r.Type {
	case perfdata.RecordSample:
		c.addSample(r)
	case perfdata.RecordAttr, perfdata.RecordFeature, perfdata.RecordTracingData, perfdata.RecordAuxtrace,
		perfdata.RecordCompressed, perfdata.RecordCompressed2:
		// These are in the header now, or announce data that is not kept.
	default:
		if (r.Type != perfdata.RecordFinishedRound || !c.rounds) && (!c.scope.narrowed || c.scope.admits(r)) {
			c.batch.Buf = append(c.batch.Buf, r.Data...)
		}
	}
	if len(c.batch.Buf) < batchSize {
		return nil
	}
	if c.rounds {
		c.batch.FinishedRound()
	}
	return c.flush()
}

// addSample drops the unused part of a stack copy, which holds whatever the kernel's buffer held before.
func (c *copier) addSample(r *perfdata.Record) {
	s, b := &c.sample, &c.batch
	err := r.Sample(s)
	switch {
	case c.scope.narrowed && (err != nil || !c.scope.selected(s.PID, s.Time)), err == nil && !c.Selects(r.Event):
	case err != nil || s.Stack == nil:
		b.Buf = append(b.Buf, r.Data...)
	default:
		at := cap(r.Data) - cap(s.Stack)
		size := int(r.Order.U64(r.Data[at-8:]))
		kept := min((len(s.Stack)+7)&^7, size)
		start := len(b.Buf)
		b.Buf = append(b.Buf, r.Data[:at-8]...)
		if b.U64(uint64(kept)); kept > 0 {
			b.Buf = append(append(b.Buf, s.Stack...), zeroPage[:kept-len(s.Stack)]...)
			b.U64(uint64(len(s.Stack)))
		}
		b.Buf = append(b.Buf, r.Data[at+size+8:]...)
		b.End(start)
	}
}

func (c *copier) wait() (err error) {
	if c.pending != nil {
		err, c.pending = <-c.pending, nil
	}
	return err
}

// flush compresses the batch while the next one is gathered.
func (c *copier) flush() (err error) {
	if err := c.wait(); err != nil {
		return err
	}
	records := c.batch.Buf
	if c.zstd == nil && len(records) <= tiny { // only the last batch can be
		_, err := c.out.Write(records)
		return err
	}
	if c.zstd == nil {
		window := zstd.MinWindowSize
		for window < min(len(records), batchSize) {
			window *= 2
		}
		if c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithEncoderCRC(false)); err != nil {
			return err
		}
	}
	c.batch.Buf, c.spare, c.pending = c.spare[:0], records, make(chan error, 1)
	go func(done chan<- error) {
		c.frame = c.zstd.EncodeAll(records, c.frame[:0])
		e := perfdata.Encoder{Order: c.Recording.Order}
		for payload := range slices.Chunk(c.frame, maxPayload) {
			start := e.Begin(perfdata.RecordCompressed, 0)
			e.Buf = append(e.Buf, payload...)
			e.End(start)
		}
		_, err := c.out.Write(e.Buf)
		done <- err
	}(c.pending)
	return nil
}

func (c *copier) features() map[int][]byte {
	const zstdMethod, level = 1, 3
	order := c.Recording.Order
	features := maps.Clone(c.Recording.Features)
	delete(features, perfdata.FeatureDirFormat)
	delete(features, perfdata.FeatureAuxtrace)
	// The last field bounds what one record unpacks to.
	e := perfdata.Encoder{Order: order}
	e.U32(0, zstdMethod, level, 0, batchSize+2<<16)
	if features[perfdata.FeatureCompressed] = e.Buf; c.zstd == nil {
		delete(features, perfdata.FeatureCompressed)
	}
	if ids := features[perfdata.FeatureBuildID]; c.scope.narrowed && ids != nil {
		var kept []byte
		for len(ids) >= 8 {
			size := min(max(int(order.U16(ids[6:])), 8), len(ids))
			if c.scope.admitsBuildID(ids[:size]) {
				kept = append(kept, ids[:size]...)
			}
			ids = ids[size:]
		}
		features[perfdata.FeatureBuildID] = kept
	}
	return features
}
