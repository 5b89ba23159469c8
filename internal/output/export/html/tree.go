package html

import "github.com/jitscope/jitscope/internal/model"

// A tree lists nodes in preorder, so that the page finds a subtree as one run of rows.
type tree struct {
	Item []int32 `json:"item"`
	// Rise is how many levels lie between a node and the first child of the row before it.
	Rise []int32 `json:"rise"`
}

// flatten keeps the nodes of t that are marked in used, and their ancestors.
// It also returns the row of each node kept.
func flatten(t *model.Tree, used []bool) (tree, []int32) {
	size, rows := make([]int32, t.Len()), int32(0)
	for node := t.Len() - 1; node >= 0; node-- {
		if size[node] == 0 && !used[node] {
			continue
		}
		size[node]++
		rows++
		if parent := t.Parent[node]; parent != model.None {
			size[parent] += size[node]
		}
	}
	flat := tree{Item: make([]int32, rows), Rise: make([]int32, rows)}
	rowOf, next, nextRoot := make([]int32, t.Len()), make([]int32, t.Len()), int32(0)
	depth := flat.Rise
	for node, parent := range t.Parent {
		if size[node] == 0 {
			continue
		}
		slot, level := &nextRoot, int32(0)
		if parent != model.None {
			slot, level = &next[parent], depth[rowOf[parent]]+1
		}
		row := *slot
		*slot += size[node]
		rowOf[node], next[node] = row, row+1
		flat.Item[row], depth[row] = t.Item[node], level
	}
	for row := rows - 1; row > 0; row-- {
		flat.Rise[row] = depth[row-1] + 1 - depth[row]
	}
	return flat, rowOf
}
