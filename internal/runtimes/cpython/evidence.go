package cpython

import "slices"

// This is the size of the longest instruction, with its caches.
const longestBytecode = 10 * unitSize

// confirmed returns the frames that a sample gives evidence for, with gaps for the others.
// They are valid until the next call.
func (j *join) confirmed() (frames []frame) {
	frames = j.joined[:0]
	// What a thread had both just before the sample and just after, it had then too.
	lasting := commonRoot(j.after.frames, j.before.frames)
	sure := lasting
	if !j.before.running && !j.after.running {
		// It may have gone back to the same sleep, so these count only where the sample leads to them.
		lasting, sure = nil, sure[min(1, len(sure)):]
	}
	if j.delay() < prompt {
		sure = j.after.frames
	}
	var outer frame
	if j.sample.Cut {
		frames = append(frames, j.beyondCopy(lasting)...)
		slices.Reverse(frames)
		outer = j.gap(0)
	}
	for i := range slices.Backward(j.evaluators) {
		e := &j.evaluators[i]
		run := j.runOf(e, outer, e.runIn(sure), e.runIn(lasting))
		for _, f := range slices.Backward(run) {
			if f.isResumed && f.end == 0 {
				f.end = outer.end
			}
			f.anchor, outer = e.SP, f
			frames = append(frames, f)
		}
	}
	slices.Reverse(frames)
	j.joined = frames
	return frames
}

// beyondCopy returns the frames whose evaluators the walk has not reached.
func (j *join) beyondCopy(lasting []frame) (frames []frame) {
	end, beyond, isCurrent := j.sample.Levels[len(j.sample.Levels)-1].SP, j.after.frames, false
	if n := len(j.evaluators); n > 0 {
		e := &j.evaluators[n-1]
		end, isCurrent = max(end, e.end), slices.ContainsFunc(e.runIn(beyond), j.placeOf(e).isSameCall)
	}
	if !isCurrent {
		frames, beyond = append(frames, j.gap(end)), lasting
	}
	if i := slices.IndexFunc(beyond, func(f frame) bool { return f.anchor >= end }); i >= 0 {
		frames = append(frames, beyond[i:]...)
	}
	return frames
}

// runOf returns the frames that an evaluator was running.
func (j *join) runOf(e *evaluator, outer frame, sure, lasting []frame) []frame {
	place, now := j.placeOf(e), e.runIn(j.after.frames)
	if place.code == nil {
		return j.unplaced(e, sure, lasting)
	}
	// In its first instructions, it still has the registers of the evaluator that called it.
	if place.code == outer.code && place.at == outer.at {
		return nil
	}
	isPlace := func(f frame) bool { return place.at == 0 && f.code == place.code && e.has(f.at, 0) }
	if i := slices.IndexFunc(now, isPlace); i >= 0 {
		place.at, place.end, place.isResumed = now[i].at, now[i].end, now[i].isResumed
	}
	if i := slices.IndexFunc(sure, place.isSameCall); i >= 0 && e.caller != nil && !j.isGap(sure[len(sure)-1]) {
		j.resumers[e.returnAddress()] = sure[len(sure)-1].isResumed
		place.end = sure[i].end
	}
	const largestChunk = 64 << 10
	if !place.isResumed && place.at-outer.end > largestChunk {
		outer.end = 0 // It is in another part of the data stack.
	}
	s := search{reader: j.reader, evaluator: e, outer: outer, sure: sure, lasting: lasting}
	run := s.run(place)
	if j.mayBeLater(run, outer) {
		return append([]frame{j.gap(0)}, below(lasting, place.top())...)
	}
	return run
}

// below returns those frames that end at or before an address in the data stack. Without one, that is only the first.
func below(run []frame, top uint64) []frame {
	if top == 0 {
		return run[max(len(run)-1, 0):]
	}
	isAbove := func(f frame) bool { return f.end > top || f.isResumed && f.end == top }
	return slices.DeleteFunc(slices.Clone(run), isAbove)
}

// unplaced is runOf for an evaluator whose machine code has not told its place.
func (j *join) unplaced(e *evaluator, sure, lasting []frame) []frame {
	var at uint64
	if next := j.dispatchOf(e).next; next.isPlain() {
		at = e.load(next.location)
	}
	// It is going back to a frame, and may still have the address of the one that it leaves.
	isNext := func(f frame) bool { return f.at == at }
	i := slices.IndexFunc(sure, isNext)
	fits := i >= 0 && !e.callsOut && (sure[i].isResumed || e.has(sure[i].end, 0))
	if fits || i >= 0 && slices.ContainsFunc(lasting, isNext) {
		run := slices.Clone(sure[i:])
		if !slices.Contains(lasting, run[0]) {
			run[0].offset = run[0].code.noLine()
		}
		return run
	}
	now := e.runIn(j.after.frames)
	if len(now) > 0 && (len(sure) == len(now) || j.sample.Blocked) && e.has(now[0].at, 0) &&
		e.has(now[0].code.start+now[0].offset, longestBytecode) {
		return now
	}
	return append([]frame{j.gap(0)}, below(lasting, at)...)
}

// mayBeLater reports whether a run's function may have taken the address of the sampled one since.
// That happens during imports, which free much code and load more.
func (j *join) mayBeLater(run []frame, outer frame) bool {
	if run[0].code.since <= j.after.time {
		return false
	}
	bodies := 0
	for _, f := range j.after.frames {
		if f.code.isBody {
			bodies++
		}
	}
	if len(run) > 1 {
		outer = run[1]
	}
	return bodies > 1 && (outer.code == nil || j.isGap(outer) || !j.mentions(outer.code, run[0].code))
}
