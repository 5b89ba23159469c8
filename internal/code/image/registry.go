// Package image is the registry of all code that a recording touches: ELF
// files, what runtimes compiled, and the kernel. It numbers each place in them.
package image

import (
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Site is a place in some code. Unlike an address, it never changes its meaning.
type Site struct {
	Kind model.Kind
	// Anonymous marks an Unknown site in executable memory: JIT code without a name.
	Anonymous bool
	// Offset is from the start of Code, or the address in the kernel.
	Offset uint64
	Code   *jitcode.Code
	Log    *Log // that announced Code
	// Binary is the file mapped here. JIT code has one too if it lies inside a file, as V8's builtins do.
	Binary     *Binary
	FileOffset uint64
	Region     *Region  // of the kernel; may be nil
	Program    *Program // for an Unknown site
}

// Program is what is known of the JIT in one process.
type Program struct {
	Process int32
	Runtime *runtimes.Runtime // nil if none was recognised
	Logs    []*Log
	Sampled bool
	// Selected is false if the conversion leaves the process out. Forked is true if it began as a copy of its parent.
	Selected, Forked bool
	// Mappings holds every mapping of a binary that it made or inherited, in order.
	Mappings []Mapping
}

// Mapping is a range of addresses that has shown a binary's code, from Offset on, since Time.
type Mapping struct {
	Binary                   *Binary
	Start, End, Offset, Time uint64
}

// Log is a dump or map, as one process's.
type Log struct {
	Request locate.Request
	Program *Program
	Source  *jitcode.Source // nil with Err
	Map     *jitcode.Map    // nil for a dump
	Err     error
	// Untimed says why a dump's times could not be used.
	Untimed string
	// Superseded marks a map that a later program with the same pid rewrote.
	Superseded bool
}

// Registry holds the images and sites. One goroutine fills it; afterwards any may read it.
type Registry struct {
	Files    locate.Locator
	Sites    []Site
	Binaries []*Binary
	Programs []*Program // one for each of the profile's processes
	Logs     []*Log
	Kernel   Kernel
	// Watch, if set before the first site is added, gets each full batch of Sites, which it may keep.
	Watch func([]Site)
	// WatchKernel, if set, is called once Kernel is identified, if samples can fall in it.
	WatchKernel func()

	sites    siteIndex
	binaries map[binaryKey]*Binary
}

// NewRegistry returns a Registry that opens files through files.
func NewRegistry(files locate.Locator) *Registry {
	r := &Registry{Files: files, binaries: map[binaryKey]*Binary{}}
	r.Kernel.files = files
	r.Intern(Site{Kind: model.Truncated}) // model.TruncatedSite
	return r
}

// AddLog registers a program's dump or map.
func (r *Registry) AddLog(l *Log) {
	r.Logs, l.Program.Logs = append(r.Logs, l), append(l.Program.Logs, l)
}
