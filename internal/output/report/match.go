package report

import (
	"cmp"
	"path"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
)

// A trait is what is known of a function in any run: no address, pid or compilation.
type trait struct {
	kind                model.Kind
	name, tier, variant string
	file, module        string
	line, column        int32
}

func traitOf(p *model.Profile, f *model.Function) trait {
	t := trait{
		kind: f.Kind, name: f.Name, tier: f.Tier, variant: f.Variant, file: f.File, line: f.Line, column: f.Column,
	}
	if f.Kind != model.JIT && f.Module != model.None { // a dump's name holds the pid
		t.module = p.Modules[f.Module].Name
	}
	return t
}

// A matcher pairs functions, by ever fewer of their traits.
type matcher struct {
	traits  [2][]trait
	partner [2][]int32
	modules [2]map[string]bool
	// settled is the last line of each file at which a function is in both runs. Above it, nothing has moved.
	settled map[string]int32
}

// matchFunctions returns every function of both profiles once, with its partner or None.
func matchFunctions(profiles [2]*model.Profile) (pairs [][2]int32) {
	m := matcher{settled: map[string]int32{}}
	for side, p := range profiles {
		for i := range p.Functions {
			m.traits[side] = append(m.traits[side],
				traitOf(p, &p.Functions[i]))
			m.partner[side] = append(m.partner[side], model.None)
		}
	}
	m.pass(func(*trait) {})
	m.alignFolders()
	m.pass(func(*trait) {})
	for i, t := range m.traits[Before] {
		if m.partner[Before][i] != model.None {
			m.settled[t.file] = max(m.settled[t.file], t.line)
		}
	}
	m.pass(func(t *trait) { t.line, t.column = 0, 0 }) // the file was edited
	m.pass(func(t *trait) {                            // the binary was renamed
		t.line, t.column = 0, 0
		if t.name != "" && (t.file != "" || !m.inBoth(t.module)) {
			t.module = ""
		}
	})
	m.pass(func(t *trait) { // only one build has debug information
		if t.kind == model.Native {
			t.file, t.line, t.column, t.variant = "", 0, 0, ""
		}
	})
	for i, partner := range m.partner[Before] {
		pairs = append(pairs, [2]int32{int32(i), partner})
	}
	for i, partner := range m.partner[After] {
		if partner == model.None {
			pairs = append(pairs, [2]int32{model.None, int32(i)})
		}
	}
	return pairs
}

// pass pairs the functions that are alike once blur has cleared some traits, if both runs have equally many.
func (m *matcher) pass(blur func(*trait)) {
	groups := map[trait][2][]int32{}
	for side, traits := range m.traits {
		for i, t := range traits {
			if m.partner[side][i] == model.None {
				blur(&t)
				group := groups[t]
				group[side] = append(group[side], int32(i))
				groups[t] = group
			}
		}
	}
	for _, group := range groups {
		if len(group[Before]) != len(group[After]) {
			continue
		}
		for side, traits := range m.traits {
			slices.SortStableFunc(group[side], func(a, b int32) int {
				return cmp.Or(cmp.Compare(traits[a].line, traits[b].line),
					cmp.Compare(traits[a].column, traits[b].column))
			})
		}
		for i, before := range group[Before] {
			if after := group[After][i]; m.canPair(m.traits[Before][before], m.traits[After][after]) {
				m.partner[Before][before], m.partner[After][after] = after, before
			}
		}
	}
}

func (m *matcher) canPair(before, after trait) bool {
	if before.file != "" && after.file != "" && before.file != after.file {
		return false
	}
	if before.file == after.file && before.variant != after.variant {
		return false
	}
	// Where the file is unchanged, nameless functions on different lines are different functions.
	nameless := before.name != "" && before.name[0] == '('
	return !nameless || before.line == after.line || min(before.line, after.line) > m.settled[before.file]
}

func (m *matcher) inBoth(module string) bool {
	return m.modules[Before][module] && m.modules[After][module]
}

// alignFolders serves runs from two checkouts. A file that only the second run
// has takes the path of the one, which only the first has, that ends most like it.
func (m *matcher) alignFolders() {
	var files [2]map[string]bool
	for side, traits := range m.traits {
		files[side], m.modules[side] = map[string]bool{}, map[string]bool{}
		for _, t := range traits {
			files[side][t.file], m.modules[side][t.module] = true, true
		}
	}
	ends := map[string][2][]string{}
	for side := range files {
		for file := range files[side] {
			for at := len(file) - len(path.Base(file)); file != "" && !files[1-side][file] && at >= 0; at-- {
				if at == 0 || file[at-1] == '/' {
					group := ends[file[at:]]
					group[side] = append(group[side], file)
					ends[file[at:]] = group
				}
			}
		}
	}
	renamed := map[string]string{}
	for _, group := range ends {
		if len(group[Before]) == 1 && len(group[After]) == 1 {
			renamed[group[After][0]] = group[Before][0]
		}
	}
	for i := range m.traits[After] {
		t := &m.traits[After][i]
		t.file = cmp.Or(renamed[t.file], t.file)
	}
}
