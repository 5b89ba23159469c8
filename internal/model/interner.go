package model

// Interner builds a Tree in which equal stacks share their nodes.
//
// The new part of a stack becomes a run of nodes, each right after its parent.
// Those are found by looking there, so only branches need the hash table.
type Interner struct {
	Tree
	branches []branch // open addressing
	used     int
}

type branch struct {
	parent, item int32
	node         int32 // plus one; 0 in an empty slot
}

// Intern returns the node for item under parent, adding it if it is new.
func (t *Interner) Intern(parent, item int32) int32 {
	next := int(parent) + 1
	if next == len(t.Parent) {
		return t.Add(parent, item)
	}
	if t.Parent[next] == parent && t.Item[next] == item {
		return int32(next)
	}
	if 2*t.used >= len(t.branches) {
		t.grow()
	}
	slot := t.slot(parent, item)
	if slot.node == 0 {
		*slot = branch{parent, item, t.Add(parent, item) + 1}
		t.used++
	}
	return slot.node - 1
}

func (t *Interner) grow() {
	old := t.branches
	t.branches = make([]branch, max(256, 2*len(old)))
	for _, b := range old {
		if b.node != 0 {
			*t.slot(b.parent, b.item) = b
		}
	}
}

func (t *Interner) slot(parent, item int32) *branch {
	mask := uint64(len(t.branches) - 1)
	for i := (uint64(uint32(parent))*0x9E3779B97F4A7C15 + uint64(uint32(item))) * 0xD6E8FEB86659FD93 >> 32; ; i++ {
		if b := &t.branches[i&mask]; b.node == 0 || (b.parent == parent && b.item == item) {
			return b
		}
	}
}
