package cpython

import (
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const (
	// A snapshot stands for a sample up to this age.
	timely = 25 * time.Millisecond
	// A thread whose samples are this close has not left its CPU for long.
	steady = uint64(1200 * time.Microsecond)
	// This is the size of the longest instruction, with its caches.
	longestBytecode = 10 * unitSize
	maxOwed         = 8
)

// A line is a line of some code.
type line struct {
	code   *code
	number int32
}

// Tell implements runtimes.Teller.
//
// A sample in the interpreter's own code takes the snapshot, which is as fair a draw of the running Python code.
// Any other has frames that belong under one caller only, so the sample itself has to show which.
func (r *reader) Tell(s *runtimes.Sample) []facts.Frame {
	if r.layout.minor == 0 || len(s.Levels) == 0 {
		return nil
	}
	t := r.threadOf(s.TID, s.Time)
	evaluators := r.evaluators(s)
	if len(evaluators) == 0 && (!s.Cut || len(t.now.frames) == 0) {
		return nil
	}
	r.samples++
	frames := t.now.frames
	isBound := r.isBound(s, t, evaluators)
	if isBound && len(evaluators) > 0 {
		r.owe(r.placeOf(&evaluators[0]))
	}
	if isSpare := r.isSpare(t); isBound || !isSpare || s.Age > timely {
		frames = r.confirmed(s, t, evaluators)
	}
	r.told = r.told[:0]
	for i, f := range frames {
		if f.code != r.unknown || i == 0 || frames[i-1].code != r.unknown {
			r.told = append(r.told, facts.Frame{Code: f.code.id, Offset: f.offset, Anchor: f.anchor})
		}
	}
	if len(frames) > 0 && frames[0].code == r.unknown {
		r.unnamed++
	}
	return r.told
}

// isBound reports whether a sample has frames that the snapshot may not fit.
func (r *reader) isBound(s *runtimes.Sample, t *thread, evaluators []evaluator) bool {
	if len(evaluators) == 0 {
		return s.InKernel || slices.ContainsFunc(s.Levels, func(l runtimes.Level) bool { return l.Foreign })
	}
	i := slices.IndexFunc(evaluators, func(e evaluator) bool { return e.callsOut })
	if i <= 0 {
		return i == 0
	}
	// Native code has called back. The snapshot fits if it is still within that call.
	outer := &evaluators[i]
	run := outer.runIn(t.now.frames)
	return len(run) == 0 || t.now.frames[0].anchor >= outer.SP || r.lineOf(run[0]) != r.lineOf(r.placeOf(outer))
}

func (r *reader) lineOf(f frame) line {
	if f.code != nil {
		if span := r.Journal.Codes[f.code.id].Details().SpanAt(f.offset); span != nil {
			return line{f.code, span.Places[0].Line}
		}
	}
	return line{code: f.code}
}

// owe notes that a line has had a bound sample. One snapshot there is then no spare, or native calls would count twice.
func (r *reader) owe(f frame) {
	if l := r.lineOf(f); f.code != nil {
		r.owed[l] = min(r.owed[l]+1, maxOwed)
	}
}

// isSpare reports whether the snapshot can stand for any sample in the interpreter. If not, it settles what is owed.
func (r *reader) isSpare(t *thread) bool {
	if len(t.now.frames) == 0 {
		return false
	}
	l := r.lineOf(t.now.frames[0])
	if r.owed[l] == 0 {
		return t.now.running
	}
	r.owed[l]--
	return false
}

// confirmed returns the frames that a sample gives evidence for, with gaps for the others.
func (r *reader) confirmed(s *runtimes.Sample, t *thread, evaluators []evaluator) (frames []frame) {
	// What a running thread had both just before the sample and just after, it had then too.
	var lasting []frame
	if t.now.running && t.before.running && t.now.time-t.before.time < uint64(timely) && s.Age < timely {
		lasting = commonRoot(t.now.frames, t.before.frames)
	}
	end, isCurrent := s.Levels[len(s.Levels)-1].SP, false
	for i := range evaluators {
		e := &evaluators[i]
		var run []frame
		run, isCurrent = r.runOf(e, t, e.runIn(lasting))
		for _, f := range run {
			f.anchor = e.SP
			frames = append(frames, f)
		}
		end = max(end, e.end)
	}
	if !s.Cut {
		return frames
	}
	beyond := t.now.frames
	if !isCurrent {
		frames, beyond = append(frames, r.gap(end)), lasting
	}
	if i := slices.IndexFunc(beyond, func(f frame) bool { return f.anchor >= end }); i >= 0 {
		frames = append(frames, beyond[i:]...)
	}
	return frames
}

// runOf returns the frames that an evaluator was running, and whether the snapshot still has them.
func (r *reader) runOf(e *evaluator, t *thread, lasting []frame) (run []frame, isCurrent bool) {
	place, now := r.placeOf(e), e.runIn(t.now.frames)
	if place.code == nil {
		// Between two functions it has no place. That is the interpreter's own work, which any running frames fit.
		if len(now) > 0 && !e.callsOut && t.now.running && e.sample.Age < timely {
			return now, true
		}
		isBusy := t.now.time-t.before.time < steady && slices.Equal(now, e.runIn(t.before.frames))
		if len(now) > 0 && (isBusy || e.sample.Blocked) && e.has(now[0].code.start+now[0].offset, longestBytecode) {
			return now, true
		}
		return append([]frame{r.gap(0)}, lasting...), false
	}
	run = []frame{place}
	if i := slices.IndexFunc(now, func(f frame) bool { return f.code == place.code && e.hasFrame(f.at) }); i >= 0 {
		return append(run, now[i+1:]...), true
	}
	if i := slices.IndexFunc(place.code.chains, func(c chain) bool { return e.hasFrame(c.at) }); i >= 0 {
		known := place.code.chains[i]
		run = append(run, known.callers...)
		if !known.forks {
			return run, false
		}
	}
	outermost := run[len(run)-1]
	if i := slices.IndexFunc(lasting, func(f frame) bool { return f.code == outermost.code }); i >= 0 {
		return append(run, lasting[i+1:]...), false
	}
	return slices.Concat(run, []frame{r.gap(0)}, lasting), false
}

// gap returns a frame that stands for any number of unknown ones.
func (r *reader) gap(anchor uint64) frame {
	if r.unknown == nil {
		function := r.Journal.Function(facts.Function{Symbol: "py::[unknown caller]"})
		r.unknown = &code{id: r.Journal.Load(facts.Code{Addr: 1, Size: 1, Function: function})}
	}
	return frame{code: r.unknown, anchor: anchor}
}
