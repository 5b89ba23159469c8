package report

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jitscope/jitscope/internal/model"
)

const blockedRows = 5

// blocked lists where threads waited. Every wait ends in the kernel's scheduler, so the leaf would tell nothing.
func blocked(b *strings.Builder, p *model.Profile, event int) {
	samples := map[int32]int64{}
	for call, count := range p.SelfCounts(event) {
		if count > 0 {
			samples[waiter(p, int32(call))] += count
		}
	}
	e := p.Events[event]
	timeOf := func(n int64) time.Duration {
		return time.Duration(float64(e.Period) * float64(n) / float64(e.Samples)).Round(time.Millisecond)
	}
	fmt.Fprintf(b, "\nBlocked for %v, summed over threads; --event %s shows the stacks\n", timeOf(int64(e.Samples)), model.Printable(e.Name))
	functions := byCount(samples)
	functions = functions[:min(len(functions), blockedRows)]
	width := 0
	for _, function := range functions {
		width = max(width, utf8.RuneCountInString(Clip(p.Functions[function].Label, nameWidth)))
	}
	for _, function := range functions {
		f := &p.Functions[function]
		line := fmt.Sprintf("%7s %9v  %-*s  %s", Share(samples[function], int64(e.Samples)), timeOf(samples[function]), width, Clip(f.Label, nameWidth), Clip(Where(p, f), 60))
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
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
