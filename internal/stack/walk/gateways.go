package walk

import (
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// passGateway goes on from a stack that was cut where generated code had left its own stack, as far as the copy tells.
func (w *Walker) passGateway(cut model.Cut) model.Cut {
	if cut == model.NotCut || w.rebuilt() < 2 || len(w.sample.Stack) == 0 || w.last().Addr+1 != w.cursor.PC() {
		return cut
	}
	gateway := w.gatewayAt(w.last().Site)
	switch {
	case gateway == nil:
		return cut
	case gateway.Root:
		return model.NotCut
	case gateway.Caller == 0:
		return model.CutOtherStack
	}
	addr, copied := w.cursor.Load(w.cursor.Frame().SP+gateway.Caller, 8)
	if !copied {
		return model.CutOtherStack
	}
	if site := w.space.Site(addr); w.images.Sites[site].Code != nil {
		w.addFrame(site, addr)
	}
	return model.CutOtherStack
}

func (w *Walker) gatewayAt(number int32) *runtimes.Gateway {
	site := &w.images.Sites[number]
	if site.Code == nil {
		return nil
	}
	r := site.Feed.Program.Runtime
	if r == nil || r.Gateway == nil {
		return nil
	}
	known, seen := w.gateways[number]
	if !seen {
		if gateway, ok := r.Gateway(site.Code, site.Offset); ok {
			known = &gateway
		}
		w.gateways[number] = known
	}
	return known
}
