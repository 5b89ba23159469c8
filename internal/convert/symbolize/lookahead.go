package symbolize

import (
	"context"
	"runtime"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
)

const (
	batchSize = 256
	// maxWaiting batches make the replay wait for the lookups.
	maxWaiting = 4096
)

// A lookahead looks up batches of sites on the cores that the replay leaves idle.
type lookahead struct {
	queue   chan func() // nil once it has finished
	lookUp  func([]image.Site, []naming)
	work    func()
	workers sync.WaitGroup
	cancel  context.CancelFunc
}

func (l *lookahead) start(ctx context.Context, lookUp func([]image.Site, []naming)) {
	queue := make(chan func(), maxWaiting)
	ctx, l.cancel = context.WithCancel(ctx)
	l.queue, l.lookUp = queue, lookUp
	l.work = func() {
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

// add returns the namings of some sites, which are filled in once finish has returned.
func (l *lookahead) add(sites []image.Site) []naming {
	namings := make([]naming, len(sites))
	l.queue <- func() { l.lookUp(sites, namings) }
	return namings
}

// finish helps with the batches that are left.
func (l *lookahead) finish() {
	if l.queue == nil {
		return
	}
	close(l.queue)
	l.queue = nil
	l.work()
	l.workers.Wait()
}

func (l *lookahead) stop() {
	l.cancel()
	l.finish()
}
