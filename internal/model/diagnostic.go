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

// CauseTotals sums the weights of the stacks for each of so many causes. causeOf gives a site's, or None.
// The first result has the stacks that hold such a site, and the second those whose innermost user frame is one.
func (p *Profile) CauseTotals(self []int64, causes int, causeOf func(site int32) int32) (anywhere, innermost []int64) {
	tree, innermost := &p.Stacks, make([]int64, causes)
	inKernel := func(site int32) bool { return int(site) < len(p.Sites) && p.Sites[site].Kind == Kernel }
	for leaf, weight := range self {
		if weight == 0 {
			continue
		}
		node := int32(leaf)
		for tree.Parent[node] != None && inKernel(tree.Item[node]) {
			node = tree.Parent[node]
		}
		if cause := causeOf(tree.Item[node]); cause != None {
			innermost[cause] += weight
		}
	}
	return tree.Totals(self, causes, causeOf), innermost
}
