package report_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// profileOf samples each symbol so many times. Each run has its own pid and addresses.
func profileOf(t *testing.T, run int32, samples map[string]int) *model.Profile {
	r, pid := testkit.New(t), testkit.PID+run
	r.Start(0, pid)
	d := r.Dump(0, pid, jitdump.Header{})
	for i, symbol := range slices.Sorted(maps.Keys(samples)) {
		addr := base + uint64(run)<<12 + uint64(i)<<4
		d.Load(1, addr, 0x10, symbol)
		for range samples[symbol] {
			r.Hit(2, pid, addr)
		}
	}
	return converted(t, r.Save(), convert.Options{})
}

func TestFunctionsAreMatchedAcrossRuns(t *testing.T) {
	type run = map[string]int
	for name, test := range map[string]struct {
		before, after run
		want          string // each change's samples, sorted
	}{
		"tiers":      {run{"JS:~f /a.js:1:1": 1, "JS:^f /a.js:1:1": 2}, run{"JS:*f /a.js:1:1": 5}, "3>5"},
		"two files":  {run{"JS:*f /a.js:1:1": 1, "JS:*f /b.js:1:1": 2}, run{"JS:*f /b.js:1:1": 5}, "1>0 2>5"},
		"other file": {run{"JS:*f /a.js:1:1": 1}, run{"JS:*f /b.js:1:1": 5}, "0>5 1>0"},
		"edited": {
			run{"JS:*f /a.js:1:1": 1, "JS:* /a.js:5:1": 2, "JS:* /a.js:9:1": 3},
			run{"JS:*f /a.js:3:1": 4, "JS:* /a.js:7:1": 5, "JS:* /a.js:11:1": 6}, "1>4 2>5 3>6",
		},
		"other closures": {
			run{"JS:* /a.js:2:1": 1, "JS:*f /a.js:9:1": 2},
			run{"JS:* /a.js:5:1": 3, "JS:*f /a.js:9:1": 4}, "0>3 1>0 2>4",
		},
		"two checkouts": {
			run{"JS:*f /old/x/i.js:1:1": 1, "JS:*f /old/y/i.js:1:1": 2},
			run{"JS:*f /new/x/i.js:1:1": 3, "JS:*f /new/y/i.js:4:1": 4}, "1>3 2>4",
		},
		"overloads":      {run{"int A.f(int)": 1}, run{"int A.f(int)": 2, "int A.f(double)": 3}, "0>3 1>2"},
		"other overload": {run{"int A.f(int)": 1}, run{"int A.f(double)": 3}, "0>3 1>0"},
		"unnamed":        {run{"": 1}, run{"": 2}, "1>2"},
	} {
		var got []string
		for _, c := range report.Compare(profileOf(t, 0, test.before), profileOf(t, 1, test.after)).Changes {
			if c.Self != [2]int64{} {
				got = append(got, fmt.Sprintf("%d>%d", c.Self[report.Before], c.Self[report.After]))
			}
		}
		slices.Sort(got)
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}

func TestDiffLeadsWithTheLargestChange(t *testing.T) {
	d := report.Compare(
		profileOf(t, 0, map[string]int{"fixed": 500, "steady": 400, "grew": 100}),
		profileOf(t, 1, map[string]int{"steady": 820, "grew": 900, "new": 278, "rare": 2}))
	var text bytes.Buffer
	if err := d.Write(&text, 4); err != nil {
		t.Fatal(err)
	}
	wantParts(t, strings.Join(strings.Fields(text.String()), " "),
		"Where -50.0% 50.0% - fixed", "+35.0% 10.0% 45.0% grew", "+13.9% - 13.9% new",
		"+1.0% noise 40.0% 41.0% steady", "!rare", "1 function that changed less")
	tree, self := d.Tree()
	for node, change := range tree.Item {
		if got := [2]int64{self[report.Before][node], self[report.After][node]}; got != d.Changes[change].Self {
			t.Errorf("the tree has %v for %+v", got, d.Changes[change])
		}
	}
}

func TestNoiseDependsOnTheNumberOfSamples(t *testing.T) {
	for samples, want := range map[int64]bool{10: true, 100: true, 1000: false} {
		d := report.Diff{Whole: [2]int64{samples, samples}, Effective: [2]float64{float64(samples), float64(samples)}}
		if _, noise := d.Shift([2]int64{samples * 4 / 10, samples / 2}); noise != want {
			t.Errorf("40%% to 50%% of %d samples: noise is %v", samples, noise)
		}
	}
}
