package pack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

const pageSize = 32 << 10

// residentPages bounds the memory of all spools of one pack. It is a variable for tests.
var residentPages = (128 << 20) / pageSize

var zeroPage [pageSize]byte

// A store holds the pages of spools: in memory up to a budget, then in a temporary file.
type store struct {
	mu       sync.Mutex
	resident int
	file     *os.File
	size     int64
}

type page struct {
	data []byte
	at   int64 // one past its offset in the store's file; 0 with no data for a page of zeros
}

func (s *store) newPage() (p page, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resident < residentPages {
		s.resident++
		return page{data: make([]byte, pageSize)}, nil
	}
	if s.file == nil {
		s.file, err = os.CreateTemp("", "jitscope-pack-*")
		if err != nil {
			return p, err
		}
		_ = os.Remove(s.file.Name()) // where this fails, Close removes it
	}
	s.size += pageSize
	return page{at: s.size - pageSize + 1}, s.file.Truncate(s.size)
}

func (s *store) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name())
	s.file = nil
	return err
}

// A spool is a scratch file in which zeros take no room. Once written, any goroutine may read it.
type spool struct {
	store *store
	pages []page
	size  int64
}

var errNoRoom = errors.New("it needs temporary space")

func (s *spool) Write(b []byte) (int, error) { return s.WriteAt(b, s.size) }

func (s *spool) WriteAt(b []byte, offset int64) (n int, err error) {
	for n < len(b) {
		index, within := (offset+int64(n))/pageSize, (offset+int64(n))%pageSize
		for int64(len(s.pages)) <= index {
			s.pages = append(s.pages, page{})
		}
		part := b[n:min(len(b), n+int(pageSize-within))]
		if err := s.fill(&s.pages[index], within, part); err != nil {
			return n, fmt.Errorf("%w: %w", errNoRoom, err)
		}
		n += len(part)
	}
	s.size = max(s.size, offset+int64(n))
	return n, nil
}

func (s *spool) fill(p *page, within int64, part []byte) (err error) {
	if p.data == nil && p.at == 0 {
		if bytes.Equal(part, zeroPage[:len(part)]) {
			return nil
		}
		*p, err = s.store.newPage()
		if err != nil {
			return err
		}
	}
	if p.data != nil {
		copy(p.data[within:], part)
		return nil
	}
	_, err = s.store.file.WriteAt(part, p.at-1+within)
	return err
}

func (s *spool) ReadAt(b []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	for n < len(b) {
		if offset >= s.size {
			return n, io.EOF
		}
		p, within := s.pages[offset/pageSize], offset%pageSize
		part := b[n:][:min(int64(len(b)-n), pageSize-within, s.size-offset)]
		switch {
		case p.data != nil:
			copy(part, p.data[within:])
		case p.at == 0:
			clear(part)
		default:
			if _, err := s.store.file.ReadAt(part, p.at-1+within); err != nil {
				return n, err
			}
		}
		n, offset = n+len(part), offset+int64(len(part))
	}
	return n, nil
}

func (s *spool) reader() io.Reader { return io.NewSectionReader(s, 0, s.size) }
