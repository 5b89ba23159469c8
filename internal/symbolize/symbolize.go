// Package symbolize gives each site its function and source position, and
// explains the sites that get none.
package symbolize

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/jitscope/jitscope/internal/image"
	"github.com/jitscope/jitscope/internal/jitcode"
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
}

type symbolizer struct {
	images  *image.Registry
	options Options
	namings []naming // by site; each is written by one job
}

// Run completes a profile that replay has begun.
func Run(ctx context.Context, p *model.Profile, images *image.Registry, options Options) error {
	s := &symbolizer{images: images, options: options, namings: make([]naming, len(images.Sites))}
	inParallel(ctx, s.jobs(ctx))
	if err := ctx.Err(); err != nil {
		return err
	}
	t := newTables(p, options, s.namings)
	for i := range images.Sites {
		t.addSite(&images.Sites[i], &s.namings[i])
	}
	// These three write to different fields.
	inParallel(context.WithoutCancel(ctx), []func(){func() { s.diagnose(p) }, func() { expandCalls(p, options.AllFrames) }, t.label})
	p.Code = &codeReader{images: images, options: options, symbols: t.symbols}
	return nil
}

// jobs groups the sites by what names them. The long jobs come first.
func (s *symbolizer) jobs(ctx context.Context) (jobs []func()) {
	var kernel []int32
	var binaries, codes [][]int32
	binaryGroup, codeGroup := map[*image.Binary]int{}, map[*jitcode.Code]int{}
	for i, site := range s.images.Sites {
		switch {
		case site.Kind == model.Kernel:
			kernel = append(kernel, int32(i))
		case site.Kind == model.Native:
			binaries = addToGroup(binaries, binaryGroup, site.Binary, i)
		case site.Kind == model.JIT && !site.Log.Superseded:
			codes = addToGroup(codes, codeGroup, site.Code, i)
		}
	}
	for _, sites := range binaries {
		jobs = append(jobs, func() { s.nameNative(ctx, sites) })
	}
	for _, sites := range codes {
		jobs = append(jobs, func() { s.nameJIT(sites) })
	}
	// The kernel's symbols are being read already, so waiting for them comes last.
	return append(jobs, func() { s.nameKernel(kernel) })
}

func addToGroup[K comparable](groups [][]int32, index map[K]int, key K, site int) [][]int32 {
	i, seen := index[key]
	if !seen {
		i, index[key], groups = len(groups), len(groups), append(groups, nil)
	}
	groups[i] = append(groups[i], int32(site))
	return groups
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
