package image

import (
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
)

// Site is a place in some code. Unlike an address, it never changes its meaning.
type Site struct {
	Kind model.Kind
	// Anonymous marks an Unknown site in executable memory: JIT code without a name.
	Anonymous bool
	// Offset is from the start of Code, or the address in the kernel or in Anonymous memory.
	Offset uint64
	// A JIT site has a Feed, and either Code or Doubt.
	Feed  *Feed
	Code  *jitcode.Code
	Doubt *jitcode.Doubt
	// Era is set for code from a map that shows only one moment.
	Era *Era
	// Binary is the file mapped here. JIT code has one too if it lies inside a file, as a runtime's builtins may.
	Binary     *Binary
	FileOffset uint64
	Region     *Region  // of the kernel; may be nil
	Program    *Program // for an Unknown site
}

// Era is a time in which a runtime is not seen to free code.
type Era struct {
	number uint64
	// Outdated is set once it is known that the map is of another era.
	Outdated bool
}

// Next returns the era that follows. e may be nil.
func (e *Era) Next() *Era {
	if e == nil {
		return &Era{}
	}
	return &Era{number: e.number + 1}
}

// Frame is one level of a walked stack.
type Frame struct {
	// Addr is where the site was. A caller's is the byte before its return address.
	Addr uint64
	Site int32
}

// A siteIndex finds sites by open addressing. A Go map would hold a second copy
// of each, and hash all its fields.
type siteIndex []siteSlot

type siteSlot struct {
	hash uint32
	site int32 // plus one; 0 in an empty slot
}

func (s *Site) hash() uint32 {
	const odd = 0x9E3779B97F4A7C15
	h := s.Offset*odd + s.FileOffset
	if s.Code != nil {
		h = (h*odd+s.Code.Addr)*odd + uint64(s.Code.Number) + uint64(s.Feed.Program.Number)
	}
	if s.Doubt != nil {
		for _, code := range s.Doubt.Codes {
			h = (h+code.Addr)*odd + uint64(code.Number)
		}
		h += uint64(s.Feed.Program.Number)
	}
	if s.Program != nil {
		h += uint64(s.Program.Number)
	}
	if s.Era != nil {
		h += s.Era.number << 32
	}
	if s.Binary != nil {
		h = h*odd + s.Binary.number
	}
	h *= odd
	return uint32((h ^ h>>32) * odd >> 32)
}

// Add gives a site the next number, even if an equal one has one.
func (r *Registry) Add(s Site) int32 {
	r.Sites = model.Append(r.Sites, s)
	return int32(len(r.Sites) - 1)
}

// Intern returns the site's index in Sites.
func (r *Registry) Intern(s Site) int32 {
	if 2*len(r.Sites) >= len(r.sites) {
		r.sites = r.sites.grown()
	}
	hash, mask := s.hash(), uint32(len(r.sites)-1)
	for i := hash; ; i++ {
		slot := &r.sites[i&mask]
		if slot.site == 0 {
			*slot = siteSlot{hash, r.Add(s) + 1}
			return slot.site - 1
		}
		if slot.hash == hash && r.Sites[slot.site-1] == s {
			return slot.site - 1
		}
	}
}

func (x siteIndex) grown() siteIndex {
	larger := make(siteIndex, max(1024, 2*len(x)))
	mask := uint32(len(larger) - 1)
	for _, slot := range x {
		if slot.site == 0 {
			continue
		}
		i := slot.hash
		for larger[i&mask].site != 0 {
			i++
		}
		larger[i&mask] = slot
	}
	return larger
}
