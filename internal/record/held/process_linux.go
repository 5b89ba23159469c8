package held

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// A process is looked at often while it is young, and then every maxSweep.
const maxSweep = 200 * time.Millisecond

// A process is one owner of a pid, through all the programs that it executes.
type process struct {
	pid, inner int32
	parent     *process       // nil if it is not recorded
	threads    map[int32]bool // those that have not ended
	started    time.Time
	uids       []uint32
	tmp        *dir
	workDirs   []*dir // where its runtime may have left logs
	// launch is that of the current program, once it has been read.
	launch        *runtimes.Launch
	exec          *exec
	runtime       *runtimes.Runtime
	blamed        map[*runtimes.Runtime]runtimes.Files
	generatesCode bool
	texts         []text

	dumps   map[string]*file // by recorded path
	perfMap *file
	mapErr  error
	stale   remnant
	// mapIsOurs is set if the recorder itself asked for the map.
	mapIsOurs bool
	nextSweep time.Time
	// endedAfter is the number of windows that ended before it did.
	endedAfter int
}

// A Change is what a record says about a process.
type Change struct {
	time uint64
	kind uint32
	task perfdata.Task
	mmap perfdata.Mmap
	name string // of the program that it executed
}

// ChangeOf copies what matters from a record, if anything does.
func ChangeOf(r *perfdata.Record) (c Change, matters bool) {
	var err error
	c.time, c.kind = r.Time, r.Type
	switch r.Type {
	case perfdata.RecordFork, perfdata.RecordExit:
		c.task, err = r.Task()
	case perfdata.RecordMmap2:
		c.mmap, err = r.Mmap()
		c.task.PID = c.mmap.PID
	case perfdata.RecordComm:
		comm, err := r.Comm()
		c.task.PID, c.name = comm.PID, comm.Name
		return c, err == nil && comm.Exec
	default:
		return c, false
	}
	return c, err == nil
}

// Correction is a record that belongs after one of the kernel's, which had this time.
type Correction struct {
	Time uint64
	perfdata.Mmap
}

// MapsFile reports whether the change is a mapping of a file.
func (c *Change) MapsFile() bool {
	return c.kind == perfdata.RecordMmap2 && locate.BackingOf(&c.mmap) != locate.ByMemory
}

// MapsMemory reports whether the change is a mapping of anything else.
func (c *Change) MapsMemory() bool { return c.kind == perfdata.RecordMmap2 && !c.MapsFile() }

// PID returns the process that has changed.
func (c *Change) PID() int32 { return c.task.PID }

// Apply takes in one round's changes, and looks for the maps that are due.
func (h *Files) Apply(changes []Change) (corrections []Correction) {
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.time, b.time) })
	for i := range changes {
		if original := h.apply(&changes[i]); original != nil {
			corrections = append(corrections, Correction{changes[i].time, *original})
		}
		h.retire()
	}
	now, needsTimes := time.Now(), false
	for _, p := range h.living {
		if p.perfMap == nil && (p.generatesCode || p.runtime != nil) && now.After(p.nextSweep) {
			p.nextSweep = now.Add(min(now.Sub(p.started)/4, max(maxSweep, h.Sweep)))
			h.lookForMap(p, true)
		}
		p.tend()
		h.Execs.read(p, h.living)
		needsTimes = needsTimes || p.perfMap != nil && !p.perfMap.watch.void && len(p.dumps) == 0
	}
	h.needsTimes.Store(needsTimes)
	return corrections
}

// NeedsTimes reports whether a process has only a map, whose times are as fine as the rounds.
// Any goroutine may call it.
func (h *Files) NeedsTimes() bool { return h.needsTimes.Load() }

// tend watches a process's map, and keeps other users from reading the files that the set-up caused.
func (p *process) tend() {
	p.watchMap()
	for _, f := range p.caused(runtimes.Dump | runtimes.Map) {
		if !f.protected {
			f.protected = true
			_ = f.open.Chmod(0o600) // One that another user owns has to stay as it is.
		}
	}
}

func (h *Files) apply(c *Change) (original *perfdata.Mmap) {
	pid, at := c.task.PID, h.boot.Add(time.Duration(c.time))
	p := h.processAt(pid, at.Add(-clockSlack))
	isFork := c.kind == perfdata.RecordFork && pid != c.task.ParentPID
	// A child's first records can come a round before that of its fork.
	if p == nil || isFork && h.living[pid] == nil && p.started.Before(at) {
		p = h.newProcess(pid, at, h.processAt(c.task.ParentPID, at))
	}
	switch {
	case isFork && at.Before(p.started):
		p.started = at
	case c.kind == perfdata.RecordFork && !isFork:
		p.threads[c.task.TID] = true
		if p.blamed[p.runtime]&runtimes.Litter != 0 {
			p.addWorkDir(h.holdDir(p.path("cwd")))
		}
	case c.kind == perfdata.RecordComm:
		p.launch, p.runtime, p.generatesCode, p.texts = nil, nil, false, nil
		p.threads, p.exec = map[int32]bool{pid: true}, &exec{c.time, c.name}
		if p.perfMap != nil && p.perfMap.watch.growth != nil && p.perfMap.watch.growth[0].Latest < c.time {
			p.perfMap.watch = watch{void: true} // The new program may start the map afresh.
		}
		h.inspect(p)
	case c.kind == perfdata.RecordMmap2:
		return h.mapped(p, &c.mmap)
	case c.kind == perfdata.RecordExit:
		h.exit(p, c.task.TID)
	}
	return nil
}

// exit ends a process with its last thread, which need not be the first.
func (h *Files) exit(p *process, tid int32) {
	delete(p.threads, tid)
	if len(p.threads) > 0 || h.living[p.pid] != p {
		return
	}
	// The kernel also ends the events of a thread that executes a program with more privileges.
	if procfs.RunsOn(tid) && !slices.Contains(h.barred, procfs.Name(tid)) {
		h.barred = append(h.barred, procfs.Name(tid))
	}
	h.lookForMap(p, false)
	p.tend()
	p.texts, p.endedAfter = nil, h.cuts
	delete(h.living, p.pid)
	if p.perfMap != nil || len(p.dumps) > 0 {
		h.ended = append(h.ended, p)
	}
}

// thread returns one that still runs. /proc tells little about a main thread that has ended.
func (p *process) thread() int32 {
	if p.threads[p.pid] {
		return p.pid
	}
	for tid := range p.threads {
		return tid
	}
	return p.pid
}

func (p *process) path(name string) string { return procfs.Path(p.thread(), name) }

func (h *Files) newProcess(pid int32, started time.Time, parent *process) *process {
	p := &process{
		pid: pid, inner: pid, started: started, tmp: h.ownTmp, mapErr: fs.ErrNotExist,
		parent: parent, threads: map[int32]bool{pid: true}, blamed: map[*runtimes.Runtime]runtimes.Files{},
	}
	if parent != nil {
		p.uids, p.texts = slices.Clip(parent.uids), slices.Clip(parent.texts)
		p.tmp = parent.tmp
		p.launch = parent.launch
		p.generatesCode = parent.generatesCode
		p.runtime = parent.runtime
		if p.runtime != nil {
			p.blamed[p.runtime] = parent.blamed[p.runtime]
		}
	}
	h.processes[pid] = append(h.processes[pid], p)
	h.living[pid] = p
	h.inspect(p)
	return p
}

// inspect reads where a process lives, which it can change before each exec.
func (h *Files) inspect(p *process) {
	p.readStatus()
	p.tmp = cmp.Or(h.holdDir(p.path("root/tmp")), p.tmp)
}

func (p *process) readStatus() {
	status, err := procfs.ReadStatus(p.pid)
	if err != nil || status.InnerPID == 0 {
		return
	}
	p.inner = status.InnerPID
	for _, uid := range status.UIDs {
		if !slices.Contains(p.uids, uid) {
			p.uids = append(p.uids, uid)
		}
	}
}

func (p *process) addWorkDir(d *dir) {
	if d != nil && !slices.Contains(p.workDirs, d) {
		p.workDirs = append(p.workDirs, d)
	}
}

// blame notes which of the files that a runtime writes in a process are the set-up's doing.
func (h *Files) blame(p *process, r *runtimes.Runtime) {
	if h.setup == nil {
		return
	}
	if p.launch == nil {
		p.launch = &runtimes.Launch{Args: procfs.Words(p.pid, "cmdline"), Env: procfs.Words(p.pid, "environ")}
		// The command's own stands in if the process has ended, or has written its title over its environment.
		isVariable := func(entry string) bool { return strings.Contains(entry, "=") }
		if !slices.ContainsFunc(p.launch.Env, isVariable) || p.launch.Args == nil {
			p.launch = &h.setup.Launch
		}
	}
	p.blamed[r] = h.setup.Caused(r, *p.launch)
	if p.blamed[r]&runtimes.Litter != 0 {
		p.addWorkDir(h.holdDir(p.path("cwd")))
	}
}
