package cpython

import (
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const (
	// A snapshot shows a sample's own calls if it is prompt, and is a fair draw of the running code if it is timely.
	prompt, timely = uint64(200 * time.Microsecond), uint64(25 * time.Millisecond)
	maxOwed        = 8
)

// A join puts a sample together with the snapshots around it.
type join struct {
	*reader
	sample        *runtimes.Sample
	evaluators    []evaluator
	before, after snapshot
}

// owe notes that a line has had a bound sample. One snapshot there is then no spare, or native calls would count twice.
func (r *reader) owe(f frame) {
	if l := r.lineOf(f); f.code != nil {
		r.owed[l] = min(r.owed[l]+1, maxOwed)
	}
}

// Tell implements runtimes.Teller.
func (r *reader) Tell(s *runtimes.Sample) []facts.Frame {
	if r.layout.minor == 0 || len(s.Levels) == 0 {
		return nil
	}
	j := join{reader: r, sample: s}
	j.before, j.after = r.catch(s.TID, s.Time, s.Now).around(s.Time)
	j.evaluators = r.evaluators(s)
	if len(j.evaluators) == 0 && (!s.Cut || len(j.after.frames) == 0) {
		return nil
	}
	r.samples++
	j.before.frames, j.after.frames = j.anchored(j.before.frames), j.anchored(j.after.frames)
	frames := j.frames()
	r.told = r.told[:0]
	for i, f := range frames {
		if !f.code.isShim && (f.code != r.unknown || i == 0 || frames[i-1].code != r.unknown) {
			r.told = append(r.told, facts.Frame{Code: f.code.id, Offset: f.offset, Anchor: f.anchor})
		}
	}
	if len(frames) > 0 && frames[0].code == r.unknown {
		r.unnamed++
	}
	return r.told
}

func (j *join) delay() uint64 { return j.after.time - j.sample.Time }

// frames prefers what the sample itself shows. But a sample in the interpreter's own code has no frames that
// belong under one caller only, so the snapshot may stand for it: that is a real stack too, drawn a little later.
func (j *join) frames() []frame {
	isBound := j.isBound()
	mayDraw := !isBound && j.after.running && !j.after.isTorn && len(j.after.frames) > 0
	if j.delay() < prompt {
		frames := j.confirmed()
		if mayDraw && slices.ContainsFunc(frames, j.isGap) {
			return j.after.frames
		}
		return frames
	}
	// A late snapshot shows other work. To take it only where callers are unknown would favour the long calls.
	if isBound && len(j.evaluators) > 0 {
		j.owe(j.placeOf(&j.evaluators[0]))
	}
	isSpare := j.isSpare()
	if isSpare && mayDraw && j.delay() < timely {
		return j.after.frames
	}
	return j.confirmed()
}

func (j *join) isGap(f frame) bool { return f.code == j.unknown }

// isBound reports whether a sample has frames that the snapshot may not fit.
func (j *join) isBound() bool {
	if len(j.evaluators) == 0 {
		isForeign := func(l runtimes.Level) bool { return l.Foreign }
		return j.sample.InKernel || slices.ContainsFunc(j.sample.Levels, isForeign)
	}
	i := slices.IndexFunc(j.evaluators, func(e evaluator) bool { return e.callsOut })
	if i <= 0 {
		return i == 0
	}
	// Native code has called back. The snapshot fits if it is still within that call.
	outer := &j.evaluators[i]
	run := outer.runIn(j.after.frames)
	return len(run) == 0 || j.after.frames[0].anchor >= outer.SP || j.lineOf(run[0]) != j.lineOf(j.placeOf(outer))
}

// isSpare reports whether the snapshot can stand for any sample in the interpreter. If not, it settles what is owed.
func (j *join) isSpare() bool {
	if len(j.after.frames) == 0 || j.after.isTorn {
		return false
	}
	l := j.lineOf(j.after.frames[0])
	if j.owed[l] == 0 {
		return true
	}
	j.owed[l]--
	if j.owed[l] == 0 {
		delete(j.owed, l)
	}
	return false
}

// anchored gives the outer frames of a snapshot that was cut short to the sample's next evaluator, if it has one.
func (j *join) anchored(frames []frame) []frame {
	if len(frames) == 0 || frames[len(frames)-1].anchor != tooDeep {
		return frames
	}
	first := slices.IndexFunc(frames, func(f frame) bool { return f.anchor == tooDeep })
	isBeyond := func(e evaluator) bool { return first == 0 || e.SP > frames[first-1].anchor }
	next := slices.IndexFunc(j.evaluators, isBeyond)
	if next < 0 {
		return frames
	}
	frames = slices.Clone(frames)
	for i := first; i < len(frames); i++ {
		frames[i].anchor = j.evaluators[next].SP
	}
	return frames
}
