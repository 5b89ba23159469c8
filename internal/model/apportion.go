package model

import (
	"cmp"
	"slices"
)

// Apportion turns weights that cover all of the event's samples into samples of the mean period.
// The largest remainders are rounded up, so that the counts add up to the number of samples.
func (e *Event) Apportion(weights []int64) []int64 {
	if !e.Varies {
		return weights
	}
	var whole int64
	for _, weight := range weights {
		whole += weight
	}
	counts, remainders, order := make([]int64, len(weights)), make([]float64, len(weights)), make([]int, len(weights))
	left := int64(e.Samples)
	for i, weight := range weights {
		exact := float64(weight) / float64(whole) * float64(e.Samples)
		counts[i], order[i] = int64(exact), i
		remainders[i] = exact - float64(counts[i])
		left -= counts[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(remainders[b], remainders[a]) })
	for _, i := range order[:min(max(left, 0), int64(len(order)))] {
		counts[i]++
	}
	return counts
}
