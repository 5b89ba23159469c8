package compare

import "math"

const (
	// risk is the chance of a false mark in each family of tests: the whole, own times, and totals.
	// Half of those marks are gains, so a gate over all three fails by chance less than once in 20.
	risk = 0.03
	// The drifts are the assumed spread between runs, relative to the value, until several runs show theirs.
	// A machine's changing speed moves all times alike, and so cancels out of shares.
	timeDrift, shareDrift = 0.10, 0.05
	// assumedRuns is how many degrees of freedom that assumption counts for.
	assumedRuns = 2
)

// noise is how a value x varies between runs of the same code: with a variance
// of grain·x from sampling, and of (drift·x)² from all else.
type noise struct{ grain, drift float64 }

func newNoise(by By, runs [2][]*Run) noise {
	var sum, weights float64
	for _, side := range runs {
		weight := 1 / float64(len(side)*len(side)) // A run adds this much to the variance of its side's mean.
		for _, run := range side {
			sum += weight * run.grain
			weights += weight
		}
	}
	if by == Share {
		return noise{sum / weights, shareDrift}
	}
	return noise{sum / weights, timeDrift}
}

// even maps a value to a scale on which the assumed variance is 1 everywhere.
// It is a square root for few samples and a logarithm for many. The added sample keeps small counts modest.
func (n noise) even(x float64) float64 {
	return 2 / n.drift * math.Asinh(n.drift*math.Sqrt(x/n.grain+1))
}

// exceeded reports whether chance would part the sides this far less often than level.
// It is a t-test whose variance blends the assumed one with what the runs show.
func (n noise) exceeded(values [2][]float64, level float64) bool {
	var centres [2]float64
	var squares, freedom, inverseRuns float64
	for side, runs := range values {
		count := float64(len(runs))
		for _, x := range runs {
			centres[side] += n.even(x) / count
		}
		for _, x := range runs {
			off := n.even(x) - centres[side]
			squares += off * off
		}
		freedom += count - 1
		inverseRuns += 1 / count
	}
	// Runs that happen to agree do not make sampling any more exact.
	samples := (mean(values[Before]) + mean(values[After])) / 2 / n.grain
	fromSampling := 1 / (1 + n.drift*n.drift*samples)
	variance := max((assumedRuns+squares)/(assumedRuns+freedom), fromSampling)
	t := math.Abs(centres[After]-centres[Before]) / math.Sqrt(variance*inverseRuns)
	if math.Erfc(t/math.Sqrt2) >= level {
		return false
	}
	if squares == 0 {
		return true
	}
	// Only the measured part of the variance is in doubt (Satterthwaite's approximation).
	const mostFreedom = 1000
	ratio := (assumedRuns + squares) / squares
	return studentTail(t, int(min(freedom*ratio*ratio, mostFreedom))) < level
}

// studentTail returns the chance that Student's t lies further from 0 than t, by the finite series for whole freedom.
func studentTail(t float64, freedom int) float64 {
	angle := math.Atan(t / math.Sqrt(float64(freedom)))
	sin, cos := math.Sincos(angle)
	odd := freedom % 2
	sum, term := 0.0, math.Pow(cos, float64(odd))
	for power := odd; power < freedom; power += 2 {
		sum += term
		term *= cos * cos * float64(power+1) / float64(power+2)
	}
	if odd == 1 {
		return 1 - 2/math.Pi*(angle+sin*sum)
	}
	return 1 - sin*sum
}

func mean(values []float64) (sum float64) {
	for _, x := range values {
		sum += x
	}
	return sum / float64(len(values))
}
