package model

import (
	"strings"
	"testing"
)

func TestAPartOfARunDidNotRunToItsEnd(t *testing.T) {
	for command, want := range map[string]bool{
		"-- job": true, "-- job --delay": true, "--delay … -- job": false, "--paused -- job": false,
		"--every … -- job": false,
	} {
		p := Profile{Processes: []Process{{PID: 1, Parent: None, Start: 1, End: 2}}, Threads: []Thread{{TID: 1}}}
		p.Meta.Command = strings.Fields("jitscope record " + command)
		if p.RanToEnd() != want {
			t.Errorf("%s: got %v", command, !want)
		}
	}
}
