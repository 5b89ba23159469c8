package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// A story is records on their way into time order.
type story struct {
	perfdata.Encoder
	lines []line
	told  map[*program]bool
	// needsCode has the programs that run, and those whose code they have inherited.
	needsCode map[*program]bool
}

// A line is a record in the story's buffer.
type line struct {
	time       uint64
	start, end int
}

// Retell appends the records from which a replay learns the processes that still run, with
// their ancestors. They keep their times, which dumps and maps are checked against.
func (l *Ledger) Retell(e *perfdata.Encoder) {
	l.settle(1<<64 - 1)
	s := &story{
		Encoder: perfdata.Encoder{Order: e.Order, Event: e.Event},
		told:    map[*program]bool{}, needsCode: map[*program]bool{},
	}
	kernel := map[*perfdata.Record]bool{}
	for part := range l.kernel.All {
		if r := part.Value; !kernel[r] {
			kernel[r] = true
			s.Buf = append(s.Buf, r.Data...)
			s.endLine(r.Time)
		}
	}
	for _, p := range l.living {
		s.needsCode[p] = true
		for ; p.forked && p.parent != nil; p = p.parent {
			s.needsCode[p.parent] = true
		}
	}
	for _, pid := range slices.Sorted(maps.Keys(l.living)) {
		s.tell(l.living[pid])
	}
	slices.SortStableFunc(s.lines, func(a, b line) int { return cmp.Compare(a.time, b.time) })
	for _, line := range s.lines {
		e.Buf = append(e.Buf, s.Buf[line.start:line.end]...)
	}
}

// endLine notes the record that was just encoded.
func (s *story) endLine(time uint64) {
	next := line{time: time, end: len(s.Buf)}
	if n := len(s.lines); n > 0 {
		next.start = s.lines[n-1].end
	}
	s.lines = append(s.lines, next)
}

func (s *story) tell(p *program) {
	if p == nil || s.told[p] {
		return
	}
	s.told[p] = true
	s.tell(p.parent)
	s.tellStart(p)
	for _, tid := range slices.Sorted(maps.Keys(p.threads)) {
		t := p.threads[tid]
		if tid != p.pid && t.start != 0 {
			task := perfdata.Task{PID: p.pid, ParentPID: p.pid, TID: tid, ParentTID: p.pid}
			s.Task(perfdata.RecordFork, t.start, task)
			s.endLine(t.start)
		}
		s.Comm(t.renamed, perfdata.Comm{PID: p.pid, TID: tid, Name: t.name})
		s.endLine(t.renamed)
	}
	if s.needsCode[p] {
		s.tellCode(p)
	}
	if p.end != 0 {
		s.Task(perfdata.RecordExit, p.end, perfdata.Task{PID: p.pid, TID: p.pid})
		s.endLine(p.end)
	}
}

func (s *story) tellStart(p *program) {
	switch {
	case p.forked && p.parent != nil && p.start == 0:
		s.Descent(p.pid, p.parent.pid)
	case p.forked && p.parent != nil:
		task := perfdata.Task{PID: p.pid, ParentPID: p.parent.pid, TID: p.pid, ParentTID: p.parent.pid}
		s.Task(perfdata.RecordFork, p.start, task)
	case p.start != 0:
		s.Comm(p.start, perfdata.Comm{PID: p.pid, TID: p.pid, Name: p.firstName, Exec: true})
	default:
		return
	}
	s.endLine(p.start)
}

// tellCode describes inherited mappings too, since the parent may have replaced them by now.
func (s *story) tellCode(p *program) {
	var parts []mapping
	for r := range p.mappings.All {
		part := *r.Value
		part.Addr, part.Size, part.Offset = r.Start, r.End-r.Start, part.Offset+r.Start-part.Addr
		parts = append(parts, part)
	}
	for _, dump := range p.dumps {
		parts = append(parts, *dump)
	}
	slices.SortStableFunc(parts, func(a, b mapping) int { return cmp.Compare(a.order, b.order) })
	for _, part := range parts {
		at := max(part.time, p.start)
		part.PID, part.TID = p.pid, p.pid
		s.Mmap(at, part.Mmap)
		s.endLine(at)
	}
}
