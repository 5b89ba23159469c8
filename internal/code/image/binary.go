package image

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/format/objfile"
)

// ErrOtherBuild marks a file that is not the one that was recorded.
var ErrOtherBuild = errors.New("it is another build")

// Binary is a file that processes map as code. It is opened when first needed.
type Binary struct {
	Request locate.Request
	Name    string

	number uint64 // its place in the Binaries of its first Registry
	files  locate.Locator
	once   sync.Once
	file   *locate.File
	object *objfile.File
	err    error
	isOpen atomic.Bool
	debug  atomic.Pointer[debugData]
	// addresses has the answers of Address, which are 0 for a symbol that it lacks.
	addresses sync.Map
}

type binaryKey struct{ path, identity string }

// Binary returns the one Binary for a path and build id. Without an id, variant
// keeps apart files that are known to differ.
func (r *Registry) Binary(recorded string, buildID []byte, variant string) *Binary {
	key := binaryKey{recorded, variant}
	if len(buildID) > 0 {
		key.identity = string(buildID)
	}
	if r.binaries[key] == nil {
		b := r.AddBinary(recorded, buildID, variant)
		if r.shelf != nil {
			b = r.shelf.exchange(key, b)
			r.Binaries[len(r.Binaries)-1] = b
		}
		r.binaries[key] = b
	}
	return r.binaries[key]
}

// AddBinary returns a new Binary, even if an equal one is known.
func (r *Registry) AddBinary(recorded string, buildID []byte, variant string) *Binary {
	b := &Binary{Name: path.Base(locate.Undeleted(recorded)), number: uint64(len(r.Binaries)), files: r.Files}
	b.Request = locate.Request{Kind: locate.Binary, Path: recorded, BuildID: buildID, Variant: variant}
	if recorded == locate.VDSOPath {
		b.Request.Kind = locate.VDSO
	}
	r.Binaries = append(r.Binaries, b)
	return b
}

// IsCLibrary reports whether it is the C library or its loader. b may be nil.
func (b *Binary) IsCLibrary() bool {
	for _, prefix := range []string{"libc.so", "libc-", "libpthread", "ld-"} {
		if b != nil && strings.HasPrefix(b.Name, prefix) {
			return true
		}
	}
	return false
}

// Open returns the parsed file, or why there is none. It is safe for concurrent use.
func (b *Binary) Open() (*objfile.File, error) {
	b.once.Do(func() {
		b.file, b.err = b.files.Find(b.Request, b.accept)
		if b.err != nil {
			b.object = nil
		}
		b.isOpen.Store(b.err == nil)
	})
	return b.object, b.err
}

// Source returns the names, lines and inlined calls of the binary's code, from
// wherever they are kept. It is empty if the binary cannot be opened.
func (b *Binary) Source() debuginfo.Source {
	object, err := b.Open()
	if err != nil {
		return &debuginfo.Table{}
	}
	if b.debug.Load() == nil {
		b.debug.CompareAndSwap(nil, newDebugData(b, object))
	}
	return b.debug.Load()
}

// File returns the file that Open parsed, or nil.
func (b *Binary) File() *locate.File {
	_, _ = b.Open() // the error shows as nil
	return b.file
}

func (b *Binary) accept(f *locate.File) (err error) {
	b.object, err = f.Object()
	if err != nil {
		return err
	}
	if b.object.IsDebugOnly() {
		return fmt.Errorf("%s is only its debug file, which does not say where its code was mapped", f.Path)
	}
	want := b.Request.BuildID
	if len(want) > 0 && !b.object.HasBuildID(want) {
		found := describeID(b.object.BuildID)
		return fmt.Errorf("%w: the recording has build id %x, and %s has %s", ErrOtherBuild, want, f.Path, found)
	}
	if len(want) == 0 && f.Path != b.Request.Path && f.Path == locate.Undeleted(b.Request.Path) {
		return fmt.Errorf("%w: it was replaced while the program ran", ErrOtherBuild)
	}
	return nil
}

func describeID(id []byte) string {
	if len(id) == 0 {
		return "none"
	}
	return fmt.Sprintf("%x", id)
}

// Names reports whether the file has a symbol for the code at a file offset.
func (b *Binary) Names(offset uint64) bool { return b.SymbolAt(offset) != "" }

// SymbolAt returns the name of the symbol at a file offset, or "".
func (b *Binary) SymbolAt(offset uint64) string {
	object, err := b.Open()
	if err != nil {
		return ""
	}
	addr, mapped := object.Addr(offset)
	if symbol, named := b.Source().Symbol(addr); mapped && named {
		return symbol.Name
	}
	return ""
}

// Address returns the link-time address of a symbol, if the file defines it. All processes share one search.
func (b *Binary) Address(symbol string) (addr uint64, defined bool) {
	known, searched := b.addresses.Load(symbol)
	if !searched {
		if object, err := b.Open(); err == nil {
			addr = object.Addresses(symbol)[symbol]
		}
		known, _ = b.addresses.LoadOrStore(symbol, addr)
	}
	return known.(uint64), known.(uint64) != 0
}
