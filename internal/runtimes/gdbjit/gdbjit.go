// Package gdbjit reads GDB's JIT interface: a list of ELF objects that a program keeps in its memory for debuggers.
// numba and many other users of LLVM keep one without being asked.
package gdbjit

import (
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/runtimes"
)

// Runtime is the description. It has no binaries, since any may hold the list.
var Runtime = &runtimes.Runtime{Name: "GDB JIT interface", NewFinder: newFinder, OpenCode: runtimes.OpenFacts}

const descriptorSymbol = "__jit_debug_descriptor"

// These are the offsets in a descriptor, and in an entry of its list.
const (
	versionAt, actionAt, relevantAt, firstAt = 0, 4, 8, 16
	nextAt, previousAt, fileAt, sizeAt       = 0, 8, 16, 24
)

const (
	maxEntries = 1 << 16
	// A list can change in ways that its descriptor does not show, so it is read again this often if code is missing.
	rereadTime = uint64(250 * time.Millisecond)
)

// An entry is an element of a descriptor's list.
type entry struct{ descriptor, addr, file, size uint64 }

// A finder implements runtimes.Finder.
type finder struct {
	*runtimes.Process
	objects map[entry]*object
	// loaded has the functions that are in the journal, by their numbers there.
	loaded map[int32]*function
	// heads has what the descriptors held when their lists were read, at a time and in a round.
	heads []uint64
	time  uint64
	round int
}

func newFinder(p *runtimes.Process) runtimes.Finder {
	return &finder{Process: p, loaded: map[int32]*function{}}
}

// HasList implements runtimes.Finder.
func (f *finder) HasList() bool { return len(f.Defined(descriptorSymbol)) > 0 }

// Code implements runtimes.Finder.
func (f *finder) Code(addr uint64) {
	id, confirmed := f.Journal.Placed(addr)
	known := f.loaded[id]
	if id >= 0 && (confirmed || known == nil) {
		return
	}
	if known != nil {
		faults := f.Memory.Faults()
		if f.holds(known) {
			f.Journal.Confirm(id)
			return
		}
		if f.Memory.Faults() > faults && f.Memory.Uint(known.object.descriptor+versionAt, 4) == 0 {
			f.Journal.Confirm(id) // The process has ended, and its last samples are of what it had.
			return
		}
		f.Journal.Free(id)
		delete(f.loaded, id)
		f.forget(known.object)
	}
	f.readLists()
	if found := f.find(addr); found != nil {
		f.load(found)
	}
}

// find returns the listed function at an address, or nil.
func (f *finder) find(addr uint64) *function {
	for _, o := range f.objects {
		if found := o.functionAt(addr); found != nil && f.holds(found) {
			return found
		} else if found != nil {
			f.forget(o)
		}
	}
	return nil
}

// forget has an object read anew, since another may have taken its entry's very addresses.
func (f *finder) forget(o *object) {
	if f.objects[o.entry] == o {
		delete(f.objects, o.entry)
	}
	f.heads, f.round = nil, 0
}

// holds reports whether a function's object is still listed, and still has it.
func (f *finder) holds(fn *function) bool {
	e, m := fn.object.entry, f.Memory
	link := e.descriptor + firstAt
	if previous := m.Word(e.addr + previousAt); previous != 0 {
		link = previous + nextAt
	}
	// Some JITs keep no links backwards.
	isListed := m.Word(link) == e.addr || slices.Contains(f.entries(e.descriptor), e)
	return isListed && m.Word(e.addr+fileAt) == e.file && m.Word(e.addr+sizeAt) == e.size && fn.isUnchanged(m)
}

func (f *finder) entries(descriptor uint64) (all []entry) {
	m, seen := f.Memory, map[uint64]bool{0: true}
	if m.Uint(descriptor+versionAt, 4) != 1 {
		return nil
	}
	for at := m.Word(descriptor + firstAt); !seen[at] && len(all) < maxEntries; at = m.Word(at + nextAt) {
		seen[at] = true
		all = append(all, entry{descriptor, at, m.Word(at + fileAt), m.Word(at + sizeAt)})
	}
	return all
}

// readLists brings the objects up to date, if the lists may have changed.
func (f *finder) readLists() {
	if f.round == f.Journal.Round() {
		return
	}
	f.round = f.Journal.Round()
	descriptors, m := f.Defined(descriptorSymbol), f.Memory
	var heads []uint64
	for _, d := range descriptors {
		heads = append(heads, m.Uint(d+actionAt, 4), m.Word(d+relevantAt), m.Word(d+firstAt))
	}
	if slices.Equal(heads, f.heads) && f.Journal.Time() < f.time+rereadTime {
		return
	}
	f.heads, f.time = heads, f.Journal.Time()
	earlier := f.objects
	f.objects = map[entry]*object{}
	for _, d := range descriptors {
		for _, e := range f.entries(d) {
			f.objects[e] = earlier[e]
			if earlier[e] == nil || !earlier[e].isUnchanged() {
				f.objects[e] = openObject(m, e)
			}
		}
	}
}
