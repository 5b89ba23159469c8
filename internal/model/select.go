package model

import (
	"slices"
	"strconv"
	"time"
)

// Filter says what a selection keeps. The zero value keeps everything.
type Filter struct {
	// ProgramOnly keeps the frames of ProgramFunctions. Other code counts for the function that called it.
	ProgramOnly bool
	// Threads are names or ids. A name is the one that the thread had at the sample's time.
	Threads []string
	// From and To count from the first sample. To is the first time that is left out, or 0 for the end.
	From, To time.Duration
	// Keep, if not nil, is asked about each sample that the other fields keep.
	Keep func(sample int) bool
}

// DropsSamples reports whether the filter can leave out samples, and not just frames.
func (f *Filter) DropsSamples() bool {
	return len(f.Threads) > 0 || f.From > 0 || f.To > 0 || f.Keep != nil
}

// Select returns the part of a profile that a filter keeps. It leaves p as it is, and shares tables with it.
//
// Rows of Events, Processes, Sites, Functions, Symbols and Modules keep their indexes, so some may have no samples.
// With ProgramOnly, a sample outside the program stays, without a stack, so shares are still of the whole.
// A native program has no ProgramFunctions, and so keeps all its frames.
func Select(p *Profile, f Filter) *Profile {
	selected := *p
	selected.Diagnostics = slices.Clone(p.Diagnostics)
	if f.DropsSamples() {
		selected.keepSamples(f.rows(p))
	}
	if f.ProgramOnly {
		selected.keepProgram()
	}
	return &selected
}

func (f *Filter) rows(p *Profile) (rows []int32) {
	byID := make([]bool, len(p.Threads))
	for i := range p.Threads {
		byID[i] = len(f.Threads) == 0 || slices.Contains(f.Threads, strconv.Itoa(int(p.Threads[i].TID)))
	}
	// The kernel keeps only the start of a thread's name.
	const longestName = 15
	names := map[string]bool{}
	for _, name := range f.Threads {
		names[name], names[name[:min(len(name), longestName)]] = true, true
	}
	for i, at := range p.Samples.Time {
		since, thread := time.Duration(at-p.Meta.Start), p.Samples.Thread[i]
		inTime := since >= f.From && (f.To == 0 || since < f.To)
		if inTime && (byID[thread] || names[p.Threads[thread].NameAt(at)]) && (f.Keep == nil || f.Keep(i)) {
			rows = Append(rows, int32(i))
		}
	}
	return rows
}

func picked[T any](column []T, rows []int32) []T {
	kept := make([]T, len(rows))
	for to, from := range rows {
		kept[to] = column[from]
	}
	return kept
}

func (p *Profile) keepSamples(rows []int32) {
	s := &p.Samples
	if len(rows) == s.Len() {
		return
	}
	*s = Samples{
		Time: picked(s.Time, rows), Period: picked(s.Period, rows), Stack: picked(s.Stack, rows),
		Thread: picked(s.Thread, rows), Event: picked(s.Event, rows), Cut: picked(s.Cut, rows),
	}
	p.dropIdleThreads()
	p.recountEvents()
	p.recountDiagnostics()
	if len(rows) == 0 {
		p.Meta.End = p.Meta.Start
		return
	}
	if !p.Meta.Wall.IsZero() {
		p.Meta.Wall = p.Meta.Wall.Add(time.Duration(s.Time[0] - p.Meta.Start))
	}
	p.Meta.Start, p.Meta.End = s.Time[0], s.Time[len(rows)-1]
}

func (p *Profile) dropIdleThreads() {
	var used []int32
	rowOf := make([]int32, len(p.Threads)) // It holds the new row plus one.
	for i, thread := range p.Samples.Thread {
		if rowOf[thread] == 0 {
			used = append(used, thread)
			rowOf[thread] = int32(len(used))
		}
		p.Samples.Thread[i] = rowOf[thread] - 1
	}
	p.Threads = picked(p.Threads, used)
}

// recountEvents also moves on to another main event, if that one has no samples left.
func (p *Profile) recountEvents() {
	p.Events = slices.Clone(p.Events)
	for i := range p.Events {
		e := &p.Events[i]
		e.Samples, e.Period, e.Varies = 0, 0, false
	}
	p.CountSamples()
	if p.Events[p.Meta.Event].Samples > 0 {
		return
	}
	for i, e := range p.Events {
		if e.Samples > p.Events[p.Meta.Event].Samples {
			p.Meta.Event = i
		}
	}
}

// recountDiagnostics drops those that no longer affect any sample. A count that cannot be made anew becomes unknown.
func (p *Profile) recountDiagnostics() {
	byCause := p.Affected(func(int) bool { return true })
	kept := p.Diagnostics[:0]
	for _, d := range p.Diagnostics {
		now, known := byCause.Of(&d)
		if known && now.Samples == 0 {
			continue
		}
		d.Samples, d.Weight = now.Samples, now.Weight
		kept = append(kept, d)
	}
	p.Diagnostics = kept
}
