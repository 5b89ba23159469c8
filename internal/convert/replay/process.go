package replay

import (
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// A process outlives its exit record, because samples can follow that.
type process struct {
	pid      int32
	row      int32
	start    uint64 // 0 if it ran before the recording
	selected bool
	living   int // threads
	program  *image.Program
	space
}

type thread struct {
	process *process
	row     int32 // model.None until it is sampled
	model.Thread
	last *lastStack
}

func (r *replayer) newProcess(pid int32, parent *process, start uint64) *process {
	p := &process{pid: pid, row: int32(len(r.profile.Processes)), start: start}
	p.program = &image.Program{Process: p.row}
	p.selected = len(r.options.PIDs) == 0 || slices.Contains(r.options.PIDs, pid) || (parent != nil && parent.selected)
	p.program.Selected, r.images.Programs = p.selected, append(r.images.Programs, p.program)
	p.id, p.maps = r.cache.newSpace(), []*mapLink{{owner: p}}
	row := model.Process{PID: pid, Parent: model.None, Start: start}
	if parent != nil {
		row.Parent, row.Name = parent.row, r.profile.Processes[parent.row].Name
	}
	if old := r.processes[pid]; old != nil && r.profile.Processes[old.row].End == 0 {
		r.profile.Processes[old.row].End = start
	}
	r.processes[pid], r.profile.Processes = p, append(r.profile.Processes, row)
	return p
}

func (r *replayer) process(pid int32) *process {
	if p := r.processes[pid]; p != nil {
		return p
	}
	return r.newProcess(pid, nil, 0)
}

func (r *replayer) newThread(p *process, tid int32, name string, start uint64) *thread {
	if old := r.threads[tid]; old != nil {
		r.endThread(old, start)
	}
	t := &thread{process: p, row: model.None, Thread: model.Thread{Process: p.row, TID: tid, Name: name, Start: start}}
	p.living++
	r.threads[tid] = t
	return t
}

func (r *replayer) thread(pid, tid int32) *thread {
	p := r.process(pid)
	if t := r.threads[tid]; t != nil && t.process == p {
		return t
	}
	name := r.profile.Processes[p.row].Name
	if pid == 0 && name == "" {
		name = "swapper" // the idle task, which no record names
	}
	return r.newThread(p, tid, name, 0)
}

// row gives a thread its place in the profile.
func (r *replayer) row(t *thread) int32 {
	if t.row == model.None {
		t.row = int32(len(r.profile.Threads))
		r.profile.Threads = append(r.profile.Threads, t.Thread)
	}
	return t.row
}

func (r *replayer) publish(t *thread) {
	if t.row != model.None {
		r.profile.Threads[t.row] = t.Thread
	}
}

func (r *replayer) endThread(t *thread, time uint64) {
	if t.End != 0 {
		return
	}
	t.End, t.last = time, nil
	r.publish(t)
	if t.process.living--; t.process.living == 0 {
		r.profile.Processes[t.process.row].End = time
	}
}

func (r *replayer) comm(record *perfdata.Record) error {
	c, err := record.Comm()
	if err != nil {
		return err
	}
	if c.Exec {
		r.newThread(r.newProcess(c.PID, r.processes[c.PID], record.Time), c.TID, c.Name, record.Time)
	}
	t := r.thread(c.PID, c.TID)
	if t.row != model.None && t.Name != c.Name {
		t.Earlier = append(t.Earlier, model.FormerName{Until: record.Time, Name: t.Name})
	}
	t.Name = c.Name
	r.publish(t)
	if c.PID == c.TID {
		r.profile.Processes[t.process.row].Name = c.Name
	}
	return nil
}

func (r *replayer) fork(record *perfdata.Record) error {
	task, err := record.Task()
	if err != nil {
		return err
	}
	synthesized := record.Misc&perfdata.MiscForkExec != 0
	if synthesized && r.processes[task.PID] != nil {
		r.thread(task.PID, task.TID)
		return nil
	}
	parent := r.thread(task.ParentPID, task.ParentTID)
	p := parent.process
	if task.PID != task.ParentPID {
		if p = r.newProcess(task.PID, parent.process, record.Time); !synthesized {
			r.inherit(p, parent.process, record.Time)
		}
	}
	r.newThread(p, task.TID, parent.Name, record.Time)
	return nil
}

func (r *replayer) exit(record *perfdata.Record) error {
	task, err := record.Task()
	if t := r.threads[task.TID]; err == nil && t != nil && t.process.pid == task.PID {
		r.endThread(t, record.Time)
	}
	return err
}
