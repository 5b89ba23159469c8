package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Compilations returns all that the runtimes announced, in time order.
func Compilations(p *model.Profile) (all []model.Compilation) {
	if p.Code != nil {
		p.Code.Compilations(func(c model.Compilation) { all = append(all, c) })
	}
	slices.SortStableFunc(all, func(a, b model.Compilation) int { return cmp.Compare(a.Time, b.Time) })
	return all
}

// Repeats reports for each of the Compilations whether it replaces optimized code, as after a deoptimization.
//
// Code for on-stack replacement is made once for each loop, and does not count. Nor does each worker's first
// copy of a function, where workers compile for themselves.
func Repeats(p *model.Profile, all []model.Compilation) []bool {
	type history struct {
		firsts int
		teams  map[int32]bool
	}
	teams, repeats := findTeams(p), make([]bool, len(all))
	histories := map[model.Compilation]*history{}
	for i, c := range all {
		if !canDeoptimize(&c) {
			continue
		}
		team, sampled := teams.ofCode[codeKey{c.Time, c.Size, c.Name}]
		c.Time, c.Size = 0, 0
		h := histories[c]
		if h == nil {
			h = &history{teams: map[int32]bool{}}
			histories[c] = h
		}
		// Nothing tells whose an unsampled copy is, but there cannot be more first copies than teams.
		repeats[i] = sampled && h.teams[team] || h.firsts >= max(teams.inProcess[c.Process], 1)
		if !repeats[i] {
			h.firsts++
		}
		if sampled {
			h.teams[team] = true
		}
	}
	return repeats
}

// replacements returns how many Repeats each function had between the first and last sample, in the process with
// the most. A function whose compilations are not known is left out.
func replacements(p *model.Profile) map[int32]int {
	all := Compilations(p)
	unitOf := func(c model.Compilation) model.Compilation {
		c.Time, c.Size, c.Tier = 0, 0, model.Tier{}
		return c
	}
	byUnit, units := map[model.Compilation]int{}, map[codeKey]model.Compilation{}
	for i, again := range Repeats(p, all) {
		c := all[i]
		if c.Name != "" {
			units[codeKey{c.Time, c.Size, c.Name}] = unitOf(c)
		}
		if again && c.Time >= p.Meta.Start && c.Time <= p.Meta.End {
			byUnit[unitOf(c)]++
		}
	}
	byFunction := map[int32]int{}
	for _, s := range p.Symbols {
		if unit, found := units[codeKey{s.Time, s.Size, p.Functions[s.Function].Name}]; found {
			byFunction[s.Function] = max(byFunction[s.Function], byUnit[unit])
		}
	}
	return byFunction
}

func canDeoptimize(c *model.Compilation) bool {
	// Nothing tells one nameless eval from the next.
	if c.Name == "" || c.File == "" && strings.HasPrefix(c.Name, "(") {
		return false
	}
	optimizing := []model.Level{model.Unranked, model.MidTier, model.Optimized}
	return slices.Contains(optimizing, c.Tier.Level) && !strings.HasSuffix(c.Tier.Name, model.OSRSuffix)
}

type codeKey struct {
	time, size uint64
	name       string
}

// A team is the threads that share the program's code: all of a JVM's, but only one of Node's workers.
// It goes by the index of one of them.
type teams struct {
	ofCode    map[codeKey]int32
	inProcess map[int32]int
}

func findTeams(p *model.Profile) teams {
	leader := make([]int32, len(p.Threads))
	for i := range leader {
		leader[i] = int32(i)
	}
	teamOf := func(thread int32) int32 {
		for leader[thread] != thread {
			leader[thread] = leader[leader[thread]]
			thread = leader[thread]
		}
		return thread
	}
	own := p.ProgramFunctions()
	ranBy := slices.Repeat([]int32{model.None}, len(p.Symbols))
	walkedBy := slices.Repeat([]int32{model.None}, p.Stacks.Len())
	for i, thread := range p.Samples.Thread {
		for node := p.Samples.Stack[i]; node != model.None && walkedBy[node] != thread; node = p.Stacks.Parent[node] {
			walkedBy[node] = thread
			symbol := p.Sites[p.Stacks.Item[node]].Symbol
			if symbol == model.None || !own[p.Symbols[symbol].Function] {
				continue
			}
			if ranBy[symbol] == model.None {
				ranBy[symbol] = thread
			}
			// A forked child runs its parent's code, and still compiles for itself.
			if p.Threads[ranBy[symbol]].Process == p.Threads[thread].Process {
				leader[teamOf(thread)] = teamOf(ranBy[symbol])
			}
		}
	}
	t, counted := teams{map[codeKey]int32{}, map[int32]int{}}, map[int32]bool{}
	for symbol, thread := range ranBy {
		if thread == model.None {
			continue
		}
		s, team := &p.Symbols[symbol], teamOf(thread)
		t.ofCode[codeKey{s.Time, s.Size, p.Functions[s.Function].Name}] = team
		if !counted[team] {
			counted[team] = true
			t.inProcess[p.Threads[team].Process]++
		}
	}
	return t
}
