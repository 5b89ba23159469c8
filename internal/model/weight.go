package model

import "math"

// Every share weighs a sample by its period. Weights are whole numbers, so that sums are exact.

// FineUnit is the weight of a sample of the mean period, where periods vary.
const FineUnit = 1 << 16

// Unit returns the weight of a sample of the mean period. Where all periods are equal, a weight is a count.
func (e *Event) Unit() int64 {
	if e.Varies {
		return FineUnit
	}
	return 1
}

// Weight returns that of one of the event's samples. It is never 0.
func (e *Event) Weight(period uint64) int64 {
	if !e.Varies {
		return 1
	}
	return max(int64(math.Round(float64(period)/float64(e.Period)*float64(e.Whole()))), 1)
}

// Whole returns the weight of all the event's samples.
func (e *Event) Whole() int64 { return int64(e.Samples) * e.Unit() }

// InSamples returns how many samples of the mean period a weight stands for. Something is never nothing.
func (e *Event) InSamples(weight int64) int {
	return int(max((weight+e.Unit()/2)/e.Unit(), min(weight, 1)))
}

// Weight returns the weight of sample i within its event.
func (p *Profile) Weight(i int) int64 {
	return p.Events[p.Samples.Event[i]].Weight(p.Samples.Period[i])
}

// FineWeight is Weight in FineUnits, so that the samples of several events add up.
func (p *Profile) FineWeight(i int) int64 {
	return p.Weight(i) * (FineUnit / p.Events[p.Samples.Event[i]].Unit())
}

// FineWhole returns the FineWeight of all samples.
func (p *Profile) FineWhole() int64 { return int64(p.Samples.Len()) * FineUnit }

// CountSamples fills in each event's Samples, Period and Varies.
func (p *Profile) CountSamples() {
	first := make([]uint64, len(p.Events))
	for i, event := range p.Samples.Event {
		e, period := &p.Events[event], p.Samples.Period[i]
		if e.Samples == 0 {
			first[event] = period
		}
		e.Samples++
		e.Period += min(period, math.MaxUint64-e.Period)
		e.Varies = e.Varies || period != first[event]
	}
}
