package machine

import (
	"math/bits"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
)

// Site returns the site that is now at an address of the process.
func (p *Process) Site(addr uint64) int32 {
	cache := &p.machine.cache
	slot, hit := cache.find(p.space, addr)
	if !hit {
		site := p.machine.images.Intern(p.resolve(addr))
		cache.fill(slot, p.space, addr, site)
	}
	return slot.site
}

// Sites gives frames the sites at their addresses. It spares the many that are cached a call.
func (p *Process) Sites(frames []image.Frame) {
	cache := &p.machine.cache
	for i := range frames {
		f := &frames[i]
		if slot, hit := cache.find(p.space, f.Addr); hit {
			f.Site = slot.site
		} else {
			f.Site = p.Site(f.Addr)
		}
	}
}

// UnknownSite returns the site of whatever is not code of the process.
func (p *Process) UnknownSite() int32 {
	return p.machine.images.Intern(image.Site{Kind: model.Unknown, Program: p.Program})
}

// HasMappings reports whether the recording tells where the process has code.
func (p *Process) HasMappings() bool { return p.mappings.Len() > 0 }

// AddressBits returns the width of the highest address of any user code.
func (p *Process) AddressBits() int { return bits.Len64(p.machine.highestCode - 1) }

// Ran is told of a sample's pc, before its stack is walked. Where a feed has no exact times,
// that proves that the code there was loaded, and so all that came before it.
func (p *Process) Ran(addr uint64) {
	cache := &p.machine.cache
	p.Site(addr) // This opens a map that is needed.
	if !p.unsure {
		return
	}
	if slot, _ := cache.find(p.space, addr); slot.ran {
		return
	}
	// Code inside a file can run before a runtime announces it.
	if m, mapped := p.mappings.Find(addr); !mapped || m.Value.binary == nil {
		for _, l := range p.layers {
			if l.cursor == nil {
				continue
			}
			l.cursor.Ran(addr, p.now)
			if l.cursor.At(addr).Found() && !l.lostTail {
				break
			}
		}
		p.Advance(p.now)
	}
	p.Site(addr)
	slot, _ := cache.find(p.space, addr)
	slot.ran = true
}

func (p *Process) resolve(addr uint64) image.Site {
	s := image.Site{Kind: model.JIT}
	m, mapped := p.mappings.Find(addr)
	if mapped && m.Value.binary != nil {
		s.Binary, s.FileOffset = m.Value.binary, addr-m.Value.bias
	}
	if s.Binary == nil && p.Runtime != nil && p.Runtime.StandIn != nil && !p.machine.images.AsAnnounced {
		addr = p.Runtime.StandIn(addr, p.announcedAt)
	}
	found, l := p.find(addr)
	switch {
	case l != nil && (l.rank() > jitcode.RankFile || s.Binary == nil || !s.Binary.Names(s.FileOffset)):
		s.Feed, s.Code, s.Doubt = l.feed, found.Code, found.Doubt
		if s.Code != nil {
			s.Offset, s.Era = addr-found.Base, p.eraOf(l)
		}
		if l.perfMap != nil {
			l.perfMap.use()
		}
		return s
	case s.Binary != nil:
		s.Kind = model.Native
		return s
	case mapped:
		return image.Site{Kind: model.Unknown, Anonymous: true, Offset: addr, Program: p.Program}
	}
	return image.Site{Kind: model.Unknown, Program: p.Program}
}

func (p *Process) announcedAt(addr uint64) jitcode.Finding {
	found, _ := p.find(addr)
	return found
}

// find returns the generated code at an address, and the layer that names it, or nil.
func (p *Process) find(addr uint64) (best jitcode.Finding, from *layer) {
	var unloadedBy *layer
	for _, l := range p.layers {
		outranked := from != nil && (l.rank() < from.rank() || from.rank() < jitcode.RankFile)
		if outranked && !from.lostTail {
			break
		}
		switch found := l.at(addr); {
		case found.Unloaded:
			unloadedBy = l
		case !found.Found(), unloadedBy != nil && l.perfMap != nil && unloadedBy.lists(found):
		case from == nil, !outranked && found.Since > best.Since, outranked && l.outdates(best, found):
			best, from = found, l
		}
	}
	return best, from
}

// lists reports whether the layer has the code that a map names too. A map cannot say that code is gone.
func (l *layer) lists(found jitcode.Finding) bool {
	return found.Code == nil || l.cursor.Saw(found.Base, found.Code.Name(), l.process.now)
}

// outdates reports whether the layer knows of code that has replaced, or may have replaced, a damaged feed's.
func (l *layer) outdates(old, now jitcode.Finding) bool {
	if old.Code == nil {
		return false
	}
	name := old.Code.Name()
	if !l.cursor.Saw(old.Base, name, l.process.now) {
		return false
	}
	return now.Code == nil || now.Code.Name() != name
}
