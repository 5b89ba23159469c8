// Package ledger keeps what a recording has said about the processes that still run, and can say it
// again. A window starts with that, and so needs none of the records before it.
//
// A Ledger belongs to one goroutine.
package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/addrmap"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

const (
	// Records wait to be put in order until there are so many more, and then for disorder.
	settleAfter = 1024
	disorder    = uint64(250 * time.Millisecond)
	// maxLineage bounds the ancestors of a process that replaces itself for ever.
	maxLineage = 64
)

// Ledger is empty as its zero value.
type Ledger struct {
	pending []perfdata.Record
	// unsettled is how many were left pending the last time.
	unsettled int
	living    map[int32]*program
	// kernel has the records of the kernel's code, by address.
	kernel  addrmap.Map[*perfdata.Record]
	applied int
}

// A program is a process from a fork or an exec up to the next exec.
type program struct {
	pid        int32
	parent     *program
	lineage    int
	forked     bool
	start, end uint64 // 0 if outside the recording
	firstName  string
	threads    map[int32]*thread
	mappings   addrmap.Map[*mapping]
	dumps      []*mapping
}

type thread struct {
	name           string
	start, renamed uint64
}

type mapping struct {
	perfdata.Mmap
	time  uint64
	order int
}

// Add takes any record, in the order in which the kernel's buffers give them.
func (l *Ledger) Add(r *perfdata.Record) {
	switch r.Type {
	case perfdata.RecordMmap2, perfdata.RecordComm, perfdata.RecordFork, perfdata.RecordExit, perfdata.RecordKsymbol:
	default:
		return
	}
	kept := *r
	kept.Data = slices.Clone(r.Data)
	l.pending = append(l.pending, kept)
	if len(l.pending) >= l.unsettled+settleAfter {
		l.settle(r.Time - min(disorder, r.Time))
	}
}

// settle applies the records up to a time.
func (l *Ledger) settle(until uint64) {
	if l.living == nil {
		l.living = map[int32]*program{}
	}
	slices.SortStableFunc(l.pending, func(a, b perfdata.Record) int { return cmp.Compare(a.Time, b.Time) })
	n := 0
	for ; n < len(l.pending) && l.pending[n].Time <= until; n++ {
		l.apply(l.pending[n])
	}
	l.pending = slices.Delete(l.pending, 0, n)
	l.unsettled = len(l.pending)
}

// apply ignores errors, since the kernel's records are whole.
func (l *Ledger) apply(r perfdata.Record) {
	l.applied++
	switch r.Type {
	case perfdata.RecordMmap2:
		l.mmap(&r)
	case perfdata.RecordComm:
		comm, _ := r.Comm()
		l.comm(comm, r.Time)
	case perfdata.RecordFork:
		task, _ := r.Task()
		l.fork(task, r.Time)
	case perfdata.RecordExit:
		task, _ := r.Task()
		l.exit(task, r.Time)
	case perfdata.RecordKsymbol:
		k, _ := r.Ksymbol()
		if k.Removed {
			isGenerated := func(old *perfdata.Record) bool { return old.Type == perfdata.RecordKsymbol }
			l.kernel.Remove(k.Addr, k.Addr+uint64(k.Size), isGenerated)
		} else {
			l.kernel.Set(k.Addr, k.Addr+uint64(k.Size), &r)
		}
	}
}

func (l *Ledger) mmap(r *perfdata.Record) {
	m, _ := r.Mmap()
	if m.PID == -1 {
		l.kernel.Set(m.Addr, m.End(), r)
		return
	}
	p, next := l.process(m.PID), &mapping{m, r.Time, l.applied}
	if locate.BackingOf(&m) != locate.ByDump {
		p.mappings.Set(m.Addr, m.End(), next)
	} else if !slices.ContainsFunc(p.dumps, func(old *mapping) bool { return old.Path == m.Path }) {
		p.dumps = append(p.dumps, next)
	}
}

// process returns the program that has a pid now.
func (l *Ledger) process(pid int32) *program {
	if p := l.living[pid]; p != nil {
		return p
	}
	p := l.begin(pid, nil, 0)
	p.threads[pid] = &thread{}
	return p
}

func (l *Ledger) begin(pid int32, parent *program, start uint64) *program {
	p := &program{pid: pid, start: start, threads: map[int32]*thread{}}
	if parent != nil && parent.lineage < maxLineage {
		p.parent, p.lineage = parent, parent.lineage+1
	}
	if old := l.living[pid]; old != nil {
		old.end, old.threads = start, nil
	}
	l.living[pid] = p
	return p
}

func (l *Ledger) comm(c perfdata.Comm, at uint64) {
	if c.Exec {
		p := l.begin(c.PID, l.living[c.PID], at)
		p.firstName = c.Name
		p.threads[c.TID] = &thread{start: at}
	}
	p := l.process(c.PID)
	if p.threads[c.TID] == nil {
		p.threads[c.TID] = &thread{}
	}
	p.threads[c.TID].name, p.threads[c.TID].renamed = c.Name, at
}

func (l *Ledger) fork(task perfdata.Task, at uint64) {
	parent, name := l.process(task.ParentPID), ""
	if t := parent.threads[task.ParentTID]; t != nil {
		name = t.name
	}
	p := parent
	if task.PID != task.ParentPID {
		p = l.begin(task.PID, parent, at)
		p.forked, p.firstName = true, name
		// One from before the recording has its own mappings described.
		if at != 0 {
			p.mappings = parent.mappings.Clone()
		}
	}
	p.threads[task.TID] = &thread{name: name, start: at, renamed: at}
}

func (l *Ledger) exit(task perfdata.Task, at uint64) {
	p := l.living[task.PID]
	if p == nil {
		return
	}
	delete(p.threads, task.TID)
	if len(p.threads) == 0 {
		p.end = at
		delete(l.living, task.PID)
	}
}

// Threads visits the threads that have not ended, as far as all records so far tell.
func (l *Ledger) Threads(visit func(pid, tid int32) bool) {
	l.settle(1<<64 - 1)
	for pid, p := range l.living {
		for tid := range p.threads {
			if !visit(pid, tid) {
				return
			}
		}
	}
}

// Runs reports whether a process had not ended at the last Retell.
func (l *Ledger) Runs(pid int32) bool { return l.living[pid] != nil }
