package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
)

// maxQueued bounds the bytes that wait for a collector. It is a variable for tests.
var maxQueued = 32 << 20

// Queue sends the windows of a recording in the background, in order. While the
// collector is down they wait, and when they take too much memory the oldest are dropped.
type Queue struct {
	client *client
	warn   func(model.Diagnostic)
	cancel context.CancelFunc
	wake   chan struct{}
	sender sync.WaitGroup

	mu      sync.Mutex
	waiting []*parcel
	size    int
	closed  bool
	totals  Totals
	// unreported is how many of the dropped windows no warning has counted, and cause why the last try failed.
	unreported int
	cause      error
}

// Totals counts what became of the windows.
type Totals struct{ Sent, Dropped, Samples int }

// A parcel is the requests of a window that have not been sent.
type parcel struct {
	requests []request
	size     int
}

// NewQueue returns a Queue, which the caller closes. warn is called from any goroutine.
func (c *Config) NewQueue(warn func(model.Diagnostic)) *Queue {
	ctx, cancel := context.WithCancel(context.Background())
	q := &Queue{client: c.newClient(), warn: warn, cancel: cancel, wake: make(chan struct{}, 1)}
	q.sender.Go(func() { q.sendAll(ctx) })
	return q
}

// Add encodes a window, and never waits for the collector.
func (q *Queue) Add(p Profile) error {
	next := &parcel{}
	err := q.client.eachRequest(&p, time.Now(), func(r request) error {
		next.requests = append(next.requests, r)
		next.size += len(r.body)
		return nil
	})
	if err != nil || len(next.requests) == 0 {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = append(q.waiting, next)
	q.size += next.size
	// The first is being sent, and the last is the newest.
	for q.size > maxQueued && len(q.waiting) > 2 {
		q.drop(1)
		// An outage of days is told of ever less often.
		if 2*q.unreported >= q.totals.Dropped {
			q.report()
		}
	}
	q.rouse()
	return nil
}

func (q *Queue) rouse() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Queue) remove(i int) {
	q.size -= q.waiting[i].size
	q.waiting = slices.Delete(q.waiting, i, i+1)
}

func (q *Queue) drop(i int) {
	q.remove(i)
	q.totals.Dropped++
	q.unreported++
}

func (q *Queue) report() {
	if q.unreported == 0 {
		return
	}
	q.unreported = 0
	q.warn(model.Diagnostic{
		Code: "otlp-dropped", Path: q.client.Endpoint(),
		Message: fmt.Sprintf("%s been dropped so far: %v", report.Count(q.totals.Dropped, "window has", "windows have"),
			cmp.Or(q.cause, errors.New("it takes them too slowly"))),
		Fix: "check the collector; with -o '{time}.jitpack' too, jitscope push can send them later",
	})
}

// first waits for the oldest window. It returns nil once the queue is closed and empty.
func (q *Queue) first() *parcel {
	for {
		q.mu.Lock()
		closed := q.closed
		var first *parcel
		if len(q.waiting) > 0 {
			first = q.waiting[0]
		}
		q.mu.Unlock()
		if first != nil || closed {
			return first
		}
		<-q.wake
	}
}

func (q *Queue) sendAll(ctx context.Context) {
	for p := q.first(); p != nil && ctx.Err() == nil; p = q.first() {
		q.client.receipt = Receipt{}
		var err error
		for ; len(p.requests) > 0 && err == nil; p.requests = p.requests[1:] {
			err = q.insist(ctx, p.requests[0])
		}
		q.settle(err, q.client.receipt)
	}
}

// insist sends a request until the collector takes it or refuses it for good. One that is always put off
// is given up at last, so that it does not hold up all others.
func (q *Queue) insist(ctx context.Context, r request) error {
	const patience = time.Hour
	for tries, start := 0, time.Now(); ; tries++ {
		err := q.client.send(ctx, r)
		failure, passes := errors.AsType[transient](err)
		if !passes || time.Since(start) > patience {
			return err
		}
		q.mu.Lock()
		q.cause = failure.error
		q.mu.Unlock()
		if tries == 0 && ctx.Err() == nil {
			q.warn(model.Diagnostic{
				Code: "otlp-waiting", Path: q.client.Endpoint(), Message: failure.Error(),
				Fix: fmt.Sprintf("check the collector; up to %d MiB of windows wait for it", maxQueued>>20),
			})
		}
		select {
		case <-time.After(min(max(failure.wait, 4*firstBackoff), patience)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// settle takes the oldest window off the queue.
func (q *Queue) settle(err error, receipt Receipt) {
	for _, d := range receipt.Warnings {
		q.warn(d)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.totals.Samples += receipt.Samples
	if err == nil && receipt.Rejected == receipt.Profiles {
		err = errAllRejected
	}
	if err == nil {
		q.remove(0)
		q.totals.Sent++
		q.report()
		q.cause = nil
		return
	}
	q.drop(0)
	if !errors.Is(err, context.Canceled) {
		q.cause = err
	}
	if 2*q.unreported >= q.totals.Dropped && !q.closed {
		q.report()
	}
}

// Close gives the windows that still wait the time of one request, unless ctx ends sooner.
func (q *Queue) Close(ctx context.Context) Totals {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(q.client.timeout, defaultTimeout))
	defer cancel()
	context.AfterFunc(ctx, q.cancel)
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.rouse()
	q.sender.Wait()
	q.client.http.CloseIdleConnections()
	for len(q.waiting) > 0 {
		q.drop(0)
	}
	q.report()
	return q.totals
}
