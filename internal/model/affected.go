package model

// An Extent is how many samples a diagnostic affects, and their FineWeight.
type Extent struct {
	Samples int
	Weight  int64
}

// Extents has one for each Diagnostic.Cause.
type Extents []Extent

// Of returns a diagnostic's, unless that cannot be told from the sites on the stacks.
func (all Extents) Of(d *Diagnostic) (_ Extent, known bool) {
	if d.Cause == 0 || d.Samples == 0 || int(d.Cause) >= len(all) {
		return Extent{}, false
	}
	return all[d.Cause], true
}

// Affected counts the diagnostics anew, among some of the samples.
func (p *Profile) Affected(among func(sample int) bool) Extents {
	causes := 1
	for _, cause := range p.CauseOf {
		causes = max(causes, int(cause)+1)
	}
	counts, weights := make([]int64, p.Stacks.Len()), make([]int64, p.Stacks.Len())
	for i, stack := range p.Samples.Stack {
		if stack != None && among(i) {
			counts[stack]++
			weights[stack] += p.FineWeight(i)
		}
	}
	causeOf := func(site int32) int32 {
		if int(site) >= len(p.CauseOf) || p.CauseOf[site] == 0 {
			return None
		}
		return p.CauseOf[site]
	}
	counts, ownCounts := p.CauseTotals(counts, causes, causeOf)
	weights, ownWeights := p.CauseTotals(weights, causes, causeOf)
	all := make(Extents, causes)
	for cause := range all {
		all[cause] = Extent{int(counts[cause]), weights[cause]}
	}
	for _, d := range p.Diagnostics {
		if d.Innermost && int(d.Cause) < causes {
			all[d.Cause] = Extent{int(ownCounts[d.Cause]), ownWeights[d.Cause]}
		}
	}
	return all
}
