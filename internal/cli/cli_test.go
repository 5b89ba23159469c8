package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/testkit"
)

func TestStatusAndStreams(t *testing.T) {
	r := testkit.New(t)
	r.Runtime().Load(1, testkit.Code, 0x10, "JS:*hot\x1b[2J /app.js:3:1")
	r.Hit(2, testkit.PID, testkit.Code)
	r.Lost(testkit.At(3), 7)
	path := r.Save()
	recording, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	out := filepath.Join(r.Dir, "out")
	for line, want := range map[string]struct {
		status         int
		stdout, stderr string
	}{
		"--version":      {0, "jitscope ", ""},
		"convert --help": {0, "--split-tiers", ""},
		"convert REC": {
			0, `100.0%  100.0%  hot\x1b[2J  /app.js:3`, "warning[lost-samples]",
		},
		"convert REC --quiet":                       {0, "", "warning[lost-samples]"},
		"convert - -o - --format folded":            {0, "vm;hot", "By tier:    100.0% turbofan"},
		"convert REC -o OUT.json.gz -o OUT.folded":  {0, "Wrote", "fix:"},
		"convert REC -o OUT --format pprof":         {0, "Wrote", "fix:"},
		"convert OUT.missing":                       {1, "", "out.missing: no such file"},
		"convert REC -o OUT/nowhere/profile.folded": {1, "", "there is no folder"},
		"convert REC --event cycles":                {1, "", "only cpu-clock"},
		"convert REC -o OUT.svg":                    {2, "", "--format"},
		"convert REC -o -":                          {2, "", "--format"},
		"convert REC --pid x":                       {2, "", "--pid"},
		"convert REC REC":                           {2, "", "convert --help"},
		"convert REC --json":                        {0, `"program":[{"function":"hot\u001b[2J",`, "warning"},
		"convert REC --json -o - --format folded":   {2, "", "both need standard output"},
		"convert REC -o - --format markdown":        {0, "| 100.0% | 100.0% | `hot", "warning"},
		"convert REC --top -1":                      {2, "", "0 for all"},
		"convert REC --sort name":                   {2, "", "self or total"},
		"convert REC --thread vm --program-only":    {0, "0.0% outside it", "warning"},
		"convert REC --thread other":                {1, "", "its threads are vm"},
		"convert REC --from 2.5":                    {1, "", "from 2.5s on"},
		"convert REC --from 2s --to 1s":             {2, "", "must come after"},
		"convert REC --to soon":                     {2, "", "such as 1.5s"},
		"inject -i REC -o OUT --from 1s":            {2, "", "inject has no --from"},
		"covert":                                    {2, "", "convert"},
	} {
		_ = os.Remove(out)
		var stdout, stderr bytes.Buffer
		args := strings.Fields(line)
		for i := range args {
			args[i] = strings.NewReplacer("REC", path, "OUT", out).Replace(args[i])
		}
		status := Main(args, bytes.NewReader(recording), &stdout, &stderr)
		holds := func(got *bytes.Buffer, want string) bool {
			return strings.Contains(got.String(), want) && (want == "") == (got.Len() == 0) &&
				!strings.Contains(got.String(), "\x1b")
		}
		if status != want.status || !holds(&stdout, want.stdout) || !holds(&stderr, want.stderr) {
			t.Errorf("%s: status %d\nstdout: %s\nstderr: %s", line, status, &stdout, &stderr)
		}
	}
}
