package firefox

import (
	"math"
	"strconv"
)

// The viewer adds weights as doubles, in which sums of such fractions are exact.
const stepsPerSample = 256

// A weigher spells the weights of samples whose periods differ. It carries each rounding error to the next
// sample, so that the weights of all add up to their number.
type weigher struct {
	// periods and steps add up the samples so far.
	periods, steps float64
	spelled        map[float64]string
}

func (w *writer) weight(sample int32) {
	event, sums := &w.p.Events[w.p.Meta.Event], &w.weigher
	sums.periods += float64(w.p.Samples.Period[sample])
	due := math.Round(sums.periods / float64(event.Period) * float64(event.Samples) * stepsPerSample)
	steps := max(due-sums.steps, 1)
	sums.steps += steps
	if steps == stepsPerSample {
		w.raw("1")
		return
	}
	if sums.spelled[steps] == "" {
		sums.spelled[steps] = strconv.FormatFloat(steps/stepsPerSample, 'f', -1, 64)
	}
	w.raw(sums.spelled[steps])
}
