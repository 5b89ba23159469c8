package model

import "slices"

// ProgramFunctions reports for each function whether it is the program's own: written in a runtime's
// language, or generated without a tier, since whatever an unknown runtime compiles is taken to be its program.
// Every view of "the program" goes by this.
func (p *Profile) ProgramFunctions() []bool {
	own := make([]bool, len(p.Functions))
	for i := range p.Frames {
		frame := &p.Frames[i]
		site := &p.Sites[frame.Site]
		tierless := site.Kind == JIT && site.Symbol != None && p.Symbols[site.Symbol].Tier.Name == ""
		if tierless || p.Functions[frame.Function].Managed {
			own[frame.Function] = true
		}
	}
	return own
}

// ProgramFrames returns, for each node of Calls, the innermost of the program's frames on its stack, or None.
func (p *Profile) ProgramFrames() []int32 {
	own, frames := p.ProgramFunctions(), make([]int32, p.Calls.Len())
	for call, parent := range p.Calls.Parent {
		switch frame := p.Calls.Item[call]; {
		case own[p.Frames[frame].Function]:
			frames[call] = frame
		case parent == None:
			frames[call] = None
		default:
			frames[call] = frames[parent]
		}
	}
	return frames
}

func (p *Profile) keepProgram() {
	own := p.ProgramFunctions()
	if p.Meta.ProgramOnly || !slices.Contains(own, true) {
		return
	}
	p.Meta.ProgramOnly = true
	frameOf, siteOf := p.trimSites(own)
	calls, callOf := p.Calls.narrowed(frameOf)
	stacks, stackOf := p.Stacks.narrowed(siteOf)
	leaves := make([]int32, stacks.Len())
	for old, site := range p.Stacks.Item {
		if siteOf[site] == None {
			continue
		}
		leaves[stackOf[old]] = None
		if call := p.CallOf[old]; call != None {
			leaves[stackOf[old]] = callOf[call]
		}
	}
	p.Stacks, p.Calls, p.CallOf = stacks, calls, leaves
	p.Samples.Stack = slices.Clone(p.Samples.Stack)
	for i, stack := range p.Samples.Stack {
		if stack != None {
			p.Samples.Stack[i] = stackOf[stack]
		}
	}
}

// trimSites leaves each site that has frames of the program with those alone.
// It returns the new index of each frame and site, or None for one that is left out.
func (p *Profile) trimSites(own []bool) (frameOf, siteOf []int32) {
	frameOf, siteOf = slices.Repeat([]int32{None}, len(p.Frames)), slices.Repeat([]int32{None}, len(p.Sites))
	p.Sites, p.Frames = slices.Clone(p.Sites), slices.Clone(p.Frames)
	for i := range p.Sites {
		site := &p.Sites[i]
		var kept int32
		for from := site.Frame; from < site.Frame+site.FrameCount; from++ {
			if to := site.Frame + kept; own[p.Frames[from].Function] {
				p.Frames[to], p.Frames[from] = p.Frames[from], p.Frames[to]
				p.Frames[to].Depth, frameOf[from] = kept, to
				kept++
			}
		}
		if kept > 0 {
			site.FrameCount, siteOf[i] = kept, int32(i)
		}
	}
	return frameOf, siteOf
}

// narrowed returns the tree with each item replaced, and without the nodes whose item becomes None.
// It also returns the node that stands for each old one: its own, its nearest caller's, or None.
func (t *Tree) narrowed(itemOf []int32) (Tree, []int32) {
	var kept Interner
	nodeOf := make([]int32, t.Len())
	for node, parent := range t.Parent {
		if parent != None {
			parent = nodeOf[parent]
		}
		nodeOf[node] = parent
		if item := itemOf[t.Item[node]]; item != None {
			nodeOf[node] = kept.Intern(parent, item)
		}
	}
	return kept.Tree, nodeOf
}
