package cpython

import (
	"slices"

	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// An evaluator is a native frame of the function that runs bytecode. It runs one or more Python frames.
type evaluator struct {
	*runtimes.Level
	sample *runtimes.Sample
	caller *runtimes.Level // nil if the walk ended here
	end    uint64          // of its stack memory
	// callsOut is set if a frame between it and the leaf is not the interpreter's.
	callsOut bool
}

func (r *reader) inEvaluator(pc uint64) bool { return pc-r.evaluator < r.evaluatorSize }

// evaluators returns those of a sample, from the leaf on.
func (r *reader) evaluators(s *runtimes.Sample) (found []evaluator) {
	callsOut := s.InKernel
	for i := range s.Levels {
		e := evaluator{Level: &s.Levels[i], sample: s, callsOut: callsOut}
		callsOut = callsOut || e.Foreign
		if e.Foreign || s.Arch == nil {
			continue
		}
		e.end = e.SP + r.frameSize
		isLast := i+1 == len(s.Levels)
		if !isLast {
			e.caller, e.end = &s.Levels[i+1], s.Levels[i+1].SP
		}
		// Compilers move the rare paths of a function elsewhere, and a stripped file does not say where.
		if r.inEvaluator(e.PC) {
			r.frameSize, found = max(r.frameSize, e.end-e.SP), append(found, e)
		} else if !isLast && e.end-e.SP == r.frameSize && r.dispatchOf(&e).enters {
			found = append(found, e)
		}
	}
	return found
}

func (r *reader) dispatchOf(e *evaluator) dispatch {
	d, known := r.dispatches[e.PC]
	if !known && e.sample.Arch == unwind.X8664 {
		if !r.homes.isSought && r.inEvaluator(e.PC) {
			r.homes = findHomes(r.evaluator, r.listing, int64(r.layout.instruction))
		}
		d = findDispatch(e.PC, r.listing, r.inEvaluator, r.homes)
		r.dispatches[e.PC] = d
	}
	return d
}

// placeOf returns the frame that an evaluator was running when it was sampled. Its code is nil if unknown.
func (j *join) placeOf(e *evaluator) frame {
	d := j.dispatchOf(e)
	for _, source := range d.sources {
		var at uint64
		if source.frame.isPlain() {
			at = e.load(source.frame.location)
		}
		hasMovedOn := source.place.plus <= 0 && !source.place.jumped
		if f := j.frameAt(at, e.load(source.place.location), hasMovedOn); f.code != nil {
			return f
		}
	}
	// It is on its way to another frame. Until it has that one at home, it may still have the last one's place.
	if j.homes.isFound && (!d.next.isKnown || d.next.location != j.homes.frame) {
		return j.frameAt(e.load(j.homes.frame), e.load(j.homes.place), true)
	}
	return frame{}
}

// frameAt makes a frame of its address, which may be 0, and one in its bytecode.
func (j *join) frameAt(at, addr uint64, hasMovedOn bool) frame {
	if addr == 0 || addr%unitSize != 0 {
		return frame{}
	}
	f := j.placeIn(at, addr)
	if f.code == nil {
		return f
	}
	if hasMovedOn && f.offset > 0 {
		f.offset -= unitSize
	}
	// A generator's function begins in the data stack, like any other.
	f.at, f.isResumed = at, f.code.isGenerator && !j.after.holds(at)
	if at != 0 && !f.isResumed {
		f.end = at + f.code.frameSize
	}
	return f
}

// load returns what a location held when the sample was taken, or 0.
func (e *evaluator) load(l location) uint64 {
	word := e.Registers[l.register]
	if l.inMemory {
		word, _ = e.sample.Word(word + uint64(l.offset)) // It is 0 outside the copy.
	}
	return word
}

func (e *evaluator) returnAddress() uint64 {
	if e.caller == nil {
		return 0
	}
	return e.caller.PC
}

// preserved has the registers that calls keep. What resumes a generator needs it afterwards, and has it in one.
var preserved = []int{3, rbp, 12, 13, 14, 15}

// isResumer reports whether the evaluator was called for any generator, and whether that is known.
func (r *reader) isResumer(e *evaluator) (resumes, isKnown bool) {
	resumes, isKnown = r.resumers[e.returnAddress()]
	if isKnown || e.caller == nil {
		return resumes, isKnown
	}
	for _, n := range preserved {
		kind := r.typeOf(e.caller.Registers[n])
		if slices.ContainsFunc(generatorTypes, func(name string) bool { return r.addresses[name] == kind }) {
			return false, false // It may have one for another reason.
		}
	}
	return false, r.isMapped(r.codeType)
}

// resumes reports whether the evaluator was called for the generator that has the frame at an address.
func (e *evaluator) resumes(at uint64) bool {
	const shortestHeader, longestHeader = 64, 96
	return e.caller != nil && slices.ContainsFunc(preserved, func(n int) bool {
		header := at - e.caller.Registers[n]
		return header >= shortestHeader && header <= longestHeader
	})
}

// has reports whether one of the evaluator's registers or slots is within some bytes after an address.
func (e *evaluator) has(addr, reach uint64) bool {
	const mostSlots = 256
	fits := func(word uint64) bool { return word-addr <= reach }
	for at := e.SP; at < min(e.end, e.SP+8*mostSlots); at += 8 {
		if word, ok := e.sample.Word(at); ok && fits(word) {
			return true
		}
	}
	return slices.ContainsFunc(e.Registers[:], fits)
}

// runIn returns those of a snapshot's frames whose evaluator is where this one was.
func (e *evaluator) runIn(frames []frame) []frame {
	if i := slices.IndexFunc(frames, func(f frame) bool { return f.anchor >= e.SP && f.anchor < e.end }); i >= 0 {
		return runOf(frames[i:])
	}
	return nil
}

// placeIn is placeAt for a frame. Snapshots are the better witnesses, since a code object may be gone by now.
func (j *join) placeIn(at, addr uint64) frame {
	for _, frames := range [][]frame{j.after.frames, j.before.frames} {
		for i := range frames {
			if f := &frames[i]; f.at == at && addr-f.code.start < f.code.size() {
				return frame{code: f.code, offset: addr - f.code.start}
			}
		}
	}
	return j.placeAt(addr)
}
