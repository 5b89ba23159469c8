// Package symbolize gives each site its function and source position, and
// explains the sites that get none.
package symbolize

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/model"
)

// Options says how much to resolve and what to merge.
type Options struct {
	NoLines    bool
	SplitTiers bool
	AllFrames  bool // keep interpreters' plumbing in the calls
}

// A symbol is one compiled version of a function, before it has a row in the profile.
type symbol struct {
	model.Symbol
	function function
	code     *jitcode.Code
	binary   *image.Binary
	row      int32 // one past its index in the profile; 0 until it has one
	counted  bool
	hasLines bool   // for JIT code
	file     string // of JIT code, as its name gives it
	unit     string // of native code, as its symbol table gives it
}

// A position is a place in source.
type position struct {
	file         string
	line, column int32
}

// An inlined function is a frame without code of its own.
type inlined struct {
	symbol   string
	function *function
	position
}

// A naming is what became of a site.
type naming struct {
	symbol *symbol // nil if it has no name
	offset uint64
	position
	inlined []inlined // outermost first
	// frames is what debug data says, until it becomes position and inlined.
	frames []debuginfo.Frame
}

// Symbolizer names a registry's sites. It starts on them while the replay still adds more.
type Symbolizer struct {
	images  *image.Registry
	options Options
	ahead   lookahead
	natives sync.Map // *image.Binary to *nativeNamer
	codes   codeSymbols
	namings []*naming // by site
}

// Start begins to watch an empty registry. The caller must call Stop.
func Start(ctx context.Context, images *image.Registry, options Options) *Symbolizer {
	s := &Symbolizer{images: images, options: options}
	s.ahead.start(ctx, s.lookUp)
	images.Watch = s.ahead.add
	// The kernel is slow to list its symbols. A later call reports any failure.
	images.WatchKernel = func() { s.ahead.queue <- func() { _, _ = images.Kernel.Symbols() } }
	return s
}

// Stop ends the background work.
func (s *Symbolizer) Stop() {
	s.images.Watch, s.images.WatchKernel = nil, nil
	s.ahead.stop()
}

// lookUp does the part of the naming that reads files. Any goroutine may call it.
func (s *Symbolizer) lookUp(sites []image.Site, namings []naming) {
	for i := range sites {
		if site := &sites[i]; site.Kind == model.Native {
			s.namer(site.Binary).lookUp(site.FileOffset, &namings[i], !s.options.NoLines)
		}
	}
	s.nameJIT(sites, namings)
}

// Finish completes the profile that the replay has begun.
func (s *Symbolizer) Finish(ctx context.Context, p *model.Profile) error {
	sites := s.images.Sites
	s.ahead.add(sites[len(sites)-len(sites)%image.BatchSize:])
	s.namings = s.ahead.finish()
	if err := ctx.Err(); err != nil {
		return err
	}
	inParallel(ctx, s.jobs())
	if err := ctx.Err(); err != nil {
		return err
	}
	t := newTables(p, s.options, s.namings)
	for i := range sites {
		t.addSite(&sites[i], s.namings[i])
	}
	// These three write to different fields.
	inParallel(context.WithoutCancel(ctx), []func(){func() { s.diagnose(p) }, func() { expandCalls(p, s.options.AllFrames) }, t.label})
	p.Code = &codeReader{images: s.images, options: s.options, symbols: t.symbols}
	return nil
}

// jobs lists the part of the naming that needs all sites to be known.
func (s *Symbolizer) jobs() (jobs []func()) {
	var kernel []int32
	natives := map[*image.Binary][]*naming{}
	for i, site := range s.images.Sites {
		switch {
		case site.Kind == model.Kernel:
			kernel = append(kernel, int32(i))
		case site.Kind == model.Native:
			natives[site.Binary] = append(natives[site.Binary], s.namings[i])
		case site.Kind == model.JIT && site.Log.Superseded:
			*s.namings[i] = naming{}
		}
	}
	for binary, namings := range natives {
		jobs = append(jobs, func() { s.namer(binary).merge(namings) })
	}
	return append(jobs, func() { s.nameKernel(kernel) })
}

func inParallel(ctx context.Context, jobs []func()) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(jobs)) && ctx.Err() == nil; i = next.Add(1) - 1 {
				jobs[i]()
			}
		})
	}
	workers.Wait()
}
