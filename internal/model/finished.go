package model

// RanToEnd reports whether the recording shows a command from its start to its end. Its samples then stand
// for a piece of work, and not for a stretch of time. The command's children may outlive it.
func (p *Profile) RanToEnd() bool {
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
