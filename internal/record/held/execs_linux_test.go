package held

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
)

func TestOnlyTheExecutedProgramsWordsAreItsCommand(t *testing.T) {
	for words, want := range map[string]bool{
		"/bin/worker|--fast": true, "python3|-u|/opt/worker|x": true, "cc|a.c": false, "worker: user ann": false,
	} {
		if isCommandOf("worker", strings.Split(words, "|")) != want {
			t.Errorf("%s: want %v", words, want)
		}
	}
}

func TestEndedProcessesMakeRoomForCommands(t *testing.T) {
	self := int32(os.Getpid())
	p := &process{pid: self, exec: &exec{7, procfs.Name(self)}}
	half := []string{strings.Repeat("x", execsSize/2-20)}
	x := Execs{all: []perfdata.Exec{{PID: pid, Words: half}, {PID: pid + 1, Words: half}}}
	x.size = 2 * sizeOf(x.all[0])
	x.read(p, map[int32]*process{pid: {}, self: p})
	if all := x.All(); len(all) != 2 || all[0].PID != pid || all[1].Time != 7 || !slices.Equal(all[1].Words, os.Args) {
		t.Errorf("got %.40v", all)
	}
}
