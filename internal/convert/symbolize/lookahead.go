package symbolize

import (
	"context"
	"runtime"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
)

// maxWaiting batches make the replay wait for the lookups.
const maxWaiting = 4096

// A lookahead looks up batches of sites on the cores that the replay leaves idle.
type lookahead struct {
	queue   chan func()
	lookUp  func([]image.Site, []naming)
	results [][]naming
	work    func()
	workers sync.WaitGroup
	cancel  context.CancelFunc
}

func (l *lookahead) start(ctx context.Context, lookUp func([]image.Site, []naming)) {
	queue := make(chan func(), maxWaiting)
	ctx, l.cancel = context.WithCancel(ctx)
	l.queue, l.lookUp, l.work = queue, lookUp, func() {
		for job := range queue {
			if ctx.Err() == nil {
				job()
			}
		}
	}
	for range max(runtime.GOMAXPROCS(0)-1, 1) {
		l.workers.Go(l.work)
	}
}

func (l *lookahead) add(sites []image.Site) {
	namings := make([]naming, len(sites))
	l.results = append(l.results, namings)
	l.queue <- func() { l.lookUp(sites, namings) }
}

// finish helps with the batches that are left, and returns each site's naming.
func (l *lookahead) finish() []*naming {
	close(l.queue)
	l.queue = nil
	l.work()
	l.workers.Wait()
	all := make([]*naming, 0, len(l.results)*image.BatchSize)
	for _, namings := range l.results {
		for i := range namings {
			all = append(all, &namings[i])
		}
	}
	return all
}

func (l *lookahead) stop() {
	if l.cancel(); l.queue != nil {
		l.finish()
	}
}
