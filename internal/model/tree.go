package model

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
	t.Parent, t.Item = append(t.Parent, parent), append(t.Item, item)
	return int32(len(t.Parent) - 1)
}

// Totals sums, for each key below keys, the weight of the stacks that hold it
// at least once. self is each node's own weight, and key maps an item to its key or None.
func (t *Tree) Totals(self []int64, keys int, key func(item int32) int32) []int64 {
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

// Interner builds a Tree in which equal stacks share their nodes.
type Interner struct {
	Tree
	slots []int32 // open addressing; each holds a node plus one
}

// Intern returns the node for item under parent, adding it if it is new.
func (t *Interner) Intern(parent, item int32) int32 {
	if 2*t.Len() >= len(t.slots) {
		t.slots = make([]int32, max(1024, 4*len(t.slots)))
		for node, parent := range t.Parent {
			*t.slot(parent, t.Item[node]) = int32(node) + 1
		}
	}
	slot := t.slot(parent, item)
	if *slot == 0 {
		*slot = t.Add(parent, item) + 1
	}
	return *slot - 1
}

func (t *Interner) slot(parent, item int32) *int32 {
	mask := uint64(len(t.slots) - 1)
	for i := (uint64(uint32(parent))<<32 | uint64(uint32(item))) * 0x9E3779B97F4A7C15 >> 32; ; i++ {
		slot := &t.slots[i&mask]
		if node := *slot - 1; node < 0 || (t.Parent[node] == parent && t.Item[node] == item) {
			return slot
		}
	}
}
