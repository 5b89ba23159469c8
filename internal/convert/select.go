package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

// ErrNoSamples says that a choice of processes, threads or times has left no samples.
var ErrNoSamples = errors.New("it has no samples")

// Select returns a result for the samples and frames that a filter keeps. The two share their open files.
func (r *Result) Select(filter model.Filter) (*Result, error) {
	selected := *r
	selected.Profile = model.Select(r.Profile, filter)
	if selected.Samples.Len() == 0 && r.Samples.Len() > 0 {
		return nil, explainSelection(r.Profile, filter)
	}
	if filter.ProgramOnly && !selected.Meta.ProgramOnly && r.Samples.Len() > 0 {
		selected.Diagnostics = append(selected.Diagnostics, model.Diagnostic{
			Code: "no-program", Message: "no sample lies in a runtime's language, so all frames are kept",
			Fix: "leave out --program-only for a native program",
		})
	}
	return &selected, nil
}

// explainSelection says what the recording has, in place of what was asked for.
func explainSelection(p *model.Profile, filter model.Filter) error {
	if model.Select(p, model.Filter{Threads: filter.Threads}).Samples.Len() == 0 {
		return fmt.Errorf("%w of the thread %q; its threads are %s", ErrNoSamples,
			strings.Join(filter.Threads, `" or "`), threadNames(p))
	}
	if filter.Keep != nil {
		return fmt.Errorf("%w that the selection keeps", ErrNoSamples)
	}
	span := fmt.Sprintf("from %v on", filter.From)
	if filter.To > 0 {
		span = fmt.Sprintf("from %v to %v", filter.From, filter.To)
	}
	if len(filter.Threads) > 0 {
		span = "of the chosen threads " + span
	}
	return fmt.Errorf("%w %s; the recording lasts %v", ErrNoSamples, span,
		time.Duration(p.Meta.End-p.Meta.Start).Round(time.Millisecond))
}

// threadNames lists the names that the busiest threads have.
func threadNames(p *model.Profile) string {
	const most = 10
	var names []string
	samples := map[string]int{}
	for i, thread := range p.Samples.Thread {
		name := p.Threads[thread].NameAt(p.Samples.Time[i])
		if name == "" {
			name = fmt.Sprint(p.Threads[thread].TID)
		}
		if samples[name] == 0 {
			names = append(names, name)
		}
		samples[name]++
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(samples[b], samples[a]) })
	list := model.Printable(strings.Join(names[:min(len(names), most)], ", "))
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}
