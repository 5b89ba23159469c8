package compare

// Gate is the verdict on whether anything got too much slower.
type Gate struct {
	// Limit is a fraction of the earlier whole.
	Limit float64
	// Whole says that the whole grew by more.
	Whole bool
	// Self has the functions whose own time did. Total has those whose time with
	// their callees did, and is empty if one in Self or the whole accounts for the failure.
	Self, Total []*Change
}

// Failed reports whether there is a regression.
func (g *Gate) Failed() bool { return g.Whole || len(g.Self)+len(g.Total) > 0 }

// Gate finds what grew, beyond noise, by more than limit times the earlier whole.
func (r *Result) Gate(limit float64) *Gate {
	most := limit * r.Whole.Mean[Before]
	tooMuch := func(m Measure) bool { return m.Significant && m.Delta() > most }
	g := &Gate{Limit: limit, Whole: tooMuch(r.Whole)}
	// Uncertain functions may have been taken for each other, so they must also grow together.
	together := map[[2]string]float64{}
	namesakes := func(c *Change) [2]string { return [2]string{c.Function.Name, c.Function.File} }
	for i := range r.Changes {
		if c := &r.Changes[i]; c.Uncertain {
			together[namesakes(c)] += c.Self.Delta()
		}
	}
	for i := range r.Changes {
		c := &r.Changes[i]
		if tooMuch(c.Self) && (!c.Uncertain || together[namesakes(c)] > most) {
			g.Self = append(g.Self, c)
		}
	}
	if g.Failed() {
		return g
	}
	for i := range r.Changes {
		// A new caller of old code has a large total, and has made nothing slower.
		if c := &r.Changes[i]; tooMuch(c.Total) && c.Total.Mean[Before] > 0 && !c.Uncertain {
			g.Total = append(g.Total, c)
		}
	}
	return g
}
