package held

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
)

// execsSize bounds the command lines that are kept. Beyond it, those of processes that have ended give way.
const execsSize = 1 << 20

// Execs keeps the command lines of the programs that processes executed.
type Execs struct {
	mu   sync.Mutex
	all  []perfdata.Exec
	size int
}

// An exec is one whose command line is still to be read. The kernel reports it before that is in place.
type exec struct {
	time uint64
	name string
}

// All returns them. Any goroutine may call it.
func (x *Execs) All() []perfdata.Exec {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.all)
}

func (x *Execs) read(p *process, living map[int32]*process) {
	if p.exec == nil {
		return
	}
	found := perfdata.Exec{PID: p.pid, Time: p.exec.time, Words: procfs.Words(p.thread(), "cmdline")}
	if found.Words == nil {
		return
	}
	fits := isCommandOf(p.exec.name, found.Words)
	p.exec = nil
	if !fits {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.size+sizeOf(found) > execsSize {
		x.forget(living)
	}
	if x.size+sizeOf(found) <= execsSize {
		x.all = append(x.all, found)
		x.size += sizeOf(found)
	}
}

// forget makes room, from the oldest on.
func (x *Execs) forget(living map[int32]*process) {
	x.all = slices.DeleteFunc(x.all, func(e perfdata.Exec) bool {
		if x.size <= execsSize/2 || living[e.PID] != nil {
			return false
		}
		x.size -= sizeOf(e)
		return true
	})
}

func sizeOf(e perfdata.Exec) (size int) {
	const overhead = 16
	for _, word := range e.Words {
		size += overhead + len(word)
	}
	return size
}

// isCommandOf reports whether the words run the program of this name, or an interpreter on it. By now the process
// may have executed another, or written a title over them, whose private parts could not be told.
func isCommandOf(name string, words []string) bool {
	const scriptAt = 2 // after the interpreter and its one option
	isProgram := func(word string) bool { return strings.HasPrefix(path.Base(word), name) }
	return name != "" && !strings.Contains(words[0], " ") &&
		slices.ContainsFunc(words[:min(len(words), scriptAt+1)], isProgram)
}
