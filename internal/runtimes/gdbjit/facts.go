package gdbjit

import (
	"cmp"

	"github.com/jitscope/jitscope/internal/format/facts"
)

// load puts a function into the journal.
func (f *finder) load(fn *function) {
	described := facts.Function{Symbol: fn.name}
	spans := fn.object.spans(fn.addr, fn.addr+fn.size)
	if len(spans) > 0 {
		source := spans[0].Frames[0].Function
		described.File, described.Line = cmp.Or(source.File, spans[0].Frames[0].File), source.Line
	}
	number := f.Journal.Function(described)
	id := f.Journal.Load(facts.Code{Addr: fn.addr, Size: fn.size, Function: number})
	f.loaded[id] = fn
	// A caller needs its machine code too, to be stepped out of without a table.
	if code := f.Memory.Bytes(fn.addr, fn.size); code != nil {
		f.Journal.AddBytes(id, code)
	}
	if addr, frames := fn.object.unwindTable(); len(frames) > 0 {
		f.Journal.AddTable(facts.Table{Code: id, Addr: addr, Bytes: frames})
	}
	for _, span := range spans {
		var places []facts.Place
		for depth, frame := range span.Frames {
			place := facts.Place{Function: number, Line: frame.Line, Column: frame.Column}
			if in := frame.Function; depth > 0 {
				place.Function = f.Journal.Function(facts.Function{
					Symbol: cmp.Or(in.Linkage, in.Name), File: cmp.Or(in.File, frame.File), Line: in.Line,
				})
			}
			// A place has no file of its own, so a line in another one would be misread.
			if frame.File != f.Journal.Functions[place.Function].File {
				place.Line, place.Column = 0, 0
			}
			places = append(places, place)
		}
		f.Journal.AddSpan(facts.Span{Code: id, Start: span.Start - fn.addr, End: span.End - fn.addr, Places: places})
	}
}
