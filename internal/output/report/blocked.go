package report

import (
	"fmt"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

const blockedRows = 5

// blocked lists where threads waited. Every wait ends in the kernel's scheduler, so the leaf would tell nothing.
func blocked(p *model.Profile, event int) section {
	samples := map[int32]int64{}
	for call, count := range p.SelfWeights(event) {
		if count > 0 {
			samples[waiter(p, int32(call))] += count
		}
	}
	e := p.Events[event]
	timeOf := func(n int64) time.Duration {
		return time.Duration(float64(e.Period) * float64(n) / float64(e.Whole())).Round(time.Millisecond)
	}
	s := section{figures: []string{"Share", "Time"}, title: fmt.Sprintf(
		"Blocked for %v, summed over threads; --event %s shows the stacks", timeOf(e.Whole()), model.Printable(e.Name))}
	functions := byCount(samples)
	for _, function := range functions[:min(len(functions), blockedRows)] {
		f, weight := &p.Functions[function], samples[function]
		s.rows = append(s.rows, rowOf(p, f, Share(weight, e.Whole()), timeOf(weight).String()))
	}
	return s
}

// waiter returns the innermost function of the runtime's language, or else the innermost one outside the kernel.
func waiter(p *model.Profile, leaf int32) int32 {
	found := p.Frames[p.Calls.Item[leaf]].Function
	for call := leaf; call != model.None; call = p.Calls.Parent[call] {
		function := p.Frames[p.Calls.Item[call]].Function
		switch f := &p.Functions[function]; {
		case f.Managed:
			return function
		case p.Functions[found].Kind == model.Kernel && f.Kind != model.Truncated:
			found = function
		}
	}
	return found
}
