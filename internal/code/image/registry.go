// Package image is the registry of all code that a recording touches: ELF
// files, what runtimes compiled, and the kernel. It numbers each place in them.
package image

import (
	"github.com/jitscope/jitscope/internal/code/locate"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// Registry holds the images and sites. One goroutine fills it. A site never changes,
// so that goroutine can hand a part of Sites to another.
type Registry struct {
	// AsAnnounced takes code with the extent that its runtime gave it, right or wrong, as perf does.
	AsAnnounced bool
	Files       locate.Locator
	Runtimes    runtimes.List
	Sites       []Site
	Binaries    []*Binary
	Programs    []*Program
	Feeds       []*Feed
	Kernel      Kernel

	sites    siteIndex
	binaries map[binaryKey]*Binary
	shelf    *Shelf // may be nil
}

// NewRegistry returns a Registry that opens files through files.
func NewRegistry(files locate.Locator, known runtimes.List) *Registry {
	r := &Registry{Files: files, Runtimes: known, binaries: map[binaryKey]*Binary{}}
	r.Kernel.files = files
	r.Intern(Site{Kind: model.Truncated}) // It is model.TruncatedSite.
	return r
}

// AddProgram registers and numbers a program.
func (r *Registry) AddProgram(p *Program) {
	p.Number = int32(len(r.Programs))
	r.Programs = append(r.Programs, p)
}

// AddFeed registers a program's feed.
func (r *Registry) AddFeed(f *Feed) {
	if f.Runtimes == nil {
		f.Runtimes = r.Runtimes.Led(f.Program.Runtime)
	}
	r.Feeds = append(r.Feeds, f)
	f.Program.Feeds = append(f.Program.Feeds, f)
}
