package image

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Program is the identity of a process from a fork or an exec up to the next exec.
type Program struct {
	// Number is its place in Registry.Programs, and so comes after its parent's.
	Number int32
	PID    int32
	Name   string
	// Parent forked or executed it. It is nil if that was before the recording.
	Parent     *Program
	Start, End uint64            // 0 if outside the recording
	Runtime    *runtimes.Runtime // nil if none was recognised
	// Engines has the runtimes that it has mapped as libraries, whether it uses them or not.
	Engines runtimes.List
	// Launched marks the one that the recorder started.
	Launched bool
	// Command is nil unless a pack holds it.
	Command []string
	// Feeds holds what it made or inherited, in order.
	Feeds []*Feed
	// latest starts a list of its mappings, whose older part it shares with its parent.
	latest *Mapping
}

// maxInherited bounds the feeds that a long chain of forks hands down.
const maxInherited = 16

// Inherit gives a forked program what its parent has.
func (p *Program) Inherit(parent *Program) {
	p.Runtime, p.Engines, p.latest = parent.Runtime, parent.Engines, parent.latest
	p.Feeds = slices.Clip(parent.Feeds[max(len(parent.Feeds)-maxInherited, 0):])
}

// Map adds a mapping.
func (p *Program) Map(m Mapping) {
	m.earlier = p.latest
	p.latest = &m
}

// Mappings visits what it mapped or inherited, from the latest back.
func (p *Program) Mappings(visit func(*Mapping) bool) {
	m := p.latest
	for m != nil && visit(m) {
		m = m.earlier
	}
}

// Thread is the identity of a thread.
type Thread struct {
	Program    *Program
	TID        int32
	Name       string
	Earlier    []model.FormerName
	Start, End uint64 // 0 if outside the recording
}

// Role returns what the thread does if it is one of its runtime's own, or else "".
func (t *Thread) Role() string {
	if r := t.Program.Runtime; r != nil && r.ThreadRole != nil {
		return r.ThreadRole(t.Name)
	}
	return ""
}

// Mapping is a range of addresses that has shown a binary's code, from Offset on, since Time.
type Mapping struct {
	Binary                   *Binary
	Start, End, Offset, Time uint64

	earlier *Mapping
}

// Feed is a source of names, such as a dump or a map, as one program's.
type Feed struct {
	Request locate.Request
	Program *Program
	// Time is when the program announced it, or 0.
	Time uint64
	// Runtimes parses its names, with its own runtime's grammar first.
	Runtimes runtimes.List
	Catalog  *jitcode.Catalog // nil with Err
	Err      error
	// Untimed says why a dump's times are not those of the recording.
	Untimed string
	// Superseded marks a map that a later program with the same pid rewrote.
	Superseded bool
	// Summary is set if the Catalog has only the sampled code.
	Summary *Summary
}

// Parse takes the name of some code apart, and adds what a reader has found out about it.
func (f *Feed) Parse(code *jitcode.Code) runtimes.Name {
	details := code.Details()
	if details == nil {
		return f.Runtimes.Parse(code.Name()).WithTier(code.Tier())
	}
	name := f.ParseFunction(details.Function)
	name.Tier = cmp.Or(details.Tier, name.Tier)
	// A name of no known form is taken for the program's, unless its reader knows better.
	if name.Runtime == nil && name.Tier == runtimes.Stub {
		name.Managed = false
	}
	return name
}

// ParseFunction is Parse for a function of a feed of facts.
func (f *Feed) ParseFunction(number int32) runtimes.Name {
	function := &f.Catalog.Book().Functions[number]
	name := f.Runtimes.Parse(function.Symbol)
	name.File, name.Line = cmp.Or(function.File, name.File), cmp.Or(name.Line, function.Line)
	return name
}

// Summary is what a pack knows of the code that it left out of a feed.
type Summary struct {
	Callees map[Call]string
	Loads   []model.Compilation
	// Screened is set if the names hold no private patterns.
	Screened bool
}

// Call is an address that some code calls or jumps to.
type Call struct {
	From *jitcode.Code
	To   uint64
}
