package model

import "slices"

// RanToEnd reports whether the recording shows a command from its start to its end. Its samples then stand
// for a piece of work, and not for a stretch of time. The command's children may outlive it.
func (p *Profile) RanToEnd() bool {
	if p.Meta.showsPart() {
		return false
	}
	for _, t := range p.Threads {
		if p.Processes[t.Process].Start == 0 {
			return false
		}
	}
	// The command is the process at the root, through all its execs.
	commands := map[int32]bool{}
	for _, process := range p.Processes {
		if process.Parent == None {
			commands[process.PID] = true
		}
	}
	for _, process := range p.Processes {
		if commands[process.PID] && process.End == 0 {
			return false
		}
	}
	return len(commands) == 1
}

// showsPart reports whether the recorder was told to sample only a part of the run, or to cut it into windows.
func (m *Meta) showsPart() bool {
	options := m.Command
	if end := slices.Index(options, "--"); end >= 0 {
		options = options[:end]
	}
	return m.ByRecord() && slices.ContainsFunc(options, func(word string) bool {
		return word == "--delay" || word == "--paused" || word == "--every"
	})
}
