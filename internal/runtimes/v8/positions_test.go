package v8

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/format/facts"
)

func at(offset int32, inlining int) source {
	return source(offset+1)<<1 | source(inlining+1)<<31
}

func TestPositionTables(t *testing.T) {
	want := []position{{11, at(62, -1)}, {97, at(84, -1)}}
	for flagBits, encoded := range map[uint]string{1: "\x19\xfc\x01\xad\x01\x58", 2: "\x32\xfc\x01\xda\x02\x58"} {
		if got := decodePositions([]byte(encoded), flagBits); !slices.Equal(got, want) {
			t.Errorf("with %d flag bits: %v", flagBits, got)
		}
		if got := decodePositions([]byte(encoded[:5]), flagBits); got != nil {
			t.Errorf("a table that is cut off gives %v", got)
		}
	}
}

func TestBaselineCodeMustFitItsBytecode(t *testing.T) {
	sizes := [3][]byte{{1, 1, 2, 1}, {1, 1, 3, 1}, {1, 1, 5, 1}}
	bytecode := []byte{2, 9, 0, 2, 9, 9, 3}
	positions := []position{{0, at(1, -1)}, {2, at(5, -1)}, {6, at(8, -1)}}
	want := []position{{0, at(1, -1)}, {24, at(5, -1)}, {34, at(8, -1)}}
	if got := baselinePositions(positions, bytecode, []byte{20, 4, 10, 7}, sizes); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	for _, lengths := range [][]byte{{20, 4, 10}, {20, 4, 10, 7, 1}} {
		if got := baselinePositions(positions, bytecode, lengths, sizes); got != nil {
			t.Errorf("%v gives %v", lengths, got)
		}
	}
	if got := baselinePositions(positions, bytecode, []byte{20, 4, 10, 7}, [3][]byte{}); got != nil {
		t.Errorf("without sizes: %v", got)
	}
}

func TestInlinedFunctionsHaveTheirOwnScripts(t *testing.T) {
	shop, sums := &script{starts: []int32{0, 10, 20}, size: 30}, &script{starts: []int32{0, 2, 4, 6}, size: 30}
	code := table{own: function{0, shop}, inlinings: []inlining{
		{at(12, -1), function{1, shop}}, {at(25, 0), function{2, sums}},
		{at(3, 0), function{}}, {at(1, 2), function{2, sums}}, {at(1, 4), function{2, sums}},
	}}
	for inlining, want := range map[int]string{
		-1: "[{0 1 8}]", 1: "[{0 2 3} {1 3 6} {2 4 2}]",
		3: "[{0 2 3} {1 1 4}]",         // Its caller could not be read.
		4: "[{0 0 0}]", 5: "[{0 0 0}]", // These are a cycle, and out of range.
	} {
		if got := fmt.Sprint(code.places(at(7, inlining))); got != want {
			t.Errorf("inlining %d: %s, want %s", inlining, got, want)
		}
	}
}

func TestLineEnds(t *testing.T) {
	f := newLineFinder()
	f.add([]byte("a\nb\r"), 1)
	f.add([]byte("\nc"), 1)
	f.add([]byte("\x28\x20d\x00\r\x00e\x00"), 2)
	if want := []int32{0, 2, 5, 7, 9}; !slices.Equal(f.starts, want) {
		t.Errorf("lines start at %v, want %v", f.starts, want)
	}
}

func TestWebAssemblyNames(t *testing.T) {
	section := []byte("\x00\x02\x01m" + "\x01\x08\x02\x00\x01a\x07\x02bc")
	if got := fmt.Sprint(functionNames(section)); got != "map[0:a 7:bc]" {
		t.Errorf("got %s", got)
	}
}

func TestHalfWrittenTablesGiveSoundSpans(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		junk := make([]byte, random.IntN(24))
		for i := range junk {
			junk[i] = byte(random.IntN(140))
		}
		functionNames(junk)
		code := table{own: function{script: &script{starts: []int32{0}, size: 9}}, positions: decodePositions(junk, 1)}
		baselinePositions(code.positions, junk, junk, [3][]byte{junk, junk, junk})
		const size = 100
		for last := (facts.Span{}); last.End < size; {
			span := code.spanAt(last.End, size)
			if span.Start != last.End || span.End <= span.Start || span.End > size {
				t.Fatalf("%x: %v follows %v", junk, span, last)
			}
			last = span
		}
	}
}

func TestNamesWithSlashes(t *testing.T) {
	name, _ := parse("JS:*GET /users /my app/a.js:2:3")
	if name.Function != "GET /users" || name.File != "/my app/a.js" {
		t.Errorf("got %q in %q", name.Function, name.File)
	}
}
