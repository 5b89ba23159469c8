package convert

import (
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// commandScreen returns what leaves of a recorder's command line the words that outputs may show.
func (r *Result) commandScreen() func(words []string) []string {
	if r.Options.KeepPrivate || r.isScreened() {
		return func(words []string) []string { return words }
	}
	ran := map[string]bool{}
	for _, p := range r.Images.Programs {
		ran[p.Name] = true
	}
	return func(words []string) []string {
		return r.Images.Runtimes.PublicCommand(words, func(name string) bool { return ran[name] })
	}
}

// addCommands gives the processes their command lines. A forked one has its parent's.
func (r *Result) addCommands(screen func([]string) []string) {
	execs := map[int32][]perfdata.Exec{}
	for _, exec := range r.Input.Recording.Info.Execs {
		execs[exec.PID] = append(execs[exec.PID], exec)
	}
	for row, program := range r.window.View.Programs {
		p, words := &r.Processes[row], program.Command
		if words == nil {
			words = executed(program, execs[program.PID], r.Meta.Start)
		}
		switch {
		case program.Launched:
			p.Command = launchedCommand(r.Meta.Command)
		case words != nil:
			p.Command = launchedCommand(screen(slices.Concat([]string{"jitscope", "record", "--"}, words)))
		case p.Parent != model.None && p.Start != 0 && r.Processes[p.Parent].PID != p.PID:
			p.Command = r.Processes[p.Parent].Command
		}
	}
}

// executed picks a program's words from the execs of its pid, or returns nil. first is the time of the first sample.
func executed(p *image.Program, execs []perfdata.Exec, first uint64) []string {
	for _, exec := range slices.Backward(execs) {
		isEarlier := exec.Time <= first && (p.End == 0 || exec.Time < p.End)
		if exec.Time == p.Start || p.Start == 0 && isEarlier {
			return exec.Words
		}
	}
	return nil
}
