package runtimes

import (
	"fmt"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/model"
)

// Process is a running process, as its Reader has it.
type Process struct {
	PID int32
	// Memory is untrusted, and may be half written. Within a round it gives the same bytes again.
	Memory  *memory.Memory
	Journal *jitcode.Journal
	// Addresses returns where the symbols of one of the runtime's binaries are in memory, by the start
	// of that binary's name. It returns nil while no such binary is mapped.
	Addresses func(binary string, symbols ...string) map[string]uint64
	// SymbolSize returns the size of a symbol in such a binary, or 0.
	SymbolSize func(binary, symbol string) uint64
	// Defined returns where a symbol is in each binary that defines it.
	Defined func(symbol string) []uint64
	// FileAt returns the ELF file whose code is at an address, even if it is mapped as data. The result may be zero.
	FileAt func(addr uint64) MappedFile
	// IsGenerated reports whether an address is in executable memory that no file backs.
	IsGenerated func(addr uint64) bool
	// InnerTID returns a thread's id as the process sees it.
	InnerTID func(tid int32) int32
	// SetUp writes to memory. It is nil unless jitscope launched the process, and may set runtimes up.
	SetUp func(addr uint64, value []byte) error
	// HasCopies is set if samples have stack copies.
	HasCopies bool
	// NoSource is set if no source text may be written down.
	NoSource bool
	Warn     func(model.Diagnostic)
}

// Reader turns the memory of one process into facts, for the samples of each round. It only reads, and takes
// names, positions and code, never the program's data. It belongs to one goroutine, and lives as long as the program.
type Reader interface {
	// Begin starts a round, which may have no samples. An Unreadable error ends the reading.
	Begin() error
	// Code makes sure that the journal has whatever generated code is at an address, and its span there.
	Code(addr uint64)
	// Ran is told of the address at which a sample interrupted generated code.
	Ran(addr uint64)
	// Object is Code for one of the runtime's own objects, which its Stepper has found in a frame.
	Object(addr uint64)
	// ThreadName returns a thread's whole name, or "". shortName is the kernel's.
	ThreadName(tid int32, shortName string) string
	// Finish is called after the last round. Of so many samples in generated code, some were deeper than their copy.
	Finish(samples, tooDeep int)
}

// Unreadable says why a process's memory is not read, and what would change that.
type Unreadable struct{ Cause, Fix string }

func (u *Unreadable) Error() string { return u.Cause }

// FactsName returns the base name of a process's facts.
func FactsName(pid int32) string { return fmt.Sprintf("jit-%d.facts", pid) }

// OpenFacts is Runtime.OpenCode for a runtime with a Reader.
func OpenFacts(files locate.Locator, pid int32) (locate.Request, *jitcode.Catalog, error) {
	request := locate.Request{Kind: locate.Facts, Path: FactsName(pid), PID: pid}
	f, err := files.Find(request, nil)
	if err != nil {
		return request, nil, err
	}
	book, err := jitcode.ReadBook(f)
	if err != nil {
		return request, nil, err
	}
	return request, &book.Catalog, nil
}
