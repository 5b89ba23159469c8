package runtimes

import "testing"

func TestCodeGetsHotOnceAndLaterInALongRun(t *testing.T) {
	for earlier, want := range map[int]int{0: 8, 10_000: 20, 1_000_000: 64} {
		heat, code := Heat{earlier}, CodeHeat{}
		for sample := 1; sample <= 100; sample++ {
			if heat.Add(&code) != (sample == want) {
				t.Errorf("after %d samples, sample %d is wrong", earlier, sample)
			}
		}
	}
}
