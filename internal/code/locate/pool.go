package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// The first files stay open, and so can be deleted meanwhile. The others take
// turns, since a recording can name more files than a process may have open.
const (
	keptFiles    = 96
	turningFiles = 32
)

// A pool owns the descriptors of a Locator.
type pool struct {
	mu      sync.Mutex
	kept    []*os.File
	turning []*heldFile // the oldest first
	closed  bool
}

// A heldFile is opened again if it has had to give up its descriptor.
type heldFile struct {
	pool *pool
	path string
	info fs.FileInfo
	// kept is set for one that stays open. Otherwise the pool's lock guards file, which may be nil.
	kept bool
	file *os.File
}

func (p *pool) keep(f *os.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kept = append(p.kept, f)
}

// add takes over an open file.
func (p *pool) add(f *heldFile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.kept) < keptFiles {
		f.kept = true
		p.kept = append(p.kept, f.file)
		return
	}
	p.turn(f)
}

func (p *pool) turn(f *heldFile) {
	p.turning = append(p.turning, f)
	if len(p.turning) > turningFiles {
		oldest := p.turning[0]
		_ = oldest.file.Close() // It was only read.
		oldest.file, p.turning = nil, p.turning[1:]
	}
}

func (f *heldFile) ReadAt(b []byte, offset int64) (int, error) {
	if f.kept {
		return f.file.ReadAt(b, offset)
	}
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	if f.file == nil {
		if err := f.reopen(); err != nil {
			return 0, err
		}
	}
	return f.file.ReadAt(b, offset)
}

func (f *heldFile) reopen() error {
	if f.pool.closed {
		return fs.ErrClosed
	}
	file, info, err := OpenRegular(f.path, true)
	if err != nil {
		return err
	}
	if !os.SameFile(info, f.info) {
		_ = file.Close()
		return fmt.Errorf("%s was replaced while it was read", f.path)
	}
	f.file = file
	f.pool.turn(f)
	return nil
}

func (p *pool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.kept {
		err = errors.Join(err, f.Close())
	}
	for _, f := range p.turning {
		err = errors.Join(err, f.file.Close())
	}
	p.kept, p.turning, p.closed = nil, nil, true
	return err
}
