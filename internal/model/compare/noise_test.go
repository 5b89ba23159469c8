package compare

import (
	"math"
	"testing"
)

func TestStudentTailMatchesTheTables(t *testing.T) {
	for _, row := range []struct {
		t       float64
		freedom int
		tail    float64
	}{
		{12.706, 1, 0.05}, {4.303, 2, 0.05}, {4.604, 4, 0.01}, {2.571, 5, 0.05},
		{3.646, 30, 0.001}, {1.962, 1000, 0.05},
	} {
		if got := studentTail(row.t, row.freedom); math.Abs(got/row.tail-1) > 0.002 {
			t.Errorf("%+v: got %v", row, got)
		}
	}
}

func TestWhatIsBeyondNoise(t *testing.T) {
	type sides = [2][]float64
	for name, test := range map[string]struct {
		samples sides
		want    bool
	}{
		"a few samples triple":     {sides{{2}, {6}}, false},
		"many double":              {sides{{500}, {1000}}, true},
		"one run is 20% slower":    {sides{{1e6}, {1.2e6}}, false},
		"three runs agree on that": {sides{{1e6, 1.01e6, 0.99e6}, {1.2e6, 1.21e6, 1.19e6}}, true},
		"three runs scatter":       {sides{{1e6, 1.5e6, 0.6e6}, {2e6, 1.1e6, 1.5e6}}, false},
		"one run is far out":       {sides{{1e6, 1e6, 1e6}, {1e6, 1e6, 5e6}}, false},
		"few samples agree":        {sides{{3, 3, 3}, {6, 6, 6}}, false},
		"nothing":                  {sides{{0}, {0}}, false},
	} {
		if got := (noise{1, timeDrift}).exceeded(test.samples, risk); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
