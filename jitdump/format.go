// Package jitdump reads and writes jitdump files, in which a runtime tells a
// profiler the name, address and bytes of each function that it compiles.
//
// The package is literal: it reports what a file says, and corrects no
// writer's quirks. A runtime that wants to log its code should use package
// jitlog, which also takes care of the file, the clock and the marker mapping.
package jitdump

import "strconv"

const (
	magic      = 0x4A695444
	headerSize = 40
	prefixSize = 16

	// Sizes of the fixed part of each record's body.
	loadSize      = 40
	moveSize      = 48
	debugSize     = 16
	entrySize     = 16
	unwindingSize = 24

	// repeatedName, as a line entry's file, stands for the previous entry's.
	repeatedName = "\xff"

	// maxRecordSize is far above any function; a larger size is damage.
	maxRecordSize = 256 << 20
)

// FlagCounterTime marks a file whose record times are raw ticks of the CPU's
// counter, not CLOCK_MONOTONIC nanoseconds.
const FlagCounterTime = 1

// Header starts a file.
type Header struct {
	BigEndian bool
	Version   uint32 // perf accepts only 1
	Machine   uint32 // as ELF's e_machine
	Pad       uint32 // has no meaning, but hints at the writer
	PID       uint32 // inside the writer's pid namespace
	Timestamp uint64 // often not on the records' clock
	Flags     uint64
}

// Type says what a record holds.
type Type uint32

// The record types. Readers must skip any other.
const (
	TypeLoad Type = iota
	TypeMove
	TypeDebugInfo
	TypeClose
	TypeUnwindingInfo
)

// String returns the type's name as the specification spells it.
func (t Type) String() string {
	if names := [...]string{"LOAD", "MOVE", "DEBUG_INFO", "CLOSE", "UNWINDING_INFO"}; t < Type(len(names)) {
		return names[t]
	}
	return "UNKNOWN_" + strconv.FormatUint(uint64(t), 10)
}

// Load announces a function. It lasts until other code covers its addresses.
type Load struct {
	PID, TID uint32
	VMA      uint64 // ignored by perf; normally equal to Addr
	Addr     uint64
	Index    uint64 // unique in the file; a Move refers to it
	Name     string
	Code     []byte
}

// Move gives a loaded function a new address.
type Move struct {
	PID, TID uint32
	VMA      uint64 // ignored by perf; normally equal to NewAddr
	OldAddr  uint64
	NewAddr  uint64
	Size     uint64
	Index    uint64
}

// DebugInfo is the line table of the function that is next loaded at Addr.
type DebugInfo struct {
	Addr    uint64
	Entries []DebugEntry
}

// DebugEntry gives the source position from Addr up to the next entry.
type DebugEntry struct {
	Addr          uint64 // some writers add 0x40
	Line          int32
	Discriminator int32 // V8 puts the column here
	File          string
}

// UnwindingInfo holds the call frame tables of the next Load.
type UnwindingInfo struct {
	// Data is an .eh_frame and an .eh_frame_hdr. perf wants the header last;
	// the specification puts it first.
	Data       []byte
	HeaderSize uint64
	MappedSize uint64
}
