package perfdata

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jitscope/jitscope/internal/format/binread"
)

// residentBlocks bounds the reorder window's memory. It is a variable for tests.
var residentBlocks = (12 << 20) / blockSize

// spillFactor lets decompressed blocks take more, as they cost more to read again.
const spillFactor = 4

const (
	rereadSize  = 2 * (maxRecord + 1)
	rereadSlots = 256 // one for each CPU whose records interleave
	maxReloads  = 4
)

var errChanged = errors.New("the recording changed while it was read")

// A window keeps the blocks whose records wait for their turn. Past its budget
// it drops a block and reads it again later: from the recording, or, if it was
// compressed, from a temporary file.
type window struct {
	p        *producer
	blocks   []*block
	resident int
	reloads  int // blocks that are whole again, or about to be

	spill     *os.File
	spillSize int64
	rereads   map[uint32]*reread
}

// A reread is the piece of an evicted block that was last needed.
type reread struct {
	start uint32
	data  []byte
}

// add takes a block, and holds it until it is released once more than it is queued.
func (w *window) add(p *producer, b *block) (uint32, error) {
	w.p = p
	budget := residentBlocks
	if b.src == nil {
		budget *= spillFactor
	}
	// The newest block goes, because its records are the last to be due.
	if n := len(w.blocks); w.resident >= budget && n > 0 && w.blocks[n-1] != nil {
		if err := w.evict(w.blocks[n-1]); err != nil {
			return 0, fmt.Errorf("sorting the recording needs temporary space: %w", err)
		}
	}
	b.queued = 1
	w.resident++
	w.blocks = append(w.blocks, b)
	return uint32(len(w.blocks) - 1), nil
}

func (w *window) evict(b *block) (err error) {
	if b.mapped != nil {
		w.p.spent.add(b)
		b.dropped = true
		w.resident--
		return nil
	}
	if b.src == nil {
		if w.spill == nil {
			w.spill, err = os.CreateTemp("", "jitscope-sort-*")
			if err != nil {
				return err
			}
			_ = os.Remove(w.spill.Name()) // where this fails, close removes it
		}
		if _, err := w.spill.Write(b.data); err != nil {
			return err
		}
		b.src, b.offset = w.spill, w.spillSize
		w.spillSize += int64(len(b.data))
	}
	w.resident--
	b.size = len(b.data)
	w.p.recycle(b)
	return nil
}

// reload has another core read an evicted block again, before its records are due.
func (w *window) reload(index uint32) {
	if int(index) >= len(w.blocks) || w.reloads >= maxReloads {
		return
	}
	b := w.blocks[index]
	if b == nil || b.buf != nil || w.rereads[index] != nil {
		return
	}
	w.reloads++
	b.buf, b.reload = w.p.buffer(), make(chan error, 1)
	go func() {
		_, err := io.ReadFull(io.NewSectionReader(b.src, b.offset, int64(b.size)), b.buf[:b.size])
		b.reload <- err
	}()
}

func (w *window) release(index uint32) {
	b := w.blocks[index]
	b.queued--
	if b.queued > 0 {
		return
	}
	if b.reload != nil {
		w.reloads--
	} else if b.data != nil && !b.dropped {
		w.resident--
	}
	if b.data != nil {
		w.p.recycle(b)
	}
	w.blocks[index] = nil
}

func (w *window) record(index, at uint32, o binread.Order) ([]byte, error) {
	b := w.blocks[index]
	w.reload(index + 1)
	if b.data == nil && b.reload != nil {
		if err := <-b.reload; err != nil {
			return nil, fmt.Errorf("%w: %w", errChanged, err)
		}
		b.data = b.buf[:b.size]
	}
	if b.data != nil {
		if record := recordAt(b.data, at, o); record != nil {
			return record, nil
		}
		return nil, errChanged
	}
	r := w.rereads[index]
	if r == nil {
		r = w.claim(index)
	} else if at >= r.start {
		if record := recordAt(r.data, at-r.start, o); record != nil {
			return record, nil
		}
	}
	n, err := b.src.ReadAt(r.data[:rereadSize], b.offset+int64(at))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r.start, r.data = at, r.data[:n]
	if record := recordAt(r.data, 0, o); record != nil {
		return record, nil
	}
	return nil, errChanged
}

// claim gives a block a buffer: that of a finished block, or of any once all slots are taken.
func (w *window) claim(index uint32) *reread {
	if w.rereads == nil {
		w.rereads = map[uint32]*reread{}
	}
	for other, r := range w.rereads {
		if w.blocks[other] == nil || len(w.rereads) >= rereadSlots {
			delete(w.rereads, other)
			w.rereads[index] = r
			return r
		}
	}
	w.rereads[index] = &reread{data: make([]byte, rereadSize)}
	return w.rereads[index]
}

func recordAt(b []byte, at uint32, o binread.Order) []byte {
	if int(at)+headerSize > len(b) {
		return nil
	}
	b = b[at:]
	if size := int(o.U16(b[6:])); size >= headerSize && size <= len(b) {
		return b[:size]
	}
	return nil
}

func (w *window) close() {
	if w.spill != nil {
		_ = w.spill.Close()
		_ = os.Remove(w.spill.Name())
	}
}
