package perfdata

import (
	"fmt"
	"os"
	"runtime/debug"
)

// leastMapped is the size from which a part is mapped. It is a variable for tests.
var leastMapped int64 = 4 << 20

// A mapping is a whole part. Most of a stack copy is never looked at, and to read it would take longer than
// all else. Pages are given back as their blocks are done, so that they do not count as memory.
type mapping []byte

// mapParts returns a mapping for each part, which is nil where it has to be read.
func mapParts(parts []Part) []mapping {
	mappings := make([]mapping, len(parts))
	for i, part := range parts {
		if f, isFile := part.Data.(*os.File); isFile && part.Size >= leastMapped {
			mappings[i] = mapFile(f, part.Size)
		}
	}
	return mappings
}

// drop gives back the pages of a range. Those before it go too, since the kernel maps a fault's neighbours.
func (m mapping) drop(offset int64, size int) {
	const reach = 2 << 20
	start := max(offset-reach, 0) &^ int64(os.Getpagesize()-1)
	m[start : offset+int64(size)].discard()
}

// surviving runs read, and makes an error of the fault that a mapped file causes if it shrinks or cannot be read.
func surviving(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = fmt.Errorf("%w, or its disk failed", errChanged)
		default:
			panic(cause)
		}
	}()
	return read()
}

// withMappings runs read with the parts mapped.
func (f *File) withMappings(read func([]mapping) error) error {
	mappings := mapParts(f.Parts)
	defer func() {
		for _, m := range mappings {
			m.close()
		}
	}()
	return surviving(func() error { return read(mappings) })
}
