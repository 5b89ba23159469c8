package record

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/sampler"
)

func (c *command) explain(coverage sampler.Coverage) (barred bool) {
	c.warnOfSurvivors()
	// A clock goes on counting in the kernel, also where only user code is sampled.
	if c.sampler.UserOnly && c.sampler.Events[0].CountsTime() && c.cmd.ProcessState != nil {
		coverage.Counted = min(coverage.Counted, uint64(c.cmd.ProcessState.UserTime()))
	}
	c.warnOfUnsampled(coverage)
	names := c.files.Barred()
	if !c.files.Saw(int32(c.cmd.Process.Pid)) && !coverage.Lost {
		names = []string{filepath.Base(c.Command[0])}
	}
	return c.warnOfBarred(names)
}

func (a *attachment) explain(coverage sampler.Coverage) (barred bool) {
	if !a.sampler.UserOnly || !a.sampler.Events[0].CountsTime() {
		a.warnOfUnsampled(coverage)
	}
	return a.warnOfBarred(a.files.Barred())
}

// missingShare returns the part of the counted events that no sample stands for, or 0 if that is not much.
func missingShare(c sampler.Coverage, period uint64) float64 {
	const fewestSamples, least = 100, 0.25
	if c.Lost || c.Counted <= c.Sampled {
		return 0
	}
	missing := c.Counted - c.Sampled
	if share := float64(missing) / float64(c.Counted); share >= least && missing >= fewestSamples*period {
		return share
	}
	return 0
}

func (s *session) warnOfUnsampled(c sampler.Coverage) {
	event := s.sampler.Events[0]
	isCycles := event.Type == perfdata.TypeHardware && event.Config == 0
	// Cycles come at least as fast as nanoseconds.
	period := max(1e9/event.Period, c.Sampled/max(c.Samples, 1))
	if share := missingShare(c, period); share > 0 && (event.CountsTime() || isCycles) {
		s.Warn(model.Diagnostic{
			Code: "unsampled-time", Fix: "sample more often (-F)",
			Message: fmt.Sprintf("%.0f%% of the CPU time that the kernel counted is in no sample, "+
				"as when threads or processes run for less than one period", 100*share),
		})
	}
}

func (s *session) warnOfBarred(names []string) bool {
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		s.Warn(model.Diagnostic{
			Code: "privileged-program", Path: name,
			Message: "the kernel stopped sampling it as it started, since it has file capabilities, " +
				"is set-user-id or cannot be read",
			Fix: "start it alone and run sudo jitscope record -p PID, or record a plain copy of the file",
		})
	}
	return len(names) > 0
}

// warnOfSurvivors is for what the command has left running, such as a daemon.
func (c *command) warnOfSurvivors() {
	left := slices.DeleteFunc(c.files.Running(), func(p held.Running) bool {
		status, _ := procfs.ReadStatus(p.PID) // Then it is not alive.
		return !status.Alive() || status.Threads == 1 && !procfs.RunsOn(p.PID)
	})
	if len(left) == 0 {
		return
	}
	d := model.Diagnostic{
		Code: "still-running",
		Message: fmt.Sprintf("process %d (%s) still runs, and is no longer sampled", left[0].PID,
			procfs.Name(left[0].PID)),
		Fix: fmt.Sprintf("keep it in the foreground, or go on with jitscope record -p %d", left[0].PID),
	}
	if len(left) > 1 {
		d.Message += fmt.Sprintf(", like %d more", len(left)-1)
	}
	if slices.ContainsFunc(left, func(p held.Running) bool { return p.Switched }) {
		d.Message += "; its runtime goes on logging code until it ends"
		d.Fix += "; restart it to turn the logging off"
	}
	c.Warn(d)
}
