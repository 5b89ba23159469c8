// Package held keeps the binaries, dumps and maps of recorded processes open, so
// that they can be read after a process, its container or the file's name has gone.
package held

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Files follows processes through their records. Once Finish has returned it is a
// locate.Locator, and until then it is for one goroutine.
type Files struct {
	// Sweep, if longer than the default, is the most time between two looks for a map.
	Sweep time.Duration

	known runtimes.List
	setup *runtimes.Prepared
	// boot is the date at which the recording's clock read zero.
	boot  time.Time
	began time.Time

	processes map[int32][]*process // in the order in which they had the pid
	living    map[int32]*process
	binaries  map[binaryKey]*file
	dirs      map[identity]*dir
	ownTmp    *dir
	descriptorSet
	// ended has the processes whose files are still open, and barred the names of those that cannot be sampled.
	ended  []*process
	barred []string

	// ran has the runtimes of the processes that Forget has taken.
	ran map[*runtimes.Runtime]bool
	// cuts is the number of windows that have ended.
	cuts int

	needsTimes atomic.Bool
	Execs      Execs
}

// A binaryKey has the inode only if there is no build id.
type binaryKey struct {
	path, buildID string
	inode         uint64
}

// New returns Files for a command that is launched by the set-up. Without one, no file is blamed on it.
func New(known runtimes.List, setup *runtimes.Prepared, boot time.Time) *Files {
	h := &Files{
		known: known, setup: setup, boot: boot, began: time.Now(),
		processes: map[int32][]*process{}, living: map[int32]*process{},
		binaries: map[binaryKey]*file{}, dirs: map[identity]*dir{}, ran: map[*runtimes.Runtime]bool{},
		descriptorSet: descriptorSet{opened: map[*os.File]bool{}, spare: spareDescriptors()},
	}
	h.ownTmp = h.holdDir("/tmp")
	return h
}

// Find implements locate.Locator.
func (h *Files) Find(r locate.Request, accept func(*locate.File) error) (*locate.File, error) {
	var candidates []*file
	switch r.Kind {
	case locate.Binary:
		candidates = h.binariesFor(r)
	case locate.Dump:
		for _, p := range h.processes[r.PID] {
			if f := p.dumps[r.Path]; f != nil {
				candidates = append(candidates, f)
			}
		}
	case locate.PerfMap:
		p := h.processAt(r.PID, r.Started)
		switch {
		case p == nil:
		case p.perfMap != nil:
			candidates = []*file{p.perfMap}
		case p.tmp != nil:
			// This machine's /tmp has nothing better, and may have another process's map.
			return nil, locate.Final{Err: p.mapErr}
		}
	}
	failure := fs.ErrNotExist
	for _, held := range candidates {
		f, err := held.content()
		if err != nil || accept == nil {
			return f, err
		}
		failure = accept(f)
		if failure == nil {
			return f, nil
		}
	}
	return nil, failure
}

func (h *Files) binariesFor(r locate.Request) []*file {
	key := binaryKey{path: r.Path, buildID: string(r.BuildID)}
	if len(r.BuildID) == 0 {
		key.inode, _ = strconv.ParseUint(r.Variant, 10, 64) // Any other variant matches no file.
	}
	if f := h.binaries[key]; f != nil {
		return []*file{f}
	}
	return nil
}

// processAt returns the process that had a pid at a time, or the first if the time is not known.
func (h *Files) processAt(pid int32, at time.Time) (found *process) {
	for _, p := range h.processes[pid] {
		if found == nil || !p.started.After(at.Add(clockSlack)) {
			found = p
		}
	}
	return found
}

func (h *Files) all() (processes []*process) {
	for _, list := range h.processes {
		processes = append(processes, list...)
	}
	slices.SortFunc(processes, func(a, b *process) int { return int(a.pid - b.pid) })
	return processes
}
