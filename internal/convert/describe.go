package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// describe fills in what the recording says about itself.
func (r *Result) describe() {
	info, m := &r.Input.Recording.Info, &r.Meta
	m.Hostname, m.OSRelease, m.Arch = info.Hostname, info.OSRelease, info.Arch
	m.Wall = info.Date(m.Start)
	m.Command = info.Command
	if !r.Options.KeepPrivate && !r.isScreened() {
		ran := map[string]bool{}
		for _, p := range r.Images.Programs {
			ran[p.Name] = true
		}
		m.Command = r.Images.Runtimes.PublicCommand(info.Command, func(name string) bool { return ran[name] })
	}
	m.Title = title(r.Profile)
}

// title is the recorded command, or else the name of the busiest process.
func title(p *model.Profile) string {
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
