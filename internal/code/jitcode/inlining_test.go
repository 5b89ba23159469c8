package jitcode

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jitscope/jitscope/internal/format/jitnote"
)

// The symbolizer relies on this for any ranges, however they overlap.
func TestInlinedCallsKeepTheirDepthAtTheirStart(t *testing.T) {
	offset := rapid.Uint32Max(12)
	call := rapid.Custom(func(t *rapid.T) jitnote.Inline {
		return jitnote.Inline{Name: "f", Start: offset.Draw(t, "start"), End: offset.Draw(t, "end")}
	})
	rapid.Check(t, func(t *rapid.T) {
		tree, at := NewInlining(rapid.SliceOf(call).Draw(t, "calls")), offset.Draw(t, "offset")
		for depth, found := range tree.At(uint64(at)) {
			atStart := tree.At(uint64(found.Start))
			if at < found.Start || at >= found.End || len(atStart) <= depth || atStart[depth] != found {
				t.Fatalf("offset %d has %+v at depth %d", at, found, depth)
			}
		}
	})
}
