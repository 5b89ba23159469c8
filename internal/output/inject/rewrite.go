package inject

import (
	"io"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/format/perfdata"
)

// roundSize is how many bytes of records perf has to queue before it may use them.
const roundSize = 512 << 10

// A rewriter copies the records in time order, and puts before each sample the
// mappings that perf lacks to name its frames.
type rewriter struct {
	images  *image.Registry
	library *library
	dst     io.Writer
	out     perfdata.Encoder
	unwound []bool // by event: its samples get callchains in place of stack copies
	unwinds bool   // any of them

	// A round is written while the next one is made. written gets the outcome.
	spare   []byte
	written chan error

	views    map[int32]*view
	sites    []siteState
	first    struct{ pid, time uint64 } // of the first sample with JIT code
	hasTrace bool
	samples  int

	// These are about the latest stack.
	stack    replay.Stack
	doubtful []image.Frame
	current  *view
	chain    []uint64
}

func (w *rewriter) view(pid int32) *view {
	v := w.views[pid]
	if v == nil {
		v = &view{}
		w.views[pid] = v
	}
	return v
}

// Record implements replay.Observer.
func (w *rewriter) Record(r *perfdata.Record) error {
	switch {
	case r.Type == perfdata.RecordSample && r.Event.Index < len(w.unwound) && w.unwound[r.Event.Index]:
		w.out.SampleWithChain(r, w.unwoundChain())
	case w.follow(r):
		w.out.Buf = append(w.out.Buf, r.Data...)
	}
	if r.Type == perfdata.RecordSample {
		w.samples++
	}
	if len(w.out.Buf) < roundSize {
		return nil
	}
	return w.flush()
}

// flush ends a round, and starts to write it.
func (w *rewriter) flush() error {
	if err := w.wait(); err != nil {
		return err
	}
	w.out.FinishedRound()
	round, written := w.out.Buf, make(chan error, 1)
	w.out.Buf, w.spare, w.written = w.spare[:0], round, written
	go func() {
		_, err := w.dst.Write(round)
		written <- err
	}()
	return nil
}

func (w *rewriter) wait() (err error) {
	if w.written != nil {
		err, w.written = <-w.written, nil
	}
	return err
}

// follow applies a record to the views as perf will, and reports whether the output keeps it.
func (w *rewriter) follow(r *perfdata.Record) bool {
	const auxtraceInfo, auxtraceError = 70, 72
	switch r.Type {
	case perfdata.RecordMmap, perfdata.RecordMmap2:
		if m, _ := r.Mmap(); r.Mode() != perfdata.ModeKernel && m.PID != -1 { // the replay has decoded it
			if w.isReadDump(&m) {
				return false
			}
			w.view(m.PID).record(&m)
		}
	case perfdata.RecordFork:
		if t, _ := r.Task(); t.PID != t.ParentPID && r.Misc&perfdata.MiscForkExec == 0 {
			w.views[t.PID] = w.view(t.ParentPID).clone()
		} else if t.PID == t.TID {
			delete(w.views, t.PID)
		}
	case perfdata.RecordExit:
		if t, _ := r.Task(); t.PID == t.TID {
			delete(w.views, t.PID) // newer versions of perf forget the process here
		}
	case auxtraceInfo, perfdata.RecordAuxtrace, auxtraceError:
		w.hasTrace = true
		return false
	case perfdata.RecordFinishedRound, perfdata.RecordAttr, perfdata.RecordFeature, perfdata.RecordBuildID,
		perfdata.RecordTracingData:
		return false // these are written anew
	}
	return true
}

// isReadDump reports whether m is the marker of a dump that has been used.
// Without the marker, no tool injects that code a second time.
func (w *rewriter) isReadDump(m *perfdata.Mmap) bool {
	if locate.BackingOf(m) != locate.ByDump {
		return false
	}
	for _, feed := range slices.Backward(w.images.Feeds) {
		if feed.Request.Path == m.Path && feed.Request.PID == m.PID {
			return feed.Err == nil
		}
	}
	return false
}
