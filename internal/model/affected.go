package model

import "slices"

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
	all, innermost := p.CauseExtents(causes, among, func(site int32) int32 {
		if int(site) >= len(p.CauseOf) || p.CauseOf[site] == 0 {
			return None
		}
		return p.CauseOf[site]
	})
	for _, d := range p.Diagnostics {
		if d.Innermost && int(d.Cause) < causes {
			all[d.Cause] = innermost[d.Cause]
		}
	}
	return all
}

// CauseExtents measures so many causes among some of the samples. causeOf gives a site's cause, or None.
// innermost counts a sample only for the cause of its innermost frame outside the kernel.
func (p *Profile) CauseExtents(
	causes int, among func(sample int) bool, causeOf func(site int32) int32,
) (anywhere, innermost Extents) {
	anywhere, innermost = make(Extents, causes), make(Extents, causes)
	held, sets := p.causesOnStacks(causeOf)
	ofSet := make(Extents, sets.Len())
	for i, stack := range p.Samples.Stack {
		if stack == None || held[stack] == None || !among(i) {
			continue
		}
		sample := Extent{1, p.FineWeight(i)}
		ofSet[held[stack]].add(sample)
		if cause := causeOf(p.userSite(stack)); cause != None {
			innermost[cause].add(sample)
		}
	}
	for set, parent := range slices.Backward(sets.Parent) {
		anywhere[sets.Item[set]].add(ofSet[set])
		if parent != None {
			ofSet[parent].add(ofSet[set])
		}
	}
	return anywhere, innermost
}

func (e *Extent) add(other Extent) {
	e.Samples += other.Samples
	e.Weight += other.Weight
}

// causesOnStacks returns the causes that each stack holds, as a path of sets that has none twice, or None.
func (p *Profile) causesOnStacks(causeOf func(site int32) int32) (held []int32, sets Tree) {
	held = make([]int32, p.Stacks.Len())
	extended := map[[2]int32]int32{}
	for stack, parent := range p.Stacks.Parent {
		set := int32(None)
		if parent != None {
			set = held[parent]
		}
		held[stack] = set
		cause := causeOf(p.Stacks.Item[stack])
		if cause == None {
			continue
		}
		next, known := extended[[2]int32{set, cause}]
		if !known {
			next = sets.including(set, cause)
			extended[[2]int32{set, cause}] = next
		}
		held[stack] = next
	}
	return held, sets
}

// including returns a node whose path has an item, which is the given one if its path has it already.
func (t *Tree) including(node, item int32) int32 {
	for at := node; at != None; at = t.Parent[at] {
		if t.Item[at] == item {
			return node
		}
	}
	return t.Add(node, item)
}

// userSite returns a stack's innermost site outside the kernel, or else its outermost.
func (p *Profile) userSite(stack int32) int32 {
	inKernel := func(site int32) bool { return int(site) < len(p.Sites) && p.Sites[site].Kind == Kernel }
	for p.Stacks.Parent[stack] != None && inKernel(p.Stacks.Item[stack]) {
		stack = p.Stacks.Parent[stack]
	}
	return p.Stacks.Item[stack]
}
