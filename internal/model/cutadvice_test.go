package model_test

import (
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/model"
)

// Advice that never takes data away, nor asks for what is there, cannot lead in a circle.
func TestAdviceAsksOnlyForWhatIsMissing(t *testing.T) {
	for _, c := range []struct {
		command   string
		stacks    model.StackData
		forbidden []string
	}{
		{"perf record", model.StackData{CopySize: 8192}, []string{"with -g"}},
		{"perf record", model.StackData{CopySize: model.LargestCopy}, []string{"with -g", "--call-graph"}},
		{"jitscope record", model.StackData{CopySize: 8192}, []string{"--stacks fp", "--stacks dwarf"}},
		{"jitscope record", model.StackData{CopySize: 8192, Chain: true}, []string{"--stacks", "record with"}},
	} {
		m := &model.Meta{Command: strings.Fields(c.command), Stacks: c.stacks, Arch: "x86_64"}
		for cut := model.NotCut + 1; model.IsCut(uint32(cut)); cut++ {
			if cut == model.CutArchitecture || cut == model.CutUserPartMissing || cut == model.CutBranchStack {
				continue // No copy was unwound.
			}
			cause, fix := cut.Explain(m)
			for _, words := range c.forbidden {
				if cause == "" || fix == "" || strings.Contains(fix, words) {
					t.Errorf("%s with %+v, %s: %s", c.command, c.stacks, cause, fix)
				}
			}
		}
	}
}
