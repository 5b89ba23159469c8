package image

import "github.com/jitscope/jitscope/internal/model"

// BatchSize is how many sites Registry.Watch gets at a time.
const BatchSize = 256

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
		h = (h*odd+s.Code.Addr)*odd + s.Code.Time + uint64(s.Log.Program.Process)
	}
	if s.Program != nil {
		h += uint64(s.Program.Process)
	}
	h *= odd
	return uint32((h ^ h>>32) * odd >> 32)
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
			r.Sites = model.Append(r.Sites, s)
			*slot = siteSlot{hash, int32(len(r.Sites))}
			if n := len(r.Sites); n%BatchSize == 0 && r.Watch != nil {
				r.Watch(r.Sites[n-BatchSize : n])
			}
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
