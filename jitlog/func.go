package jitlog

import (
	"errors"
	"fmt"
	"math"
	"unsafe"
)

// Func is a compiled function. Only Name and Code are required.
//
// A Log keeps no reference to its slices, but notes in it what a later Move needs. One
// Func must therefore not be passed to two calls at once.
type Func struct {
	// Name is what profiles show. A line break or NUL in it becomes a space.
	Name string
	// Code is the machine code.
	Code []byte
	// Addr is where the code runs, if that is not where Code lies.
	Addr uintptr

	// File is the source file, best as an absolute path.
	File string
	// Lines is the line table, in order of Offset.
	// Where a call was inlined, it has the lines of the innermost function.
	Lines []Line
	// Inlined lists the calls that were inlined, in any order.
	Inlined []Inline

	// Tier names the compiler that made the code. Profiles rank "interpreter", "baseline",
	// "mid-tier" and "optimized", count a "stub" as the runtime's, and show any other name as it is.
	// Add "-osr" for code that is entered in a running loop.
	Tier string

	// Unwind is a table from [Frame.AppendTable], or any .eh_frame followed by
	// a 20-byte .eh_frame_hdr, encoded as if it lay at the code's address plus
	// its size rounded up to 8. Without one, profilers follow the frame pointer.
	Unwind []byte
	// Room is how many bytes after the code will hold no other function. perf
	// can read Unwind only if this is at least len(Unwind)+7; jitscope needs none.
	Room int

	loaded placement
}

// Line gives the source position of the code from Offset up to the next Line.
type Line struct {
	Offset int    // from the start of the code
	Line   int    // from 1; 0 if the code has no source
	File   string // if it is not the Func's, as for inlined code
}

// Inline says that the code from Start up to End is the body of another function.
// It was inlined into the smallest Inline that holds it, or else into the Func.
// Of two with the same range, list the outer one first. A body in several pieces needs an Inline for each.
type Inline struct {
	Name       string // as in the function's own Func
	Start, End int    // from the start of the code
	CallLine   int    // of the call; 0 if it is not known
	CallFile   string // of the call, if it is not the Func's File
}

// A placement is what a dump knows about a function.
type placement struct {
	dump        *dumpFile
	index, addr uint64
	size, table int
}

// one views f as a slice, so that what is noted in it reaches the caller.
func one(f *Func) []Func {
	if f == nil {
		f = new(Func) // an error, not a panic in the runtime
	}
	return unsafe.Slice(f, 1)
}

func (f *Func) addr() uint64 {
	if f.Addr != 0 {
		return uint64(f.Addr)
	}
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(f.Code))))
}

// measure checks f, and returns a bound on the size of its records.
func (f *Func) measure() (int, error) {
	if f.Name == "" {
		return 0, errors.New("a function has no name")
	}
	if len(f.Code) == 0 {
		return 0, f.fault("it has no code")
	}
	if n := len(f.Unwind); n > 0 && (n <= tableHeaderSize || f.Unwind[n-tableHeaderSize] != 1) {
		return 0, f.fault("Unwind does not end with a 20-byte .eh_frame_hdr")
	}
	previous, longest := 0, len(f.File)
	for i := range f.Lines {
		line := &f.Lines[i]
		if line.Offset < previous || line.Offset > len(f.Code) || uint(line.Line) > math.MaxInt32 {
			return 0, f.fault(fmt.Sprintf("Lines[%d] is out of order, outside the code, or has an impossible number",
				i))
		}
		previous, longest = line.Offset, max(longest, len(line.File))
	}
	note, err := f.measureNote()
	if err != nil {
		return 0, err
	}
	const fixed = linesSize + unwindingSize + tableHeaderSize + loadSize + 1
	size := fixed + int64(len(f.Lines)+2)*int64(entrySize+longest+1) + int64(len(f.Name)) + int64(len(f.Code)) +
		int64(len(f.Unwind)) + note
	if size > maxRecordSize {
		return 0, f.fault("with its tables it is larger than 256 MiB")
	}
	return int(size), nil
}

func (f *Func) fault(why string) error { return fmt.Errorf("function %q: %s", f.Name, why) }
