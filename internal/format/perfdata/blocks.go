package perfdata

import (
	"context"
	"errors"
	"fmt"
	"io"
)

const (
	blockSize = 512 << 10
	// maxRecord is what a record's 16-bit size field can hold.
	maxRecord = 1<<16 - 1
)

// A block is a run of whole, uncompressed records.
type block struct {
	buf  []byte // the storage, for reuse
	data []byte // nil once evicted
	// mapped is the mapping that buf is a part of, or nil.
	mapped  mapping
	dropped bool // its pages have been given back, and come again when they are touched
	src     io.ReaderAt
	offset  int64 // of data in src; src is nil for decompressed records
	queued  int   // records that wait in the reorder window
	size    int   // of data, once that is evicted
	// reload is not nil once the block is being read again, and tells when that has ended.
	reload chan error
}

// A producer reads and decompresses ahead of the goroutine that visits records.
type producer struct {
	f      *File
	ctx    context.Context
	blocks chan *block
	free   chan []byte
	spent  sweeper
	damage map[int]string
}

func (p *producer) buffer() []byte {
	select {
	case b := <-p.free:
		return b
	default:
		return make([]byte, blockSize)
	}
}

func (p *producer) recycle(b *block) {
	if b.mapped != nil {
		p.spent.add(b)
	} else {
		select {
		case p.free <- b.buf:
		default:
		}
	}
	b.buf, b.data = nil, nil
}

func (p *producer) send(b *block) error {
	select {
	case p.blocks <- b:
		return nil
	case <-p.ctx.Done():
		return p.ctx.Err()
	}
}

// eachBlock calls visit on this goroutine for every block of every part.
func (f *File) eachBlock(ctx context.Context, mappings []mapping, visit func(*producer, *block) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f.consumed.Store(0)
	if f.Pipe {
		f.Events = nil // they are about to be read again
		clear(f.byID)
	}
	p := &producer{
		f: f, ctx: ctx, blocks: make(chan *block, 2), free: make(chan []byte, 256), damage: map[int]string{},
	}
	go func() {
		defer close(p.blocks)
		for i, part := range f.Parts {
			s := &splitter{p: p, part: part, mapped: mappings[i], end: part.Size}
			if i == 0 {
				s.offset, s.end = int64(f.data.Offset), int64(f.data.Offset+f.data.Size)
			}
			if err := errors.Join(surviving(s.run), s.skipped); err != nil {
				p.damage[i] = err.Error()
			}
		}
	}()
	var err error
	for b := range p.blocks {
		if err == nil {
			err = surviving(func() error { return visit(p, b) })
			if err != nil {
				cancel()
			}
		}
	}
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	for i := range f.Parts {
		if reason, ok := p.damage[i]; ok {
			f.damaged(i, reason)
		}
	}
	return nil
}

// A splitter cuts one part into runs of whole records.
type splitter struct {
	p           *producer
	part        Part
	mapped      mapping
	offset, end int64
	skipped     error
	searching   bool // for sound records, after damage
}

func (s *splitter) run() error {
	for {
		b, compressed, err := s.next()
		if b == nil {
			return err
		}
		if compressed {
			return s.inflate(b)
		}
		if err := s.p.send(b); err != nil {
			return err
		}
	}
}

// next returns the next run of records, and whether any of them is compressed.
func (s *splitter) next() (_ *block, compressed bool, _ error) {
	for s.offset < s.end && s.p.ctx.Err() == nil {
		b, n, err := s.read()
		if err != nil {
			return nil, false, err
		}
		used, skip, compressed := s.wholeRecords(b.buf[:n])
		if used > 0 && !s.searching {
			b.data = b.buf[:used]
			if skip > uint64(s.end-s.offset-int64(used)) && s.skipped == nil {
				s.skipped = fmt.Errorf("the trace data at byte %d runs past its end", s.offset+int64(used))
			}
			s.advance(int64(used) + int64(min(skip, uint64(s.end))))
			return b, compressed, nil
		}
		lost := resync(b.buf[:n], s.p.f.Order)
		s.p.recycle(b)
		last := s.offset+int64(n) == s.end
		if lost == n && last {
			return nil, false, fmt.Errorf("its last %d bytes are not a whole record", n)
		}
		// Records near the block's end cannot be told from junk until more is read.
		s.searching = !last && lost > n-soundRunSize
		if s.searching {
			lost = n - soundRunSize
		}
		if s.skipped == nil {
			s.skipped = fmt.Errorf("records are damaged at byte %d", s.offset)
		}
		s.advance(int64(lost))
	}
	return nil, false, nil
}

// read returns a block whose buffer starts with the next n bytes.
func (s *splitter) read() (b *block, n int, err error) {
	s.p.spent.sweep(sweepAt)
	want := min(blockSize, s.end-s.offset)
	b = &block{src: s.part.Data, offset: s.offset}
	if s.offset+want <= int64(len(s.mapped)) {
		b.buf, b.mapped = s.mapped[s.offset:][:want], s.mapped
		return b, int(want), nil
	}
	b.buf = s.p.buffer()
	n, err = s.part.Data.ReadAt(b.buf[:want], s.offset)
	if int64(n) == want {
		return b, n, nil
	}
	if !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	s.end = s.offset + int64(n)
	return b, n, nil
}

func (s *splitter) advance(n int64) {
	s.offset += n
	s.p.f.consumed.Add(n)
}

// wholeRecords measures the records at the start of b. The run ends early at a
// record that is followed by skip bytes of trace data.
func (s *splitter) wholeRecords(b []byte) (used int, skip uint64, compressed bool) {
	o := s.p.f.Order
	for len(b)-used >= headerSize {
		kind, size := o.U32(b[used:]), int(o.U16(b[used+6:]))
		if !plausible(kind, size) || size > len(b)-used {
			break
		}
		record := b[used : used+size]
		used += size
		switch {
		case kind == RecordCompressed || kind == RecordCompressed2:
			compressed = true
		case kind == RecordTracingData && size >= 12:
			return used, uint64(o.U32(record[8:])), compressed
		case kind == RecordAuxtrace && size >= 16:
			return used, o.U64(record[8:]), compressed
		}
	}
	return used, 0, compressed
}

// Records calls visit for every record in file order, with compressed ones unpacked.
func (f *File) Records(ctx context.Context, visit func(*Record) error) error {
	var r Record
	return f.withMappings(func(mappings []mapping) error {
		return f.eachBlock(ctx, mappings, func(p *producer, b *block) error {
			defer p.recycle(b)
			return f.walk(b, &r, func(int) error { return visit(&r) })
		})
	})
}

// walk frames each record of b in r, and calls visit with its place in the block.
func (f *File) walk(b *block, r *Record, visit func(at int) error) error {
	data := b.data
	for at := 0; at < len(data); {
		record := recordAt(data, uint32(at), f.Order)
		if record == nil {
			return errChanged
		}
		f.frame(r, record)
		r.Offset = -1
		if b.src != nil {
			r.Offset = b.offset + int64(at)
		}
		if r.Type == RecordAttr && len(f.Events) == maxEvents {
			return errTooManyEvents
		}
		if r.Type >= RecordAttr {
			f.absorb(r)
		}
		if err := visit(at); err != nil {
			return err
		}
		at += len(record)
	}
	return nil
}
