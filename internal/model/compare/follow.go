package compare

import (
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// A trait is what is known of a function in any run: no address, pid or compilation.
type trait struct {
	kind                model.Kind
	name, tier, variant string
	file, module        string
	line, column        int32
}

func (t *trait) nameless() bool { return t.name != "" && t.name[0] == '(' }

// numbered reports a lambda whose variant holds a compiler's running number, which an edit can give to another.
func (t *trait) numbered() bool { return t.variant != "" && strings.Contains(t.name, "lambda in ") }

// An entry is a function of one side.
type entry struct {
	trait
	function *model.Function
	profile  *model.Profile

	partner   *entry
	uncertain bool
	change    int32
}

func entriesOf(p *model.Profile) []*entry {
	entries := make([]*entry, len(p.Functions))
	for i := range p.Functions {
		f := &p.Functions[i]
		t := trait{
			kind: f.Kind, name: f.Name, tier: f.Tier, variant: f.Variant, file: f.File, line: f.Line, column: f.Column,
		}
		if f.Kind != model.JIT && f.Module != model.None { // A dump's name holds the pid.
			t.module = p.Modules[f.Module].Name
		}
		entries[i] = &entry{trait: t, function: f, profile: p}
	}
	return entries
}

// follow returns every function of all runs once, and sets each run's changeOf.
func follow(runs [2][]*Run) (changes []Change) {
	var sides [2][]*entry
	entryOf := map[*Run][]*entry{}
	for side := range runs {
		for _, run := range runs[side] {
			sides[side], entryOf[run] = gather(sides[side], entriesOf(run.Profile))
		}
	}
	newMatcher(sides).matchEdited()
	for _, e := range sides[After] {
		e.change = int32(len(changes))
		changes = append(changes, Change{Function: e.function, Profile: e.profile, Uncertain: e.uncertain})
	}
	for _, e := range sides[Before] {
		if e.partner != nil {
			e.change = e.partner.change
			continue
		}
		e.change = int32(len(changes))
		changes = append(changes, Change{Function: e.function, Profile: e.profile})
	}
	for run, entries := range entryOf {
		for _, e := range entries {
			run.changeOf = append(run.changeOf, e.change)
		}
	}
	return changes
}

// gather adds a run to the functions known of its side. It returns those, and the one for each of the run's.
func gather(known, run []*entry) (all, entryOf []*entry) {
	newMatcher([2][]*entry{known, run}).matchSame()
	for _, e := range run {
		if e.partner == nil {
			known = append(known, e)
			entryOf = append(entryOf, e)
		} else {
			e.partner.partner = nil
			entryOf = append(entryOf, e.partner)
		}
	}
	return known, entryOf
}
