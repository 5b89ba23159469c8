package report

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

const shownVersions = 5

// An annotator writes one function's listing, with the main event's samples.
type annotator struct {
	strings.Builder
	p     *model.Profile
	event *model.Event
	row   Row
	self  []int64 // by node of Calls
}

// Annotate writes the samples of a function's lines and instructions. Unless
// full, it leaves out the cold parts of long functions, and the coldest versions.
func Annotate(dst io.Writer, p *model.Profile, row Row, full bool) error {
	a := &annotator{p: p, event: &p.Events[p.Meta.Event], row: row, self: p.SelfWeights(p.Meta.Event)}
	lister := NewLister(p, Limits{Instructions: 300, Lines: 150})
	if full {
		lister.Limits = Limits{}
	}
	f, event := &p.Functions[row.Function], a.event
	fmt.Fprintf(a, "%s\n%s of %s in it (%s), %s with what it calls (%s)\n",
		strings.TrimSpace(model.Printable(f.Label+"  "+Where(p, f))), a.samples(row.Self), model.Printable(event.Name),
		Share(row.Self, event.Whole()), a.samples(row.Total), Share(row.Total, event.Whole()))
	a.source(lister.Source(row.Function))
	a.code(lister, full)
	_, err := io.WriteString(dst, a.String())
	return err
}

func (a *annotator) samples(weight int64) string {
	return Count(a.event.InSamples(weight), "sample", "samples")
}

// count adds up the samples of each of keys groups of the function's frames.
func (a *annotator) count(keys int, key func(frame int32) (int32, bool)) []Row {
	of := func(frame int32) int32 {
		if a.p.Frames[frame].Function == a.row.Function {
			if k, ok := key(frame); ok {
				return k
			}
		}
		return model.None
	}
	rows := make([]Row, keys)
	for k, total := range a.p.Calls.Totals(a.self, keys, of) {
		rows[k].Total = total
	}
	for call, count := range a.self {
		if k := of(a.p.Calls.Item[call]); k != model.None {
			rows[k].Self += count
		}
	}
	return rows
}

func (a *annotator) countSites(keys int, keyOf map[int32]int32) []Row {
	return a.count(keys, func(frame int32) (int32, bool) {
		key, ok := keyOf[a.p.Frames[frame].Site]
		return key, ok
	})
}

// line writes a row under the columns Self, Share and Total.
func (a *annotator) line(r Row, format string, args ...any) {
	var self, share, total string
	if r.Self > 0 {
		self, share = strconv.Itoa(a.event.InSamples(r.Self)), Share(r.Self, a.row.Self)
	}
	if r.Total > 0 {
		total = strconv.Itoa(a.event.InSamples(r.Total))
	}
	text := fmt.Sprintf("%7s %6s %7s  ", self, share, total) + model.Printable(fmt.Sprintf(format, args...))
	a.WriteString(strings.TrimRight(text, " ") + "\n")
}

func (a *annotator) heading(rest string) {
	fmt.Fprintf(a, "%7s %6s %7s  %s\n", "Self", "Share", "Total", rest)
}

func (a *annotator) note(text string) {
	if text != "" {
		a.WriteString(model.Printable(text) + "\n")
	}
}

func (a *annotator) source(listing Listing) {
	keyOf, keys := map[int32]int32{}, int32(0)
	for _, e := range listing.Excerpts {
		for _, line := range e.Lines {
			for _, frame := range line.Frames {
				keyOf[frame] = keys
			}
			keys++
		}
	}
	rows := a.count(int(keys), func(frame int32) (int32, bool) {
		key, ok := keyOf[frame]
		return key, ok
	})
	unplaced := a.row.Self
	for _, e := range listing.Excerpts {
		a.WriteString("\n")
		a.note("Source: " + e.File)
		a.note(e.Note)
		if len(e.Lines) > 0 {
			a.heading("  Line")
		}
		for i, line := range e.Lines {
			if i > 0 && line.Number != e.Lines[i-1].Number+1 && !e.Missing {
				a.line(Row{}, "%6s", "...")
			}
			a.line(rows[0], "%6d  %s", line.Number, strings.ReplaceAll(line.Text, "\t", "    "))
			unplaced, rows = unplaced-rows[0].Self, rows[1:]
		}
	}
	if listing.Note != "" {
		a.WriteString("\n")
		a.note(listing.Note)
	} else if unplaced > 0 {
		a.line(Row{Self: unplaced}, "%6s  (code without a line)", "")
	}
}

func (a *annotator) code(lister *Lister, full bool) {
	versions, keyOf := lister.Versions(a.row.Function), map[int32]int32{}
	for i, v := range versions {
		for _, site := range v.Sites {
			keyOf[site] = int32(i)
		}
	}
	rows := a.countSites(len(versions), keyOf)
	var order []int
	for i, r := range rows {
		if r.Total > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return cmp.Or(cmp.Compare(rows[j].Self, rows[i].Self), cmp.Compare(rows[j].Total, rows[i].Total))
	})
	if len(order) == 0 {
		a.note("There is no machine code to show: no symbol says where this code starts.")
	}
	for n, i := range order {
		if n == shownVersions && !full {
			fmt.Fprintf(a, "\nNot shown: %s with fewer samples; --full lists all.\n",
				Count(len(order)-n, "version", "versions"))
			break
		}
		lister.Disassemble(a.row.Function, &versions[i])
		a.WriteString("\n")
		a.note(fmt.Sprintf("Version %d of %d: %s", n+1, len(order), a.describe(&versions[i], rows[i])))
		a.instructions(&versions[i])
	}
}

func (a *annotator) describe(v *Version, r Row) string {
	s := &a.p.Symbols[v.Symbol]
	parts := []string{cmp.Or(s.Tier.Name, a.p.Modules[s.Module].Name), fmt.Sprintf("%d bytes at %#x", s.Size, s.Addr)}
	if v.Inlined {
		parts[0] = "inlined into " + Clip(a.p.Functions[s.Function].Label, nameWidth)
	}
	if s.Time > a.p.Meta.Start {
		parts = append(parts,
			fmt.Sprint("compiled after ", time.Duration(s.Time-a.p.Meta.Start).Round(time.Millisecond)))
	}
	return strings.Join(append(parts, a.samples(r.Self)), ", ")
}

func (a *annotator) instructions(v *Version) {
	a.note(v.Note)
	if v.Note != "" { // the offsets still show where the time goes
		for _, site := range v.Sites {
			offset := uint32(SiteOffset(a.p, site))
			if n := len(v.Instructions); n == 0 || v.Instructions[n-1].Offset != offset {
				v.Instructions = append(v.Instructions, Instruction{Offset: offset})
			}
			last := &v.Instructions[len(v.Instructions)-1]
			last.Sites = append(last.Sites, site)
		}
	}
	keyOf := map[int32]int32{}
	for i, in := range v.Instructions {
		for _, site := range in.Sites {
			keyOf[site] = int32(i)
		}
	}
	a.heading("  Offset    Line  Instruction")
	var end uint32
	for i, r := range a.countSites(len(v.Instructions), keyOf) {
		in := &v.Instructions[i]
		if in.Offset != end && v.Note == "" {
			a.line(Row{}, "%8s", "...")
		}
		text, line := in.Text, ""
		if in.Target != "" {
			text += " <" + Clip(in.Target, 100) + ">"
		}
		if in.Line > 0 {
			line = fmt.Sprint(in.Line)
			if in.File != a.p.Functions[a.row.Function].File {
				text += "  ; " + path.Base(in.File)
			}
		}
		a.line(r, "%8s  %6s  %s", fmt.Sprintf("+%#x", in.Offset), line, text)
		end = in.Offset + in.Size
	}
	if uint64(end) < a.p.Symbols[v.Symbol].Size && v.Note == "" {
		a.line(Row{}, "%8s", "...")
	}
}
