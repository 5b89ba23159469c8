package convert_test

import (
	"bytes"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
)

// mixedRecording has main, which calls hot through a builtin, and a second process.
func mixedRecording(t *testing.T) *convert.Result {
	const hot, main, builtin, unlisted = testkit.Code, testkit.Code + 0x100, testkit.Code + 0x200, testkit.Code + 0x300
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, hot, 0x10, "JS:*hot /a.js:1:1")
	d.Load(1, main, 0x10, "JS:^main /a.js:9:1")
	d.Load(1, builtin, 0x10, "Builtin:ArrayMap")
	r.Hit(10, testkit.PID, hot, builtin+1, main+1)
	r.Hit(20, testkit.PID, builtin, main+1)
	r.Hit(30, testkit.PID, unlisted)
	r.Hit(40, testkit.PID, unlisted, hot+1, main+1)
	r.Fork(45, testkit.PID, testkit.PID+1)
	r.Hit(50, testkit.PID+1, main)
	result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return result
}

func writtenAs(t *testing.T, r *convert.Result, name string) string {
	t.Helper()
	format, err := convert.FormatNamed(name)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	if err := r.Write(t.Context(), &out, format); err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return out.String()
}

func stacksWithoutThreads(folded string) string {
	var lines []string
	for line := range strings.Lines(folded) {
		lines = append(lines, strings.TrimSpace(line[strings.IndexAny(line, "; "):]))
	}
	return strings.Join(lines, "|")
}

func TestSelectionServesEveryOutput(t *testing.T) {
	whole := mixedRecording(t)
	before := writtenAs(t, whole, "jsonl")
	step := whole.Samples.Time[1] - whole.Samples.Time[0]
	for want, filter := range map[string]model.Filter{
		";main;hot 2|;main 2|1": {ProgramOnly: true},
		";main 1":               {Threads: []string{strconv.Itoa(testkit.PID + 1)}},
		";main;ArrayMap 1":      {From: time.Duration(step), To: time.Duration(2 * step)},
		";main;hot 1|;main 1":   {ProgramOnly: true, Keep: func(sample int) bool { return sample >= 3 }},
	} {
		selected, err := whole.Select(filter)
		if err != nil {
			t.Fatal(err)
		}
		if got := stacksWithoutThreads(writtenAs(t, selected, "folded")); got != want {
			t.Errorf("%+v gives %s, want %s", filter, got, want)
		}
		for _, name := range convert.FormatNames() {
			if writtenAs(t, selected, name) == "" {
				t.Errorf("%+v: the %s output is empty", filter, name)
			}
		}
		path := filepath.Join(t.TempDir(), "a.jitpack")
		format, _ := convert.FormatOf(path)
		if err := selected.WriteFile(t.Context(), path, format); err != nil {
			t.Fatal(err)
		}
		reopened, err := convert.Run(t.Context(), path, convert.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got, want := writtenAs(t, reopened, "jsonl"), writtenAs(t, selected, "jsonl"); got != want {
			t.Errorf("%+v: its pack gives\n%swant\n%s", filter, got, want)
		}
		_ = reopened.Close()
	}
	if writtenAs(t, whole, "jsonl") != before {
		t.Error("selecting has changed the whole")
	}
}

func TestSelectionRecountsWarnings(t *testing.T) {
	whole := mixedRecording(t)
	unlisted := func(keep func(int) bool) (samples int) {
		for _, d := range model.Select(whole.Profile, model.Filter{Keep: keep}).Diagnostics {
			if d.Code == "unlisted-code" {
				return d.Samples
			}
		}
		return -1
	}
	first := func(n int) func(int) bool { return func(i int) bool { return i < n } }
	got := [3]int{unlisted(nil), unlisted(first(3)), unlisted(first(2))}
	if got != [3]int{2, 1, -1} {
		t.Errorf("the warning counts %v samples", got)
	}
}

func TestEmptySelectionSaysWhatThereIs(t *testing.T) {
	whole := mixedRecording(t)
	for want, filter := range map[string]model.Filter{
		`"nobody"; its threads are ` + whole.Threads[0].Name: {Threads: []string{"nobody"}},
		"from 1h0m0s on; the recording lasts":                {From: time.Hour},
	} {
		_, err := whole.Select(filter)
		if !errors.Is(err, convert.ErrNoSamples) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
