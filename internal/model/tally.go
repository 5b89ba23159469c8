package model

// Tally is the samples that one thread, under one name, had at one node of Calls.
type Tally struct {
	Thread  int32
	Name    string
	Call    int32 // or None
	Samples int64
	Period  uint64
	Weight  int64
}

// Tallies adds up an event's samples, in order of first appearance.
func (p *Profile) Tallies(event int) []Tally {
	var rows []Tally
	index := map[[2]int32]int{}
	for i, e := range p.Samples.Event {
		if int(e) != event {
			continue
		}
		thread, call := p.Samples.Thread[i], p.Call(i)
		name := p.Threads[thread].NameAt(p.Samples.Time[i])
		at, seen := index[[2]int32{thread, call}]
		if !seen || rows[at].Name != name {
			at = len(rows)
			index[[2]int32{thread, call}] = at
			rows = Append(rows, Tally{Thread: thread, Name: name, Call: call})
		}
		rows[at].Samples++
		rows[at].Weight += p.Weight(i)
		rows[at].Period += p.Samples.Period[i]
	}
	return rows
}

// SelfWeights returns the weight of an event's samples that end at each node of Calls.
func (p *Profile) SelfWeights(event int) []int64 {
	self := make([]int64, p.Calls.Len())
	for i, e := range p.Samples.Event {
		if call := p.Call(i); int(e) == event && call != None {
			self[call] += p.Weight(i)
		}
	}
	return self
}

// FunctionTree merges the nodes of Calls that have the same functions on their
// path. It returns a tree of indexes into Functions, and each call's node in it.
func (p *Profile) FunctionTree() (Tree, []int32) {
	var merged Interner
	nodeOf := make([]int32, p.Calls.Len())
	for call, parent := range p.Calls.Parent {
		if parent != None {
			parent = nodeOf[parent]
		}
		nodeOf[call] = merged.Intern(parent, p.Frames[p.Calls.Item[call]].Function)
	}
	return merged.Tree, nodeOf
}
