package machine

import (
	"time"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// Process is a program and its address space. It outlives its exit record, because samples can follow that.
type Process struct {
	*image.Program
	machine *Machine
	living  int // threads

	space    uint32 // in the site cache
	now      uint64
	mappings addrmap.Map[mapping]
	// layers is in order of rank, the highest first. Among maps, its own comes before its ancestors'.
	layers []*layer
	// sharesCode is set once it maps executable memory that its children can write to.
	sharesCode bool
	// generates is set once it has executable memory that no file backs.
	generates bool
	// injected is nil unless perf inject has put its generated code into files.
	injected *injection
	// unsure is set once it has a layer without exact times.
	unsure bool
	book   *jitcode.Book // nil without facts
	facts  *image.Feed   // the book's
	// era is nil unless a map of one moment names its code. That was written at mapWritten.
	era        *image.Era
	mapWritten time.Time
}

// Thread is a thread of a Process.
type Thread struct {
	image.Thread
	Process *Process
	// Renamed is when the kernel last gave it a name, or 0 if that was before the recording.
	Renamed uint64
	// sampled makes the thread keep its earlier names from now on.
	sampled bool
}

// Adopt returns a process for a program whose mappings are not known. It has only its map.
func (m *Machine) Adopt(program *image.Program) *Process {
	p := &Process{Program: program, machine: m, space: m.cache.newSpace()}
	p.layers = []*layer{{process: p, perfMap: &perfMap{owner: p}}}
	return p
}

func (m *Machine) newProcess(pid int32, parent *Process, start uint64) *Process {
	program := &image.Program{PID: pid, Start: start}
	if parent != nil {
		program.Parent, program.Name = parent.Program, parent.Name
	}
	m.images.AddProgram(program)
	if old := m.processes[pid]; old != nil && old.End == 0 {
		old.End = start
	}
	m.processes[pid] = m.Adopt(program)
	return m.processes[pid]
}

// Process returns the process that has a pid now.
func (m *Machine) Process(pid int32) *Process {
	if p := m.processes[pid]; p != nil {
		return p
	}
	return m.newProcess(pid, nil, 0)
}

func (m *Machine) newThread(p *Process, tid int32, name string, start uint64) *Thread {
	if old := m.threads[tid]; old != nil {
		old.end(start)
	}
	t := &Thread{
		Process: p, Renamed: start, Thread: image.Thread{Program: p.Program, TID: tid, Name: name, Start: start},
	}
	p.living++
	m.threads[tid] = t
	return t
}

// Thread returns the thread that has these ids now.
func (m *Machine) Thread(pid, tid int32) *Thread {
	p := m.Process(pid)
	if t := m.threads[tid]; t != nil && t.Process == p {
		return t
	}
	name := p.Name
	if pid == 0 && name == "" {
		name = "swapper" // No record names the idle task.
	}
	return m.newThread(p, tid, name, 0)
}

// FindThread returns the thread that has a tid now, or nil.
func (m *Machine) FindThread(tid int32) *Thread { return m.threads[tid] }

func (t *Thread) end(time uint64) {
	if t.End != 0 {
		return
	}
	t.End = time
	t.Process.living--
	if t.Process.living == 0 {
		t.Process.End = time
	}
}

func (t *Thread) rename(name string, time uint64) {
	if t.sampled && t.Name != name {
		t.Earlier = append(t.Earlier, model.FormerName{Until: time, Name: t.Name})
	}
	t.Name = name
}

func (m *Machine) comm(record *perfdata.Record) error {
	c, err := record.Comm()
	if err != nil {
		return err
	}
	if c.Exec {
		p := m.newProcess(c.PID, m.processes[c.PID], record.Time)
		m.newThread(p, c.TID, c.Name, record.Time)
	}
	t := m.Thread(c.PID, c.TID)
	t.rename(c.Name, record.Time)
	t.Renamed = record.Time
	if c.PID == c.TID {
		t.Process.Name = c.Name
	}
	return nil
}

func (m *Machine) fork(record *perfdata.Record) error {
	task, err := record.Task()
	if err != nil {
		return err
	}
	synthesized := record.Misc&perfdata.MiscForkExec != 0
	if synthesized && m.processes[task.PID] != nil {
		m.Thread(task.PID, task.TID)
		return nil
	}
	parent := m.Thread(task.ParentPID, task.ParentTID)
	p := parent.Process
	if task.PID != task.ParentPID {
		p = m.newProcess(task.PID, parent.Process, record.Time)
		if !synthesized {
			p.inherit(parent.Process, record.Time)
			p.openCode()
		}
	}
	m.newThread(p, task.TID, parent.Name, record.Time)
	return nil
}

func (m *Machine) exit(record *perfdata.Record) error {
	task, err := record.Task()
	if t := m.threads[task.TID]; err == nil && t != nil && t.Process.PID == task.PID {
		t.end(record.Time)
	}
	return err
}
