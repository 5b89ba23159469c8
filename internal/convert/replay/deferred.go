package replay

import (
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/convert/window"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// deferredChains has each thread's latest deferredChain, by tid.
type deferredChains map[int32]*deferredChain

// A deferredChain holds the samples of one entry into the kernel. Their common
// user callchain comes in a record of its own, when the thread leaves again.
// If it never comes, they keep their kernel frames and their cut.
type deferredChain struct {
	thread  *machine.Thread
	cookie  uint64
	waiting []waitingSample
	// user and cut are set once the record has come, for a sample that follows it.
	user []image.Frame
	cut  model.Cut
}

type waitingSample struct {
	number int
	kernel []image.Frame
}

func (r *Replay) addDeferred(t *machine.Thread, cookie uint64, s *window.Sample) {
	if r.deferred == nil {
		r.deferred = deferredChains{}
	}
	d := r.deferred[t.TID]
	if d == nil || d.cookie != cookie {
		d = &deferredChain{thread: t, cookie: cookie}
		r.deferred[t.TID] = d
	}
	// A sample in user code has its pc as a frame, with which the user callchain starts too.
	isUser := func(f image.Frame) bool { return r.images.Sites[f.Site].Kind != model.Kernel }
	kernel := slices.DeleteFunc(slices.Clone(s.Frames), isUser)
	if d.user != nil {
		s.Frames, s.Cut = append(kernel, d.user...), d.cut
		r.window.Add(s)
		return
	}
	d.waiting = append(d.waiting, waitingSample{r.window.Add(s), kernel})
}

func (r *Replay) completeDeferred(record *perfdata.Record) error {
	cookie, chain, err := record.DeferredCallchain(r.sample.Callchain)
	pid, tid, known := record.Origin()
	if err != nil || !known {
		return err
	}
	d := r.deferred[tid]
	if d == nil || d.cookie != cookie || len(d.waiting) == 0 {
		return nil
	}
	r.sample = perfdata.Sample{PID: pid, TID: tid, Callchain: chain, Regs: r.sample.Regs[:0]}
	stack := r.walker.UserChain(d.thread.Process, record.Event, chain)
	if len(stack.Frames) == 0 {
		return nil
	}
	d.user, d.cut = slices.Clone(r.observed(record, d.thread, stack)), stack.Cut
	for _, w := range d.waiting {
		r.window.Restack(w.number, append(w.kernel, d.user...), d.cut)
	}
	d.waiting = nil
	return nil
}
