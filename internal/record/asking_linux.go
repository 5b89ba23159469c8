package record

import (
	"fmt"
	"time"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
)

// askingTime is how often a process that nothing else names is asked for its map, since it may end at any time.
const askingTime = 2 * time.Second

// needsAsking reports whether a process takes requests for its map, and has no better source of names.
func (s *session) needsAsking(p held.Running) bool {
	if s.NoRuntimeSetup || p.Runtime == nil || p.Runtime.Asking == nil || p.WritesAtExit {
		return false
	}
	return s.NoReadMemory || !s.follower.Reads(p.PID)
}

// askAgain belongs to the goroutine that has the held files.
func (s *session) askAgain() {
	if time.Since(s.asked) > askingTime {
		s.askForMaps()
	}
}

// askForMaps notes each failure, until a later request succeeds.
func (s *session) askForMaps() {
	for _, p := range s.files.Running() {
		if !s.needsAsking(p) {
			continue
		}
		asking := p.Runtime.Asking
		err := s.files.RequestMap(p.PID, asking.Ask)
		delete(s.refusals, p.PID)
		if err != nil && !p.Announces {
			s.refusals[p.PID] = model.Diagnostic{
				Code: asking.Code, Fix: asking.Fix,
				Message: fmt.Sprintf("%s with pid %d wrote no perf map: %v", asking.Subject, p.PID, err),
			}
		}
	}
	s.asked = time.Now()
}
