package machine

import (
	"cmp"
	"slices"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
)

// maxAncestors bounds the perf maps that a forked process falls back on.
// maxLayers bounds those together with its dumps.
const (
	maxAncestors = 8
	maxLayers    = 64
)

// A layer is a feed as one process sees it. It implements jitcode.Space.
type layer struct {
	process *Process
	feed    *image.Feed
	cursor  jitcode.Cursor
	// perfMap is set for a map, which has no feed or cursor until it is first needed.
	perfMap *perfMap
	// forked is when an inherited layer parted from its owner's.
	inherited bool
	forked    uint64
	// lostTail is set from the last event of a damaged feed on. A killed runtime loses the end of its dump.
	lostTail bool
}

func (l *layer) rank() jitcode.Rank {
	if l.perfMap != nil {
		return jitcode.RankMap
	}
	return l.feed.Catalog.Rank
}

// Owns sorts out a feed that forked processes go on writing together.
func (l *layer) Owns(e *jitcode.Event) bool {
	p, catalog := l.process, l.feed.Catalog
	if l.perfMap != nil || !l.inherited && !catalog.Shared {
		return true
	}
	if m, ok := p.mappings.Find(e.Addr); ok && m.Value.shared && m.Value.binary == nil {
		return true
	}
	if l.inherited && catalog.Clock == nil {
		return int32(e.PID) == p.PID
	}
	writer := p.machine.processes[int32(e.PID)]
	return writer == nil || writer == p || e.PID == catalog.Writer
}

// Changed implements jitcode.Space.
func (l *layer) Changed(start, end uint64) {
	l.process.machine.cache.invalidate(&l.process.space, start, end)
}

// follow gives the layer its feed.
func (l *layer) follow(feed *image.Feed) {
	p := l.process
	l.feed = feed
	l.cursor = feed.Catalog.Follow(l, p.Start)
	p.unsure = p.unsure || feed.Catalog.Clock != nil
	if l.inherited {
		l.cursor.Advance(l.forked)
		l.cursor = l.cursor.Fork(l, false)
	}
	l.cursor.Advance(p.now)
}

func (l *layer) at(addr uint64) jitcode.Finding {
	if !l.open() {
		return jitcode.Finding{}
	}
	return l.cursor.At(addr)
}

// open reports whether the layer has a cursor.
func (l *layer) open() bool {
	if l.cursor == nil {
		if feed := l.perfMap.open(); feed != nil {
			l.follow(feed)
		}
	}
	return l.cursor != nil
}

// addFeed registers a feed of the process, and uses it if it could be read.
func (p *Process) addFeed(feed *image.Feed) {
	p.machine.images.AddFeed(feed)
	if feed.Err != nil {
		feed.Catalog = nil
		return
	}
	l := &layer{process: p}
	l.follow(feed)
	p.layers = append(p.layers, l)
	slices.SortStableFunc(p.layers, func(a, b *layer) int { return cmp.Compare(b.rank(), a.rank()) })
}

func (p *Process) inherit(parent *Process, time uint64) {
	parent.Advance(time)
	p.now = time
	p.mappings = parent.mappings.Clone()
	p.sharesCode, p.unsure = parent.sharesCode, parent.unsure
	p.generates = parent.generates
	p.Inherit(parent.Program)
	ownMap, maps := p.layers[0], 0
	p.layers = nil
	for _, theirs := range parent.layers[max(len(parent.layers)-maxLayers, 0):] {
		if theirs.perfMap != nil {
			maps++
		}
		if maps == 1 && theirs.perfMap != nil {
			p.layers = append(p.layers, ownMap)
		}
		if maps <= maxAncestors {
			p.layers = append(p.layers, theirs.fork(p, time))
		}
	}
}

func (l *layer) fork(child *Process, time uint64) *layer {
	forked := *l
	forked.process = child
	if !l.inherited {
		forked.inherited, forked.forked = true, time
	}
	if l.cursor != nil {
		goesOn := l.perfMap == nil && (l.feed.Catalog.Shared || child.sharesCode)
		forked.cursor = l.cursor.Fork(&forked, goesOn)
	}
	return &forked
}

// Advance brings the process's generated code up to a time.
func (p *Process) Advance(time uint64) {
	p.now = max(p.now, time)
	for i, l := range p.layers {
		if l.cursor == nil {
			continue
		}
		ended := l.cursor.Advance(time)
		if ended && !l.lostTail && l.perfMap == nil && l.feed.Catalog.Damage != nil {
			l.loseTail(p.layers[i+1:])
		}
	}
}

// loseTail lets the layers below take over, which have come at least as far as this one.
func (l *layer) loseTail(below []*layer) {
	p, catalog := l.process, l.feed.Catalog
	l.lostTail = true
	p.space = p.machine.cache.newSpace()
	if len(catalog.Codes) == 0 {
		return
	}
	last := &catalog.Codes[len(catalog.Codes)-1]
	for _, other := range below {
		if other.open() {
			other.cursor.Saw(last.Addr, last.Name(), p.now)
		}
	}
}
