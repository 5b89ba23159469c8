package facts

import "github.com/jitscope/jitscope/internal/model"

const (
	magic   = "JSFACTS\n"
	version = 1
)

// The types of record. Readers skip those that they do not know.
const (
	functionRecord = 1 + iota
	codeRecord
	spanRecord
	bytesRecord
	freeRecord
	threadRecord
	callRecord
	sampleRecord
	scriptRecord
	tableRecord
)

// Record is one of the types below.
type Record interface {
	encode(*encoder) (kind uint64)
}

// Function is a function of the source. Functions are numbered from 0, in the order of their records.
type Function struct {
	// Symbol is spelled as in the runtime's perf map.
	Symbol string
	File   string
	Line   int32 // of its start, or 0
}

// Code is machine code or bytecode that lay at an address from a time on. Codes are numbered like functions.
type Code struct {
	Time, Addr, Size uint64
	Function         int32
	Tier             model.Tier
	// Notes mean something only to the runtime's own package, such as how large a frame is.
	Notes []uint64
}

// Span says where a range of offsets in some code comes from.
type Span struct {
	Code       int32
	Start, End uint64
	// Places has the position in the code's own function, and then in each one inlined there. It may be empty.
	Places []Place
}

// Place is a position in a function. A line or column of 0 is unknown.
type Place struct{ Function, Line, Column int32 }

// Bytes is the machine code of a Code.
type Bytes struct {
	Code  int32
	Bytes []byte
}

// Free says that some code was gone by a time.
type Free struct {
	Time uint64
	Code int32
}

// Thread gives a thread's whole name from a time on.
type Thread struct {
	Time uint64
	TID  int32
	Name string
}

// Frame is a frame that an interpreter keeps outside the thread's stack.
type Frame struct {
	Code   int32
	Offset uint64
	// Anchor is a stack address within the native frame that runs it.
	Anchor uint64
}

// Call is a Frame with its callers. Calls are numbered from 1, and the outermost has a Caller of 0.
type Call struct {
	Caller int32
	Frame
}

// Sample gives the innermost Call of the sample that was taken of a thread at a time.
type Sample struct {
	Time      uint64
	TID, Call int32
}

// Script is the text that ran under a file's name, if it holds a source map. A loader may have made it.
type Script struct {
	File string
	Text []byte // in UTF-8
}

// Table gives a Code its call frame information, as an .eh_frame that lay at an address.
// Without Bytes, it is the one of the latest record with that address.
type Table struct {
	Code  int32
	Addr  uint64
	Bytes []byte
}
