package inject

import (
	"bytes"
	"slices"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/perfdata"
	"github.com/jitscope/jitscope/internal/replay"
)

// A siteState saves most frames a search.
type siteState struct {
	function *function
	// With a function, at is the site's offset in it. Without, it is an address
	// that no function covered in view, while that had these covers.
	at     uint64
	view   *view
	covers int32
	kind   model.Kind
	// doubtful marks a site that may call for a warning, and last a function's last byte.
	doubtful, last bool
}

func (w *rewriter) newSite(site *image.Site) siteState {
	state := siteState{function: w.library.function(site), kind: site.Kind, doubtful: site.Anonymous}
	switch {
	case state.function != nil:
		state.at, state.last = site.Offset, site.Offset+1 == site.Code.Size
		state.doubtful = site.Log.Map != nil || site.Log.Untimed != ""
	case site.Kind == model.Native && w.unwinds:
		_, err := site.Binary.Open()
		state.doubtful = err != nil
	}
	return state
}

// Stack implements replay.Observer. The profile serves only to count the
// samples behind each warning, so it keeps just the doubtful sites.
func (w *rewriter) Stack(record *perfdata.Record, s replay.Stack) []int32 {
	for i := len(w.sites); i < len(w.images.Sites); i++ {
		if len(w.library.objects) == 0 {
			w.first.pid, w.first.time = uint64(s.PID), record.Time
		}
		w.sites = append(w.sites, w.newSite(&w.images.Sites[i]))
	}
	w.stack, w.doubtful, w.lastBytes = s, w.doubtful[:0], w.lastBytes[:0]
	v := w.view(s.PID)
	for i, id := range s.Sites {
		addr, state := s.Addrs[i], &w.sites[id]
		if state.doubtful {
			w.doubtful = append(w.doubtful, id)
		}
		if state.last {
			w.lastBytes = append(w.lastBytes, addr)
		}
		switch f := state.function; {
		case f != nil:
			if base := addr - state.at; f.mappedIn != v || f.base != base {
				w.addMapping(record, v.show(f, base, addr, w.images.Sites[id].Binary != nil))
			}
		case state.kind == model.Kernel:
		case state.kind != model.Native || state.view != v || state.at != addr || state.covers != v.covers:
			w.addMapping(record, v.uncover(addr))
			state.view, state.at, state.covers = v, addr, v.covers
		}
	}
	return w.doubtful
}

// addMapping gives a mapping the sample's own time: perf keeps the file's order among equal times.
func (w *rewriter) addMapping(record *perfdata.Record, m *perfdata.Mmap) {
	if m != nil {
		m.PID, m.TID, w.out.Event = w.stack.PID, w.stack.TID, record.Event
		w.out.Mmap(record.Time, *m)
	}
}

// unwoundChain spells the latest stack as a callchain. A caller's address lies
// within its call instruction, as it does after perf's own unwinding.
func (w *rewriter) unwoundChain() []uint64 {
	w.chain = w.chain[:0]
	var context uint64
	for i, id := range w.stack.Sites {
		next := uint64(perfdata.ContextUser)
		if w.sites[id].kind == model.Kernel {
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
