package machine

const (
	cacheBits   = 15
	granuleBits = 9
	granules    = 1 << 14
	regionBits  = 26
	regions     = 251
	// A range of more granules than this renews the whole space instead.
	maxGranules = 2048
)

// A siteCache remembers the sites of recent addresses. Loads can outnumber
// samples, so a change voids only the entries near it.
type siteCache struct {
	slots   [1 << cacheBits]cacheSlot
	changed [granules]uint32 // when each granule, in any space, last changed
	// regions is as changed, but coarse. Granules repeat every few megabytes, so without it
	// a busy JIT would keep voiding the entries of native code.
	regions [regions]uint32
	now     uint32
	spaces  uint32
	kernel  uint32 // the kernel's space
}

type cacheSlot struct {
	addr   uint64
	space  uint32
	filled uint32 // one past the time of filling, so that an empty slot is stale
	site   int32
	ran    bool // the feeds know that a sample had its pc here
}

func (c *siteCache) newSpace() uint32 {
	c.spaces++
	return c.spaces
}

func (c *siteCache) find(space uint32, addr uint64) (slot *cacheSlot, hit bool) {
	slot = &c.slots[(addr+uint64(space))*0x9E3779B97F4A7C15>>(64-cacheBits)]
	return slot, slot.addr == addr && slot.space == space &&
		(slot.filled > c.regions[addr>>regionBits%regions] || slot.filled > c.changed[addr>>granuleBits%granules])
}

func (c *siteCache) fill(slot *cacheSlot, space uint32, addr uint64, site int32) {
	*slot = cacheSlot{addr: addr, space: space, filled: c.now + 1, site: site}
}

func (c *siteCache) invalidate(space *uint32, start, end uint64) {
	first, last := start>>granuleBits, end>>granuleBits
	if last-first > maxGranules {
		*space = c.newSpace()
		return
	}
	c.now++
	c.regions[start>>regionBits%regions], c.regions[end>>regionBits%regions] = c.now, c.now
	for g := first; g <= last; g++ {
		c.changed[g%granules] = c.now
	}
}
