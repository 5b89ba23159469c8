package model

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTotalsCountRecursionOnce(t *testing.T) {
	const keys = 6
	random := rand.New(rand.NewPCG(3, 4))
	var tree Interner
	var leaves []int32
	want := make([]int64, keys)
	for range 2000 {
		node, held := int32(None), map[int32]bool{}
		for range 1 + random.IntN(8) {
			item := random.Int32N(keys)
			node, held[item] = tree.Intern(node, item), true
		}
		leaves = append(leaves, node)
		for item := range held {
			want[item]++
		}
	}
	self := make([]int64, tree.Len())
	for _, leaf := range leaves {
		self[leaf]++
	}
	for _, room := range []int{keys, 100} { // few keys take another path
		if got := tree.Totals(self, room, func(item int32) int32 { return item }); !slices.Equal(got[:keys], want) {
			t.Errorf("of %d keys: got %v, want %v", room, got, want)
		}
	}
	for node, parent := range tree.Parent {
		if again := tree.Intern(parent, tree.Item[node]); again != int32(node) {
			t.Fatalf("node %d came back as %d", node, again)
		}
	}
}
