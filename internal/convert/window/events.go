package window

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// An eventTable numbers the recording's events. The copies for a hybrid CPU's core types share a number.
type eventTable struct {
	wanted  string
	numbers map[*perfdata.Event]int // model.None if it is not wanted
	byName  map[string]int
	first   []*perfdata.Event // by number

	last       *perfdata.Event
	lastNumber int
}

func newEventTable(wanted string) eventTable {
	return eventTable{wanted: wanted, numbers: map[*perfdata.Event]int{}, byName: map[string]int{}}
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
	const modifiers = "ukhIGHpPSDWebR"
	merged := family(name)
	if rest, ok := strings.CutPrefix(merged, wanted+":"); ok && strings.Trim(rest, modifiers) == "" {
		return true
	}
	plain, _, _ := strings.Cut(merged, "/") // An event can have terms, as in "cpu-clock/freq=99/".
	return wanted == name || wanted == merged || wanted == plain
}

// ErrNoEvent is in the error of Check.
var ErrNoEvent = errors.New("it has no event")

// Check fails if the options ask for an event that is not among a recording's.
func (o Options) Check(events []*perfdata.Event) error {
	var names []string
	for _, e := range events {
		names = append(names, e.Name)
	}
	if o.Event == "" || slices.ContainsFunc(names, func(name string) bool { return answersTo(name, o.Event) }) {
		return nil
	}
	return fmt.Errorf("%w %q, only %s", ErrNoEvent, o.Event, strings.Join(slices.Compact(names), ", "))
}

func (t *eventTable) number(e *perfdata.Event) int {
	if e != t.last {
		if _, seen := t.numbers[e]; !seen {
			t.numbers[e] = t.add(e)
		}
		t.last, t.lastNumber = e, t.numbers[e]
	}
	return t.lastNumber
}

func (t *eventTable) add(e *perfdata.Event) int {
	if t.wanted != "" && !answersTo(e.Name, t.wanted) {
		return model.None
	}
	name := family(e.Name)
	if _, seen := t.byName[name]; !seen {
		t.byName[name] = len(t.first)
		t.first = append(t.first, e)
	}
	return t.byName[name]
}

// fill gives a profile its events, and returns the recording's for each.
func (t *eventTable) fill(p *model.Profile) (recorded []*perfdata.Event) {
	for _, number := range renumber(p.Samples.Event, len(t.first)) {
		e := t.first[number]
		offCPU := e.Name == perfdata.OffCPUEvent || answersTo(e.Name, perfdata.PerfOffCPUEvent)
		p.Events = append(p.Events, model.Event{Name: family(e.Name), IsTime: e.CountsTime() || offCPU, OffCPU: offCPU})
		recorded = append(recorded, e)
	}
	p.CountSamples()
	if len(p.Events) == 0 {
		p.Events = []model.Event{{Name: "samples"}}
	}
	for i, e := range p.Events {
		if outranks(e, p.Events[p.Meta.Event]) {
			p.Meta.Event = i
		}
	}
	return recorded
}

// outranks reports whether outputs should show one event rather than the other.
func outranks(e, other model.Event) bool {
	if e.OffCPU != other.OffCPU {
		return other.OffCPU
	}
	return e.Samples > other.Samples
}
