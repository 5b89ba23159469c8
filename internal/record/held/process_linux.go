package held

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/jitdump"
)

// A process is looked at often while it is young, and then every maxSweep.
const maxSweep = 200 * time.Millisecond

// A process is one owner of a pid, through all the programs that it executes.
type process struct {
	pid, inner int32
	started    time.Time
	uids       []uint32
	tmp        *dir
	workDirs   []*dir // where its runtime may have left logs
	// launch is that of the current program, once it has been read.
	launch        *runtimes.Launch
	runtime       *runtimes.Runtime
	blamed        map[*runtimes.Runtime]runtimes.Files
	generatesCode bool

	dumps   map[string]*file // by recorded path
	perfMap *file
	mapErr  error
	stale   remnant
	// mapIsOurs is set if the recorder itself asked for the map.
	mapIsOurs bool
	nextSweep time.Time
}

// A Change is what a record says about a process.
type Change struct {
	time uint64
	kind uint32
	task perfdata.Task
	mmap perfdata.Mmap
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
		c.task.PID = comm.PID
		return c, err == nil && comm.Exec
	default:
		return c, false
	}
	return c, err == nil
}

// Apply takes in one round's changes, and looks for the maps that are due.
func (h *Files) Apply(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.time, b.time) })
	for i := range changes {
		h.apply(&changes[i])
	}
	now, needsTimes := time.Now(), false
	for _, p := range h.living {
		if p.perfMap == nil && (p.generatesCode || p.runtime != nil) && now.After(p.nextSweep) {
			p.nextSweep = now.Add(min(now.Sub(p.started)/4, maxSweep))
			h.lookForMap(p, true)
		}
		p.tend()
		needsTimes = needsTimes || p.perfMap != nil && !p.perfMap.watch.void && len(p.dumps) == 0
	}
	h.needsTimes.Store(needsTimes)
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
			_ = f.Chmod(0o600) // One that another user owns has to stay as it is.
		}
	}
}

func (h *Files) apply(c *Change) {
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
	case c.kind == perfdata.RecordFork && !isFork && p.blamed[p.runtime]&runtimes.Litter != 0:
		p.addWorkDir(h.holdDir(procfs.Path(pid, "cwd")))
	case c.kind == perfdata.RecordComm:
		p.launch, p.runtime, p.generatesCode = nil, nil, false
		if p.perfMap != nil && p.perfMap.watch.growth != nil && p.perfMap.watch.growth[0].Latest < c.time {
			p.perfMap.watch = watch{void: true} // The new program may start the map afresh.
		}
		h.inspect(p)
	case c.kind == perfdata.RecordMmap2:
		h.mapped(p, &c.mmap)
	case c.kind == perfdata.RecordExit && pid == c.task.TID:
		h.lookForMap(p, false)
		p.tend()
		delete(h.living, pid)
	}
}

func (h *Files) newProcess(pid int32, started time.Time, parent *process) *process {
	p := &process{
		pid: pid, inner: pid, started: started, tmp: h.ownTmp, mapErr: fs.ErrNotExist,
		blamed: map[*runtimes.Runtime]runtimes.Files{},
	}
	if parent != nil {
		p.uids = slices.Clip(
			parent.uids)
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
	p.tmp = cmp.Or(h.holdDir(procfs.Path(p.pid, "root/tmp")), p.tmp)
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

func (h *Files) mapped(p *process, m *perfdata.Mmap) {
	switch locate.BackingOf(m.Path) {
	case locate.ByDump:
		h.holdDump(p, m)
	case locate.ByMemory:
		p.generatesCode = true
	case locate.ByFile:
		key := binaryKey{m.Path, string(m.BuildID), m.Inode}
		if h.binaries[key] == nil {
			if f := h.openMapped(m); f != nil {
				h.binaries[key] = f
			}
		}
		if r := h.known.OfBinary(path.Base(locate.Undeleted(m.Path))); r != nil && r != p.runtime {
			p.runtime = r
			h.blame(p, r)
		}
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
		p.addWorkDir(h.holdDir(procfs.Path(p.pid, "cwd")))
	}
}

func (h *Files) holdDump(p *process, m *perfdata.Mmap) {
	if p.dumps[m.Path] != nil {
		return
	}
	folder, base := path.Split(locate.Undeleted(m.Path))
	in := h.holdDir(procfs.Path(p.pid, "root"+folder))
	if in == nil && folder == "/tmp/" {
		in = p.tmp
	}
	var more []string
	in = cmp.Or(in, h.holdDir(folder))
	if in != nil {
		more = []string{in.join(base)}
	}
	f := h.openMapped(m, more...)
	if f == nil {
		return
	}
	if p.dumps == nil {
		p.dumps = map[string]*file{}
	}
	f.dir, p.dumps[m.Path] = in, f
	p.addWorkDir(in)
	if dump, err := jitdump.NewReader(io.NewSectionReader(f, 0, math.MaxInt64)); err == nil {
		f.writer = h.known.OfDump(dump.Header().Pad)
		f.obeyed = f.writer.IsLibrary() && f.writer.SetUp.Obeyed(dump.Header())
	}
	// A runtime under another name shows by its dump and its log.
	if f.writer.IsLibrary() || f.writer != nil && p.runtime == nil && in != nil &&
		len(h.litterIn(p, in, listings{})) > 0 {
		h.blame(p, f.writer)
	}
}

// Adopt takes in a process that was running before the recording. It returns
// the mappings that the kernel would have recorded, with their build ids.
func (h *Files) Adopt(pid int32, started time.Time, mappings []perfdata.Mmap) (recorded []perfdata.Mmap) {
	p := h.living[pid]
	if p == nil {
		p = h.newProcess(pid, started, nil)
	}
	for _, m := range mappings {
		if m.Prot&perfdata.ProtExec == 0 && locate.BackingOf(m.Path) != locate.ByDump {
			continue
		}
		h.mapped(p, &m)
		if f := h.binaries[binaryKey{path: m.Path, inode: m.Inode}]; f != nil {
			m.BuildID = buildID(f.File, f.info)
			if len(m.BuildID) > 0 {
				h.binaries[binaryKey{path: m.Path, buildID: string(m.BuildID)}] = f
			}
		}
		recorded = append(recorded, m)
	}
	h.lookForMap(p, true)
	return recorded
}

// Running describes a process that has not ended.
type Running struct {
	PID     int32
	Runtime *runtimes.Runtime // nil if it is none that is known
	// Announces is set if it has a dump or a map.
	Announces bool
}

// Running lists the processes that have not ended.
func (h *Files) Running() (list []Running) {
	for _, p := range h.all() {
		if h.living[p.pid] == p {
			list = append(list, Running{p.pid, p.runtime, p.perfMap != nil || len(p.dumps) > 0})
		}
	}
	return list
}

// Ran reports whether a runtime that the set-up concerns was seen.
func (h *Files) Ran(r *runtimes.Runtime) bool {
	return slices.ContainsFunc(h.all(), func(p *process) bool {
		_, seen := p.blamed[r]
		return seen
	})
}

// RequestMap calls ask, which has a running process write its map, and holds the map.
func (h *Files) RequestMap(pid int32, ask func(pid int32) error) error {
	p := h.living[pid]
	h.lookForMap(p, true)
	isNew := p.perfMap == nil
	if err := ask(pid); err != nil {
		return err
	}
	h.lookForMap(p, true)
	if p.perfMap == nil {
		return fmt.Errorf("its map cannot be used: %w", p.mapErr)
	}
	p.mapIsOurs = p.mapIsOurs || isNew
	p.tend()
	return nil
}

// Finish takes a last look for maps, since some runtimes write theirs as they exit.
func (h *Files) Finish() {
	for _, p := range h.all() {
		if p.runtime != nil || p.generatesCode || h.living[p.pid] == p {
			h.lookForMap(p, h.living[p.pid] == p)
			p.tend()
		}
	}
}
