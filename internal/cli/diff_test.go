package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

// finishedRun is a command that ran to its end. slow spends its time in a builtin.
func finishedRun(t *testing.T, slow int) string {
	const pid, code = testkit.PID, testkit.Code
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "JS:*steady /a.js:1:1")
	d.Load(1, code+0x10, 0x10, "JS:*slow /a.js:5:1")
	d.Load(1, code+0x20, 0x10, "Builtin:Add")
	for range 300 {
		r.HitFor(1e6, 2, pid, code)
	}
	for range slow {
		r.HitFor(1e6, 3, pid, code+0x20, code+0x11)
	}
	r.Task(perfdata.RecordExit, testkit.At(4), perfdata.Task{PID: pid, TID: pid})
	return r.Save()
}

func TestDiffGate(t *testing.T) {
	dir := t.TempDir()
	pack, markdown := filepath.Join(dir, "a.jitpack"), filepath.Join(dir, "diff.md")
	if status, _, stderr := runTool(nil, "convert", finishedRun(t, 100), "-o", pack); status != 0 {
		t.Fatal(stderr)
	}
	unfinished, _ := toolFiles(t)
	names := strings.NewReplacer("FAST", pack, "ALSO", finishedRun(t, 110), "SLOW", finishedRun(t, 400),
		"OPEN", unfinished.Save(), "MD", markdown)
	for line, want := range map[string]struct {
		status int
		text   string
	}{
		"FAST SLOW":                                {0, "Where +300 ms 100 ms 400 ms slow"},
		"FAST SLOW --program-only=false":           {0, "Where +300 ms 100 ms 400 ms Add"},
		"FAST SLOW --by share --sort total":        {0, "+32.1% 25.0% 57.1% slow"},
		"FAST SLOW --fail-above 70% -o MD":         {3, "slow: 100 ms to 400 ms (+75.0% of the whole)"},
		"FAST SLOW --fail-above 80":                {0, "No regression"},
		"FAST ALSO --fail-above 0":                 {0, "No regression"},
		"FAST OPEN --fail-above 100":               {0, "warning[shares-only]"},
		"--before FAST --before ALSO --after SLOW": {0, "+295 ms 105 ms 400 ms slow"},
		"--before FAST --before FAST --after SLOW": {2, "twice"},
		"--before FAST ALSO --after SLOW":          {2, "neither side"},
		"--before FAST":                            {2, "one --after"},
		"FAST":                                     {2, "two recordings"},
		"FAST SLOW --fail-above NaN":               {2, "percentage"},
		"FAST SLOW --fail-above=":                  {2, "percentage"},
		"FAST SLOW --by speed":                     {2, "time or share"},
		"FAST SLOW -o diff.txt":                    {2, ".html or .md"},
	} {
		args := []string{"diff"}
		for word := range strings.FieldsSeq(line) {
			args = append(args, names.Replace(word))
		}
		status, stdout, stderr := runTool(nil, args...)
		if status != want.status || !strings.Contains(strings.Join(strings.Fields(stdout+stderr), " "), want.text) {
			t.Errorf("%s: status %d, want %+v in:\n%s%s", line, status, want, stdout, stderr)
		}
	}
	if text, _ := os.ReadFile(markdown); !strings.Contains(string(text), "| +300 ms | 100 ms | 400 ms | `slow` |") {
		t.Errorf("a failed gate wrote %q", text)
	}
}

func TestDiffJSON(t *testing.T) {
	status, stdout, _ := runTool(nil, "diff", finishedRun(t, 200), finishedRun(t, 700), "--json", "--fail-above=10%")
	type values struct{ Self, Total float32 }
	type function struct {
		Function, File string
		Before, After  values
		Significant    bool
	}
	var got struct {
		By, Unit      string
		Before, After values
		Gate          struct{ Failed bool }
		Functions     []function
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	want := [2]function{
		{"slow", "/a.js", values{0.2, 0.2}, values{0.7, 0.7}, true},
		{"steady", "/a.js", values{0.3, 0.3}, values{0.3, 0.3}, false},
	}
	if status != 3 || !got.Gate.Failed || got.By != "time" || got.Unit != "seconds" || got.Before.Total != 0.5 ||
		got.After.Total != 1 || len(got.Functions) != 2 || [2]function(got.Functions) != want {
		t.Errorf("status %d: %s", status, stdout)
	}
}
