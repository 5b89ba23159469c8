package jitscope

import (
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/model"
)

// Info describes a profile as a whole.
type Info struct {
	// Clock is that of all times: "monotonic", "monotonic_raw", "realtime", "boottime", "tai",
	// or "perf" for the kernel's own, which no program can read. It is empty if it is not known.
	Clock string
	// Start and End are the times of the first and last sample, in nanoseconds.
	Start, End uint64
	// StartDate is the date at Start, or zero if the recording does not tell.
	StartDate time.Time
	// Lost is how many records the kernel dropped in the whole recording. Nearly all are samples.
	Lost uint64
}

// Info returns what the recording says about itself.
func (p *Profile) Info() Info {
	m := &p.result.Meta
	return Info{Clock: p.result.Clock(), Start: m.Start, End: m.End, StartDate: m.Wall, Lost: m.Lost}
}

// Process is one program's life. An exec starts a new Process with the same PID.
type Process struct {
	PID  int
	Name string
	// Parent forked or executed it. It is nil if that was before the recording, or outside Options.PIDs.
	Parent *Process
	// Command has its values hidden, unless Options.KeepPrivate is set. It is nil if it is not known: perf keeps
	// only that of the process which it started, and jitscope record misses one that ends within milliseconds.
	Command []string
	// Start and End are on the recording's clock, or 0 if they lie outside the recording.
	Start, End uint64
}

// Processes returns the recording's sampled processes and their ancestors, each after its parent.
// A selection has the same as its whole.
func (p *Profile) Processes() []*Process {
	all := make([]*Process, len(p.result.Processes))
	for i, row := range p.result.Processes {
		all[i] = &Process{
			PID: int(max(row.PID, 0)), Name: row.Name, Command: slices.Clone(row.Command),
			Start: row.Start, End: row.End,
		}
		if row.Parent != model.None {
			all[i].Parent = all[row.Parent]
		}
	}
	return all
}
