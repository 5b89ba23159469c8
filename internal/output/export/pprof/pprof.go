// Package pprof writes the format of go tool pprof.
package pprof

import (
	"io"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jitscope/jitscope/internal/model"
)

type builder struct {
	p         *model.Profile
	out       *profile.Profile
	placed    []placement         // by module
	locations []*profile.Location // by site
	functions map[functionKey]*profile.Function
}

// pprof has no file on a line, so a function with lines from several files needs an entry for each.
type functionKey struct {
	function int32
	file     string
}

// Write writes the profile's main event, uncompressed.
func Write(dst io.Writer, p *model.Profile) error {
	event := p.Events[p.Meta.Event]
	period := &profile.ValueType{Type: event.Name, Unit: "count"}
	if event.IsTime {
		period.Unit = "nanoseconds"
	}
	b := builder{
		p: p, locations: make([]*profile.Location, len(p.Sites)),
		functions: map[functionKey]*profile.Function{},
		out: &profile.Profile{
			SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, period},
			PeriodType: period, Period: int64(event.Period / uint64(max(event.Samples, 1))),
			DurationNanos: int64(p.Meta.End - p.Meta.Start),
		},
	}
	b.placed, b.out.Mapping = place(p)
	if !p.Meta.Wall.IsZero() {
		b.out.TimeNanos = p.Meta.Wall.UnixNano()
	}
	for _, t := range p.Tallies(p.Meta.Event) {
		b.addSample(t)
	}
	return b.out.WriteUncompressed(dst)
}

// text makes a name fit for a protobuf string, and for the terminal that pprof prints it on.
func text(s string) string { return strings.ToValidUTF8(model.Printable(s), "\uFFFD") }

func (b *builder) addSample(t model.Tally) {
	p, thread := b.p, &b.p.Threads[t.Thread]
	s := &profile.Sample{
		Value:    []int64{t.Samples, int64(t.Period)},
		Label:    map[string][]string{},
		NumLabel: map[string][]int64{"pid": {int64(p.Processes[thread.Process].PID)}, "tid": {int64(thread.TID)}},
	}
	if t.Name != "" {
		s.Label["thread"] = []string{text(t.Name)}
	}
	if t.Call != model.None {
		s.Label["tier"] = []string{text(p.Category(p.Frames[p.Calls.Item[t.Call]].Site).Name)}
	}
	for site := range p.SitesOf(t.Call) {
		s.Location = append(s.Location, b.location(site))
	}
	b.out.Sample = append(b.out.Sample, s)
}

func (b *builder) location(id int32) *profile.Location {
	if l := b.locations[id]; l != nil {
		return l
	}
	site := &b.p.Sites[id]
	l := &profile.Location{ID: uint64(len(b.out.Location) + 1)}
	if site.Module != model.None {
		placed := b.placed[site.Module]
		l.Mapping, l.Address = placed.mapping, ownAddress(b.p, site)+placed.slide
	}
	for i := site.Frame + site.FrameCount - 1; i >= site.Frame; i-- {
		f := &b.p.Frames[i]
		l.Line = append(l.Line, profile.Line{Function: b.function(f), Line: int64(f.Line), Column: int64(f.Column)})
	}
	b.locations[id] = l
	b.out.Location = append(b.out.Location, l)
	return l
}

func (b *builder) function(frame *model.Frame) *profile.Function {
	f := &b.p.Functions[frame.Function]
	key := functionKey{frame.Function, frame.File}
	if key.file == "" {
		key.file = f.File
	}
	if b.functions[key] == nil {
		// With a SystemName equal to its Name, pprof would shorten the name as if it were C++.
		out := &profile.Function{ID: uint64(len(b.out.Function) + 1), Name: text(f.Label), Filename: text(key.file)}
		if frame.Symbol != f.Label {
			out.SystemName = text(frame.Symbol)
		}
		if key.file == f.File {
			out.StartLine = int64(f.Line)
		}
		b.functions[key] = out
		b.out.Function = append(b.out.Function, out)
	}
	return b.functions[key]
}
