package runtimes

import (
	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// Teller is the Reader of an interpreter that keeps its frames outside the thread's stack.
type Teller interface {
	// Catch reads a thread's frames just after a sample, for a later Tell. Not every sample has one.
	// The times are on the samples' clock.
	Catch(tid int32, sampled, now uint64)
	// Tell returns a sample's frames, from leaf to root. They are valid until the next call.
	Tell(*Sample) []facts.Frame
	// StubAt recognises generated code that the runtime always emits the same. The result is zero for any other.
	StubAt(addr uint64, arch string) KnownPlace
}

// KnownPlace is an offset in some machine code.
type KnownPlace struct {
	Code   string
	Offset uint64
}

// Sample is a sample whose native stack has been walked.
type Sample struct {
	TID int32
	// Time is when it was taken, and Now when this round began.
	Time, Now uint64
	// Blocked is set if it was taken as the thread left its CPU.
	InKernel, Blocked bool
	// Levels has the user frames, from the leaf on. Cut is set if there are further ones.
	Levels []Level
	Cut    bool
	// Arch is nil without a stack copy. The only Level then has no registers.
	Arch *unwind.Arch
	// Word reads from the copy.
	Word func(addr uint64) (value uint64, ok bool)
}

// Level is a native frame.
type Level struct {
	// PC is a return address, unless the frame was interrupted.
	PC, SP uint64
	// Registers go by their DWARF numbers. Those that are not known are 0.
	Registers [32]uint64
	// Foreign is set if its code is from a file that is not the runtime's.
	Foreign bool
}
