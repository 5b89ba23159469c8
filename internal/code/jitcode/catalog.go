// Package jitcode says which generated code lay where, and when. Dumps, maps and
// whatever else names such code are each a Source with a Catalog, so nothing
// downstream asks which kind it has.
//
// Codes can be read from any goroutine. Cursors, and the clock that they
// refine, belong to the goroutine that replays the recording.
package jitcode

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/jitdump"
)

// Source reads the details of its code on demand, since most code is never sampled.
// It is safe for concurrent use.
type Source interface {
	// Name returns the symbol as the runtime spells it.
	Name(*Code) string
	// Bytes returns the machine code, or an error that says why there is none.
	Bytes(*Code) ([]byte, error)
	// Lines returns the line table, in order.
	Lines(*Code) Lines
	// Unwinding returns the call frame tables, if there are any.
	Unwinding(*Code) (jitdump.UnwindingInfo, bool)
}

// Rank decides between two names for one address.
type Rank uint8

// The ranks, from the least trusted up. RankFile is that of a mapped binary's symbols.
const (
	RankMap Rank = iota
	RankFile
	RankDump
	RankFact
)

// Catalog lists the code of a Source, and what happened to it.
type Catalog struct {
	Source Source
	Rank   Rank
	// Path is where it was found.
	Path  string
	Codes []Code
	// Events is in the order in which they happened.
	Events []Event
	// Clock is nil if the events have exact times on the recording's clock.
	Clock Clock

	// Machine is an ELF machine, or 0 if the source does not say.
	Machine   uint32
	BigEndian bool
	// Grows is set if the replay adds to it. No other goroutine may use it until that has ended.
	Grows bool
	// NamesOnly is set if it has neither machine code nor lines.
	NamesOnly bool
	// Shared is set if several processes wrote to it. Writer is the one that began it, as it saw its pid.
	Shared bool
	Writer uint32
	// Damage describes the first unreadable part, if any.
	Damage error
	// Cut holds the code whose name may have lost its end.
	Cut map[*Code]bool

	index *index
}

// Code is one compiled function.
type Code struct {
	Catalog    *Catalog
	Addr, Size uint64
	Time       uint64 // 0 if unknown
	// Number tells the Source where the details are.
	Number int32
}

// Name is Source.Name.
func (c *Code) Name() string { return c.Catalog.Source.Name(c) }

// Bytes is Source.Bytes.
func (c *Code) Bytes() ([]byte, error) { return c.Catalog.Source.Bytes(c) }

// Lines is Source.Lines.
func (c *Code) Lines() Lines { return c.Catalog.Source.Lines(c) }

// Unwinding is Source.Unwinding.
func (c *Code) Unwinding() (jitdump.UnwindingInfo, bool) { return c.Catalog.Source.Unwinding(c) }

// Action is what an Event does.
type Action uint8

// The actions.
const (
	Load Action = iota
	Move
	Close
	Free
	// Unload removes whatever lies from Addr up to From. It has no Code.
	Unload
)

// Places reports whether the action puts code at an address.
func (a Action) Places() bool { return a == Load || a == Move }

// Event is a change to a process's code.
type Event struct {
	Time       uint64
	Addr, From uint64 // From is where moved code was
	Code       int32  // index into Codes
	PID        uint32 // as the writer saw it
	Action     Action
}

// end returns the address after the code of a load or move.
func (c *Catalog) end(e *Event) uint64 { return e.Addr + min(c.Codes[e.Code].Size, ^e.Addr) }

// sortEvents is needed because a runtime's threads write out of order.
func (c *Catalog) sortEvents() {
	byTime := func(a, b Event) int { return cmp.Compare(a.Time, b.Time) }
	if !slices.IsSortedFunc(c.Events, byTime) {
		slices.SortStableFunc(c.Events, byTime)
	}
}
