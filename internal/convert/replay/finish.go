package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

func (r *replayer) finish() error {
	p := r.profile
	r.abandonDeferred()
	p.Stacks = r.tree.stacks.Tree
	r.addBlockedTime()
	sortByTime(&p.Samples)
	r.reportLosses()
	if err := r.chooseEvent(); err != nil {
		return err
	}
	info, m := &r.file.Info, &p.Meta
	m.Command, m.Hostname, m.OSRelease, m.Arch = info.Command, info.Hostname, info.OSRelease, info.Arch
	if n := p.Samples.Len(); n > 0 {
		m.Start, m.End = p.Samples.Time[0], p.Samples.Time[n-1]
	}
	m.Wall, m.Title = r.wallTime(m.Start), r.title()
	return nil
}

// wallTime returns the date at a time of the recording, or zero if it is not known.
func (r *replayer) wallTime(at uint64) time.Time {
	info := &r.file.Info
	if info.WallTime == 0 || at == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(info.WallTime+at-info.ClockTime))
}

// title is the recorded command, or else the name of the busiest process.
func (r *replayer) title() string {
	p := r.profile
	if at := slices.Index(p.Meta.Command, "--"); at >= 0 && at+1 < len(p.Meta.Command) {
		return strings.Join(p.Meta.Command[at+1:], " ")
	}
	counts := make([]int, len(p.Processes))
	for _, t := range p.Samples.Thread {
		counts[p.Threads[t].Process]++
	}
	if len(counts) == 0 {
		return "profile"
	}
	return cmp.Or(p.Processes[slices.Index(counts, slices.Max(counts))].Name, "profile")
}

// sortByTime puts in place the samples that came too late for the reorder window.
func sortByTime(s *model.Samples) {
	if slices.IsSorted(s.Time) {
		return
	}
	order := make([]int32, s.Len())
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(s.Time[a], s.Time[b]), cmp.Compare(a, b)) })
	s.Time, s.Period, s.Stack = permuted(s.Time, order), permuted(s.Period, order), permuted(s.Stack, order)
	s.Thread, s.Event, s.Cut = permuted(s.Thread, order), permuted(s.Event, order), permuted(s.Cut, order)
}

func permuted[T any](column []T, order []int32) []T {
	sorted := make([]T, len(column))
	for to, from := range order {
		sorted[to] = column[from]
	}
	return sorted
}

func hasStacks(e *perfdata.Event) bool {
	return e.SampleType&(perfdata.SampleCallchain|perfdata.SampleStackUser) != 0
}
