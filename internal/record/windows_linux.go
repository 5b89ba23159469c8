package record

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/record/held"
	"github.com/jitscope/jitscope/internal/record/procfs"
	"github.com/jitscope/jitscope/internal/record/sampler"
	"github.com/jitscope/jitscope/internal/record/spool"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const (
	// settlingTime is what runtimes get, after a window's end, to write of the code that ran in it.
	settlingTime = uint64(200 * time.Millisecond)
	// So many windows may wait while an earlier one is delivered.
	windowBacklog = 4
	// From largeLog on, reading a dump or map for each window takes a noticeable time.
	largeLog = 64 << 20
)

// windows cuts a recording. Each cut passes from the goroutine that has the rings
// to the one that has the files, and on to the one that delivers.
type windows struct {
	*session

	// These need session.rings. The open window began at from.
	segment *segment
	from    uint64
	// missing has the threads that were gone, without a record of that, at the last cut.
	missing map[int32]bool

	// These belong to the goroutine that has the files.
	settling  *cut
	skipped   int
	forgotten int64
	checked   time.Time

	ready     chan *cut
	delivered atomic.Int64 // the number of the latest window
}

// A cut is a window on its way.
type cut struct {
	Window
	number  int
	segment *segment
	spooled sync.WaitGroup
	// running describes the processes at its end.
	running []perfdata.Record
}

// RunWindows records as Run does, and gives each window to deliver while it goes on. That is called on another
// goroutine, for one window at a time. The status is the command's.
func RunWindows(o Options, deliver func(*Window)) (status int, err error) {
	if o.Every <= 0 {
		return 0, errors.New("windows need a length")
	}
	err = run(o, func(s *session, t target) { status = s.windows.record(t, deliver) })
	return status, err
}

func (w *windows) record(t target, deliver func(*Window)) (status int) {
	w.from, w.ready = w.timetable.nextCut-uint64(w.Every), make(chan *cut, windowBacklog)
	if w.isLeisurely() {
		w.files.Sweep = leisureSweep
	}
	var delivery sync.WaitGroup
	delivery.Go(func() {
		for c := range w.ready {
			c.spooled.Wait()
			c.Data, c.Err = c.segment.content()
			deliver(&c.Window)
			c.segment.close()
			w.delivered.Store(int64(c.number))
		}
	})
	end, signal, _ := w.sample(t, nil)
	defer w.host.Close()
	last := w.close(end)
	if w.settling != nil {
		w.ready <- w.lend()
	}
	// Whoever stops a service soon kills it, so the last window waits only for runtimes that write as they exit.
	waits := slices.ContainsFunc(w.files.Running(), func(p held.Running) bool { return p.Announces || p.WritesAtExit })
	if waits {
		status = t.finish(signal)
	}
	w.askForMaps()
	w.follower.Finish()
	w.settle(last)
	w.ready <- w.lend()
	close(w.ready)
	if !waits {
		status = t.finish(signal)
	}
	delivery.Wait()
	w.files.Finish()
	w.warnOfObstacles()
	t.explain(w.sampler.Coverage())
	w.files.Remove(allFiles)
	_ = w.files.Close() // They were only read.
	w.storage.discard()
	return status
}

func (w *windows) held() held.Windows { return held.Windows{Files: w.files} }

// close ends the open window's spool in the background.
func (w *windows) close(end uint64) *cut {
	c := &cut{Window: Window{From: w.from, To: end, Room: w.disks.checkFolder}, segment: w.segment}
	// The date is taken anew, since it can be set, and goes on while the machine sleeps.
	c.Start = time.Now().Round(0).Add(-time.Duration(now(unix.CLOCK_MONOTONIC) - w.from))
	writer, info := w.spool, w.describe()
	c.spooled.Go(func() {
		_ = writer.Finish(info, w.sampler.CPUs(), c.From, c.To) // The segment keeps any failure.
	})
	return c
}

// cut closes the open window, and starts the next with all that it needs of the past.
func (w *windows) cut(end uint64) *cut {
	c := w.close(end)
	w.segment, w.from = newSegment(w.disks), end
	w.spool, _ = spool.New(w.segment, w.sampler.Events, 0) // The segment keeps any failure.
	e := perfdata.Encoder{Order: spool.Order, Event: w.sampler.Events[0]}
	w.tap.ledger.Retell(&e)
	w.spool.Add(e.Buf)
	for rest := e.Buf; len(rest) > 0; {
		r := sampler.Frame(e.Event, rest)
		c.running = append(c.running, r)
		rest = rest[len(r.Data):]
	}
	maps.DeleteFunc(w.tap.read, func(pid int32, _ *runtimes.Runtime) bool { return !w.tap.ledger.Runs(pid) })
	w.buryMissing(end)
	w.beginWaits()
	return c
}

// buryMissing ends the threads whose own records of that the kernel has dropped.
func (w *windows) buryMissing(at uint64) {
	missing := map[int32]bool{}
	e := perfdata.Encoder{Order: spool.Order, Event: w.sampler.Events[0]}
	for pid, tid := range w.tap.ledger.Threads {
		if _, err := os.Lstat(procfs.Path(pid, fmt.Sprint("task/", tid))); !errors.Is(err, os.ErrNotExist) {
			continue
		}
		missing[tid] = true
		if w.missing[tid] {
			start := len(e.Buf)
			e.Task(perfdata.RecordExit, at, perfdata.Task{PID: pid, TID: tid})
			exit := sampler.Frame(e.Event, e.Buf[start:])
			change, _ := held.ChangeOf(&exit) // An exit always matters.
			w.tap.next.changes = append(w.tap.next.changes, change)
		}
	}
	w.missing = missing
	w.synthesize(func(to *perfdata.Encoder) { to.Buf = e.Buf })
}

// follow is called after each round by the goroutine that has the files. c is nil unless a window has just ended.
func (w *windows) follow(c *cut) {
	if w.settling != nil && (c != nil || now(unix.CLOCK_MONOTONIC) > w.settling.To+settlingTime) {
		w.offer(w.lend())
	}
	if c != nil {
		w.settle(c)
	}
	if delivered := w.delivered.Load(); delivered > w.forgotten {
		w.forgotten = delivered
		w.held().Forget(int(delivered))
	}
	if time.Since(w.checked) > time.Second/4 {
		w.checked = time.Now()
		if w.disks.check(w.files.Growing()...) != nil {
			w.files.Trim(w.disks.grace())
		} else {
			w.held().Untrim()
		}
	}
}

// settle takes a window's facts and warnings.
func (w *windows) settle(c *cut) {
	c.number, c.Files = w.held().Cut(), w.follower.Cut(c.running)
	c.Warnings = slices.Concat(w.follower.Warnings, slices.Collect(maps.Values(w.refusals)))
	c.running, w.follower.Warnings, w.settling = nil, nil, c
	clear(w.refusals)
	for _, path := range w.held().Large(largeLog) {
		c.Warnings = append(c.Warnings, model.Diagnostic{
			Code: "growing-log", Path: path,
			Message: fmt.Sprintf("it is past %d MiB, grows for as long as its runtime compiles, "+
				"and is read again for each window", largeLog>>20),
			Fix: "restart the program now and then, or have it write only a perf map, which is far smaller",
		})
	}
}

// lend gives the window that has settled its files.
func (w *windows) lend() *cut {
	c := w.settling
	c.Files, c.Skipped = locate.Chain{c.Files, w.held().Lend()}, w.skipped
	w.settling, w.skipped = nil, 0
	return c
}

// offer drops a window rather than wait, since waiting would hold up the sampling.
func (w *windows) offer(c *cut) {
	select {
	case w.ready <- c:
	default:
		w.skipped = c.Skipped + 1
		go func() {
			c.spooled.Wait()
			c.segment.close()
		}()
	}
}
