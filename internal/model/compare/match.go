package compare

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// A group is the candidates for each other on both sides.
type group [2][]*entry

// unpaired returns what is left of the group.
func (g group) unpaired() (rest group) {
	for side, entries := range g {
		for _, e := range entries {
			if e.partner == nil {
				rest[side] = append(rest[side], e)
			}
		}
	}
	return rest
}

func (g group) single() bool { return len(g[Before]) == 1 && len(g[After]) == 1 }

// split sorts the unpaired entries by a key, and returns the groups that both sides have.
func split[K comparable](g group, key func(*entry) K) []group {
	var groups []group
	index := map[K]int{}
	for side, entries := range g.unpaired() {
		for _, e := range entries {
			k := key(e)
			at, seen := index[k]
			if !seen {
				at = len(groups)
				index[k] = at
				groups = append(groups, group{})
			}
			groups[at][side] = append(groups[at][side], e)
		}
	}
	return slices.DeleteFunc(groups, func(g group) bool { return len(g[Before]) == 0 || len(g[After]) == 0 })
}

func pair(before, after *entry, uncertain bool) {
	before.partner, after.partner = after, before
	after.uncertain = uncertain
}

// inOrder visits the entries of both sides by their order in the file, if both have equally many.
func (g group) inOrder(visit func(before, after *entry)) {
	if len(g[Before]) != len(g[After]) {
		return
	}
	for _, entries := range g {
		slices.SortStableFunc(entries, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column))
		})
	}
	for i, before := range g[Before] {
		visit(before, g[After][i])
	}
}

func (g group) pairByPlace(uncertain bool) {
	for _, same := range split(g, func(e *entry) trait { return e.trait }) {
		same.inOrder(func(before, after *entry) { pair(before, after, uncertain) })
	}
}

// A matcher pairs functions, by ever fewer of their traits.
type matcher struct {
	entries group
	texts   texts
	// settled is the last line of each file at which a function is on both sides. Above it, nothing has moved.
	settled map[string]int32
	// shifted has the files in which a function with a name of its own has moved.
	shifted map[string]bool
}

func newMatcher(entries group) *matcher {
	return &matcher{entries: entries, texts: newTexts(), settled: map[string]int32{}, shifted: map[string]bool{}}
}

// matchSame pairs the functions of two runs of the same code.
func (m *matcher) matchSame() {
	m.alignFolders()
	m.entries.pairByPlace(false)
	for _, g := range split(m.entries, anywhereInFile) {
		// Without a column, the line may be only the first that was seen of the function.
		if g.single() && !g[Before][0].nameless() && g[Before][0].column == 0 {
			pair(g[Before][0], g[After][0], false)
		}
	}
}

func anywhereInFile(e *entry) trait {
	t := e.trait
	t.line, t.column = 0, 0
	return t
}

// matchEdited pairs the functions of two versions of the code.
func (m *matcher) matchEdited() {
	m.alignFolders()
	m.pairLambdas()
	var namesakes []group
	for _, g := range split(m.entries, anywhereInFile) {
		if g.single() && !g[Before][0].nameless() {
			m.pairNamed(g[Before][0], g[After][0])
		} else {
			namesakes = append(namesakes, g)
		}
	}
	var unread []group
	for _, g := range namesakes {
		if !m.texts.pair(g) {
			unread = append(unread, g)
		}
	}
	for _, g := range unread {
		m.pairUnread(g)
	}
	m.pairAcrossBuilds()
}

// pairLambdas goes by their text where the file was edited, and leaves the others to their numbers.
func (m *matcher) pairLambdas() {
	anyNumber := func(e *entry) trait {
		t := anywhereInFile(e)
		t.variant = ""
		return t
	}
	for _, g := range split(m.entries, anyNumber) {
		if g[Before][0].numbered() && !m.texts.unchanged(g[Before][0], g[After][0]) {
			m.texts.pair(g)
		}
	}
}

// pairNamed pairs the only sampled function of a name, unless the source shows two functions.
func (m *matcher) pairNamed(before, after *entry) {
	if before.line == after.line {
		m.settled[before.file] = max(m.settled[before.file], before.line)
	} else if m.texts.distinct(before, after) {
		return
	} else {
		m.shifted[before.file] = true
	}
	pair(before, after, before.numbered() && before.line != after.line && !m.texts.unchanged(before, after))
}

// pairUnread goes by place and order, for functions of one name whose source is not at hand.
func (m *matcher) pairUnread(g group) {
	file := g[Before][0].file
	byOrder := func() {
		g.unpaired().inOrder(func(before, after *entry) {
			moved := before.line != after.line
			if !moved || !before.nameless() || min(before.line, after.line) > m.settled[file] {
				pair(before, after, moved)
			}
		})
	}
	if m.shifted[file] {
		byOrder()
		g.pairByPlace(true)
		return
	}
	g.pairByPlace(false)
	byOrder()
}

// pairAcrossBuilds serves a binary that was renamed, or that has debug information on one side only.
func (m *matcher) pairAcrossBuilds() {
	modules := [2]map[string]bool{{}, {}}
	for side, entries := range m.entries {
		for _, e := range entries {
			modules[side][e.module] = true
		}
	}
	anyBinary := func(e *entry) trait {
		t := anywhereInFile(e)
		if t.name != "" && (t.file != "" || !modules[Before][t.module] || !modules[After][t.module]) {
			t.module = ""
		}
		return t
	}
	noDebugInfo := func(e *entry) trait {
		return trait{kind: e.kind, name: e.name, module: e.module}
	}
	for _, key := range []func(*entry) trait{anyBinary, noDebugInfo} {
		for _, g := range split(m.entries, key) {
			g.inOrder(func(before, after *entry) {
				renamed := before.module != after.module
				stripped := before.kind == model.Native && (before.file == "") != (after.file == "")
				if renamed || stripped {
					pair(before, after, !g.single())
				}
			})
		}
	}
}
