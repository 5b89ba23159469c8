package window

import (
	"slices"
	"sync"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
)

const (
	batchFrames = 16 << 10
	batches     = 12
	// So many threads can take turns before they start to push out each other's last stack.
	lastStacks = 1024
)

// A treeBuilder interns stacks on another core, in order. Each gets a ticket meanwhile.
type treeBuilder struct {
	batch      *stackBatch // nil once it has finished
	full, free chan *stackBatch
	made       int // batches
	tickets    int32
	worker     sync.WaitGroup
	// result is the worker's until it has ended.
	result *interned
}

type stackBatch struct {
	sites   []int32
	ends    []int
	threads []int32
}

// interned is a tree, and the node of each ticket in it.
type interned struct {
	model.Interner
	nodes []int32
	lasts [lastStacks]lastStack
}

// A lastStack is a thread's latest stack, root first. The next one mostly starts alike.
type lastStack struct{ sites, nodes []int32 }

func newTreeBuilder() *treeBuilder {
	full, free := make(chan *stackBatch, batches), make(chan *stackBatch, batches)
	result := new(interned)
	b := &treeBuilder{batch: new(stackBatch), made: 1, full: full, free: free, result: result}
	b.worker.Go(func() {
		for batch := range full {
			result.addAll(batch)
			*batch = stackBatch{batch.sites[:0], batch.ends[:0], batch.threads[:0]}
			free <- batch
		}
	})
	return b
}

func (t *interned) addAll(batch *stackBatch) {
	start := 0
	for i, end := range batch.ends {
		node := t.add(&t.lasts[batch.threads[i]%lastStacks], batch.sites[start:end])
		t.nodes = model.Append(t.nodes, node)
		start = end
	}
}

func (t *interned) add(last *lastStack, stack []int32) int32 {
	root, common := len(stack)-1, 0
	for common <= root && common < len(last.sites) && last.sites[common] == stack[root-common] {
		common++
	}
	sites, nodes := last.sites[:common], last.nodes[:common]
	node := int32(model.None)
	if common > 0 {
		node = nodes[common-1]
	}
	for i := root - common; i >= 0; i-- {
		node = t.Intern(node, stack[i])
		sites = append(sites, stack[i])
		nodes = append(nodes, node)
	}
	last.sites, last.nodes = sites, nodes
	return node
}

// queue returns the stack's ticket.
func (b *treeBuilder) queue(thread int32, frames []image.Frame, cut model.Cut) int32 {
	q := b.batch
	sites := slices.Grow(q.sites, len(frames)+1)[:len(q.sites)+len(frames)]
	added := sites[len(q.sites):][:len(frames)]
	for i := range frames {
		added[i] = frames[i].Site
	}
	if cut != model.NotCut {
		sites = append(sites, model.TruncatedSite)
	}
	q.sites = sites
	q.ends = append(q.ends, len(sites))
	q.threads = append(q.threads, thread)
	if len(q.sites)+len(q.ends) >= batchFrames {
		b.send()
	}
	b.tickets++
	return b.tickets - 1
}

func (b *treeBuilder) send() {
	b.full <- b.batch
	if len(b.free) == 0 && b.made < batches {
		b.batch = new(stackBatch)
		b.made++
	} else {
		b.batch = <-b.free
	}
}

// finish waits for the worker, and returns the tree and the node of each ticket. It gives them away only once.
func (b *treeBuilder) finish() (model.Tree, []int32) {
	if b.batch == nil {
		return model.Tree{}, nil
	}
	b.full <- b.batch
	close(b.full)
	b.worker.Wait()
	result := b.result
	b.batch, b.free, b.result = nil, nil, nil
	return result.Tree, result.nodes
}
