package image

import (
	"debug/elf"
	"maps"
	"sync"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// shelfLife is for how many registries a binary is kept that none of them uses.
const shelfLife = 3

// Shelf hands what is slow to read, the binaries and the kernel's symbols, from each Registry to the next.
// All else goes with its Registry, so a recording that never ends can start afresh again and again.
type Shelf struct {
	files    locate.Locator
	binaries map[binaryKey]*shelved
	turn     int

	findKernel sync.Once
	kernel     *kernelSymbols
}

type shelved struct {
	*Binary
	turn int // in which it was last used
}

// NewShelf returns a Shelf that opens binaries, debug files and the kernel's symbols through files.
func NewShelf(files locate.Locator) *Shelf {
	return &Shelf{files: files, binaries: map[binaryKey]*shelved{}}
}

// NewRegistry returns the next Registry. The one before must not be filled any more.
func (s *Shelf) NewRegistry(files locate.Locator, known runtimes.List) *Registry {
	s.turn++
	maps.DeleteFunc(s.binaries, func(_ binaryKey, b *shelved) bool { return b.turn+shelfLife < s.turn })
	r := NewRegistry(files, known)
	r.shelf, r.Kernel.shelf = s, s
	return r
}

func (s *Shelf) kernelSymbols(r locate.Request) *kernelSymbols {
	s.findKernel.Do(func() { s.kernel = newKernelSymbols(s.files, r) })
	return s.kernel
}

// Clear forgets the binaries, and all that was read of them.
func (s *Shelf) Clear() { clear(s.binaries) }

// exchange returns the shelf's own for a new binary, which it keeps if it has none.
func (s *Shelf) exchange(key binaryKey, b *Binary) *Binary {
	if old := s.binaries[key]; old != nil && old.isReadable() {
		b = old.Binary
	} else {
		b.files = s.files
	}
	s.binaries[key] = &shelved{b, s.turn}
	return b
}

// isReadable is false for a file that was not found, or that its locator has closed since.
func (b *Binary) isReadable() bool {
	if !b.isOpen.Load() {
		return false
	}
	var magic [len(elf.ELFMAG)]byte
	_, err := b.file.ReadAt(magic[:], 0)
	return err == nil && string(magic[:]) == elf.ELFMAG
}
