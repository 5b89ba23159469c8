package cpython

import "slices"

// maxChains bounds the depths at which one function's callers are remembered.
const maxChains = 16

// A chain is the callers that a function has had whenever its frame was seen at an address,
// up to the first frame of their evaluator.
type chain struct {
	at      uint64
	callers []frame
	// forks is set if there have been different callers beyond these.
	forks bool
}

// runOf returns the first of some frames, as far as they have one evaluator.
func runOf(frames []frame) []frame {
	end := slices.IndexFunc(frames, func(f frame) bool { return f.anchor != frames[0].anchor })
	if end < 0 {
		return frames
	}
	return frames[:end]
}

// commonRoot returns the outer frames that two snapshots share.
func commonRoot(a, b []frame) []frame {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return a[len(a)-n:]
}

// remember notes the callers of the frames that are new since the snapshot before.
func remember(frames, before []frame) {
	for i := range len(frames) - len(commonRoot(frames, before)) {
		frames[i].code.remember(frames[i].at, runOf(frames[i:])[1:])
	}
}

func (c *code) remember(at uint64, callers []frame) {
	i := slices.IndexFunc(c.chains, func(old chain) bool { return old.at == at })
	if i < 0 {
		if len(c.chains) == maxChains {
			c.chains = slices.Delete(c.chains, 0, 1)
		}
		c.chains = append(c.chains, chain{at: at, callers: callers})
		return
	}
	old, same := &c.chains[i], 0
	for same < min(len(callers), len(old.callers)) && callers[same].code == old.callers[same].code {
		same++
	}
	old.forks = old.forks || same < max(len(callers), len(old.callers))
	old.callers = callers[:same]
}
