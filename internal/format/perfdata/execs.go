package perfdata

import "github.com/jitscope/jitscope/internal/format/binread"

// An Exec is the command line of a program that a process executed.
type Exec struct {
	PID int32
	// Time is that of the exec's record, or 0 for a process that ran before the recording.
	Time  uint64
	Words []string
}

// execsMark starts them, after the recorder's own words in FeatureCommand, where perf reads no further.
// A feature of their own would not do, since perf inject writes out every feature that it finds.
const execsMark = 0x4a535831

func (e *Encoder) execs(all []Exec, text func(string)) {
	if len(all) == 0 {
		return
	}
	e.U32(execsMark)
	for _, exec := range all {
		e.U32(uint32(exec.PID), uint32(len(exec.Words)))
		e.U64(exec.Time)
		for _, word := range exec.Words {
			text(word)
		}
	}
}

func readExecs(c *binread.Cursor) (all []Exec) {
	if c.U32() != execsMark {
		return nil
	}
	for c.Len() > 0 && c.OK() {
		exec := Exec{PID: int32(c.U32())}
		count := c.U32()
		exec.Time = c.U64()
		for ; count > 0 && c.OK(); count-- {
			exec.Words = append(exec.Words, featureString(c))
		}
		if c.OK() && len(exec.Words) > 0 {
			all = append(all, exec)
		}
	}
	return all
}
