package machine

import (
	"debug/elf"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	// year2001, in nanoseconds since 1970, is more than any machine's uptime.
	year2001 = 1e18
	hour     = uint64(time.Hour)
)

var errOtherRun = errors.New("another run of the program wrote it")

// A marker is the mapping by which a process announced its dump.
type marker struct {
	event *perfdata.Event // may be nil
	time  uint64          // 0 if it was mapped before the recording
	// written is when the dump was last written to, or zero. inPlace is set if it lies at the mapped path.
	written time.Time
	inPlace bool
}

// AttachDump gives a dump to the process that mapped it at a time, whatever pid it names.
// The event, which may be nil, tells the recording's clock.
func (p *Process) AttachDump(recorded string, event *perfdata.Event, time uint64) {
	isAttached := func(l *layer) bool { return l.feed != nil && l.feed.Request.Path == recorded && !l.inherited }
	hasFailed := func(f *image.Feed) bool {
		return f.Request.Path == recorded && f.Program == p.Program && f.Err != nil
	}
	if slices.ContainsFunc(p.layers, isAttached) || slices.ContainsFunc(p.Feeds, hasFailed) {
		return
	}
	images := p.machine.images
	request := locate.Request{Kind: locate.Dump, Path: recorded, PID: p.PID}
	feed := &image.Feed{Request: request, Program: p.Program, Time: time}
	_, feed.Err = images.Files.Find(request, func(f *locate.File) error {
		if slices.ContainsFunc(p.layers, func(l *layer) bool { return l.isOwnDumpAt(f.Path) }) && f.Path != recorded {
			return fs.ErrNotExist // It is another dump of the same name.
		}
		dump, err := jitcode.ReadDump(f, images.Runtimes.Dialect)
		if err != nil {
			return err
		}
		// Erlang claims x86-64 on every machine.
		dump.Machine = uint32(objfile.Runnable(elf.Machine(dump.Machine), p.machine.info.Arch))
		feed.Catalog = &dump.Catalog
		feed.Runtimes = images.Runtimes.Led(p.Runtime).Led(images.Runtimes.OfDump(dump.Header.Pad))
		feed.Untimed, err = p.retime(dump, marker{event, time, f.ModTime, f.Path == recorded})
		return err
	})
	p.addFeed(feed)
	p.retryMap()
}

func (l *layer) isOwnDumpAt(path string) bool {
	return l.perfMap == nil && !l.inherited && l.feed.Catalog.Path == path
}

// retime puts a dump on the recording's clock, or else says why it can only be related to that.
func (p *Process) retime(dump *jitcode.Dump, m marker) (untimed string, err error) {
	if p.wroteAtAnotherTime(dump.Header, m.time) {
		return "", errOtherRun
	}
	if len(dump.Events) == 0 {
		return "", nil
	}
	info := p.machine.info
	first, last := dump.Events[0].Time, dump.Events[len(dump.Events)-1].Time
	convert := func(t uint64) uint64 { return t }
	switch ticks := dump.Header.Flags&jitdump.FlagCounterTime != 0; {
	case m.event == nil || m.event.SampleType&perfdata.SampleTime == 0:
		dump.KeepOnlyOrder()
		return "the samples have no clock times", nil
	case ticks && info.TimeConv != nil:
		convert = info.TimeConv.Time
	case ticks:
		dump.KeepOnlyOrder()
		return "its clock is the CPU's counter, which the recording does not relate to its own", nil
	case first > year2001 && info.WallTime != 0:
		convert = func(t uint64) uint64 { return t - info.WallTime + info.ClockTime }
	case !m.event.Monotonic():
		relate(dump, m.time)
		return "the recording is not on the monotonic clock", nil
	}
	first, last = convert(first), convert(last)
	// A runtime that writes on the right clock does so near the time at which it maps its dump.
	far := m.time != 0 && (first > m.time+24*hour || last+hour < m.time)
	if last == 0 || first > year2001 && m.time < year2001 || far {
		relate(dump, m.time)
		return "its times are not on the recording's clock", nil
	}
	if p.isShifted(dump.Header, m, first, last) {
		dump.RelateTimes(m.time)
		return "its clock is shifted, as in a time namespace", nil
	}
	if last < p.Start {
		return "", errOtherRun
	}
	dump.SetTimes(convert)
	return "", nil
}

// isShifted reports whether dates prove that this run wrote a dump, though its times do not fit the run.
func (p *Process) isShifted(h jitdump.Header, m marker, first, last uint64) bool {
	const slack = 2 * time.Second
	announced := p.machine.date(m.time)
	switch {
	case announced.IsZero():
		return false
	case isDateInMicroseconds(h.Timestamp, m.time):
		// The writers that put a date here announce their first code at once.
		isThisRun := time.UnixMicro(int64(h.Timestamp)).Sub(announced).Abs() < slack
		return isThisRun && time.Duration(first-m.time).Abs() > slack
	case m.written.Before(announced.Add(-slack)):
		return false
	}
	return p.machine.date(last).After(m.written.Add(slack)) || m.inPlace && last+uint64(slack) < p.Start
}

// relate trusts the distances between a dump's times if they seem to be nanoseconds.
// Those of a slower clock would make code seem loaded too soon.
func relate(dump *jitcode.Dump, mapped uint64) {
	const slower = 30
	first := dump.Events[0].Time
	if first == 0 || first < mapped/slower || isDateInMicroseconds(first, mapped) {
		dump.KeepOnlyOrder()
	} else {
		dump.RelateTimes(mapped)
	}
}

func isDateInMicroseconds(stamp, now uint64) bool {
	const year2017, year2100 = 15e14, 41e14
	// On a machine that has been up for weeks, monotonic nanoseconds look like such a date.
	return stamp >= year2017 && stamp <= year2100 && max(stamp, now)-min(stamp, now) >= hour
}

// wroteAtAnotherTime uses the date that some runtimes put in the header.
func (p *Process) wroteAtAnotherTime(h jitdump.Header, mapped uint64) bool {
	const slack = 10 * time.Second
	started, announced := p.machine.date(p.Start), p.machine.date(mapped)
	if started.IsZero() || announced.IsZero() {
		return false
	}
	if !isDateInMicroseconds(h.Timestamp, mapped) || h.Flags&jitdump.FlagCounterTime != 0 {
		return false
	}
	written := time.UnixMicro(int64(h.Timestamp))
	return written.Before(started.Add(-slack)) || written.After(announced.Add(slack))
}
