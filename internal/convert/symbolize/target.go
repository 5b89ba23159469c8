package symbolize

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
)

// jitTargets names the code that JIT code calls. The zero value is ready for use.
type jitTargets struct {
	indexes map[*jitcode.Catalog]*placeIndex
	names   map[*jitcode.Code]string
}

// A place is where some code lay from a time on.
type place struct {
	addr, time uint64
	code       *jitcode.Code
}

// A placeIndex has a list for each bit length of the code's size, by address.
// Places overlap, but within a list only a short run can hold a given address.
type placeIndex [65][]place

func newPlaceIndex(source *jitcode.Catalog) *placeIndex {
	var x placeIndex
	for _, e := range source.Events {
		if e.Action.Places() {
			code := &source.Codes[e.Code]
			class := bits.Len64(code.Size)
			x[class] = append(x[class], place{e.Addr, e.Time, code})
		}
	}
	for _, places := range x {
		slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.addr, b.addr) })
	}
	return &x
}

// find returns the code that was at addr at a time, or else the first to come there.
// With a time of 0, which is not known, it returns only code that has had the address alone.
func (x *placeIndex) find(addr, time uint64) *jitcode.Code {
	var last, next place
	holders := 0
	for class, places := range x {
		end := sort.Search(len(places), func(i int) bool { return places[i].addr > addr })
		for i := end - 1; i >= 0 && bits.Len64(addr-places[i].addr) <= class; i-- {
			p := places[i]
			if addr-p.addr >= p.code.Size {
				continue
			}
			holders++
			switch {
			case p.time <= time && (last.code == nil || p.time > last.time):
				last = p
			case p.time > time && (next.code == nil || p.time < next.time):
				next = p
			}
		}
	}
	if time == 0 && holders > 1 {
		return nil
	}
	// A module's functions are announced one by one, so a callee can come after its
	// caller. Calls go to a function's start, which tells it from dead code there.
	if last.code == nil || last.addr != addr && next.code != nil && next.addr == addr {
		return next.code
	}
	return last.code
}

// Callee names the code at addr as seen from generated code, or returns "".
func (s *Symbolizer) Callee(feed *image.Feed, from *jitcode.Code, addr uint64) string {
	if feed.Summary != nil {
		return feed.Summary.Callees[image.Call{From: from, To: addr}]
	}
	s.caches.Lock()
	defer s.caches.Unlock()
	t := &s.targets
	if t.indexes == nil {
		t.indexes, t.names = map[*jitcode.Catalog]*placeIndex{}, map[*jitcode.Code]string{}
	}
	if t.indexes[feed.Catalog] == nil {
		t.indexes[feed.Catalog] = newPlaceIndex(feed.Catalog)
	}
	target := t.indexes[feed.Catalog].find(addr, from.Time)
	if target == nil {
		return nativeTarget(feed.Program, addr, cmp.Or(from.Time, math.MaxUint64))
	}
	if _, known := t.names[target]; !known {
		name := feed.Parse(target)
		called := identity{name: name.Function, file: name.File, line: name.Line, column: name.Column}
		t.names[target] = withoutPattern(s.originals.callee(called), name.Pattern)
	}
	return t.names[target]
}

// nativeTarget names the function of a runtime or library that was at addr at a time.
func nativeTarget(p *image.Program, addr, time uint64) string {
	for m := range p.Mappings {
		if addr < m.Start || addr >= m.End || m.Time > time {
			continue
		}
		object, err := m.Binary.Open()
		if err != nil {
			break
		}
		if linked, mapped := object.Addr(addr - m.Start + m.Offset); mapped {
			found, _ := m.Binary.Source().Symbol(linked)
			name, _ := demangled(found.Name)
			return name
		}
		break
	}
	return ""
}
