package v8

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTranslationsRepeatEarlierOnes(t *testing.T) {
	const begin, frame, literal, constructStub, short = 14, 1, 38, 5, repeatEarlier + 1
	first := []byte{begin, 0, 6, 4, frame, 18, 0, 0, 2, literal, 0x80, 1, constructStub, 4, frame, 3, 6, 0, 0}
	all := slices.Concat(first, []byte{begin, byte(len(first)), 6, 4, short + 3, frame, 40, 6, 0, 0})
	for at, want := range map[int]string{0: "[{0 9} {3 -1}]", len(first): "[{0 9} {3 20}]", 4: "[]", 99: "[]"} {
		if got := fmt.Sprint(framesAt(all, uint64(at))); got != want {
			t.Errorf("at %d: %s, want %s", at, got, want)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		damaged := slices.Clone(all)
		damaged[random.IntN(len(all))] = byte(random.Uint32())
		if frames := framesAt(damaged, uint64(len(first))); len(frames) > len(all) {
			t.Fatalf("%v has %d frames", damaged, len(frames))
		}
	}
}

func TestCodeBetweenExitsGetsWhatBothAgreeOn(t *testing.T) {
	s := &script{starts: []int32{0, 10, 20, 30}, size: 40}
	callee := inlining{call: newSource(5, -1), callee: function{id: 1, script: s}}
	table := table{own: function{script: s}, inlinings: []inlining{callee}}
	table.positions = table.positionsAround([]anchor{
		{start: 10, end: 16, source: newSource(11, 0)},
		{start: 20, end: 26, source: newSource(11, 0)},
		{start: 30, end: 35, source: newSource(15, 0), isCall: true},
		{start: 40, end: 46, source: newSource(25, 0)},
		{start: 50, end: 55, source: newSource(35, -1), isCall: true},
	})
	for offset, want := range map[uint64]string{
		0: "0:0 ", 18: "0:1 1:2 ", 34: "0:1 1:2 ", 37: "0:1 1:0 ", 48: "0:0 ", 54: "0:4 ", 55: "0:0 ",
	} {
		got := ""
		for _, place := range table.spanAt(offset, 60).Places {
			got += fmt.Sprintf("%d:%d ", place.Function, place.Line)
		}
		if got != want {
			t.Errorf("at %d: %s, want %s", offset, got, want)
		}
	}
}
