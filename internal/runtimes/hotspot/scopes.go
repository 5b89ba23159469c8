package hotspot

import (
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/format/facts"
)

// debugData is where a compiled method says which bytecode each of its instructions comes from.
type debugData struct {
	pcDescs, scopes, metadata uint64
	count                     int // of pcDescs
}

func (v *vm) debugDataOf(blob uint64) (d debugData) {
	const mostPcDescs = 1 << 20
	base := blob
	if v.immutableData.exists() {
		base = v.get(blob, v.immutableData)
	}
	d.pcDescs, d.scopes = base+v.get(blob, v.pcDescs), v.address(blob, v.scopes, base)
	end := d.scopes
	switch {
	case v.mutableData.exists():
		d.metadata = v.get(blob, v.mutableData) + v.get(blob, v.relocationSize)
	case v.immutableData.exists():
		d.metadata = v.address(blob, v.codeEnd, blob) + v.get(blob, v.metadata)
	default:
		d.metadata, end = blob+v.get(blob, v.metadata), blob+v.get(blob, v.dependencies)
	}
	if count := (end - d.pcDescs) / v.pcDescSize; count < mostPcDescs {
		d.count = int(count)
	}
	return d
}

// spanAt returns the span around an offset of compiled code. An instruction is described by the next PcDesc.
func (r *reader) spanAt(k *known, offset, size uint64) facts.Span {
	d := &k.debug
	pcOf := func(i int) int64 { return r.signed(d.pcDescs+uint64(i)*r.pcDescSize, r.pcOffset) }
	next := sort.Search(d.count, func(i int) bool { return pcOf(i) > int64(offset) })
	span := facts.Span{End: size}
	if next > 0 {
		span.Start = uint64(max(pcOf(next-1), 0))
	}
	if next == d.count || span.Start > offset {
		return facts.Span{Start: offset, End: offset + 1}
	}
	span.End, span.Places = min(uint64(pcOf(next)), size), r.placesAt(k, next)
	switch {
	case r.isPrecise || span.End <= offset:
	case offset+1 == span.End:
		span.Start = offset // Only a call's last byte is surely where its return address is.
	default:
		span.End--
		span.Places = commonPlaces(r.placesAt(k, next-1), span.Places)
	}
	return span
}

// commonPlaces returns what holds between two PcDescs, if the VM has described only calls and safepoints.
func commonPlaces(before, after []facts.Place) []facts.Place {
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			return append(after[:i:i], facts.Place{Function: after[i].Function})
		}
	}
	return after[:min(len(before), len(after))]
}

// placesAt returns the chain of inlined calls for a PcDesc, or nil if any part of it does not hold together.
func (r *reader) placesAt(k *known, index int) (places []facts.Place) {
	const deepest = 256
	if index < 0 {
		return nil
	}
	d, faults := &k.debug, r.Faults()
	var m *method
	for at := r.get(d.pcDescs+uint64(index)*r.pcDescSize, r.scopeOffset); at != 0; {
		s := stream{r.vm, d.scopes + at}
		caller, number, bci := s.unsigned(), s.unsigned(), int64(s.unsigned())-1
		m = r.methodAt(r.Word(d.metadata + 8*(number-1)))
		// A caller's scope is written before those of the methods inlined into it.
		if m == nil || number == 0 || caller >= at || bci >= int64(max(m.size, 1)) || len(places) == deepest {
			return nil
		}
		places = append(places, facts.Place{Function: m.function, Line: m.lineAt(bci)})
		at = caller
	}
	if m == nil || m.function != k.method.function || r.Faults() != faults {
		return nil
	}
	slices.Reverse(places)
	return places
}
