package compare

import (
	"cmp"
	"slices"
)

const (
	// An edited function keeps at least this much of its words.
	leastLikeness = 0.5
	// mostCandidates bounds the pairs that are tried for likeness in a group.
	mostCandidates = 10_000
)

// pair matches functions of one name and file by their text. It reports false if that is not at hand.
func (t texts) pair(g group) bool {
	if slices.ContainsFunc(slices.Concat(g[:]...), func(e *entry) bool { return !t.readable(e) }) {
		return false
	}
	if t.unchanged(g[Before][0], g[After][0]) {
		g.pairByPlace(false)
		return true
	}
	// A script's own code starts at the top, whatever stands there.
	for _, top := range split(g, func(e *entry) bool { return e.nameless() && e.line == 1 && e.column == 1 }) {
		if e := top[Before][0]; top.single() && e.nameless() && e.line == 1 && e.column == 1 {
			pair(e, top[After][0], false)
		}
	}
	for _, same := range split(g, t.of) {
		same.inOrder(func(before, after *entry) { pair(before, after, !same.single()) })
	}
	for _, same := range split(g, func(e *entry) string { return t.of(e).body }) {
		same.inOrder(func(before, after *entry) { pair(before, after, !same.single()) })
		same.pairByPlace(true)
	}
	t.pairEdited(g.unpaired())
	return true
}

// unchanged reports that both sides have the functions' file, with the same text.
func (t texts) unchanged(before, after *entry) bool {
	a, b := t.file(before), t.file(after)
	return a != nil && b != nil && slices.Equal(a.lines, b.lines)
}

// pairEdited matches what is left by its owner, and then by likeness.
func (t texts) pairEdited(g group) {
	if len(g[Before]) == 0 || len(g[After]) == 0 {
		return
	}
	for _, same := range split(g, func(e *entry) string { return t.of(e).owner }) {
		before, after := same[Before][0], same[After][0]
		if same.single() && !t.bothKept(before, after) {
			alike := likeness(wordsOf(t.of(before).body), wordsOf(t.of(after).body)) >= leastLikeness
			pair(before, after, before.nameless() && !alike)
		}
	}
	t.pairAlike(g.unpaired())
}

// pairAlike takes the most alike first.
func (t texts) pairAlike(g group) {
	if len(g[Before])*len(g[After]) > mostCandidates {
		g.pairByPlace(true)
		return
	}
	type candidate struct {
		before, after *entry
		likeness      float64
	}
	words := map[*entry]map[string]bool{}
	for _, e := range slices.Concat(g[:]...) {
		words[e] = wordsOf(t.of(e).body)
	}
	var candidates []candidate
	for _, before := range g[Before] {
		for _, after := range g[After] {
			if l := likeness(words[before], words[after]); l >= leastLikeness {
				candidates = append(candidates, candidate{before, after, l})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, c := range candidates {
		if c.before.partner == nil && c.after.partner == nil && !t.bothKept(c.before, c.after) {
			pair(c.before, c.after, true)
		}
	}
}

// bothKept reports that each one's text is in the other's file. So there are two, and each run sampled one.
func (t texts) bothKept(before, after *entry) bool {
	return t.file(after).holds(t.of(before).body) && t.file(before).holds(t.of(after).body)
}

// distinct reports that the source shows two functions of one name. Only a column is sure to be a function's start.
func (t texts) distinct(before, after *entry) bool {
	if before.column == 0 || !t.readable(before) || !t.readable(after) {
		return false
	}
	return t.of(before).body != t.of(after).body && t.bothKept(before, after)
}
