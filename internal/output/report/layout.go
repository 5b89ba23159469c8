package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

// The usual lengths of the tables. Where there is a program, the table of all functions is as short as its own.
const (
	programRows = 10
	lineRows    = 5
	nativeRows  = 15
)

// A section is a part of a summary, as both the terminal and Markdown show it. It has rows or notes.
type section struct {
	title   string
	figures []string // the heads of the columns before the function
	rows    []sectionRow
	notes   []note
}

// A sectionRow has an untrusted function and place.
type sectionRow struct {
	figures         []string
	function, where string
}

// A note is printable. Its label and fix may be empty.
type note struct{ label, text, fix string }

// heading returns the lines below the title.
func (o *overview) heading() []string {
	p := o.p
	if o.event.Samples == 0 {
		return []string{"No samples"}
	}
	processes := map[int32]bool{}
	for _, t := range p.Threads {
		processes[p.Processes[t.Process].PID] = true
	}
	lines := []string{fmt.Sprintf("%s of %s over %v, in %s of %s",
		Count(o.event.Samples, "sample", "samples"), model.Printable(o.event.Name),
		time.Duration(p.Meta.End-p.Meta.Start).Round(time.Millisecond),
		Count(len(p.Threads), "thread", "threads"), Count(len(processes), "process", "processes"))}
	for i, other := range p.Events {
		if i != p.Meta.Event && other.Samples > 0 && !other.OffCPU {
			lines = append(lines, fmt.Sprintf("Not shown: %s of %s; choose them with --event",
				Count(other.Samples, "sample", "samples"), model.Printable(other.Name)))
		}
	}
	return lines
}

// sections returns those that have something to say, in order.
func (o *overview) sections() (all []section) {
	add := func(s section) {
		if len(s.rows)+len(s.notes) > 0 {
			all = append(all, s)
		}
	}
	program := o.program
	if !o.shape.ByTotal {
		program = notable(o, program, func(r Row) int64 { return r.Self })
	}
	add(o.functionSection("The program ("+o.share(o.inProgram)+"), with the native code that each function calls",
		program, programRows))
	add(o.lineSection())
	switch {
	case len(o.program) == 0:
		add(o.functionSection("", o.functions, nativeRows))
	case !o.p.Meta.ProgramOnly:
		add(o.functionSection("All code", o.functions, programRows))
	}
	add(section{notes: o.breakdown()})
	for i, e := range o.p.Events {
		if e.OffCPU && e.Samples > 0 {
			add(blocked(o.p, i))
		}
	}
	standsOut := section{title: "What stands out"}
	for _, f := range o.findings {
		standsOut.notes = append(standsOut.notes, note{text: f.message(o.p)})
	}
	add(standsOut)
	return all
}

// notable cuts the tail of a table of the usual length, where a runtime's start-up would fill it.
// In a program without a hot spot, no row is much less telling than the first.
func notable[T any](o *overview, rows []T, weight func(T) int64) []T {
	const ofWhole, ofFirst = 200, 20
	end := slices.IndexFunc(rows, func(row T) bool {
		return ofWhole*weight(row) < o.whole && ofFirst*weight(row) < weight(rows[0])
	})
	if o.shape.Rows != 0 || end <= 0 {
		return rows
	}
	return rows[:end]
}

// rowOf gives a function's place once, even where its label needs it to be unique.
func rowOf(p *model.Profile, f *model.Function, figures ...string) sectionRow {
	name, where := f.Label, Where(p, f)
	for _, place := range []string{" (" + where + ")", " (" + f.File + ")", " " + where} {
		name = strings.TrimSuffix(name, place)
	}
	return sectionRow{figures, name, where}
}

func (o *overview) functionSection(title string, rows []Row, usual int) section {
	s := section{title: title, figures: []string{"Self", "Total"}}
	for _, r := range first(rows, o.shape, usual) {
		if f := &o.p.Functions[r.Function]; r.Self > 0 || o.shape.ByTotal {
			s.rows = append(s.rows, rowOf(o.p, f, o.share(r.Self), o.share(r.Total)))
		}
	}
	return s
}

func (o *overview) lineSection() section {
	s := section{title: "Its hottest lines", figures: []string{"Self"}}
	lines := notable(o, o.lines, func(line hotLine) int64 { return line.self })
	for _, line := range first(lines, o.shape, lineRows) {
		row := rowOf(o.p, &o.p.Functions[line.function], o.share(line.self))
		row.where = fmt.Sprintf("%s:%d", line.File, line.Line)
		s.rows = append(s.rows, row)
	}
	return s
}

func (o *overview) breakdown() (notes []note) {
	add := func(label, text string) {
		if text != "" {
			notes = append(notes, note{label: label, text: text})
		}
	}
	add("Spent in", o.split())
	add("By tier", shares(o.tiers, o.whole, 10))
	add("Unnamed", shares(o.unnamed, o.whole, 3))
	notes = append(notes, o.cutNotes()...)
	if lost := o.p.Meta.Lost; lost > 0 {
		add("Lost", Count(int(lost), "record", "records"))
	}
	return notes
}

// cutNotes gives a fix only for a cause that matters. Every recording has a few cut stacks.
func (o *overview) cutNotes() (notes []note) {
	const leastPart = 100
	var rare []string
	var rest int64
	for _, cut := range byCount(o.cuts) {
		cause, fix := cut.Explain(&o.p.Meta)
		if weight := o.cuts[cut]; leastPart*weight >= o.whole {
			notes = append(notes, note{"Truncated", o.share(weight) + ", " + cause, fix})
		} else {
			rare, rest = append(rare, cause), rest+weight
		}
	}
	if len(rare) == 0 {
		return notes
	}
	text := o.share(rest) + ", " + rare[0]
	if len(rare) > 1 {
		text += ", and " + Count(len(rare)-1, "rarer cause", "rarer causes")
	}
	return append(notes, note{label: "Truncated", text: text})
}

// split keeps the parts in one order, so that two summaries can be compared. Blocked time is no share of the samples.
func (o *overview) split() string {
	var parts []string
	for part := range model.PartCount {
		if weight := o.parts[part.String()]; weight > 0 {
			parts = append(parts, o.share(weight)+" "+part.String())
		}
	}
	if o.p.Meta.ProgramOnly {
		rest := outside(o.p)
		parts = []string{o.share(o.whole-rest) + " the program and what it calls", o.share(rest) + " outside it"}
	}
	text := strings.Join(parts, ", ")
	if waited := blockedTime(o.p); waited > 0 && text != "" {
		text += fmt.Sprintf("; blocked for another %v", waited.Round(time.Millisecond))
	}
	return text
}
