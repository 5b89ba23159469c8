package model

import (
	"math/bits"
	"unsafe"
)

// Tree holds stacks as nodes that point to their callers. A parent's index is
// always below its child's.
type Tree struct {
	Parent []int32 // None at a root
	Item   []int32
}

// Len returns the number of nodes.
func (t *Tree) Len() int { return len(t.Parent) }

// Add appends a node.
func (t *Tree) Add(parent, item int32) int32 {
	t.Parent = Append(t.Parent, parent)
	t.Item = Append(t.Item, item)
	return int32(len(t.Parent) - 1)
}

// Totals sums, for each key below keys, the weight of the stacks that hold it
// at least once. self is each node's own weight, and key maps an item to its key or None.
func (t *Tree) Totals(self []int64, keys int, key func(item int32) int32) []int64 {
	if keys <= 32 {
		return t.fewTotals(self, keys, key)
	}
	// Each subtree gets a run of positions. A node is outermost for its key
	// if it lies past the run of the key's previous outermost node.
	n := t.Len()
	weight, size := append([]int64(nil), self...), make([]int32, n)
	for node := n - 1; node >= 0; node-- {
		size[node]++
		if parent := t.Parent[node]; parent != None {
			weight[parent] += weight[node]
			size[parent] += size[node]
		}
	}
	order, next, nextRoot := make([]int32, n), make([]int32, n), int32(0)
	for node, parent := range t.Parent {
		slot := &nextRoot
		if parent != None {
			slot = &next[parent]
		}
		order[*slot], next[node] = int32(node), *slot+1
		*slot += size[node]
	}
	totals, coveredTo := make([]int64, keys), make([]int32, keys)
	for position, node := range order {
		if k := key(t.Item[node]); k != None && int32(position) >= coveredTo[k] {
			totals[k] += weight[node]
			coveredTo[k] = int32(position) + size[node]
		}
	}
	return totals
}

// fewTotals takes one pass, in which each node gets a bit for each key on its path.
func (t *Tree) fewTotals(self []int64, keys int, key func(item int32) int32) []int64 {
	totals, held := make([]int64, keys), make([]uint32, t.Len())
	for node, parent := range t.Parent {
		if parent != None {
			held[node] = held[parent]
		}
		if k := key(t.Item[node]); k != None {
			held[node] |= 1 << k
		}
		for rest := held[node]; rest != 0 && self[node] != 0; rest &= rest - 1 {
			totals[bits.TrailingZeros32(rest)] += self[node]
		}
	}
	return totals
}

// Append is append for long columns. It doubles their storage, where append
// would add a quarter and so copy each element five times. Huge ones are left to append.
func Append[T any](column []T, element T) []T {
	const huge = 16 << 20
	if len(column) == cap(column) && uintptr(len(column))*unsafe.Sizeof(element) < huge {
		column = append(make([]T, 0, max(2*len(column), 64)), column...)
	}
	return append(column, element)
}
