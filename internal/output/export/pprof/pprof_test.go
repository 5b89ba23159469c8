package pprof_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/jitscope/jitscope/internal/output/export/pprof"
	"github.com/jitscope/jitscope/internal/testkit/converted"
)

func TestStacksLinesAndBothValues(t *testing.T) {
	var out bytes.Buffer
	err := pprof.Write(&out, converted.Profile(t))
	p, parseErr := profile.Parse(&out)
	if err := errors.Join(err, parseErr); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range p.Sample {
		text := fmt.Sprint(s.Value, s.NumLabel["pid"], s.Label["tier"])
		for _, l := range s.Location {
			text += fmt.Sprintf(" %s@%s:%d", l.Line[0].Function.Name, l.Line[0].Function.Filename, l.Line[0].Line)
		}
		got = append(got, text)
	}
	want := []string{
		"[2 500000] [5000000] [turbofan] hot@/a.js:2 main@/a.js:0", "[1 1000000] [5000001] [turbofan] next@/b.js:0",
	}
	// pprof shows the last value, which must be the one that weighs by period.
	if !slices.Equal(got, want) || p.SampleType[1].Unit != "nanoseconds" || p.DefaultSampleType != "" {
		t.Errorf("got %q of %v", got, p.SampleType)
	}
}
