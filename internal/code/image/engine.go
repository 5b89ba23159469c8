package image

import (
	"slices"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// AddEngine notes a runtime, which may be nil, that the program has as a library.
func (p *Program) AddEngine(engine *runtimes.Runtime) {
	if engine != nil && !slices.Contains(p.Engines, engine) {
		p.Engines = append(slices.Clip(p.Engines), engine)
	}
}

// EngineSite returns the one site that stands for all code of an Engine in a program.
func (r *Registry) EngineSite(p *Program, of *runtimes.Runtime) int32 {
	path := "[" + of.Name + "]"
	at := slices.IndexFunc(p.Feeds, func(f *Feed) bool { return f.Request.Path == path })
	if at < 0 {
		at = len(p.Feeds)
		r.AddFeed(&Feed{
			Request: locate.Request{Kind: locate.Facts, Path: path, PID: p.PID},
			Program: p, Runtimes: runtimes.List{of},
			Catalog: jitcode.ReadMap(locate.InMemory(path, []byte("1 1 "+of.Engine.Symbol+"\n"))),
		})
	}
	feed := p.Feeds[at]
	return r.Intern(Site{Kind: model.JIT, Feed: feed, Code: &feed.Catalog.Codes[0]})
}

// IsEngine reports whether the feed is that of an EngineSite, and so no file.
func (f *Feed) IsEngine() bool {
	return f.Request.Kind == locate.Facts && len(f.Runtimes) > 0 && f.Runtimes[0].Engine != nil
}
