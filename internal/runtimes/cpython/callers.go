package cpython

import (
	"slices"
)

// These bound a search. Among more or longer chains, one too often adds up by chance while the true one is not known.
const maxSteps, longestChain = 48, 4

// A search finds the calls that lie between an evaluator's first frame and its current one. They left nothing on the
// native stack, and may have returned since. But frames abut in the data stack, and each function's has its own
// size. So a chain of callers has to add up to the address of the current frame, and must be the only one that does.
type search struct {
	*reader
	evaluator *evaluator
	// outer is the frame that has called into the evaluator. It is zero for the first, and may be a gap.
	outer frame
	// lasting has what the evaluator ran both before and after the sample. sure has that too, or else all
	// that it ran a moment after.
	sure, lasting []frame

	// byName allows a caller that has never been seen to make the call, if it is sure and names the function.
	byName bool
	steps  int
	chains [][]frame
	// isLinked is set if they lead to a frame that is known to have been there, and do not merely add up.
	isLinked bool
}

// top returns where the frames of a frame's callers end in the data stack, or 0.
func (f frame) top() uint64 {
	if f.isResumed {
		return f.end
	}
	return f.at
}

// run returns a frame with its callers. A gap stands for those on which the chains that fit do not agree.
func (s *search) run(place frame) []frame {
	start := append(s.chainRoom[:0], place)
	s.extend(start)
	if len(s.chains) == 0 && s.steps <= maxSteps {
		s.byName = true
		s.extend(start)
	}
	if len(s.chains) == 1 && s.steps <= maxSteps {
		return s.chains[0]
	}
	if len(s.chains) == 0 || s.steps > maxSteps {
		return slices.Concat([]frame{place, s.gap(0)}, below(s.lasting, place.top()))
	}
	inner := s.chains[0]
	for _, chain := range s.chains {
		inner = agreed(inner, chain)
	}
	for i, chain := range s.chains {
		s.chains[i] = slices.Clone(chain[len(inner):])
		slices.Reverse(s.chains[i])
	}
	outer := s.chains[0]
	for _, chain := range s.chains {
		outer = agreed(outer, chain)
	}
	slices.Reverse(outer)
	return slices.Concat(inner, []frame{s.gap(0)}, outer)
}

// agreed returns the start that two chains share. A frame loses its line where they differ in that.
func agreed(a, b []frame) (both []frame) {
	for i, f := range a[:min(len(a), len(b))] {
		if f.code != b[i].code {
			break
		}
		if f.offset != b[i].offset {
			f.offset = f.code.noLine()
		}
		both = append(both, f)
	}
	return both
}

// extend tries each way in which a chain may go on.
func (s *search) extend(chain []frame) {
	s.steps++
	if s.steps > maxSteps || len(chain) > longestChain {
		s.steps = maxSteps + 1
		return
	}
	last := chain[len(chain)-1]
	if i := slices.IndexFunc(s.sure, last.isSameCall); i >= 0 {
		s.add(append(chain, s.sure[i+1:]...), true)
		return
	}
	if s.addIfFirst(chain) {
		return
	}
	top := last.top()
	sure, caller := s.sureCaller(last)
	if sure >= 0 {
		s.add(slices.Concat(chain, []frame{caller}, s.sure[sure+1:]), true)
		if s.isBeyondDoubt(caller) {
			return
		}
	}
	for _, l := range last.code.links {
		if l.isEntry || l.isResumed != last.isResumed || l.caller == caller.code {
			continue
		}
		other := frame{code: l.caller, offset: l.offset, end: top, isResumed: l.callerIsResumed}
		if top != 0 && !other.isResumed {
			other.at = top - l.caller.frameSize
		}
		if top == 0 || other.top() >= s.outer.end {
			s.extend(append(chain, other))
		}
	}
}

func (s *search) add(chain []frame, isLinked bool) {
	switch {
	case s.isLinked && !isLinked:
		return
	case isLinked && !s.isLinked:
		s.isLinked, s.chains = true, nil
	}
	s.chains = append(s.chains, slices.Clone(chain))
}

// isBeyondDoubt reports whether a sure frame cannot have taken the place of another since the sample.
func (s *search) isBeyondDoubt(f frame) bool {
	if !f.isResumed {
		return slices.ContainsFunc(s.lasting, f.isSameCall)
	}
	first := s.sure[len(s.sure)-1]
	return first.isResumed && s.evaluator.resumes(first.at) // It is still the same task.
}

// sureCaller returns a sure frame that can have called another, with its index. That is negative if there is none.
func (s *search) sureCaller(f frame) (int, frame) {
	for i, caller := range s.sure {
		if f.top() != 0 && caller.end != f.top() {
			continue
		}
		f.anchor = caller.anchor
		known := slices.IndexFunc(f.code.links, linkOf(f, caller).joins)
		if known < 0 && (!s.byName || f.isResumed || f.at == 0 || !s.mentions(caller.code, f.code)) {
			continue
		}
		switch {
		case slices.Contains(s.lasting, caller) && caller.offset != caller.code.noLine(): // It has not moved.
		case known >= 0:
			caller.offset = f.code.links[known].offset
		default:
			caller.offset = caller.code.noLine()
		}
		return i, caller
	}
	return -1, frame{}
}

func (f frame) isSameCall(other frame) bool { return f.at == other.at && f.code == other.code }

// addIfFirst adds a chain if the evaluator may have begun with its last frame. It reports whether that is certain.
func (s *search) addIfFirst(chain []frame) (isCertain bool) {
	f := chain[len(chain)-1]
	resumes, isKnown := s.isResumer(s.evaluator)
	isPlaced := f.top() != 0 && s.outer.end != 0
	isLinked := slices.ContainsFunc(f.code.links, func(l link) bool {
		return l.isEntry && l.isResumed == f.isResumed && (l.caller == s.outer.code || s.outer.code == s.gap(0).code)
	})
	switch {
	case f.isResumed && f.at != 0:
		isCertain, isLinked = s.evaluator.resumes(f.at), false
	case isKnown && resumes != f.isResumed, isPlaced && f.top() != s.outer.end:
		return false
	default:
		isCertain = isKnown && isPlaced && !f.isResumed
	}
	if isCertain || isLinked {
		s.add(chain, isLinked)
	}
	return isCertain
}
