package html

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/model"
)

func pathTo(t *model.Tree, node int32) (items []int32) {
	for ; node != model.None; node = t.Parent[node] {
		items = append(items, t.Item[node])
	}
	return items
}

func TestFlattenKeepsUsedStacksOnly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var whole model.Tree
	var used []bool
	needed := map[int32]bool{}
	for node := range int32(3000) {
		whole.Add(random.Int32N(node+1)-1, random.Int32N(50))
		used = append(used, random.IntN(10) == 0)
		for above := node; used[node] && above != model.None; above = whole.Parent[above] {
			needed[above] = true
		}
	}
	flat, rowOf := flatten(&whole, used)
	if len(flat.Item) != len(needed) {
		t.Fatalf("got %d rows, want %d", len(flat.Item), len(needed))
	}
	var rebuilt model.Tree
	for row, rise := range flat.Rise {
		parent := int32(row - 1)
		for range rise {
			parent = rebuilt.Parent[parent]
		}
		rebuilt.Add(parent, flat.Item[row])
	}
	for node := range needed {
		if got, want := pathTo(&rebuilt, rowOf[node]), pathTo(&whole, node); !slices.Equal(got, want) {
			t.Fatalf("node %d has the stack %v, want %v", node, got, want)
		}
	}
}
