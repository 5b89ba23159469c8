package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// An eventTable maps the recording's events to the profile's.
type eventTable struct {
	rows   map[*perfdata.Event]int // model.None if filtered out
	byName map[string]int
	last   *perfdata.Event
	row    int
	// stackless holds the rows that were recorded without stacks.
	stackless map[int]bool
}

// family drops the core type from a name such as "cpu_atom/cycles/u".
func family(name string) string {
	unit, rest, _ := strings.Cut(name, "/")
	event, modifiers, closed := strings.Cut(rest, "/")
	perCore := strings.HasPrefix(unit, "cpu_") || strings.HasPrefix(unit, "armv") || strings.HasPrefix(unit, "apple_")
	switch {
	case !closed || !perCore:
		return name
	case modifiers != "":
		return event + ":" + modifiers
	}
	return event
}

// answersTo reports whether a user means this event, with or without its modifiers.
func answersTo(name, wanted string) bool {
	merged := family(name)
	if at := strings.LastIndexByte(merged, ':'); at >= 0 && strings.Trim(merged[at+1:], "ukhIGHpPSDWebR") == "" && merged[:at] == wanted {
		return true
	}
	plain, _, _ := strings.Cut(merged, "/") // "cpu-clock/freq=99/"
	return wanted == name || wanted == merged || wanted == plain
}

// Selects reports whether a replay takes in an event's samples.
func (o Options) Selects(e *perfdata.Event) bool { return o.Event == "" || answersTo(e.Name, o.Event) }

func (r *replayer) eventOf(e *perfdata.Event) int {
	t := &r.events
	if e == t.last {
		return t.row
	}
	if t.rows == nil {
		t.rows, t.byName, t.stackless = map[*perfdata.Event]int{}, map[string]int{}, map[int]bool{}
	}
	row, seen := t.rows[e]
	if !seen {
		row = model.None
		if r.options.Selects(e) {
			row = r.eventNamed(family(e.Name), e.CountsTime())
			t.stackless[row] = !hasStacks(e)
		}
		t.rows[e] = row
	}
	t.last, t.row = e, row
	return row
}

func (r *replayer) eventNamed(name string, isTime bool) int {
	row, seen := r.events.byName[name]
	if !seen {
		row = len(r.profile.Events)
		r.events.byName[name] = row
		r.profile.Events = append(r.profile.Events, model.Event{Name: name, IsTime: isTime})
	}
	return row
}

func (r *replayer) chooseEvent() error {
	p := r.profile
	var names []string
	for _, e := range r.file.Events {
		names = append(names, e.Name)
	}
	wanted := r.options.Event
	if wanted != "" && !slices.ContainsFunc(names, func(name string) bool { return answersTo(name, wanted) }) {
		return fmt.Errorf("it has no event %q, only %s", wanted, strings.Join(slices.Compact(names), ", "))
	}
	if len(p.Events) == 0 {
		p.Events = []model.Event{{Name: "samples"}}
	}
	for i, e := range p.Events {
		if outranks(e, p.Events[p.Meta.Event]) {
			p.Meta.Event = i
		}
	}
	if r.events.stackless[p.Meta.Event] {
		r.warn(model.Diagnostic{
			Code: "no-stacks", Path: r.file.Parts[0].Name, Message: "it was recorded without call stacks, so each sample has one frame",
			Fix: "record with perf record -g",
		})
	}
	return nil
}
