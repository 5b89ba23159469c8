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
	// Innermost is set if it affects only the samples that were taken at its sites, and not those of their callees.
	Innermost bool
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
	CutShortCopy
	CutUnnamedCode
	CutMapOnly
	CutRuntimeLimit
	cutCount
)

// IsCut reports whether a stored number is one of the causes, or NotCut. Packs store them, so new ones go last.
func IsCut(n uint32) bool { return n < uint32(cutCount) }

// ByRecord reports whether jitscope record made the recording, so that perf's flags are of no use.
func (m *Meta) ByRecord() bool { return IsRecordCommand(m.Command) }

// IsRecordCommand reports whether a recording's command line is that of jitscope record.
func IsRecordCommand(words []string) bool {
	return len(words) >= 2 && words[0] == "jitscope" && words[1] == "record"
}
