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

// Explain returns the cause in words, and the way to avoid it with the recorder that made the recording.
func (c Cut) Explain(m *Meta) (cause, fix string) {
	advice := cutAdvice[c]
	if m.ByRecord() && advice.record != "" {
		return advice.cause, advice.record
	}
	return advice.cause, advice.fix
}

// ByRecord reports whether jitscope record made the recording, so that perf's flags are of no use.
func (m *Meta) ByRecord() bool { return IsRecordCommand(m.Command) }

// IsRecordCommand reports whether a recording's command line is that of jitscope record.
func IsRecordCommand(words []string) bool {
	return len(words) >= 2 && words[0] == "jitscope" && words[1] == "record"
}

// cutAdvice has a fix for perf, and one for jitscope record where that differs.
var cutAdvice = [cutCount]struct{ cause, fix, record string }{
	CutDepthLimit: {
		cause: "deeper than the kernel's callchain limit",
		fix:   "raise the sysctl kernel.perf_event_max_stack",
	},
	CutFramePointer: {
		cause:  "code without frame pointers",
		fix:    "record with --call-graph dwarf, or build with -fno-omit-frame-pointer",
		record: "build with -fno-omit-frame-pointer, or record with stack copies (--stacks auto, the default)",
	},
	CutUserPartMissing: {
		cause:  "the user part of the stack was not recorded",
		fix:    "record with -g or --call-graph dwarf, and a larger buffer (-m) if records were lost",
		record: "nothing, for a few samples; if records were lost, sample less often (-F)",
	},
	CutStackCopy: {
		cause:  "deeper than the recorded stack copy",
		fix:    "record a larger copy, such as --call-graph dwarf,65528",
		record: "build with -fno-omit-frame-pointer; under --stacks auto, frame pointers lead on from there",
	},
	CutMissingFile: {
		cause: "a binary with the unwind tables is missing",
		fix:   "put it in a folder given with --symbol-dir",
	},
	CutNoUnwindInfo: {
		cause: "code with neither unwind tables nor frame pointers",
		fix:   "nothing, for a few samples; for many, turn on the runtime's jitdump, or build with unwind tables",
	},
	CutOtherStack: {
		cause:  "the callers are on another stack, such as a coroutine's or a signal handler's",
		fix:    "build with frame pointers, and record with -g or jitscope record",
		record: "build with -fno-omit-frame-pointer, and record with --stacks auto, the default",
	},
	CutWrongRule: {
		cause:  "an unwind table that does not fit the stack",
		fix:    "make sure that the binaries are the recorded ones, or record with -g",
		record: "make sure that the binaries are the recorded ones, or record with --stacks fp",
	},
	CutBranchStack: {
		cause:  "deeper than the CPU's branch stack",
		fix:    "record with --call-graph dwarf",
		record: "record with --stacks auto",
	},
	CutArchitecture: {
		cause:  "stack copies of code that is neither x86-64 nor arm64",
		fix:    "record with -g",
		record: "record with --stacks fp",
	},
	CutEmptyCopy: {
		cause:  "the kernel could not copy the stack, as when its top page is new or the thread is ending",
		fix:    "nothing, for a few samples; for many, turn off swap, or record by frame pointers (-g)",
		record: "nothing, for a few samples; for many, turn off swap, or use frame pointers too (--stacks auto)",
	},
}
