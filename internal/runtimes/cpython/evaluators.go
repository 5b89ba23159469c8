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
	end    uint64 // of its stack memory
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
			e.end = s.Levels[i+1].SP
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
	const longestInstruction = 15
	d, known := r.dispatches[e.PC]
	if !known && e.sample.Arch == unwind.X8664 {
		fetch := func(addr uint64) []byte { return r.Memory.Bytes(addr, longestInstruction) }
		d = findDispatch(e.PC, fetch, r.inEvaluator)
		r.dispatches[e.PC] = d
	}
	return d
}

// placeOf returns the code and offset that an evaluator was at when it was sampled. The code is nil if unknown.
func (r *reader) placeOf(e *evaluator) frame {
	for _, source := range r.dispatchOf(e).sources {
		addr := e.Registers[source.register]
		if source.inMemory {
			addr, _ = e.sample.Word(addr + uint64(source.offset)) // It is 0 outside the copy.
		}
		if addr == 0 || addr%unitSize != 0 {
			continue
		}
		c := r.codeAround(addr)
		if c == nil || c.isShim {
			continue
		}
		if source.plus <= 0 && !source.jumped && addr > c.start {
			addr -= unitSize // It has moved on to the next instruction already.
		}
		return frame{code: c, offset: addr - c.start, anchor: e.SP}
	}
	return frame{}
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

// hasFrame reports whether the evaluator may be running the frame at an address, which is 0 for a generator's.
func (e *evaluator) hasFrame(at uint64) bool { return at == 0 || e.has(at, 0) }

// runIn returns those of a snapshot's frames whose evaluator is where this one was.
func (e *evaluator) runIn(frames []frame) []frame {
	if i := slices.IndexFunc(frames, func(f frame) bool { return f.anchor >= e.SP && f.anchor < e.end }); i >= 0 {
		return runOf(frames[i:])
	}
	return nil
}
