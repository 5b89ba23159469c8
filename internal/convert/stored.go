package convert

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// maxStoredCode bounds the code that the names in a recording may claim to cover.
const maxStoredCode = 4 << 30

// storedNames is a locate.Locator for the names that a recording holds itself, as simpleperf's do.
type storedNames struct {
	info *perfdata.Info
	used atomic.Uint64
}

// Find implements locate.Locator.
func (s *storedNames) Find(r locate.Request, accept func(*locate.File) error) (f *locate.File, err error) {
	switch r.Kind {
	case locate.Binary, locate.VDSO:
		f, err = s.binary(r)
	case locate.KernelSymbols:
		f, err = s.kernel()
	default:
		err = fs.ErrNotExist
	}
	if err == nil {
		err = accept(f)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (s *storedNames) binary(r locate.Request) (*locate.File, error) {
	stored := s.info.Symbols[r.Path]
	if stored == nil {
		return nil, fs.ErrNotExist
	}
	code := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: stored.Addr}
	code.Off = min(stored.Offset, maxStoredCode)
	for _, symbol := range stored.Symbols {
		code.Filesz = max(code.Filesz, min(symbol.Addr+symbol.Size-stored.Addr, maxStoredCode))
	}
	if s.used.Add(code.Off+code.Filesz) > maxStoredCode {
		return nil, fmt.Errorf("the recording's names are past the limit of %d GiB of code", maxStoredCode>>30)
	}
	code.Memsz = code.Filesz
	sketch := objfile.Sketch{
		Type: elf.ET_DYN, Machine: objfile.Machine(s.info.Arch), BuildID: r.BuildID,
		Segments: []elf.Prog64{code}, Symbols: stored.Symbols,
	}
	f := &locate.File{Path: r.Path}
	f.ReaderAt, f.Size = sketch.Hollow()
	return f, nil
}

func (s *storedNames) kernel() (*locate.File, error) {
	stored := s.info.Symbols[perfdata.KernelPath]
	if stored == nil {
		return nil, fs.ErrNotExist
	}
	// Of two lines at one address the later wins, so the ends come first.
	var ends, starts []byte
	for _, symbol := range stored.Symbols {
		ends = fmt.Appendf(ends, "%016x a .end\n", symbol.Addr+symbol.Size)
		starts = fmt.Appendf(starts, "%016x t %s\n", symbol.Addr, symbol.Name)
	}
	f := locate.InMemory(stored.Path, append(ends, starts...))
	f.Vouched = true
	return f, nil
}

// Close implements locate.Locator.
func (*storedNames) Close() error { return nil }
