package objfile

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
)

func TestPilesSortAndSearchAsComparingDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		lowest, width := random.Uint64()>>random.IntN(64), random.IntN(64)
		near := func() uint64 { return lowest + random.Uint64()>>width>>random.IntN(8) }
		spans := make([]span, random.IntN(1<<random.IntN(9)))
		for i := range spans {
			spans[i] = span{addr: near(), name: uint32(i)}
		}
		want := slices.Clone(spans)
		slices.SortStableFunc(want, func(a, b span) int { return cmp.Compare(a.addr, b.addr) })
		p := sortByAddr(spans)
		if !slices.Equal(spans, want) {
			t.Fatalf("got %v, want %v", spans, want)
		}
		for _, addr := range []uint64{0, near(), near(), near(), lowest, 1<<64 - 1} {
			last := sort.Search(len(want), func(i int) bool { return want[i].addr > addr }) - 1
			if got := p.last(spans, addr); got != last {
				t.Fatalf("%#x is after span %d, not %d, of %v", addr, last, got, spans)
			}
		}
	}
}
