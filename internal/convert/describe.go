package convert

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// describe fills in what the recording says about itself.
func (r *Result) describe() {
	info, m := &r.Input.Recording.Info, &r.Meta
	m.Hostname, m.OSRelease, m.Arch = info.Hostname, info.OSRelease, info.Arch
	m.Wall = info.Date(m.Start)
	screen := r.commandScreen()
	m.Command = screen(info.Command)
	m.Title = title(r.Profile)
	if r.Input.pack == nil {
		markLaunched(r.Images.Programs, info.Command)
	}
	r.addCommands(screen)
}

// launchedCommand returns the end of a recorder's command line that it ran, or nil.
func launchedCommand(words []string) []string {
	if at := slices.Index(words, "--"); at >= 0 && at+1 < len(words) {
		return words[at+1:]
	}
	return nil
}

// markLaunched finds the first exec of the recorded command. perf can record the whole machine, so there
// the name must fit too.
func markLaunched(programs []*image.Program, recorder []string) {
	command := launchedCommand(recorder)
	if command == nil {
		return
	}
	const longestName = 15
	name := path.Base(command[0])
	name = name[:min(len(name), longestName)]
	for _, p := range programs {
		executed := p.Start != 0 && (p.Parent == nil || p.Parent.PID == p.PID)
		if executed && (p.Name == name || model.IsRecordCommand(recorder)) {
			p.Launched = true
			return
		}
	}
}

// Clock names the clock of the samples' times, or returns "".
func (r *Result) Clock() string {
	if len(r.window.Events) == 0 {
		return ""
	}
	event := r.window.Events[0]
	if event.Flags&perfdata.FlagUseClockID == 0 {
		return "perf"
	}
	return map[int32]string{0: "realtime", 1: "monotonic", 4: "monotonic_raw", 7: "boottime", 11: "tai"}[event.ClockID]
}

// title is the recorded command, or else the name of the busiest process.
func title(p *model.Profile) string {
	if command := launchedCommand(p.Meta.Command); command != nil {
		// One mark stands for a run of hidden values, such as a compiler's files.
		bothHidden := func(a, b string) bool { return a == runtimes.Hidden && b == runtimes.Hidden }
		return strings.Join(slices.CompactFunc(slices.Clone(command), bothHidden), " ")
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
