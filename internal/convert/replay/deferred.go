package replay

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// A deferredChain holds the samples of one entry into the kernel. Their common
// user callchain comes in a record of its own, when the thread leaves again.
type deferredChain struct {
	cookie  uint64
	waiting []waitingSample
	// user and cut are set once the record has come, for a sample that follows it.
	user []int32
	cut  model.Cut
}

type waitingSample struct {
	thread *thread
	row    int
	kernel []int32
}

// internOrDefer returns the node of the current sample's stack, or None if its user part is still to come.
func (r *replayer) internOrDefer(t *thread, cut model.Cut) (int32, model.Cut) {
	chain := r.sample.Callchain
	if n := len(chain); n < 2 || chain[n-2] != perfdata.ContextDeferred || len(r.addrs) > 0 {
		return r.internSoon(t, cut), cut
	}
	r.tree.settle(r.profile.Samples.Stack)
	d, cookie := r.deferred[t.TID], chain[len(chain)-1]
	if d == nil || d.cookie != cookie {
		d = r.startDeferred(t.TID, cookie)
	}
	if d.user != nil {
		r.frames = append(r.frames, d.user...)
		return r.intern(t, d.cut), d.cut
	}
	d.waiting = append(d.waiting, waitingSample{t, r.profile.Samples.Len(), slices.Clone(r.frames)})
	return model.None, cut
}

// startDeferred gives up on the thread's earlier entry, whose record would have come by now.
func (r *replayer) startDeferred(tid int32, cookie uint64) *deferredChain {
	if r.deferred == nil {
		r.deferred = map[int32]*deferredChain{}
	}
	if old := r.deferred[tid]; old != nil {
		r.abandoned = append(r.abandoned, old.waiting...)
	}
	r.deferred[tid] = &deferredChain{cookie: cookie}
	return r.deferred[tid]
}

func (r *replayer) completeDeferred(record *perfdata.Record) error {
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
	r.frames, r.addrs = r.frames[:0], r.addrs[:0]
	d.cut = r.followChain(d.waiting[0].thread.process, chain, perfdata.ContextUser)
	switch len(r.frames) {
	case 0:
		return nil
	case maxStack(record.Event):
		d.cut = model.CutDepthLimit
	}
	r.showStack(record)
	d.user = slices.Clone(r.frames)
	for _, w := range d.waiting {
		r.complete(w, d.user, d.cut)
	}
	d.waiting = nil
	return nil
}

func (r *replayer) complete(w waitingSample, user []int32, cut model.Cut) {
	r.frames = append(append(r.frames[:0], w.kernel...), user...)
	r.profile.Samples.Stack[w.row], r.profile.Samples.Cut[w.row] = r.intern(w.thread, cut), cut
}

// abandonDeferred ends the stacks whose user part never came.
func (r *replayer) abandonDeferred() {
	for _, d := range r.deferred {
		r.abandoned = append(r.abandoned, d.waiting...)
	}
	slices.SortFunc(r.abandoned, func(a, b waitingSample) int { return cmp.Compare(a.row, b.row) })
	for _, w := range r.abandoned {
		r.complete(w, nil, model.CutUserPartMissing)
	}
}
