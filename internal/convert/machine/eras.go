package machine

import (
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/model"
)

// A map that a runtime writes on request, or at its exit, shows one moment. Once the runtime has
// freed code, an address may have had another owner. The samples show when it did, and that ends an era.

// eraOf returns the era of code that a layer names now, or nil if the layer is not such a map.
func (p *Process) eraOf(l *layer) *image.Era {
	if l.perfMap == nil || p.Runtime == nil || p.Runtime.Asking == nil {
		return nil
	}
	if p.era == nil {
		p.era, p.mapWritten = p.era.Next(), l.perfMap.written
	}
	return p.era
}

// Walked is shown each of the process's stacks.
func (p *Process) Walked(frames []image.Frame) {
	if p.era == nil || !p.reclaims(frames) {
		return
	}
	ended := p.era
	p.era, p.space = ended.Next(), p.machine.cache.newSpace()
	// Without dates, the map is taken to be from the exit.
	const clockSlack = 20 * time.Millisecond
	now := p.machine.date(p.now)
	if !now.IsZero() && now.After(p.mapWritten.Add(clockSlack)) {
		p.era.Outdated = true
	} else {
		ended.Outdated = true
	}
}

func (p *Process) reclaims(frames []image.Frame) bool {
	m := p.machine
	for _, frame := range frames {
		site := &m.images.Sites[frame.Site]
		if site.Kind != model.Native {
			continue
		}
		reclaims, known := m.reclaiming[frame.Site]
		if !known {
			reclaims = p.Runtime.Asking.Reclaims(site.Binary.SymbolAt(site.FileOffset))
			m.reclaiming[frame.Site] = reclaims
		}
		if reclaims {
			return true
		}
	}
	return false
}
