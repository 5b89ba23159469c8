package firefox_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/output/export/firefox"
	"github.com/jitscope/jitscope/internal/testkit/converted"
)

type thread struct {
	PID     string
	Samples struct {
		Stack        []int
		Time, Weight []float64
	}
	StackTable struct {
		Frame  []int
		Prefix []*int
	}
	FrameTable  struct{ Func, Address, Line []int }
	FuncTable   struct{ Name []int }
	Markers     struct{ Length int }
	StringArray []string
}

func (t *thread) spell(sample int) string {
	text := fmt.Sprint(t.PID, " at ", t.Samples.Time[sample], " weighs ", t.Samples.Weight[sample], ":")
	for stack := &t.Samples.Stack[sample]; stack != nil; stack = t.StackTable.Prefix[*stack] {
		frame := t.StackTable.Frame[*stack]
		text += fmt.Sprintf(" %s:%d", t.StringArray[t.FuncTable.Name[t.FrameTable.Func[frame]]],
			t.FrameTable.Line[frame])
	}
	return text
}

func TestEachThreadHasItsOwnWeightedStacks(t *testing.T) {
	var out bytes.Buffer
	var p struct{ Threads []thread }
	err := firefox.Write(&out, converted.Profile(t))
	if err := errors.Join(err, json.Unmarshal(out.Bytes(), &p)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, thread := range p.Threads {
		for i := range thread.Samples.Stack {
			got = append(got, thread.spell(i))
		}
	}
	want := []string{
		"5000000 at 2 weighs 0.5: hot:2 main:0", "5000000 at 3 weighs 0.5: hot:2 main:0",
		"5000001 at 6 weighs 2: next:0",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	// The viewer would merge two functions that had one address.
	if first, second := p.Threads[0], p.Threads[1]; slices.Contains(first.FrameTable.Address,
		second.FrameTable.Address[0]) || first.Markers.Length != 2 {
		t.Errorf("got %+v", p.Threads)
	}
}

func TestWeightsAddUpToTheNumberOfSamples(t *testing.T) {
	for _, periods := range [][]uint64{{1, 1, 5}, {1, 1 << 40, 1 << 40}, {33333, 99999, 133332}} {
		p := converted.Profile(t)
		copy(p.Samples.Period, periods)
		p.Events[0].Period = periods[0] + periods[1] + periods[2]
		var out bytes.Buffer
		var got struct{ Threads []thread }
		err := firefox.Write(&out, p)
		if err := errors.Join(err, json.Unmarshal(out.Bytes(), &got)); err != nil {
			t.Fatal(err)
		}
		weights := slices.Concat(got.Threads[0].Samples.Weight, got.Threads[1].Samples.Weight)
		if weights[0]+weights[1]+weights[2] != 3 || slices.Min(weights) <= 0 {
			t.Errorf("periods %v weigh %v", periods, weights)
		}
	}
}

func TestIntervalOfAnEventThatIsNoClock(t *testing.T) {
	p := converted.Profile(t)
	p.Events[0].IsTime = false
	p.Samples.Time[1] = p.Samples.Time[0] + 300_000
	var out bytes.Buffer
	var got struct{ Meta struct{ Interval float64 } }
	err := firefox.Write(&out, p)
	if err := errors.Join(err, json.Unmarshal(out.Bytes(), &got)); err != nil || got.Meta.Interval != 0.3 {
		t.Errorf("%v, %v", got, err)
	}
}
