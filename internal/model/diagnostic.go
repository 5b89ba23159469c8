package model

// Diagnostic says what a profile lacks, and what to do about it.
type Diagnostic struct {
	Code    string // stable, and a heading in docs/troubleshooting.md
	Path    string // the file at fault; may be empty
	Message string
	Fix     string
	Samples int   // how many are affected; 0 if that cannot be told
	Weight  int64 // their Profile.FineWeight
	Cause   int32 // its number in Profile.CauseOf, or 0 if it is not about sites
}

// Cut says why a stack ends before its root.
type Cut uint8

// The causes.
const (
	NotCut Cut = iota
	CutDepthLimit
	CutFramePointer
	CutUserPartMissing
	CutStackCopy
	CutMissingFile
	CutNoUnwindInfo
	CutOtherStack
	CutWrongRule
	CutBranchStack
	CutArchitecture
	CutEmptyCopy
	cutCount
)

// IsCut reports whether a stored number is one of the causes, or NotCut. Packs store them, so new ones go last.
func IsCut(n uint32) bool { return n < uint32(cutCount) }

// Explain returns the cause in words, and the way to avoid it.
func (c Cut) Explain() (cause, fix string) {
	texts := [cutCount][2]string{
		CutDepthLimit: {
			"deeper than the kernel's callchain limit",
			"raise the sysctl kernel.perf_event_max_stack",
		},
		CutFramePointer: {
			"code without frame pointers",
			"record with --call-graph dwarf (jitscope record: --stacks auto), or build with -fno-omit-frame-pointer",
		},
		CutUserPartMissing: {
			"the user part of the stack was not recorded",
			"record with -g or --call-graph dwarf, and a larger buffer (-m) if records were lost",
		},
		CutStackCopy: {
			"deeper than the recorded stack copy",
			"record a larger copy, such as --call-graph dwarf,65528",
		},
		CutMissingFile: {
			"a binary with the unwind tables is missing",
			"put it in a folder given with --symbol-dir",
		},
		CutNoUnwindInfo: {
			"code with neither unwind tables nor frame pointers",
			"turn on the runtime's jitdump, or build with unwind tables",
		},
		CutOtherStack: {
			"the callers are on another stack, such as a coroutine's or a signal handler's",
			"build with frame pointers, and record with -g or jitscope record",
		},
		CutWrongRule: {
			"an unwind table that does not fit the stack",
			"make sure that the binaries are the recorded ones, or record with -g",
		},
		CutBranchStack: {
			"deeper than the CPU's branch stack",
			"record with --call-graph dwarf",
		},
		CutArchitecture: {
			"stack copies of code that is neither x86-64 nor arm64",
			"record with -g",
		},
		CutEmptyCopy: {
			"the kernel could not copy the stack, as when its top page is new or the thread is ending",
			"nothing, for a few samples; for many, turn off swap, or record with frame pointers too (--stacks auto)",
		},
	}
	return texts[c][0], texts[c][1]
}
