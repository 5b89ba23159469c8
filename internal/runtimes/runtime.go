// Package runtimes says what jitscope can know about a language runtime. Each
// runtime has a package below this one, and package all lists them. No other
// package names a runtime.
package runtimes

import (
	"io"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
)

// Runtime describes one runtime. It needs a Name, and any other field may be zero.
// It does not change after start-up, so any goroutine may use it.
type Runtime struct {
	// Name is what messages call it. Packs store it, so it must stay as it is.
	Name string
	// Binaries are the starts of the base names of its executables and libraries.
	Binaries []string
	// FrameType is OpenTelemetry's word for its frames.
	FrameType string
	// Switch tells a user how to make it announce its code.
	Switch string
	// MostlyNative is set if it often runs no generated code, so that only samples show whether the Switch is needed.
	MostlyNative bool
	// Precompiled tells a user how to get names for its files of code that are not ELF.
	Precompiled string

	// Parse takes a symbol apart if it has this runtime's form.
	Parse func(symbol string) (Name, bool)
	// Plumbing reports whether a symbol in one of its binaries belongs to the interpreter.
	// The symbol is empty if it is not known.
	Plumbing func(symbol string) bool
	// Generated returns the name that its dumps have for a symbol in one of its binaries, or "".
	Generated func(symbol string) string
	// KnownCode returns the machine code behind a symbol, if the runtime always emits the same.
	KnownCode func(symbol, arch string, size uint64) []byte

	// ParseImage is Parse for code of its language that was compiled ahead of time into an ELF file.
	// It gets a symbol or the name of an inlined function, with its file if that is known.
	ParseImage func(symbol, file string) (Name, bool)
	// StandIn is set if it announces some code with the wrong extent. It returns the address that is shown and
	// unwound in place of a sampled one, which is mostly the same. at tells what was announced at an address.
	StandIn func(addr uint64, at func(uint64) jitcode.Finding) uint64
	// Gateway is set if its functions have a stack of their own. It describes the call that ends at an offset
	// in some generated code, if that call is made on the thread's stack.
	Gateway func(code *jitcode.Code, offset uint64) (Gateway, bool)

	// LineLimit is a sentence on what the lines of its generated code cannot tell.
	LineLimit string
	// OwnSource returns where a source file of its own library is installed, given the path of one of
	// its binaries. It returns "" for any other file, or a binary that does not tell.
	OwnSource func(binary, file string) string
	// LineEnds holds the characters besides LF that end a line of its source. CR LF is one end.
	LineEnds string
	// SourceRoots is set if it names source files by their package. It has patterns for the folders that hold those.
	SourceRoots []string
	// SourceMaps is set if its scripts can have source maps.
	SourceMaps bool
	// MemoryScripts are the starts of the names that it gives to source that is in no file.
	MemoryScripts []string
	// Command is the grammar of its command line.
	Command Command

	// TranslateMap returns the lines of a perf map for a log that it wrote in a map's place, or nil for any other file.
	TranslateMap func(io.Reader) []byte
	// Dumps is what sets its jitdumps apart.
	Dumps Dumps
	// SetUp is nil if no environment variable turns its output on.
	SetUp *SetUp
	// Asking is set if a running process writes its map on request.
	Asking *Asking
	// TurnOn is set if a running process can be made to write its dump and map. Its result undoes that,
	// and is nil if they were on already.
	TurnOn func(pid int32) (turnOff func() error, err error)
	// NewReader is set if its memory is read while it is recorded. OpenCode is then OpenFacts.
	NewReader func(*Process) Reader
	// NewFinder is set for a way of listing code that any program may use.
	NewFinder func(*Process) Finder
	// Step finds the callers of the frames that its reader has described.
	Step Stepper
	// Infer steps out of its generated code where no unwind table does. It needs no facts.
	Infer Inference
	// Engine is set if it is a part of other programs, and lists no code.
	Engine *Engine
	// OffStack is set if its frames are not on the thread's stack. Its reader is then a Teller.
	OffStack bool
	// ThreadRole returns what one of its own threads does, or "" for any other name.
	ThreadRole func(name string) string
	// ChainedThreads has the starts of the names of those that run only native code with frame pointers.
	ChainedThreads []string
	// NativeRoles tells the functions of its collector and compiler.
	NativeRoles Roles
	// OpenCode opens a further source of names for a process of this runtime.
	// Its error wraps fs.ErrNotExist if the process has none.
	OpenCode func(files locate.Locator, pid int32) (locate.Request, *jitcode.Catalog, error)
}

// NeedsStackCopies can end a Switch. It is left out for jitscope record, which copies stacks anyway.
const NeedsStackCopies = ", and record with " + model.CopyFlag

// Dumps describes a runtime's jitdumps.
type Dumps struct {
	// Mark, if not 0, fills the pad in their header.
	Mark uint32
	// Dialect applies to the dumps that have the Mark.
	Dialect jitcode.Dialect
	// SeveralWriters is set if writers that share no lock append to one dump.
	SeveralWriters bool
	// GarbledNames is the advice for a writer that is known to overwrite file names in line tables.
	GarbledNames string
	// ForkAdvice is the advice for a writer whose buffer a fork is known to duplicate.
	ForkAdvice string
	// Halt is set if the writer is known to stop in the middle of a record.
	Halt *Halt
}

// Halt describes the record at which a runtime stops writing its dump.
type Halt struct {
	// Sign is some text near the start of that record.
	Sign        string
	Effect, Fix string
}

// Asking is how a running process is made to write its map. Such a map says
// what was there at that moment, so its growth tells no times.
type Asking struct {
	// Ask returns once the map is written.
	Ask func(pid int32) error
	// Reclaims reports whether a native symbol is part of freeing code, which outdates a map.
	Reclaims func(symbol string) bool
	// Code, Subject and Fix make up the warning if it fails.
	Code, Subject, Fix string
}
