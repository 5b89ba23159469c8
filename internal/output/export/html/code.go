package html

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// What a page holds at most. The hottest functions are served first, so that a large recording stays attachable.
const (
	mostInstructions = 200_000
	mostDecodedBytes = 2 << 20
	mostSourceBytes  = 12 << 20
	// Native code that was only ever a caller is seldom read, and a runtime has a lot of it.
	mostCallerBytes = 32 << 10
	// Nor is code with under a thousandth of the samples, of which a large program has thousands of pieces.
	mostColdBytes = 128 << 10
	mostVersions  = 50 // with machine code, for one function
)

// A hot function is shown whole unless it is huge; the others only near their samples, unless they are small.
var (
	hotLimits  = report.Limits{Instructions: 4000, Lines: 600}
	coldLimits = report.Limits{Instructions: 40, Lines: 80, Context: 3}
)

const hotPerMille = 5

// With fewer samples than this, the instructions around them are all that a compiled version has to tell.
// A short profile has room for all.
const fewestForWhole, manySamples = 10, 1000

// A listing has frames in place of counts, so that the page can count any selection.
// web/code.js describes its fields.
type listing struct {
	Note     string    `json:"note,omitempty"`
	Excerpts []excerpt `json:"excerpts"`
	Versions []version `json:"versions"`
}

type excerpt struct {
	File    string `json:"file"`
	Note    string `json:"note,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	rows
	// Frames pairs each frame with its row: frame, row, frame, row…
	Frames []int32 `json:"frames"`
}

// rows are the lines of an excerpt, or the instructions of a version, as columns.
type rows struct {
	Line []int32  `json:"line"`
	Text []string `json:"text"`
}

type version struct {
	Tier    int32   `json:"tier"`
	Address string  `json:"address"`
	Size    uint64  `json:"size"`
	Time    *int64  `json:"time,omitempty"`
	Host    string  `json:"host,omitempty"`
	Note    string  `json:"note,omitempty"`
	Frames  []int32 `json:"frames"`
	// Most versions of a large program have no instructions. Without a Note, they were left out.
	*instructions
}

type instructions struct {
	rows
	// Skip is the number of bytes left out before each instruction.
	Skip    []uint32       `json:"skip"`
	Length  []uint32       `json:"length"`
	Excerpt []int32        `json:"excerpt"`
	Targets map[int]string `json:"targets"`
}

func newRows(n int) rows { return rows{Line: make([]int32, n), Text: make([]string, n)} }

// A lister spends the page's room on listings.
type lister struct {
	*report.Lister
	p     *model.Profile
	tiers *table[tier]
	// inSite weighs the samples that end at each site, and hits counts them.
	inSite, hits                       []int64
	listed, decoded, ofCallers, source int
}

// newListings returns the listing of each function that the page shows, and nil for the others.
func newListings(p *model.Profile, tiers *table[tier]) []*listing {
	listings := make([]*listing, len(p.Functions))
	if p.Samples.Len() == 0 {
		return listings
	}
	l := lister{Lister: report.NewLister(p, hotLimits), p: p, tiers: tiers}
	l.inSite, l.hits = make([]int64, len(p.Sites)), make([]int64, len(p.Sites))
	for i := range p.Samples.Len() {
		if call := p.Call(i); call != model.None {
			site := p.Frames[p.Calls.Item[call]].Site
			l.inSite[site] += p.FineWeight(i)
			l.hits[site]++
		}
	}
	heat, shown := make([]float64, len(p.Functions)), make([]int32, 0, len(p.Functions))
	for event, e := range p.Events {
		if e.Samples == 0 {
			continue
		}
		for _, row := range report.Top(p, event) {
			if heat[row.Function] == 0 {
				shown = append(shown, row.Function)
			}
			// The program's own code matters most to its reader, even where it only calls.
			weight := float64(row.Self) + float64(row.Total)/1e6
			if p.Functions[row.Function].Kind == model.JIT {
				weight = 5*weight + float64(row.Total)/20
			}
			heat[row.Function] = max(heat[row.Function], weight/float64(e.Whole()))
		}
	}
	slices.SortStableFunc(shown, func(a, b int32) int { return cmp.Compare(heat[b], heat[a]) })
	for _, function := range shown {
		l.Limits = coldLimits
		if 1000*heat[function] >= hotPerMille {
			l.Limits = hotLimits
		}
		listings[function] = l.list(function)
	}
	return listings
}

func (l *lister) list(function int32) *listing {
	out := &listing{Excerpts: []excerpt{}, Versions: []version{}}
	source := report.Listing{Note: sourceLeftOut}
	if l.source < mostSourceBytes {
		source = l.Source(function)
	}
	out.Note = model.Printable(source.Note)
	for _, e := range source.Excerpts {
		out.Excerpts = append(out.Excerpts, l.excerpt(e))
	}
	versions := l.Versions(function)
	order, own := make([]int, len(versions)), make([]int64, len(versions))
	hits := make([]int64, len(versions))
	for i, v := range versions {
		order[i] = i
		for _, site := range v.Sites {
			own[i] += l.inSite[site]
			hits[i] += l.hits[site]
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(own[b], own[a]) })
	for rank, i := range order {
		v := &versions[i]
		onlyCalls := own[i] == 0 && l.p.Functions[function].Kind == model.Native
		full := l.listed >= mostInstructions || l.decoded >= mostDecodedBytes
		full = full || hits[i] < int64(max(2, l.p.Samples.Len()/1000)) && l.decoded >= mostColdBytes
		if rank >= mostVersions || full || onlyCalls && l.ofCallers >= mostCallerBytes {
			continue
		}
		if hits[i] < fewestForWhole && l.p.Samples.Len() > manySamples {
			l.Limits = coldLimits
		}
		l.Disassemble(function, v)
		if v.Note == "" {
			size := int(l.p.Symbols[v.Symbol].Size)
			l.listed, l.decoded = l.listed+len(v.Instructions), l.decoded+size
			if onlyCalls {
				l.ofCallers += size
			}
		}
	}
	for _, v := range versions {
		out.Versions = append(out.Versions, l.version(v, source.Excerpts))
	}
	return out
}

const sourceLeftOut = "This source has few samples of its own, and was left out to keep the report small. " +
	"jitscope annotate --full shows it."

func (l *lister) excerpt(e report.Excerpt) excerpt {
	out := excerpt{
		File: model.Printable(e.File), Note: model.Printable(e.Note), Missing: e.Missing, rows: newRows(len(e.Lines)),
		Frames: []int32{},
	}
	for row, line := range e.Lines {
		out.Line[row], out.Text[row] = line.Number, printableLine(line.Text)
		for _, frame := range line.Frames {
			out.Frames = append(out.Frames, frame, int32(row))
		}
		l.source += len(line.Text)
	}
	return out
}

// printableLine keeps tabs.
func printableLine(text string) string {
	if !strings.Contains(text, "\t") {
		return model.Printable(text)
	}
	pieces := strings.Split(text, "\t")
	for i, piece := range pieces {
		pieces[i] = model.Printable(piece)
	}
	return strings.Join(pieces, "\t")
}

func (l *lister) version(v report.Version, excerpts []report.Excerpt) version {
	p, s := l.p, &l.p.Symbols[v.Symbol]
	out := version{
		Tier: l.tiers.row(tierOf(p.Modules[s.Module].Kind, s.Tier)), Address: "0x" + strconv.FormatUint(s.Addr, 16),
		Size: s.Size, Note: model.Printable(v.Note), instructions: columnsOf(v.Instructions, excerpts),
	}
	if s.Time != 0 {
		out.Time = new(micros(p, s.Time))
	}
	if v.Inlined {
		out.Host = model.Printable(p.Functions[s.Function].Label)
	}
	rowOf := map[int32]int32{}
	for row, in := range v.Instructions {
		for _, site := range in.Sites {
			rowOf[site] = int32(row) + 1
		}
	}
	// A site without an instruction gets row -1, and still counts for the version.
	for _, site := range v.Sites {
		for i := range p.Sites[site].FrameCount {
			out.Frames = append(out.Frames, p.Sites[site].Frame+i, rowOf[site]-1)
		}
	}
	return out
}

func columnsOf(listed []report.Instruction, excerpts []report.Excerpt) *instructions {
	n := len(listed)
	if n == 0 {
		return nil
	}
	out := &instructions{newRows(n), make([]uint32, n), make([]uint32, n), make([]int32, n), map[int]string{}}
	var end uint32
	for row, in := range listed {
		out.Line[row], out.Text[row] = in.Line, in.Text
		out.Excerpt[row] = int32(slices.IndexFunc(excerpts, func(e report.Excerpt) bool { return e.File == in.File }))
		out.Skip[row], out.Length[row] = in.Offset-end, in.Size
		end = in.Offset + in.Size
		if in.Target != "" {
			out.Targets[row] = model.Printable(in.Target)
		}
	}
	return out
}
