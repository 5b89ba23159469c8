package symbolize

import "github.com/jitscope/jitscope/internal/model"

// expandCalls builds the tree that views show from the recorded stacks.
//
// Plumbing is left out of stacks that hold managed code, above and below it.
// A stack without any, such as an interpreter's start-up, keeps all its frames.
func expandCalls(p *model.Profile, allFrames bool) {
	type state struct {
		// node ends the stack as shown; lean is where it would end without plumbing.
		node, lean int32
		managed    bool
	}
	hide := false
	for i := range p.Functions {
		hide = hide || (!allFrames && p.Functions[i].Plumbing)
	}
	n := p.Stacks.Len()
	states := make([]state, n)
	p.CallOf, p.Calls = make([]int32, n), model.Tree{Parent: make([]int32, 0, n), Item: make([]int32, 0, n)}
	for stack, parent := range p.Stacks.Parent {
		s := state{node: model.None, lean: model.None}
		if parent != model.None {
			s = states[parent]
		}
		site := &p.Sites[p.Stacks.Item[stack]]
		plumbing := false
		for frame := site.Frame; frame < site.Frame+site.FrameCount; frame++ {
			f := &p.Functions[p.Frames[frame].Function]
			// What a C compiler inlines into plumbing is plumbing too. A JIT can inline the program there.
			if frame == site.Frame || site.Kind == model.JIT {
				plumbing = hide && f.Plumbing
			}
			if hide && !s.managed && f.Managed && !plumbing {
				s.node, s.managed = s.lean, true
			}
			if plumbing && s.managed {
				continue
			}
			whole := s.lean == s.node
			s.node = p.Calls.Add(s.node, frame)
			if whole && !plumbing {
				s.lean = s.node
			} else if !plumbing && !s.managed {
				s.lean = p.Calls.Add(s.lean, frame)
			}
		}
		states[stack], p.CallOf[stack] = s, s.node
	}
}
