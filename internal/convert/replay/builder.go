package replay

import (
	"sync"

	"github.com/jitscope/jitscope/internal/model"
)

const (
	batchFrames = 16 << 10
	batches     = 16
)

// A lastStack is a thread's latest stack, root first. The next one mostly starts alike.
type lastStack struct{ sites, nodes []int32 }

// A treeBuilder interns stacks. It does so on another core, in order, until a node is needed at once.
type treeBuilder struct {
	stacks  model.Interner
	settled bool

	batch      *stackBatch
	full, free chan *stackBatch
	made       int // batches
	worker     sync.WaitGroup
	nodes      []int32 // of the stacks that were queued
}

type stackBatch struct {
	frames []int32
	ends   []int
	lasts  []*lastStack
}

func (b *treeBuilder) intern(last *lastStack, frames []int32) int32 {
	root, common := len(frames)-1, 0
	for common <= root && common < len(last.sites) && last.sites[common] == frames[root-common] {
		common++
	}
	sites, nodes := last.sites[:common], last.nodes[:common]
	node := int32(model.None)
	if common > 0 {
		node = nodes[common-1]
	}
	for i := root - common; i >= 0; i-- {
		node = b.stacks.Intern(node, frames[i])
		sites, nodes = append(sites, frames[i]), append(nodes, node)
	}
	last.sites, last.nodes = sites, nodes
	return node
}

func (b *treeBuilder) start() {
	b.full, b.free = make(chan *stackBatch, batches), make(chan *stackBatch, batches)
	b.batch, b.made = new(stackBatch), 1
	b.worker.Go(func() {
		// It works on a copy, since the replay keeps writing to the cache lines of b.
		var own treeBuilder
		for batch := range b.full {
			start := 0
			for i, end := range batch.ends {
				own.nodes, start = model.Append(own.nodes, own.intern(batch.lasts[i], batch.frames[start:end])), end
			}
			batch.frames, batch.ends, batch.lasts = batch.frames[:0], batch.ends[:0], batch.lasts[:0]
			b.free <- batch
		}
		b.stacks, b.nodes = own.stacks, own.nodes
	})
}

func (b *treeBuilder) queue(last *lastStack, frames []int32) {
	q := b.batch
	q.frames = append(q.frames, frames...)
	if q.ends, q.lasts = append(q.ends, len(q.frames)), append(q.lasts, last); len(q.frames)+len(q.ends) < batchFrames {
		return
	}
	if b.full <- q; len(b.free) == 0 && b.made < batches {
		b.batch, b.made = new(stackBatch), b.made+1
	} else {
		b.batch = <-b.free
	}
}

// settle ends the queueing. The queued stacks are those of the first samples, whose column gets their nodes.
func (b *treeBuilder) settle(column []int32) {
	if b.settled {
		return
	}
	b.full <- b.batch
	close(b.full)
	b.worker.Wait()
	copy(column, b.nodes)
	b.settled, b.batch, b.free, b.nodes = true, nil, nil, nil
}

// rooted returns r.frames as the tree holds them.
func (r *replayer) rooted(t *thread, cut model.Cut) (*lastStack, []int32) {
	if cut != model.NotCut {
		r.frames = append(r.frames, model.TruncatedSite)
	}
	if t.last == nil {
		t.last = new(lastStack)
	}
	return t.last, r.frames
}

// intern returns the node of the stack in r.frames.
func (r *replayer) intern(t *thread, cut model.Cut) int32 {
	r.tree.settle(r.profile.Samples.Stack)
	return r.tree.intern(r.rooted(t, cut))
}

// internSoon is intern for the next sample. It may return None, and fill in the sample's row later.
func (r *replayer) internSoon(t *thread, cut model.Cut) int32 {
	if r.tree.settled {
		return r.intern(t, cut)
	}
	r.tree.queue(r.rooted(t, cut))
	return model.None
}
