// Package model is a converted profile: flat tables that refer to each other by
// index. Nothing changes a Profile once conversion has returned it.
package model

import (
	"iter"
	"sort"
	"time"
)

// None is the index of a row that does not exist.
const None = -1

// Profile is a whole recording, named. All strings in it are untrusted.
type Profile struct {
	Meta      Meta
	Events    []Event
	Processes []Process
	Threads   []Thread
	Samples   Samples

	// Stacks holds every frame as recorded. Its items are indexes into Sites.
	Stacks Tree
	// Calls is what views show: inlined frames have nodes of their own, and
	// plumbing may be left out. Its items are indexes into Frames.
	Calls Tree
	// CallOf gives the node of Calls for each node of Stacks.
	CallOf []int32

	Sites     []Site
	Frames    []Frame
	Functions []Function
	Symbols   []Symbol
	Modules   []Module

	Diagnostics []Diagnostic
	// CauseOf gives the Cause of the diagnostic that is about each site, or 0. It is nil if there is none.
	CauseOf []int32
	// Code and Sources read from the recording's files, until the conversion is closed.
	Code    Code
	Sources Sources
}

// Meta describes the recording.
type Meta struct {
	Title     string
	Command   []string
	Hostname  string
	OSRelease string
	Arch      string // as uname -m
	// Start and End are the times of the first and last sample.
	Start, End uint64
	// Wall is the date at Start, or zero if the recording does not tell.
	Wall time.Time
	// Event is the one that outputs show when they show only one.
	Event int
	Lost  uint64
	// Stacks is that of the Event.
	Stacks StackData
	// ProgramOnly is set if Select has left out the frames that are not the program's.
	ProgramOnly bool
}

// Event is what was sampled. The copies for a hybrid CPU's core types are one Event.
type Event struct {
	Name    string
	IsTime  bool // periods are nanoseconds
	OffCPU  bool // its samples stand for time spent blocked
	Samples int
	Period  uint64 // the sum over its samples
	// Varies is set if its samples differ in their periods.
	Varies bool
}

// Process is one program's life: an exec starts a new one.
type Process struct {
	PID        int32
	Name       string
	Parent     int32  // the process that forked or executed it, or None
	Start, End uint64 // 0 if outside the recording
	// Command is nil if it is not known.
	Command []string
}

// Thread is a thread of one Process.
type Thread struct {
	Process int32
	TID     int32
	Name    string // the last one; empty if unknown
	Earlier []FormerName
	// Role is what a runtime's own thread does, such as "collector". It is empty for the program's.
	Role       string
	Start, End uint64 // 0 if outside the recording
}

// FormerName is what a thread was called before time Until.
type FormerName struct {
	Until uint64
	Name  string
}

// NameAt returns the thread's name at a time.
func (t *Thread) NameAt(time uint64) string {
	if i := sort.Search(len(t.Earlier), func(i int) bool { return time < t.Earlier[i].Until }); i < len(t.Earlier) {
		return t.Earlier[i].Name
	}
	return t.Name
}

// Samples has a column for each field, in time order.
type Samples struct {
	Time   []uint64
	Period []uint64
	Stack  []int32 // the leaf's node in Stacks, or None
	Thread []int32
	Event  []uint16
	Cut    []Cut
}

// Len returns the number of samples.
func (s *Samples) Len() int { return len(s.Time) }

// Call returns the leaf of sample i in Calls, or None.
func (p *Profile) Call(i int) int32 {
	if stack := p.Samples.Stack[i]; stack != None {
		return p.CallOf[stack]
	}
	return None
}

// SitesOf visits the sites of a call's stack, from the leaf to the root. Each stands for its inlined frames too.
func (p *Profile) SitesOf(call int32) iter.Seq[int32] {
	return func(visit func(int32) bool) {
		var inner *Frame
		for node := call; node != None; node = p.Calls.Parent[node] {
			frame := &p.Frames[p.Calls.Item[node]]
			isNew := inner == nil || inner.Site != frame.Site || inner.Depth <= frame.Depth
			if isNew && !visit(frame.Site) {
				return
			}
			inner = frame
		}
	}
}
