// Package pprof writes the format of go tool pprof.
//
// Each row is written when it is first needed, since a message's fields may come in any order.
// pprof's own library wants the whole profile as objects first, which takes many times its size.
package pprof

import (
	"io"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// The fields of profile.proto's Profile.
const (
	sampleTypeField = 1
	sampleField     = 2
	mappingField    = 3
	locationField   = 4
	functionField   = 5
	stringField     = 6
	timeField       = 9
	durationField   = 10
	periodTypeField = 11
	periodField     = 12
)

type writer struct {
	*stream
	p      *model.Profile
	placed []placement // by module
	// These hold ids, by site and by function. They are 0 until the row has been written.
	locations, functions []uint64
	// visitors has the functions whose lines lie in another file than their own. pprof has no file on a line.
	visitors                     map[visitor]uint64
	locationCount, functionCount uint64
	sample, location, row        message
}

type visitor struct {
	function int32
	file     string
}

// Write writes the profile's main event, uncompressed.
func Write(dst io.Writer, p *model.Profile) error {
	w := &writer{
		stream: newStream(dst), p: p, visitors: map[visitor]uint64{},
		locations: make([]uint64, len(p.Sites)), functions: make([]uint64, len(p.Functions)),
	}
	w.writeHead()
	var mappings []*mapping
	w.placed, mappings = place(p)
	for _, m := range mappings {
		w.writeMapping(m)
	}
	for _, t := range p.Tallies(p.Meta.Event) {
		w.writeSample(t)
	}
	return w.out.Flush()
}

// text makes a name fit for a protobuf string, and for the terminal that pprof prints it on.
func text(s string) string { return strings.ToValidUTF8(model.Printable(s), "\uFFFD") }

func (w *writer) writeHead() {
	meta, event, unit := &w.p.Meta, w.p.Events[w.p.Meta.Event], "count"
	if event.IsTime {
		unit = "nanoseconds"
	}
	w.write(sampleTypeField, message{}.numbers(w.shared("samples"), w.shared("count")))
	period := message{}.numbers(w.shared(event.Name), w.shared(unit))
	w.write(sampleTypeField, period)
	w.write(periodTypeField, period)
	head := message{}.number(periodField, event.Period/uint64(max(event.Samples, 1)))
	head = head.number(durationField, meta.End-meta.Start)
	if !meta.Wall.IsZero() {
		head = head.number(timeField, uint64(meta.Wall.UnixNano()))
	}
	_, _ = w.out.Write(head) // Flush has the error.
}

func (w *writer) writeMapping(m *mapping) {
	// This keeps pprof from naming the code again, from whatever file is at that path now.
	const has = 1 // functions, files, lines and inlined frames
	file, buildID := w.shared(m.file), w.shared(m.buildID)
	w.write(mappingField, w.row[:0].numbers(m.id, m.start, m.limit, m.offset, file, buildID, has, has, has, has))
}

func (w *writer) writeSample(t model.Tally) {
	const locationsField, valuesField, labelField = 1, 2, 3
	p, thread := w.p, &w.p.Threads[t.Thread]
	ids := w.sample[:0]
	for site := range p.SitesOf(t.Call) {
		ids = ids.packed(w.locationOf(site))
	}
	w.sample = ids
	var room [32]byte
	row := w.row[:0].inner(locationsField, ids)
	row = row.inner(valuesField, message(room[:0]).packed(uint64(t.Samples)).packed(t.Period))
	label := func(key string, text, number uint64) {
		row = row.inner(labelField, message(room[:0]).numbers(w.shared(key), text, number))
	}
	if t.Name != "" {
		label("thread", w.shared(t.Name), 0)
	}
	if t.Call != model.None {
		label("tier", w.shared(p.Category(p.Frames[p.Calls.Item[t.Call]].Site).Name), 0)
	}
	label("pid", 0, uint64(p.Processes[thread.Process].PID))
	label("tid", 0, uint64(thread.TID))
	w.write(sampleField, row)
	w.row = row
}

func (w *writer) locationOf(row int32) uint64 {
	const lineField = 4
	if w.locations[row] != 0 {
		return w.locations[row]
	}
	site := &w.p.Sites[row]
	w.locationCount++
	var mapping, addr uint64
	if site.Module != model.None {
		placed := w.placed[site.Module]
		mapping, addr = placed.mapping.id, ownAddress(w.p, site)+placed.slide
	}
	w.location = w.location[:0].numbers(w.locationCount, mapping, addr)
	for i := site.Frame + site.FrameCount - 1; i >= site.Frame; i-- {
		var room [40]byte
		f := &w.p.Frames[i]
		line := message(room[:0]).numbers(w.functionOf(f), uint64(f.Line), uint64(f.Column))
		w.location = w.location.inner(lineField, line)
	}
	w.write(locationField, w.location)
	w.locations[row] = w.locationCount
	return w.locationCount
}

func (w *writer) functionOf(frame *model.Frame) uint64 {
	f := &w.p.Functions[frame.Function]
	if frame.File == "" || frame.File == f.File {
		if w.functions[frame.Function] == 0 {
			w.functions[frame.Function] = w.writeFunction(frame, f.File, f.Line)
		}
		return w.functions[frame.Function]
	}
	key := visitor{frame.Function, frame.File}
	if w.visitors[key] == 0 {
		w.visitors[key] = w.writeFunction(frame, frame.File, 0)
	}
	return w.visitors[key]
}

func (w *writer) writeFunction(frame *model.Frame, file string, start int32) uint64 {
	label := w.p.Functions[frame.Function].Label
	// With a system name equal to its name, pprof would shorten the name as if it were C++.
	var symbol uint64
	if frame.Symbol != label {
		symbol = w.fresh(frame.Symbol)
	}
	w.functionCount++
	w.row = w.row[:0].numbers(w.functionCount, w.fresh(label), symbol, w.shared(file), uint64(start))
	w.write(functionField, w.row)
	return w.functionCount
}
