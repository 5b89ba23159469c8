package replay

import (
	"errors"
	"path"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/jitdump"
)

// A dumpCursor is how far a process has come in a dump's events.
type dumpCursor struct {
	log       *image.Log
	logIndex  int32 // in the registry
	next      int
	inherited bool // the dump is an ancestor's
}

var errOtherRun = errors.New("another run of the program wrote it")

func isDump(recorded string) bool {
	name := path.Base(strings.TrimSuffix(recorded, " (deleted)"))
	return strings.HasPrefix(name, "jit-") && strings.HasSuffix(name, ".dump")
}

// attachDump gives a dump to the process that mapped it, whatever pid it names.
func (r *replayer) attachDump(p *process, recorded string, marker *perfdata.Record) {
	if slices.ContainsFunc(p.program.Logs, func(l *image.Log) bool { return l.Request.Path == recorded && l.Program == p.program }) {
		return
	}
	log := &image.Log{Request: locate.Request{Kind: locate.Dump, Path: recorded, PID: p.pid}, Program: p.program}
	_, log.Err = r.images.Files.Find(log.Request, func(f *locate.File) (err error) {
		if log.Source, err = jitcode.ReadDump(f); err != nil {
			return err
		}
		return r.retime(log, p, marker)
	})
	r.images.AddLog(log)
	r.retryMap(p)
	if log.Err != nil {
		log.Source = nil
		return
	}
	// Events from before the process are those of a program that it replaced.
	events := log.Source.Events
	first := sort.Search(len(events), func(i int) bool { return events[i].Time >= p.start })
	p.dumps = append(p.dumps, dumpCursor{log: log, logIndex: int32(len(r.images.Logs) - 1), next: first})
}

// retime puts a dump on the recording's clock, or gives up its times and says why.
func (r *replayer) retime(log *image.Log, p *process, marker *perfdata.Record) error {
	s, info := log.Source, &r.file.Info
	if r.wroteAtAnotherTime(s.Header, p, marker.Time) {
		return errOtherRun
	}
	log.Untimed = ""
	if len(s.Events) == 0 {
		return nil
	}
	first, last := s.Events[0].Time, s.Events[len(s.Events)-1].Time
	convert := func(t uint64) uint64 { return t }
	const year2001 = 1e18
	switch ticks := s.Header.Flags&jitdump.FlagCounterTime != 0; {
	case marker.Event == nil || marker.Event.SampleType&perfdata.SampleTime == 0:
		log.Untimed = "the samples have no clock times"
	case ticks && info.TimeConv != nil:
		convert = info.TimeConv.Time
	case ticks:
		log.Untimed = "its clock is the CPU's counter, which the recording does not relate to its own"
	case first > year2001 && info.WallTime != 0:
		convert = func(t uint64) uint64 { return t - info.WallTime + info.ClockTime }
	case !marker.Event.Monotonic():
		log.Untimed = "the recording is not on the monotonic clock"
	}
	// A runtime that writes on the right clock does so within this span of mapping its dump.
	const near = uint64(time.Hour)
	first, last = convert(first), convert(last)
	switch {
	case log.Untimed != "":
	case last == 0 || first > year2001 && marker.Time < year2001 || marker.Time != 0 && (first > marker.Time+24*near || last+near < marker.Time):
		log.Untimed = "its times are not on the recording's clock"
	case last < p.start:
		return errOtherRun
	}
	if log.Untimed != "" {
		convert = nil
	}
	s.Retime(convert, max(marker.Time, p.start)+1)
	return nil
}

// wroteAtAnotherTime uses the date that V8 and CPython put in the header, in microseconds.
func (r *replayer) wroteAtAnotherTime(h jitdump.Header, p *process, mapped uint64) bool {
	const year2017, year2100, slack = 15e14, 41e14, 10 * time.Second
	if h.Timestamp < year2017 || h.Timestamp > year2100 || p.start == 0 || r.wallTime(mapped).IsZero() {
		return false
	}
	// On a machine that has been up for weeks, monotonic nanoseconds look like such a date.
	if max(h.Timestamp, mapped)-min(h.Timestamp, mapped) < uint64(time.Hour) || h.Flags&jitdump.FlagCounterTime != 0 {
		return false
	}
	written := time.UnixMicro(int64(h.Timestamp))
	return written.Before(r.wallTime(p.start).Add(-slack)) || written.After(r.wallTime(mapped).Add(slack))
}

// advance applies the events of p's dumps up to a time. A sample without a time sees them all.
func (r *replayer) advance(p *process, until uint64) {
	for {
		var due *dumpCursor
		var event *jitcode.Event
		for i := range p.dumps {
			d := &p.dumps[i]
			if events := d.log.Source.Events; d.next < len(events) {
				e := &events[d.next]
				if (e.Time <= until || d.log.Untimed != "" && until == 0) && (event == nil || e.Time < event.Time) {
					due, event = d, e
				}
			}
		}
		if due == nil {
			return
		}
		if due.next++; r.concerns(p, due, event) {
			r.applyEvent(p, due, event)
		}
		if due.next == len(due.log.Source.Events) {
			r.noteLostTail(p, due)
		}
	}
}

// concerns sorts out a dump that forked processes go on writing together.
func (r *replayer) concerns(p *process, d *dumpCursor, e *jitcode.Event) bool {
	if !d.inherited && !d.log.Source.Shared {
		return true
	}
	if m, ok := p.mappings.Find(e.Addr); ok && m.Value.shared && m.Value.binary == nil {
		return true
	}
	if d.inherited {
		return int32(e.PID) == p.pid
	}
	writer := r.processes[int32(e.PID)]
	return writer == nil || writer == p || e.PID == d.log.Source.Header.PID
}

func (r *replayer) applyEvent(p *process, d *dumpCursor, e *jitcode.Event) {
	if e.Action == jitcode.Close {
		p.code.Remove(0, 1<<64-1, func(c placedCode) bool { return c.log == d.logIndex })
		p.id = r.cache.newSpace()
		return
	}
	code := &d.log.Source.Codes[e.Code]
	if e.Action == jitcode.Move {
		p.code.Remove(e.From, e.From+code.Size, func(c placedCode) bool { return c.log == d.logIndex && c.code == e.Code })
		r.cache.invalidate(&p.id, e.From, e.From+code.Size)
	}
	p.code.Set(e.Addr, e.Addr+code.Size, placedCode{d.logIndex, e.Code, e.Addr})
	r.cache.invalidate(&p.id, e.Addr, e.Addr+code.Size)
}
