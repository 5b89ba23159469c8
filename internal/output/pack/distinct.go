package pack

import (
	"crypto/sha256"
	"io"
)

// distinct tells files apart by content: one path can name two files, in two
// containers, and two paths one. It reads only files whose sizes are equal.
type distinct[T any] struct {
	bySize   map[int64]*unread[T] // nil once a second file has that size
	byDigest map[[sha256.Size]byte]T
}

type unread[T any] struct {
	file  *io.SectionReader
	value T
}

// first returns the value that came with the first file of this content.
func (d *distinct[T]) first(f *io.SectionReader, value T) T {
	if d.bySize == nil {
		d.bySize, d.byDigest = map[int64]*unread[T]{}, map[[sha256.Size]byte]T{}
	}
	earlier, seen := d.bySize[f.Size()]
	if !seen {
		d.bySize[f.Size()] = &unread[T]{f, value}
		return value
	}
	if d.bySize[f.Size()] = nil; earlier != nil {
		d.byContent(earlier.file, earlier.value)
	}
	return d.byContent(f, value)
}

func (d *distinct[T]) byContent(f *io.SectionReader, value T) T {
	h := sha256.New()
	if copySpan(h, f, span{0, uint64(f.Size())}, nil) != nil {
		return value // the failure shows when it is stored
	}
	digest := [sha256.Size]byte(h.Sum(nil))
	if earlier, seen := d.byDigest[digest]; seen {
		return earlier
	}
	d.byDigest[digest] = value
	return value
}
