package replay

import (
	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/convert/machine"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/walk"
)

// walk walks the current sample's stack, with the frames that a reader found outside it.
func (r *Replay) walk(p *machine.Process, record *perfdata.Record) walk.Stack {
	s, feed := &r.sample, p.Facts()
	if feed == nil || p.Runtime == nil || !p.Runtime.OffStack {
		return r.walker.Sample(p, record, s)
	}
	r.read, r.told = feed.Catalog.Book().AppendFrames(r.read[:0], s.TID, s.Time), r.told[:0]
	if len(r.read) == 0 {
		return r.walker.Sample(p, record, s)
	}
	for _, f := range r.read {
		code := &feed.Catalog.Codes[f.Code]
		site := r.images.Intern(image.Site{Kind: model.JIT, Feed: feed, Code: code, Offset: f.Offset})
		r.told = append(r.told, walk.Told{Frame: image.Frame{Addr: code.Addr + f.Offset, Site: site}, Anchor: f.Anchor})
	}
	return r.splicer.Splice(p, record, s, p.Runtime, r.told)
}
