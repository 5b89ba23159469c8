package inject

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/perfdata"
	"github.com/jitscope/jitscope/internal/replay"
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

	views    map[int32]*view
	sites    []siteState
	stack    replay.Stack // the latest
	chain    []uint64
	first    struct{ pid, time uint64 } // of the first sample with JIT code
	hasTrace bool
	// lastBytes holds the stack's addresses that end a function.
	lastBytes []uint64
}

// A siteState saves most frames a search.
type siteState struct {
	function *function
	// Without a function, it is known that none covered addr in view while that had these covers.
	view   *view
	addr   uint64
	covers int
}

func (w *rewriter) view(pid int32) *view {
	v := w.views[pid]
	if v == nil {
		v = &view{}
		w.views[pid] = v
	}
	return v
}

// Stack implements replay.Observer.
func (w *rewriter) Stack(record *perfdata.Record, s replay.Stack) {
	w.stack, w.lastBytes = s, w.lastBytes[:0]
	for i := len(w.sites); i < len(w.images.Sites); i++ {
		if w.images.Sites[i].Code != nil && len(w.library.objects) == 0 {
			w.first.pid, w.first.time = uint64(s.PID), record.Time
		}
		w.sites = append(w.sites, siteState{function: w.library.function(&w.images.Sites[i])})
	}
	v := w.view(s.PID)
	for i, id := range s.Sites {
		addr, state, site := s.Addrs[i], &w.sites[id], &w.images.Sites[id]
		if f := state.function; f != nil {
			if base := addr - site.Offset; f.mappedIn != v || f.base != base {
				w.addMapping(record, func() (perfdata.Mmap, bool) { return v.show(f, base, addr, site.Binary != nil) })
			}
			if site.Offset+1 == f.code.Size {
				w.lastBytes = append(w.lastBytes, addr)
			}
		} else if site.Kind != model.Kernel && (site.Kind != model.Native || state.view != v || state.addr != addr || state.covers != v.covers) {
			w.addMapping(record, func() (perfdata.Mmap, bool) { return v.uncover(addr) })
			state.view, state.addr, state.covers = v, addr, v.covers
		}
	}
}

// addMapping gives a mapping the sample's own time: perf keeps the file's order among equal times.
func (w *rewriter) addMapping(record *perfdata.Record, change func() (perfdata.Mmap, bool)) {
	if m, needed := change(); needed {
		m.PID, m.TID, w.out.Event = w.stack.PID, w.stack.TID, record.Event
		w.out.Mmap(record.Time, m)
	}
}

// Record implements replay.Observer.
func (w *rewriter) Record(r *perfdata.Record) error {
	switch {
	case r.Type == perfdata.RecordSample && r.Event.Index < len(w.unwound) && w.unwound[r.Event.Index]:
		w.out.SampleWithChain(r, w.unwoundChain())
	case r.Type == perfdata.RecordSample && len(w.lastBytes) > 0:
		w.copyWithinFunctions(r)
	case w.follow(r):
		w.out.Buf = append(w.out.Buf, r.Data...)
	}
	if w.stack = (replay.Stack{}); len(w.out.Buf) < roundSize {
		return nil
	}
	return w.flush()
}

func (w *rewriter) flush() error {
	w.out.FinishedRound()
	_, err := w.dst.Write(w.out.Buf)
	w.out.Buf = w.out.Buf[:0]
	return err
}

// unwoundChain spells the latest stack as a callchain. A caller's address lies
// within its call instruction, as it does after perf's own unwinding.
func (w *rewriter) unwoundChain() []uint64 {
	w.chain = w.chain[:0]
	var context uint64
	for i, id := range w.stack.Sites {
		next := uint64(perfdata.ContextUser)
		if w.images.Sites[id].Kind == model.Kernel {
			next = perfdata.ContextKernel
		}
		if next != context {
			w.chain, context = append(w.chain, next), next
		}
		w.chain = append(w.chain, w.stack.Addrs[i])
	}
	return w.chain
}

// copyWithinFunctions copies a sample whose chain may return to just past a
// function, after a call at its very end. perf would name whatever comes next.
func (w *rewriter) copyWithinFunctions(r *perfdata.Record) {
	start := len(w.out.Buf)
	w.out.Buf = append(w.out.Buf, r.Data...)
	var s perfdata.Sample
	_ = r.Sample(&s) // the replay has decoded it
	chain := perfdata.Encoder{Order: r.Order}
	chain.U64(s.Callchain...)
	chain.Buf = w.out.Buf[:start+bytes.Index(r.Data, chain.Buf)]
	for i, entry := range s.Callchain {
		if i > 0 && s.Callchain[i-1] < perfdata.ContextMin && slices.Contains(w.lastBytes, entry-1) {
			entry--
		}
		chain.U64(entry)
	}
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
	case perfdata.RecordFinishedRound, perfdata.RecordAttr, perfdata.RecordFeature, perfdata.RecordBuildID, perfdata.RecordTracingData:
		return false // these are written anew
	}
	return true
}

// isReadDump reports whether m is the marker of a dump that has been used.
// Without the marker, no tool injects that code a second time.
func (w *rewriter) isReadDump(m *perfdata.Mmap) bool {
	if !strings.Contains(m.Path, ".dump") {
		return false
	}
	for _, log := range slices.Backward(w.images.Logs) {
		if log.Request.Path == m.Path && log.Request.PID == m.PID {
			return log.Err == nil
		}
	}
	return false
}
