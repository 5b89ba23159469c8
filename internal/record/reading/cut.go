package reading

import (
	"io/fs"
	"maps"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// A reader is replaced once its facts have doubled and grown by spareFacts, or at this age. That lets go of
// freed code and of every cache, whatever the runtime. The new one reads again what is still sampled.
const (
	spareFacts = 256 << 10
	longestUse = uint64(10 * time.Minute)
)

// Facts has the file of each pid. It is a locate.Locator.
type Facts map[int32][]byte

// Find implements locate.Locator.
func (f Facts) Find(r locate.Request, _ func(*locate.File) error) (*locate.File, error) {
	if r.Kind != locate.Facts {
		return nil, fs.ErrNotExist
	}
	if len(f[r.PID]) == 0 {
		return nil, locate.Final{Err: fs.ErrNotExist}
	}
	return locate.InMemory(r.Path, f[r.PID]), nil
}

// Close implements locate.Locator.
func (Facts) Close() error { return nil }

// Cut returns the facts that the samples so far need, and forgets all about the processes that have ended.
// The records describe those that still run.
func (f *Follower) Cut(running []perfdata.Record) Facts {
	found := Facts{}
	for _, p := range f.living {
		f.save(p)
	}
	for pid, file := range f.files {
		found[pid] = file.content
	}
	f.newMachine()
	for i := range running {
		_ = f.machine.Apply(&running[i]) // The recorder wrote it.
	}
	for pid, p := range f.living {
		if !p.moveOn() {
			f.end(p)
			delete(f.living, pid)
		}
	}
	maps.DeleteFunc(f.files, func(pid int32, _ *file) bool { return f.living[pid] == nil })
	return found
}

// moveOn puts the process into the follower's new machine. It reports false if it no longer runs.
func (p *process) moveOn() bool {
	f := p.follower
	next := f.machine.Process(p.PID)
	if p.End != 0 || next.Runtime != p.Runtime {
		return false
	}
	p.Process = next
	maps.DeleteFunc(p.names, func(tid int32, _ threadName) bool { return f.machine.FindThread(tid) == nil })
	size := len(p.file.content)
	if p.firstSize == 0 {
		p.firstSize = size
	}
	if p.reader != nil && (size > 2*p.firstSize+spareFacts || f.now > p.since+longestUse) {
		p.reader.Finish(p.samples, p.tooDeep)
		delete(f.files, p.PID)
		p.file, p.samples, p.tooDeep, p.firstSize = f.fileOf(p.PID), 0, 0, 0
		clear(p.names)
		p.startReader()
	}
	p.feed = &image.Feed{Program: p.Program, Catalog: &p.file.journal.Catalog}
	return true
}
