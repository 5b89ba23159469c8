package report

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/format/disasm"
	"github.com/jitscope/jitscope/internal/model"
)

// Listing is a function's source and machine code. It holds no counts. To count
// a sample, take its leaf in Calls (or every node, for totals): the node's frame
// is in the Frames of at most one Line, and the frame's Site in the Sites of at
// most one Instruction. All text is untrusted. Notes are plain sentences.
type Listing struct {
	Function int32
	Note     string    // why there is no source, or no counts for lines
	Excerpts []Excerpt // the function's own file first
	Versions []Version // oldest first
}

// Excerpt is the part of one source file that a function's code comes from.
type Excerpt struct {
	File string
	// Note says that the file has changed, or why it is not shown. In that case
	// Missing is set, and Lines has only the sampled lines, without text.
	Note    string
	Missing bool
	Lines   []Line // ascending; the numbers may skip, and a long line may have several pieces
	// owner is the line of the class by which the function was found, or 0.
	owner int32
}

// Line is a line of source.
type Line struct {
	Number int32
	Text   string
	Frames []int32 // the function's frames at this line
	// skipped is how many columns of a long line come before Text.
	skipped int32
}

// Version is one compilation of a function.
type Version struct {
	Symbol int32
	// Inlined marks the code of another function, which this one was inlined into.
	// Only the instructions around this function's sites are listed.
	Inlined bool
	Note    string  // why there are no instructions
	Sites   []int32 // where the function was sampled in it, by offset
	// Instructions ascend. If one does not start where the last ended, unsampled ones were left out.
	Instructions []Instruction
}

// Instruction is an instruction of a Version.
type Instruction struct {
	Offset, Size uint32 // from the symbol's start
	Text         string
	Target       string // the function that it calls or jumps to, if known
	File         string
	Line         int32 // 0 if unknown
	Sites        []int32
}

// Limits bound a listing. Zero means no limit.
type Limits struct {
	// Instructions is the most that a version shows whole. Of a longer one, only those around its sites are listed.
	Instructions int
	// Lines is the same for a function's source.
	Lines int
	// Context is how many instructions are then kept on each side of a site. Zero means the usual number.
	Context int
}

// Lister makes the listings of one profile, while its files are open. It is not safe for concurrent use.
type Lister struct {
	Limits
	p         *model.Profile
	frames    [][]int32 // by function
	decoder   disasm.Decoder
	longLines map[lineKey][]uint16
	// definitions has those of each source file that was searched.
	definitions map[string]*definitions
}

// NewLister returns a Lister.
func NewLister(p *model.Profile, limits Limits) *Lister {
	l := &Lister{Limits: limits, p: p, frames: make([][]int32, len(p.Functions))}
	l.longLines = map[lineKey][]uint16{}
	for i, frame := range p.Frames {
		l.frames[frame.Function] = append(l.frames[frame.Function], int32(i))
	}
	return l
}

// List returns a function's source and all its sampled versions.
func (l *Lister) List(function int32) Listing {
	listing := l.Source(function)
	listing.Versions = l.Versions(function)
	for i := range listing.Versions {
		l.Disassemble(function, &listing.Versions[i])
	}
	return listing
}

// Versions returns a function's sampled versions, as yet without instructions.
func (l *Lister) Versions(function int32) (versions []Version) {
	p, index := l.p, map[int32]int{}
	for _, frame := range l.frames[function] {
		site := p.Frames[frame].Site
		symbol := p.Sites[site].Symbol
		if symbol == model.None {
			continue
		}
		if _, seen := index[symbol]; !seen {
			index[symbol] = len(versions)
			versions = append(versions, Version{Symbol: symbol, Inlined: p.Symbols[symbol].Function != function})
		}
		v := &versions[index[symbol]]
		if n := len(v.Sites); n == 0 || v.Sites[n-1] != site {
			v.Sites = append(v.Sites, site)
		}
	}
	for _, v := range versions {
		slices.SortStableFunc(v.Sites, func(a, b int32) int { return cmp.Compare(SiteOffset(p, a), SiteOffset(p, b)) })
	}
	slices.SortStableFunc(versions, func(a, b Version) int {
		return cmp.Compare(p.Symbols[a.Symbol].Time, p.Symbols[b.Symbol].Time)
	})
	return versions
}

// SiteOffset returns a named site's distance from the start of its symbol.
func SiteOffset(p *model.Profile, site int32) uint64 {
	s := &p.Sites[site]
	if s.Kind == model.JIT {
		return s.Offset
	}
	return s.Offset - p.Symbols[s.Symbol].Addr
}
