package record

import (
	"fmt"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/procfs"
)

// switchOn has a running process write its dump and map, if its runtime takes such a request.
// It reports whether that was tried, and has then told of any failure.
func (a *attachment) switchOn(p held.Running) (tried bool) {
	if p.Runtime == nil || p.Runtime.TurnOn == nil || a.NoRuntimeSetup {
		return false
	}
	turnOff, err := p.Runtime.TurnOn(p.PID)
	if err != nil {
		a.Warn(model.Diagnostic{
			Code: "runtime-not-set-up", Fix: "start it again under jitscope record, or " + p.Runtime.Switch,
			Message: fmt.Sprintf("%s in process %d could not be made to name its functions: %v",
				p.Runtime.Name, p.PID, err),
		})
	}
	if turnOff != nil {
		a.switchedOn = append(a.switchedOn, switched{p.PID, turnOff})
		a.files.Own(p.PID)
		_, _ = a.adopt(p.PID) // This holds the new files. If the process has just ended, its samples stay unnamed.
	}
	return true
}

// switched is a process that writes files only for this recording.
type switched struct {
	pid     int32
	turnOff func() error
}

// switchOff leaves the processes as they were found.
func (s *session) switchOff() {
	for _, p := range s.switchedOn {
		err := p.turnOff()
		if status, _ := procfs.ReadStatus(p.pid); err != nil && status.Alive() {
			s.Warn(model.Diagnostic{
				Code: "runtime-left-on", Fix: "restart it if it compiles so much that the files would fill the disk",
				Message: fmt.Sprintf("process %d goes on writing its jitdump and perf map: %v", p.pid, err),
			})
		}
	}
	s.switchedOn = nil
}
