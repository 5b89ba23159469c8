package model

// Kind says where code comes from.
type Kind uint8

// The kinds. Truncated is only the root under which cut stacks gather.
const (
	Unknown Kind = iota
	JIT
	Native
	Kernel
	Truncated
)

// String returns the kind as outputs spell it.
func (k Kind) String() string {
	return [...]string{"unknown", "jit", "native", "kernel", "truncated"}[k]
}

// Level ranks the tiers of all runtimes on one scale.
type Level uint8

// The levels. Unranked is for code that is not JIT code, or whose tier is not known.
const (
	Unranked Level = iota
	Interpreted
	Baseline
	MidTier
	Optimized
	Stub
)

// Tier is a runtime's way of running a function.
type Tier struct {
	Name  string
	Level Level
}

// OSRSuffix ends the tier's name of a Compilation for on-stack replacement, which is entered in a running loop.
const OSRSuffix = "-osr"

// TruncatedSite is the index in Sites, and in Frames, of the root of every cut stack.
const TruncatedSite = 0

// Site is one place in some code. In a caller it is the last byte of the call instruction.
type Site struct {
	Kind   Kind
	Module int32 // or None
	Symbol int32 // or None
	// Offset counts from the function's start in JIT code. It is the link-time
	// address in a readable ELF file, the file offset in another, and the
	// distance from its module's start in the kernel. It is 0 if it is not known.
	Offset uint64
	// Frame is the first of FrameCount frames: the symbol's own, then those inlined into it.
	Frame, FrameCount int32
}

// Frame is a function's activation at a site.
type Frame struct {
	Site     int32
	Function int32
	Depth    int32  // of inlining; 0 for the symbol's own frame
	Symbol   string // as the runtime or the file spells it; empty if unknown
	File     string
	Line     int32
	Column   int32
}

// Function is what people count by: all tiers and copies of a piece of source.
type Function struct {
	Name string // empty if unknown
	// Label is never empty and is unique in the profile: the name, and as much more as that takes.
	Label        string
	Variant      string // tells overloads, and static functions of one name, apart
	Tier         string // only if tiers are split
	File         string
	Line, Column int32 // of its start
	Kind         Kind
	Module       int32 // of the first copy seen, or None
	Managed      bool  // written in the runtime's language
	Plumbing     bool  // an interpreter's own code, which only leads from one function to the next
	// Role is Collector or Compiler for a native function of those, and else empty.
	Role string
}

// Symbol is one compiled version of a function.
type Symbol struct {
	Name     string
	Function int32
	Module   int32
	Tier     Tier
	// Addr is where JIT code was first loaded. For other code it counts as Site.Offset does.
	Addr, Size uint64
	Time       uint64 // of its compilation; 0 if unknown
}

// Module is a binary, the kernel, or a runtime's dump or map.
type Module struct {
	Kind    Kind
	Name    string
	Path    string // as recorded
	BuildID []byte
	Arch    string // as uname -m; empty if unknown
	Base    uint64 // link-time address of the first segment
	// Code is the first executable segment of a binary, from the start of its page. It is zero if it is not known.
	Code Segment
	// FrameType is OpenTelemetry's word for the runtime of JIT code, if it has one.
	FrameType string
	// LineLimit is a sentence on what the lines of its runtime cannot tell, if there is such a limit.
	LineLimit string
	// Private marks a binary that some users may not read.
	Private bool
	// FromMemory marks what a reader took from a runtime. That is only the code that it met in samples.
	FromMemory bool
}

// Segment is a part of a file, at its link-time address.
type Segment struct{ Addr, Offset, Size uint64 }

// Compilation is some code that a runtime announced. Unless its function was
// sampled, it has only a Process, Time, Size and Tier.
type Compilation struct {
	Process      int32
	Time, Size   uint64
	Name, File   string
	Variant      string // tells overloads apart
	Line, Column int32
	Tier         Tier
	Managed      bool
}

// Position is a place in a source file.
type Position struct {
	File string
	Line int32
}

// Code reads more about sampled symbols than the tables hold. It is safe for concurrent use.
type Code interface {
	// Bytes returns a symbol's machine code, or an error that says why there is none.
	Bytes(symbol int32) ([]byte, error)
	// Positions returns where the code at an offset from a symbol's start comes
	// from: its place in the symbol itself, then in each inlined function.
	Positions(symbol int32, offset uint64) []Position
	// Target names the function at addr as seen from a symbol, or returns "".
	Target(symbol int32, addr uint64) string
	// Compilations visits the loads of every dump that has times.
	Compilations(visit func(Compilation))
}

// Category names the tier or kind of the code at a site.
func (p *Profile) Category(site int32) Tier {
	s := &p.Sites[site]
	if s.Symbol != None && p.Symbols[s.Symbol].Tier.Name != "" {
		return p.Symbols[s.Symbol].Tier
	}
	return Tier{Name: s.Kind.String()}
}
