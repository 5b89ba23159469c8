package inject

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/convert/replay"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

const branchSize = 24

// A siteState saves most frames a search.
type siteState struct {
	function *function
	// With a function, at is the site's offset in it. Without, it is an address
	// that no function covered in view, while that had these covers.
	at     uint64
	view   *view
	covers int32
	kind   model.Kind
	seen   bool
	// doubtful marks a site that may call for a warning.
	doubtful bool
	// edge marks a site whose next byte may be another function's.
	edge bool
}

func (w *rewriter) addSite(record *perfdata.Record, id int32) {
	if len(w.library.objects) == 0 {
		w.first.pid, w.first.time = uint64(w.stack.PID), record.Time
	}
	site := &w.images.Sites[id]
	nameless := site.Anonymous || site.Doubt != nil
	state := siteState{
		function: w.library.function(site), kind: site.Kind, seen: true, doubtful: nameless, edge: nameless,
	}
	switch {
	case state.function != nil:
		state.at, state.edge = site.Offset, site.Offset+1 == site.Code.Size
		state.doubtful = site.Feed.Catalog.NamesOnly
	case site.Kind == model.Native && w.unwinds:
		_, err := site.Binary.Open()
		state.doubtful = err != nil
	}
	w.sites = append(w.sites, make([]siteState, len(w.images.Sites)-len(w.sites))...)
	w.sites[id] = state
}

// Stack implements replay.Observer. The profile serves only to count the
// samples behind each warning, so it keeps just the doubtful sites.
func (w *rewriter) Stack(record *perfdata.Record, s replay.Stack) []image.Frame {
	w.stack, w.current, w.doubtful = s, w.view(s.PID), w.doubtful[:0]
	for i, frame := range s.Frames {
		state := w.reveal(record, frame.Site, frame.Addr)
		if state.doubtful {
			w.doubtful = append(w.doubtful, frame)
		}
		// perf looks a return address up as it is, though it may lie past the caller's end.
		if state.edge && i > 0 && i < len(s.Frames)-s.Rebuilt {
			w.revealAt(record, frame.Addr+1)
		}
	}
	// A precise event's address is not its callchain's.
	if record.Mode() == perfdata.ModeUser && (len(s.Frames) == 0 || s.IP != s.Frames[0].Addr) {
		w.revealAt(record, s.IP)
	}
	for branches := s.Branches; len(branches) > 0; branches = branches[branchSize:] {
		w.revealAt(record, record.Order.U64(branches))
		w.revealAt(record, record.Order.U64(branches[8:]))
	}
	return w.doubtful
}

func (w *rewriter) revealAt(record *perfdata.Record, addr uint64) {
	if int64(addr) > 0 && w.stack.Space != nil { // It is neither missing nor the kernel's.
		w.reveal(record, w.stack.Space.Site(addr), addr)
	}
}

// reveal sees to it that perf finds a site at addr.
func (w *rewriter) reveal(record *perfdata.Record, id int32, addr uint64) *siteState {
	if int(id) >= len(w.sites) || !w.sites[id].seen {
		w.addSite(record, id)
	}
	state, v := &w.sites[id], w.current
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
	return state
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
	s := &w.stack
	if s.Rebuilt == 0 {
		return s.Callchain
	}
	w.chain = w.chain[:0]
	for _, entry := range s.Callchain {
		if entry == perfdata.ContextUser || entry == perfdata.ContextDeferred {
			break
		}
		w.chain = append(w.chain, entry)
	}
	w.chain = append(w.chain, perfdata.ContextUser)
	for _, frame := range s.Frames[len(s.Frames)-s.Rebuilt:] {
		w.chain = append(w.chain, frame.Addr)
	}
	return w.chain
}
