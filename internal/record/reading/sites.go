package reading

import "github.com/jitscope/jitscope/internal/code/jitcode"

const siteBits = 14

// A siteCache spares a reader the addresses that it has already seen in a round.
type siteCache struct {
	slots [1 << siteBits]siteSlot
	turns uint64
}

type siteSlot struct {
	addr, turn uint64
	code       *jitcode.Code
	site       int32
	isObject   bool
}

func (c *siteCache) slot(addr uint64) *siteSlot {
	return &c.slots[addr*0x9E3779B97F4A7C15>>(64-siteBits)]
}

func (c *siteCache) nextTurn() uint64 {
	c.turns++
	return c.turns
}
