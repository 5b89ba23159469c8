package v8

import (
	"slices"
	"testing"
)

func TestInlineMapIsFoundHoweverTheTextIsSplit(t *testing.T) {
	for text, want := range map[string]bool{
		"let a = 1, b = 2, c = 3, d = 4;\n//# sourceMappingURL=data:application/json,{}": true,
		"let a = 1, b = 2, c = 3, d = 4;\n//# sourceMappingURL=data.js.map":              false,
	} {
		for width := 1; width <= 2; width++ {
			var units []byte
			for _, c := range []byte(text) {
				units = append(units, []byte{c, 0}[:width]...)
			}
			for size := 1; size <= len(text); size++ {
				var finder markFinder
				for run := range slices.Chunk(units, size*width) {
					finder.add(run, width)
				}
				if finder.found != want {
					t.Fatalf("%q in runs of %d units of %d bytes: %v", text, size, width, finder.found)
				}
			}
		}
	}
}
