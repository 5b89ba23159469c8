package testkit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jitscope/jitscope/internal/model"
)

// Stacks spells each sample as "leaf < caller < root". A frame is its symbol, or
// "?", followed by "@file:line" if it has a line. A cut stack ends in "...".
func Stacks(p *model.Profile) (stacks []string) {
	for _, node := range p.Samples.Stack {
		var frames []string
		for ; node != model.None; node = p.Stacks.Parent[node] {
			site := p.Sites[p.Stacks.Item[node]]
			for _, f := range slices.Backward(p.Frames[site.Frame : site.Frame+site.FrameCount]) {
				text := cmp.Or(f.Symbol, "?")
				if site.Kind == model.Truncated {
					text = "..."
				} else if f.Line > 0 {
					text += fmt.Sprintf("@%s:%d", f.File, f.Line)
				}
				frames = append(frames, text)
			}
		}
		stacks = append(stacks, strings.Join(frames, " < "))
	}
	return stacks
}
