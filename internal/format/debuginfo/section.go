package debuginfo

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

const (
	blockSize = 4<<10 - smallRead
	// smallRead is how far blocks overlap, so that a read of this size lies within one.
	smallRead = 256
	// maxItem bounds a string, an entry, a range list or a table of abbreviations.
	maxItem = 4 << 20
)

// A section reads parts of a debug section. The zero value is an absent one.
type section struct {
	name         string
	object       *objfile.File
	offset, size uint64
	fail         func(error)

	mu     sync.Mutex
	blocks map[uint64][]byte

	packed   *objfile.Packed // nil unless it is compressed
	stream   io.Reader
	unpacked []byte
	// kept, if not nil, has a compressed section's content, which is then read like any other.
	kept io.ReaderAt
}

func (s *section) open(object *objfile.File, name string, fail func(error)) {
	s.name, s.object, s.fail = ".debug_"+name, object, fail
	header := object.DebugSection(name)
	if header == nil {
		return
	}
	packed, err := object.Packed(header)
	switch {
	case err != nil:
		fail(err)
	case packed != nil:
		s.packed, s.size = packed, packed.Size
	default:
		s.offset, s.size, s.blocks = header.Offset, header.Size, map[uint64][]byte{}
	}
}

func (s *section) useKept(keeper Keeper) {
	if s.packed == nil {
		return
	}
	switch content, keep := keeper.Kept(s.name, s.size); {
	case content != nil:
		s.kept, s.packed, s.blocks = content, nil, map[uint64][]byte{}
	case keep != nil:
		if whole := s.unpack(s.size); uint64(len(whole)) == s.size {
			keep(whole)
		}
	}
}

func (s *section) damaged(offset uint64, what string) {
	s.fail(fmt.Errorf("%s has %s at byte %d", s.name, what, offset))
}

// read returns size bytes, or those that there are.
func (s *section) read(offset, size uint64) []byte {
	if offset >= s.size {
		return nil
	}
	size = min(size, s.size-offset)
	if s.packed != nil {
		data := s.unpack(offset + size)
		return data[min(offset, uint64(len(data))):min(offset+size, uint64(len(data)))]
	}
	if size > smallRead {
		return s.readFile(nil, offset, size)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	start := offset - offset%blockSize
	block, seen := s.blocks[start]
	if !seen {
		block = s.readFile(nil, start, min(blockSize+smallRead, s.size-start))
		s.blocks[start] = block
	}
	if block == nil {
		return nil
	}
	return block[offset-start:][:size]
}

func (s *section) readFile(room []byte, offset, size uint64) (data []byte) {
	var err error
	if s.kept != nil {
		data = slices.Grow(room[:0], int(size))[:size]
		_, err = s.kept.ReadAt(data, int64(offset))
	} else {
		data, err = s.object.ReadInto(room, s.offset+offset, size)
	}
	if err != nil {
		s.fail(fmt.Errorf("%s: %w", s.name, err))
		return nil
	}
	return data
}

// unpack returns the content up to end at least, unless it is damaged before that.
func (s *section) unpack(end uint64) []byte {
	const step, likelyRatio = 32 << 10, 16
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unpacked == nil {
		// The stated size is believed only as far as the packed size makes it likely.
		s.unpacked = make([]byte, 0, min(s.size, likelyRatio*s.packed.Stored))
		if stream, err := s.packed.Open(); err != nil {
			s.fail(fmt.Errorf("%s cannot be unpacked: %w", s.name, err))
		} else {
			s.stream = stream
		}
	}
	for s.stream != nil && uint64(len(s.unpacked)) < end {
		have := len(s.unpacked)
		want := int(min(step, s.size-uint64(have)))
		s.unpacked = slices.Grow(s.unpacked, want)
		n, err := io.ReadFull(s.stream, s.unpacked[have:have+want])
		s.unpacked = s.unpacked[:have+n]
		if err != nil {
			s.fail(fmt.Errorf("%s cannot be unpacked: %w", s.name, err))
		}
		if err != nil || uint64(len(s.unpacked)) == s.size {
			s.stream = nil
		}
	}
	return s.unpacked
}

func (s *section) cursor(offset, size uint64) cursor {
	return cursor{data: s.read(offset, size), order: s.object.Order}
}

// parse decodes something of unknown size. It calls decode again with more data
// for as long as that runs short, and reports whether it was enough in the end.
func (s *section) parse(offset, guess uint64, what string, decode func(*cursor)) bool {
	for size := guess; ; size *= 8 {
		c := s.cursor(offset, size)
		decode(&c)
		if !c.short {
			return true
		}
		if c.unknown || uint64(len(c.data)) < size || size >= maxItem {
			s.damaged(offset, "an unreadable "+what)
			return false
		}
	}
}

func (s *section) text(offset uint64) (text string) {
	if !s.parse(offset, smallRead, "string", func(c *cursor) { text = string(c.text()) }) {
		return ""
	}
	return text
}

// number reads the element at index of a table that starts at base.
func (s *section) number(base, index uint64, size uint8) uint64 {
	offset := base + index*uint64(size)
	c := s.cursor(offset, uint64(size))
	v := c.fixed(size)
	if c.short {
		s.damaged(offset, "no table entry")
	}
	return v
}

// peek is read for bytes that are needed only briefly. It may put them in room.
func (s *section) peek(room []byte, offset, size uint64) cursor {
	if s.packed != nil || offset >= s.size {
		return s.cursor(offset, size)
	}
	return cursor{data: s.readFile(room, offset, min(size, s.size-offset)), order: s.object.Order}
}
