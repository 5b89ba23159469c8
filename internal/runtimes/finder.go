package runtimes

import "github.com/jitscope/jitscope/internal/format/objfile"

// Finder reads a list of generated code that any program may keep. It works beside the Reader
// of the process's runtime, if there is one, under the same rules and into the same journal.
type Finder interface {
	// HasList reports whether the process keeps such a list.
	HasList() bool
	// Code is Reader.Code.
	Code(addr uint64)
}

// Finder returns the runtime that has a NewFinder, or nil.
func (l List) Finder() *Runtime {
	return l.first(func(r *Runtime) bool { return r.NewFinder != nil })
}

// HostsOthers reports whether the generated code in a process of r, which may be nil, is likely another JIT's.
func (r *Runtime) HostsOthers() bool { return r == nil || r.OffStack }

// MappedFile is a place in an ELF file.
type MappedFile struct {
	Object *objfile.File
	Name   string // the base name
	Addr   uint64 // at link time
}

// Idle is a Reader that reads nothing. Others embed it for the methods that they do not need.
type Idle struct{}

// Begin implements Reader.
func (Idle) Begin() error { return nil }

// Code implements Reader.
func (Idle) Code(uint64) {}

// Ran implements Reader.
func (Idle) Ran(uint64) {}

// Object implements Reader.
func (Idle) Object(uint64) {}

// ThreadName implements Reader.
func (Idle) ThreadName(int32, string) string { return "" }

// Finish implements Reader.
func (Idle) Finish(int, int) {}

// KeepBytes is Reader.Ran for code that does not change. It notes the machine code at an address, once.
func (p *Process) KeepBytes(addr uint64) {
	code := p.Journal.At(addr)
	if code == nil || code.Details().Bytes != nil {
		return
	}
	if bytes := p.Memory.Bytes(code.Addr, code.Size); bytes != nil {
		p.Journal.AddBytes(code.Number, bytes)
	}
}
