package model

// StackData says what a recording's samples held of their user stacks. It is zero if that is not known.
type StackData struct {
	// Chain is set if the kernel followed frame pointers.
	Chain bool
	// CopySize is how many bytes it was asked to copy.
	CopySize uint32
}

// LargestCopy is the most that the kernel copies of a stack.
const LargestCopy = 65528

// CopyFlag makes perf record the LargestCopy.
const CopyFlag = "--call-graph dwarf,65528"

const framePointerFlag = "-fno-omit-frame-pointer"

var cutCauses = [cutCount]string{
	CutDepthLimit:      "deeper than the kernel's callchain limit",
	CutFramePointer:    "code without frame pointers",
	CutUserPartMissing: "the user part of the stack was not recorded",
	CutStackCopy:       "deeper than the recorded stack copy",
	CutMissingFile:     "a binary with the unwind tables is missing",
	CutNoUnwindInfo:    "code with neither unwind tables nor frame pointers",
	CutOtherStack:      "the callers are on another stack, such as a coroutine's or a signal handler's",
	CutWrongRule:       "an unwind table that does not fit the stack",
	CutBranchStack:     "deeper than the CPU's branch stack",
	CutArchitecture:    "stack copies of code that is neither x86-64 nor arm64",
	CutEmptyCopy:       "the kernel could not copy the stack, as when its top page is new or the thread is ending",
	CutShortCopy:       "the kernel's copy ends early, at a page of the stack that is unused or swapped out",
	CutUnnamedCode:     "JIT code that has no name, and keeps no frame pointer",
	CutMapOnly:         "JIT code that has only a name, and keeps no frame pointer",
	CutRuntimeLimit:    "JIT code whose runtime does not say where its callers are",
}

// Explain returns the cause in words, and the way to avoid it with the recorder that made the recording.
// A fix asks only for data that the recording lacks, and never for less, so that no two lead in a circle.
func (c Cut) Explain(m *Meta) (cause, fix string) { return cutCauses[c], c.fix(m) }

func (c Cut) fix(m *Meta) string {
	switch c {
	case CutDepthLimit:
		return "raise the sysctl kernel.perf_event_max_stack"
	case CutFramePointer:
		if m.CouldCopyStacks() {
			return m.CopyAdvice() + ", or build with " + framePointerFlag
		}
		return "build with " + framePointerFlag
	case CutUserPartMissing:
		return m.byRecorder("record with -g, and a larger buffer (-m) if records were lost",
			"nothing, for a few samples; if records were lost, sample less often (-F)")
	case CutStackCopy:
		if !m.ByRecord() && m.Stacks.CopySize < LargestCopy {
			return "record a larger copy, with " + CopyFlag
		}
		return m.chainAdvice()
	case CutMissingFile:
		return "put it in a folder given with --symbol-dir"
	case CutNoUnwindInfo:
		return "nothing, for a few samples; for many, build that code with -fasynchronous-unwind-tables"
	case CutOtherStack:
		return m.chainAdvice() + "; where a runtime changes stacks without them, that is its limit"
	case CutWrongRule:
		return "nothing, for a few samples; for many, make sure that the binaries are the recorded ones"
	case CutBranchStack:
		return m.CopyAdvice()
	case CutArchitecture:
		return "build with " + framePointerFlag + ", and record with " + m.byRecorder("-g", "--stacks fp")
	case CutEmptyCopy:
		return "nothing, for a few samples; for many, turn off swap, or " + m.chainAdvice()
	case CutShortCopy:
		return "none, since a larger copy would end there too; only an unbroken chain of frame pointers leads on"
	case CutUnnamedCode:
		return "see the warning about its names"
	case CutMapOnly:
		return "have the runtime keep frame pointers or write a jitdump; if it can do neither, that is its limit"
	case CutRuntimeLimit:
		return "none, this is the runtime's limit; the time in each function itself is right"
	}
	return ""
}

func (m *Meta) byRecorder(perf, record string) string {
	if m.ByRecord() {
		return record
	}
	return perf
}

// CouldCopyStacks reports whether the recording lacks stack copies, though they could be unwound.
func (m *Meta) CouldCopyStacks() bool {
	return m.Stacks.CopySize == 0 && (m.Arch == "" || m.Arch == "x86_64" || m.Arch == "aarch64" || m.Arch == "arm64")
}

// CopyAdvice says how to record stack copies.
func (m *Meta) CopyAdvice() string {
	return m.byRecorder("record with "+CopyFlag, "record with stack copies (--stacks auto, the default)")
}

// chainAdvice says how to get the frames that lie outside a copy.
func (m *Meta) chainAdvice() string {
	const build = "build with " + framePointerFlag
	if m.Stacks.Chain {
		return build + ", since frame pointers lead on from the copy"
	}
	return build + ", and " + m.byRecorder("use jitscope record", "record with --stacks auto") +
		", which follows frame pointers beyond the copy"
}
