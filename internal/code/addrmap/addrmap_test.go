package addrmap

import (
	"math/rand/v2"
	"testing"
)

// The model has a value for every address, and is copied in full.
func TestAgainstAnArray(t *testing.T) {
	const size = 300
	type pair struct {
		m     Map[int]
		model [size]int
	}
	random := rand.New(rand.NewPCG(1, 2))
	pairs := []*pair{{}}
	for step := 1; step <= 3000; step++ {
		p := pairs[random.IntN(len(pairs))]
		start := random.Uint64N(size)
		end := min(start+random.Uint64N(12), size)
		switch action := random.IntN(100); {
		case action == 0:
			pairs = append(pairs, &pair{p.m.Clone(), p.model})
		case action < 20:
			p.m.Remove(start, end, func(v int) bool { return v%2 == 0 })
			for a := start; a < end; a++ {
				p.model[a] *= p.model[a] % 2
			}
		default:
			p.m.Set(start, end, step)
			for a := start; a < end; a++ {
				p.model[a] = step
			}
		}
		other := pairs[random.IntN(len(pairs))]
		for a, want := range other.model {
			if r, ok := other.m.Find(uint64(a)); ok != (want != 0) || (ok && r.Value != want) {
				t.Fatalf("step %d, address %d: got %v %t, want %d", step, a, r, ok, want)
			}
		}
	}
}

func TestCloneCopiesNoRanges(t *testing.T) {
	var m Map[int]
	for i := range uint64(100_000) {
		m.Set(i*16, i*16+8, 1)
	}
	if allocations := testing.AllocsPerRun(10, func() {
		clone := m.Clone()
		clone.Set(40, 48, 2)
	}); allocations > 20 {
		t.Errorf("a clone and one change took %.0f allocations", allocations)
	}
}
