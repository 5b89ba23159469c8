package symbolize

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// jitTargets names the code that JIT code calls. The zero value is ready for use.
type jitTargets struct {
	indexes  map[*jitcode.Source]*placeIndex
	names    map[*jitcode.Code]string
	programs map[*jitcode.Source]*image.Program
}

// A place is where some code lay from a time on.
type place struct {
	addr, time uint64
	code       *jitcode.Code
}

// A placeIndex has a list for each bit length of the code's size, by address.
// Places overlap, but within a list only a short run can hold a given address.
type placeIndex [65][]place

func newPlaceIndex(source *jitcode.Source) *placeIndex {
	var x placeIndex
	for _, e := range source.Events {
		if e.Action != jitcode.Close {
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
func (x *placeIndex) find(addr, time uint64) *jitcode.Code {
	var last, next place
	for class, places := range x {
		end := sort.Search(len(places), func(i int) bool { return places[i].addr > addr })
		for i := end - 1; i >= 0 && bits.Len64(addr-places[i].addr) <= class; i-- {
			switch p := places[i]; {
			case addr-p.addr >= p.code.Size:
			case p.time <= time && (last.code == nil || p.time > last.time):
				last = p
			case p.time > time && (next.code == nil || p.time < next.time):
				next = p
			}
		}
	}
	// A module's functions are announced one by one, so a callee can come after its
	// caller. Calls go to a function's start, which tells it from dead code there.
	if last.code == nil || last.addr != addr && next.code != nil && next.addr == addr {
		return next.code
	}
	return last.code
}

// name names the code at addr as seen from other code, or returns "".
func (t *jitTargets) name(images *image.Registry, from *jitcode.Code, addr uint64) string {
	if t.indexes == nil {
		t.indexes, t.names = map[*jitcode.Source]*placeIndex{}, map[*jitcode.Code]string{}
		t.programs = map[*jitcode.Source]*image.Program{}
		for _, log := range images.Logs {
			t.programs[log.Source] = log.Program
		}
	}
	if t.indexes[from.Source] == nil {
		t.indexes[from.Source] = newPlaceIndex(from.Source)
	}
	time := from.Time
	if time == 0 { // the dump's times are unusable, so the last code wins
		time = ^time
	}
	target := t.indexes[from.Source].find(addr, time)
	if target == nil {
		return nativeTarget(t.programs[from.Source], addr, time)
	}
	name, known := t.names[target]
	if !known {
		name = runtimes.Parse(target.Name()).Function
		t.names[target] = name
	}
	return name
}

// nativeTarget names the function of a runtime or library that was at addr at a time.
func nativeTarget(p *image.Program, addr, time uint64) string {
	for _, m := range slices.Backward(p.Mappings) {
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
