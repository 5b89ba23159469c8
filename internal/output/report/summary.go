package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

const summaryRows = 15

// Share formats part of a whole as a percentage. Something is never shown as nothing.
func Share(part, whole int64) string {
	percent := 100 * float64(part) / float64(max(whole, 1))
	if part > 0 && percent < 0.05 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", percent)
}

// Count formats a number of things, such as "1 thread" or "1,200 samples".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	digits := strconv.Itoa(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits + " " + many
}

// Summary writes the overview of a profile's main event.
func Summary(dst io.Writer, p *model.Profile) error {
	var b strings.Builder
	total := p.Events[p.Meta.Event].Whole()
	headline(&b, p)
	if total > 0 {
		self, byFrame := p.SelfWeights(p.Meta.Event), make([]int64, len(p.Frames))
		for call, count := range self {
			byFrame[p.Calls.Item[call]] += count
		}
		hottest(&b, p, hottestRows(p, byFrame, self, summaryRows), total)
		breakdown(&b, p, byFrame, total)
	}
	if p.Meta.Lost > 0 {
		fmt.Fprintf(&b, "Lost:       %s, because the recorder fell behind\n",
			Count(int(p.Meta.Lost), "record", "records"))
	}
	for i, e := range p.Events {
		if e.OffCPU && e.Samples > 0 {
			blocked(&b, p, i)
		}
	}
	_, err := io.WriteString(dst, b.String())
	return err
}

func headline(b *strings.Builder, p *model.Profile) {
	event := p.Events[p.Meta.Event]
	if event.Samples == 0 {
		fmt.Fprintf(b, "%s\nNo samples\n", Clip(p.Meta.Title, 100))
		return
	}
	processes := map[int32]bool{}
	for _, t := range p.Threads {
		processes[p.Processes[t.Process].PID] = true
	}
	fmt.Fprintf(b, "%s\n%s of %s over %v, in %s of %s\n", Clip(p.Meta.Title, 100),
		Count(event.Samples, "sample", "samples"), model.Printable(event.Name),
		time.Duration(p.Meta.End-p.Meta.Start).Round(time.Millisecond),
		Count(len(p.Threads), "thread", "threads"), Count(len(processes), "process", "processes"))
	for i, other := range p.Events {
		if i != p.Meta.Event && other.Samples > 0 && !other.OffCPU {
			fmt.Fprintf(b, "Not shown: %s of %s; choose them with --event\n",
				Count(other.Samples, "sample", "samples"), model.Printable(other.Name))
		}
	}
}

// Where says where a function is: its source position, or else its module.
func Where(p *model.Profile, f *model.Function) string {
	switch {
	case f.File != "" && f.Line > 0:
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	case f.File != "":
		return f.File
	case f.Module != model.None && f.Name != "":
		return p.Modules[f.Module].Name
	}
	return ""
}

func hottest(b *strings.Builder, p *model.Profile, rows []Row, total int64) {
	const figures = "%7s %7s"
	var table functionTable
	table.add(fmt.Sprintf(figures, "Self", "Total"), "Function", "Where")
	for _, r := range rows {
		f := &p.Functions[r.Function]
		table.add(fmt.Sprintf(figures, Share(r.Self, total), Share(r.Total, total)), f.Label, Where(p, f))
	}
	b.WriteString("\n")
	table.write(b)
}

func breakdown(b *strings.Builder, p *model.Profile, byFrame []int64, total int64) {
	tiers, unnamed, cuts := map[string]int64{}, map[string]int64{}, map[model.Cut]int64{}
	for i, count := range byFrame {
		if count == 0 {
			continue
		}
		frame := &p.Frames[i]
		tiers[p.Category(frame.Site).Name] += count
		if f := &p.Functions[frame.Function]; f.Name == "" {
			unnamed[whyUnnamed(p, f)] += count
		}
	}
	for i, cut := range p.Samples.Cut {
		if cut != model.NotCut && int(p.Samples.Event[i]) == p.Meta.Event {
			cuts[cut] += p.Weight(i)
		}
	}
	fmt.Fprintf(b, "\nBy tier:    %s\n", shares(tiers, total, 10))
	if roles := byRole(p); len(roles) > 1 {
		fmt.Fprintf(b, "By thread:  %s\n", shares(roles, total, 10))
	}
	if len(unnamed) > 0 {
		fmt.Fprintf(b, "Unnamed:    %s\n", shares(unnamed, total, 3))
	}
	for _, cut := range byCount(cuts) {
		cause, fix := cut.Explain()
		fmt.Fprintf(b, "Truncated:  %s, %s\n            fix: %s\n", Share(cuts[cut], total), cause, fix)
	}
}

// byRole tells a runtime's own threads from the program's.
func byRole(p *model.Profile) map[string]int64 {
	byThread := make([]int64, len(p.Threads))
	for i, thread := range p.Samples.Thread {
		if int(p.Samples.Event[i]) == p.Meta.Event {
			byThread[thread] += p.Weight(i)
		}
	}
	roles := map[string]int64{}
	for thread, weight := range byThread {
		if weight > 0 {
			roles[cmp.Or(p.Threads[thread].Role, "program")] += weight
		}
	}
	return roles
}

func whyUnnamed(p *model.Profile, f *model.Function) string {
	if f.Module == model.None {
		return "in code that no file, dump or map lists"
	}
	m := &p.Modules[f.Module]
	if slices.ContainsFunc(p.Diagnostics, func(d model.Diagnostic) bool { return d.Path == m.Path }) {
		return "in " + m.Name + " (see its warning)"
	}
	return "in " + m.Name + " (no symbol; install its debug symbols)"
}

func byCount[K cmp.Ordered](counts map[K]int64) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// shares lists the largest counts, and adds up the others.
func shares(counts map[string]int64, total int64, most int) string {
	var parts []string
	var rest int64
	for i, name := range byCount(counts) {
		if i < most {
			parts = append(parts, Share(counts[name], total)+" "+Clip(name, 100))
		} else {
			rest += counts[name]
		}
	}
	if rest > 0 {
		parts = append(parts, Share(rest, total)+" elsewhere")
	}
	return strings.Join(parts, ", ")
}
