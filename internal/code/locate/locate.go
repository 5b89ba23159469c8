// Package locate turns what a recording says about a file into an open file.
// No other package opens a recorded path.
package locate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/jitscope/jitscope/internal/format/objfile"
)

// Kind says what a file is wanted for.
type Kind uint8

// The kinds.
const (
	Binary Kind = iota
	Dump
	PerfMap
	KernelSymbols // in the form of /proc/kallsyms
	VDSO
	DebugFile
	Source
	Facts     // what a reader took from a runtime's memory
	Script    // a Source that is read only for its source map, and may be larger
	SourceMap // Path is where its Script was found
)

// Request describes a wanted file.
type Request struct {
	Kind    Kind
	Path    string // as recorded
	BuildID []byte // if recorded
	// Variant keeps apart Binaries of one path that are known to differ.
	Variant string
	// PID is the process that wrote a Dump or PerfMap, as the recording numbers it.
	PID int32
	// Started is when that process started, if known. An older map is not its own.
	Started time.Time
	// Aliases are other paths that the file may have had.
	Aliases []string
	// Functions are those sampled in a Source whose names it should hold.
	Functions []string
	// Roots, if not nil, says that a Source's Path is that of its package, and where projects keep such paths.
	// Each is a pattern for filepath.Glob.
	Roots []string
	// Installed is where a runtime keeps a Source of its own. The user's file of the same name is then another.
	Installed string
	// Link is the name by which the file at Path refers to its DebugFile or SourceMap, if it does.
	Link string
	// Anchor is a kernel symbol and its address, which change with every boot.
	Anchor     string
	AnchorAddr uint64
}

// File is an open file. It stays open until its Locator is closed.
type File struct {
	io.ReaderAt
	Size    int64  // only an upper bound for the running kernel's symbols
	Path    string // where it was found
	ModTime time.Time
	// Private is set if some users may not read it.
	Private bool
	// Vouched marks a Source that the user has named the folder of, or that a pack holds,
	// and KernelSymbols that the recording holds.
	Vouched bool
	// SameBuild marks a file that was found by the recorded build id.
	SameBuild bool
	// Edited marks a Source that was known to have changed when it was packed.
	Edited bool
	// Growth says when a PerfMap reached its sizes, if the recorder watched it.
	Growth []Growth
	// Memo, if not nil, can keep the running kernel's symbols for later runs.
	Memo *Memo
	// Parsed, if not nil, keeps a Binary's tables for whoever finds it next.
	Parsed *atomic.Pointer[objfile.File]

	content []byte // of one that is in memory
}

// InMemory returns a File with the given content.
func InMemory(path string, content []byte) *File {
	return &File{ReaderAt: bytes.NewReader(content), Size: int64(len(content)), Path: path, content: content}
}

// Content returns the whole file. Callers bound its size, and do not change the result.
func (f *File) Content() ([]byte, error) {
	if f.content != nil {
		return f.content, nil
	}
	content := make([]byte, f.Size)
	_, err := io.ReadFull(f.Reader(), content)
	return content, err
}

// Text returns up to so many bytes. It shares what a file has in memory, so its Content must not be changed.
func (f *File) Text(most int64) (string, error) {
	var err error
	content := f.content
	if content == nil {
		content = make([]byte, min(f.Size, most))
		_, err = io.ReadFull(f.Reader(), content)
	}
	return unsafe.String(unsafe.SliceData(content), min(int64(len(content)), most)), err
}

// Reader returns a new sequential reader of the whole file.
func (f *File) Reader() *io.SectionReader { return io.NewSectionReader(f, 0, f.Size) }

// Locator finds files. It is safe for concurrent use.
type Locator interface {
	// Find returns the first candidate for which accept, if not nil, returns nil.
	// Its error wraps fs.ErrNotExist only if there was no candidate at all.
	Find(r Request, accept func(*File) error) (*File, error)
	io.Closer
}

// Chain tries each Locator in turn.
type Chain []Locator

// Final is the answer of a Locator that knows the file's fate. A Chain asks no further.
type Final struct{ Err error }

func (f Final) Error() string { return f.Err.Error() }
func (f Final) Unwrap() error { return f.Err }

// KeptSuffix follows a recording's name in that of the folder with the files that were kept for it.
const KeptSuffix = ".files"

// Find implements Locator.
func (c Chain) Find(r Request, accept func(*File) error) (*File, error) {
	failure := fs.ErrNotExist
	for _, l := range c {
		f, err := l.Find(r, accept)
		if err == nil {
			return f, nil
		}
		failure = moreTelling(failure, err)
		if errors.As(err, &Final{}) {
			break
		}
	}
	return nil, failure
}

// Close implements Locator.
func (c Chain) Close() (err error) {
	for _, l := range c {
		err = errors.Join(err, l.Close())
	}
	return err
}

// Refusal is why a file that was found is not used.
type Refusal struct {
	Path string
	Err  error
}

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }

// moreTelling prefers the first reason for which an existing file was refused.
func moreTelling(first, second error) error {
	if errors.Is(first, fs.ErrNotExist) {
		return second
	}
	return first
}

// OpenRegular opens a regular file, and refuses anything whose opening or
// reading could block or have an effect, such as a FIFO or a device.
func OpenRegular(path string, followLink bool) (*os.File, fs.FileInfo, error) {
	stat := os.Lstat
	if followLink {
		stat = os.Stat
	}
	before, err := stat(path)
	if err != nil {
		return nil, nil, err
	}
	if before.Mode()&fs.ModeSymlink != 0 {
		return nil, nil, fmt.Errorf("%s is a symbolic link", path)
	}
	if !before.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	f, err := os.OpenFile(path, os.O_RDONLY|openNonblocking, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil || !os.SameFile(before, info) {
		_ = f.Close()
		return nil, nil, fmt.Errorf("%s was replaced while it was opened", path)
	}
	return f, info, nil
}

// Object parses the file as ELF.
func (f *File) Object() (*objfile.File, error) {
	if f.Parsed != nil && f.Parsed.Load() != nil {
		return f.Parsed.Load(), nil
	}
	object, err := objfile.Open(f, f.Size)
	if f.Parsed != nil {
		f.Parsed.Store(object)
	}
	return object, err
}
