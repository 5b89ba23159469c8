// Package symbolize gives each site its function and source position, and
// explains the sites that get none.
package symbolize

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/debuginfo"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Options says how much to resolve and what to merge.
type Options struct {
	NoLines    bool
	SplitTiers bool
	AllFrames  bool // keep interpreters' plumbing in the calls
	// LessRuntimeCode leaves out an interpreter's lines, and the machine code of a runtime's cold functions.
	LessRuntimeCode bool
	NoSource        bool
	// KeepPrivate keeps the kernel's addresses, and patterns that were made at run time.
	KeepPrivate bool
	// Saved is when the recording's file was last written to, or zero.
	Saved time.Time
	Excerpt
}

// Excerpt places a window in a recording that goes on. It is zero for a whole recording.
type Excerpt struct {
	// Began is the time at which the recording did. From and To are the window's ends.
	Began, From, To uint64
}

// A symbol is one compiled version of a function, before it has a row in the profile.
type symbol struct {
	model.Symbol
	function function
	feed     *image.Feed
	code     *jitcode.Code
	inlining *jitcode.Inlining // if its dump lists inlined calls
	runtime  *runtimes.Runtime // whose grammar its name has, if any
	pattern  string            // the regular expression in its name, if any
	binary   *image.Binary
	row      int32 // one past its index in the profile; 0 until it has one
	counted  bool
	// isExamined is set once it is known whether native code is a runtime's image.
	isExamined bool
	hasLines   bool   // for JIT code
	file       string // of JIT code, as its name gives it
	unit       string // of native code, as its symbol table gives it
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
	symbol *symbol  // nil if it has no name
	open   *opening // for a site in doubt
	offset uint64
	position
	inlined []inlined // outermost first
	// frames is what debug data says, until it becomes position and inlined.
	frames []debuginfo.Frame
}

// Symbolizer names the sites of one profile. It can start on them while the replay still adds more.
// It belongs to one goroutine, and runs others until Finish or Stop.
type Symbolizer struct {
	images  *image.Registry
	options Options
	ahead   lookahead
	natives sync.Map // *image.Binary to *nativeNamer
	codes   codeSymbols
	// prepared has the namings of the registry's first sites, in batches. seen is how many sites it knows of.
	prepared  [][]naming
	seen      int
	hasKernel bool

	// These are set by Finish.
	view      *image.View
	namings   []*naming // by row, until its end
	symbols   []*symbol // by row
	targets   jitTargets
	units     map[model.Compilation]model.Compilation
	originals *originals
	hot       map[nativeName]bool // nil without LessRuntimeCode
	arch      string
	// caches guards what is filled in after Finish, since outputs are written side by side.
	caches sync.Mutex
}

// Start returns a Symbolizer. The caller must call Stop.
func Start(ctx context.Context, images *image.Registry, options Options) *Symbolizer {
	s := &Symbolizer{images: images, options: options}
	s.ahead.start(ctx, s.lookUp)
	return s
}

// Stop ends the background work.
func (s *Symbolizer) Stop() { s.ahead.stop() }

// Prepare takes the registry's sites so far, and starts on the new ones in the background. It only saves time.
func (s *Symbolizer) Prepare(sites []image.Site) {
	for ; s.seen < len(sites); s.seen++ {
		if feed := sites[s.seen].Feed; feed != nil && feed.Catalog.Grows {
			return // This site, and so all later ones, have to wait for Finish.
		}
		if sites[s.seen].Kind == model.Kernel && !s.hasKernel {
			s.hasKernel = true
			// The kernel is slow to list its symbols. A later call reports any failure.
			s.ahead.queue <- func() { _, _ = s.images.Kernel.Symbols() }
		}
		if end := s.seen + 1; end%batchSize == 0 {
			s.prepared = append(s.prepared, s.ahead.add(sites[end-batchSize:end]))
		}
	}
}

// lookUp does the part of the naming that reads files. Any goroutine may call it.
func (s *Symbolizer) lookUp(sites []image.Site, namings []naming) {
	for i := range sites {
		if site := &sites[i]; site.Kind == model.Native {
			s.namer(site.Binary).lookUp(site.FileOffset, &namings[i], s.HasLines(site.Binary))
		}
	}
	s.nameJIT(sites, namings)
}

// Finish completes the profile of a window.
func (s *Symbolizer) Finish(ctx context.Context, p *model.Profile, view *image.View) error {
	s.arch = p.Meta.Arch
	s.view = view
	s.gather()
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.merge(ctx); err != nil {
		return err
	}
	if s.options.LessRuntimeCode {
		s.hot = s.findHot(p)
	}
	sources := &sourceReader{
		Symbolizer: s, edits: newEditClock(&p.Meta, &s.options), read: map[string]sourceResult{},
	}
	mapProblems := s.followMaps(p, sources.edits)
	s.screenPatterns(sources)
	for row, n := range s.namings {
		if site := view.Site(row); site.Doubt != nil && !site.Feed.Superseded {
			n.open = s.open(site.Doubt)
		} else if site.Era != nil && site.Era.Outdated && n.symbol != nil && n.symbol.function.managed {
			*n = naming{open: outdated(n.symbol)}
		}
	}
	t := newTables(p, view, s.options, s.namings)
	for row, n := range s.namings {
		t.addSite(view.Site(row), n)
	}
	s.symbols = t.symbols
	// These write to different fields.
	var jobs sync.WaitGroup
	jobs.Go(func() { diagnose(p, view, s.namings) })
	jobs.Go(func() { expandCalls(p, s.options.AllFrames) })
	jobs.Go(t.label)
	jobs.Go(func() { sources.sampled() })
	jobs.Wait()
	s.namings, s.prepared = nil, nil // The outputs can use their memory.
	p.Diagnostics = append(p.Diagnostics, mapProblems...)
	p.Code, p.Sources = &codeReader{Symbolizer: s}, sources
	return nil
}

// gather looks up the view's sites that were not prepared, and waits for all.
func (s *Symbolizer) gather() {
	s.namings = make([]*naming, len(s.view.Sites))
	var rest []int
	for row, number := range s.view.Sites {
		if batch := int(number / batchSize); batch < len(s.prepared) {
			s.namings[row] = &s.prepared[batch][number%batchSize]
		} else {
			rest = append(rest, row)
		}
	}
	for rows := range slices.Chunk(rest, batchSize) {
		sites := make([]image.Site, len(rows))
		for i, row := range rows {
			sites[i] = *s.view.Site(row)
		}
		namings := s.ahead.add(sites)
		for i, row := range rows {
			s.namings[row] = &namings[i]
		}
	}
	s.ahead.finish()
}

// merge does the part of the naming that needs all sites to be known.
func (s *Symbolizer) merge(ctx context.Context) error {
	var kernel []int
	natives := map[*image.Binary][]*naming{}
	for row, n := range s.namings {
		switch site := s.view.Site(row); {
		case site.Kind == model.Kernel:
			kernel = append(kernel, row)
		case site.Kind == model.Native:
			natives[site.Binary] = append(natives[site.Binary], n)
		case site.Kind == model.JIT && site.Feed.Superseded:
			*n = naming{}
		}
	}
	var jobs errgroup.Group
	jobs.SetLimit(runtime.GOMAXPROCS(0))
	jobs.Go(func() error {
		s.nameKernel(kernel)
		return nil
	})
	for binary, namings := range natives {
		jobs.Go(func() error {
			if ctx.Err() == nil {
				s.namer(binary).merge(namings)
				nameImage(s.images.Runtimes, namings)
			}
			return ctx.Err()
		})
	}
	return jobs.Wait()
}
