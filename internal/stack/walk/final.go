package walk

import (
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
)

// A recorder walks stacks to learn which code to read. It can store the outcome, which is a fraction of
// the copy's size and spares the replay a second walk.

// FinalChain returns the latest sample's stack as a callchain, which is valid until the next walk.
// It returns nil unless that is whole, and no later fact, dump, map or debug file can make a walk differ.
func (t *Tracker) FinalChain(record *perfdata.Record, s Stack) []uint64 {
	w := t.w
	if s.Rebuilt == 0 || w.book == nil || !t.hasReachedRoot(s.Cut) || w.mayImprove || t.unsure > 0 {
		return nil
	}
	user := s.Frames[len(s.Frames)-s.Rebuilt:]
	if t.hasUnknown(user) {
		return nil
	}
	kernel, _ := splitChain(w.sample.Callchain, contextOf(record.Mode()))
	w.tail = append(w.tail[:0], kernel...)
	if len(kernel) == 0 || kernel[len(kernel)-1] != perfdata.ContextUser {
		w.tail = append(w.tail, perfdata.ContextUser)
	}
	for i, f := range user {
		// All but the first are stored as return addresses.
		w.tail = append(w.tail, f.Addr+uint64(min(i, 1)))
	}
	return w.tail
}

// followFinal appends the user frames of a chain from FinalChain.
func (w *Walker) followFinal(event *perfdata.Event, chain []uint64) model.Cut {
	w.addRun(chain, perfdata.ContextUser)
	if book := w.rulesFor(event); book != nil && w.rebuilt() > 0 {
		w.roots.learn(w.frames[w.firstRebuilt:], w.images, book)
		w.frames = w.roots.complete(w.frames)
	}
	return model.NotCut
}

// lacksSymbols reports whether a debug file could tell more of a site's binary than that does itself.
func (b *ruleBook) lacksSymbols(site int32) bool {
	s := &b.images.Sites[site]
	rules, _ := b.locate(s)
	return s.Kind == model.Native && (rules == nil || !rules.hasSymbols)
}
