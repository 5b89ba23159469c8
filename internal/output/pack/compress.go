package pack

import (
	"slices"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const (
	// batchSize is how many bytes of records go into one zstd frame.
	batchSize = 1 << 20
	// maxPayload is what a record's 16-bit size leaves room for.
	maxPayload = 1<<16 - 16
)

// A compressor writes records as perf record -z would. It compresses a batch while the next one is gathered.
type compressor struct {
	out     *perfdata.Writer
	zstd    *zstd.Encoder // nil until it is needed
	pending errgroup.Group
	// These are the pending job's.
	records, frame []byte
}

func (c *compressor) wait() error { return c.pending.Wait() }

// write takes a batch of records, and returns an empty buffer for the next.
func (c *compressor) write(records []byte) (spare []byte, err error) {
	if err := c.wait(); err != nil {
		return nil, err
	}
	if c.zstd == nil && len(records) <= tiny { // Only the last batch can be.
		_, err := c.out.Write(records)
		return nil, err
	}
	if c.zstd == nil {
		window := zstd.MinWindowSize
		for window < min(len(records), batchSize) {
			window *= 2
		}
		c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window),
			zstd.WithEncoderCRC(false), zstd.WithEncoderLevel(zstd.SpeedFastest))
		if err != nil {
			return nil, err
		}
	}
	spare, c.records = c.records[:0], records
	c.pending.Go(c.compress)
	return spare, nil
}

func (c *compressor) compress() error {
	c.frame = c.zstd.EncodeAll(c.records, c.frame[:0])
	var e perfdata.Encoder
	for payload := range slices.Chunk(c.frame, maxPayload) {
		start := e.Begin(perfdata.RecordCompressed, 0)
		e.Buf = append(e.Buf, payload...)
		e.End(start)
	}
	e.FinishedRound()
	_, err := c.out.Write(e.Buf)
	return err
}

// describe adds the feature that tells perf of the compression, if there was any.
func (c *compressor) describe(features map[int][]byte) {
	const zstdMethod, level = 1, 1
	if c.zstd != nil {
		// The last field bounds what one record unpacks to.
		var e perfdata.Encoder
		e.U32(0, zstdMethod, level, 0, batchSize+2<<16)
		features[perfdata.FeatureCompressed] = e.Buf
	}
}
