package convert_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/jitscope/jitscope/internal/testkit"
)

// The model names every 16 bytes of every process, and copies it all at a fork.
func TestReplayAgainstANaiveModel(t *testing.T) {
	const cells, cell = 96, 16
	type loaded struct {
		index, start, length uint64
		name                 string
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := testkit.New(t)
		d := r.Runtime()
		spaces := []map[uint64]string{{}}
		var loads []loaded
		var want []string
		place := func(l loaded) {
			for c := range l.length {
				spaces[0][l.start+c] = l.name
			}
		}
		for step := range 600 {
			ms, start, who := float64(1+step), random.Uint64N(cells), random.IntN(len(spaces))
			switch action := random.IntN(100); {
			case action < 25:
				l := loaded{start: start, length: 1 + random.Uint64N(8), name: fmt.Sprint("f", step)}
				l.index = d.Load(ms, code+start*cell, int(l.length*cell), l.name)
				loads = append(loads, l)
				place(l)
			case action < 35 && len(loads) > 0:
				l := &loads[random.IntN(len(loads))]
				d.Move(ms, l.index, code+l.start*cell, code+start*cell, l.length*cell)
				maps.DeleteFunc(spaces[0], func(_ uint64, name string) bool { return name == l.name })
				l.start = start
				place(*l)
			case action < 38:
				r.Fork(ms, pid+int32(who), pid+int32(len(spaces)))
				spaces = append(spaces, maps.Clone(spaces[who]))
			case action < 39 && who > 0:
				r.Start(ms, pid+int32(who))
				clear(spaces[who])
			case action < 45:
				r.FinishedRound()
			default:
				r.Hit(ms, pid+int32(who), code+start*cell)
				want = append(want, spaces[who][start])
				if want[len(want)-1] == "" {
					want[len(want)-1] = "?"
				}
			}
		}
		expectStacks(t, r, want...)
	}
}
