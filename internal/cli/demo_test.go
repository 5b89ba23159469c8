package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/cli/demo"
)

func TestEmbeddedDemo(t *testing.T) {
	dir := t.TempDir()
	write := outputFlags{paths: []string{filepath.Join(dir, "demo.json")}}
	outputs, err := write.plan()
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	cmd := newDemo()
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	cmd.SetContext(t.Context())
	if err := showEmbedded(cmd, errors.New("no reason"), dir, readFlags{}, outputs); err != nil {
		t.Fatal(err)
	}
	const want = "The demo cannot record here: no reason\nIt shows an embedded recording of a similar JIT instead.\n\n"
	if stderr.String() != want {
		t.Errorf("standard error has %q", stderr.String())
	}
	profile, _ := os.ReadFile(write.paths[0])
	if !strings.HasPrefix(stdout.String(), embeddedTitle) || !bytes.Contains(profile, []byte(embeddedTitle)) {
		t.Errorf("the summary or the profile lacks the label:\n%s", stdout.String())
	}
}

// Both recordings must read anywhere, and their lines must fit the sources as they are now.
// If they do not, run examples/recording/regenerate.
func TestShippedRecordings(t *testing.T) {
	embedded, err := demo.WriteRecording(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir("../..")
	for recording, source := range map[string]string{
		embedded:                       filepath.Join(embedded, "../examples/c/tinyjit.c"),
		"examples/recording/perf.data": "examples/c/tinyjit.c",
	} {
		var stdout, stderr bytes.Buffer
		if status := Main([]string{
			"convert", recording, "-q", "-o", "-", "--format", "jsonl",
		}, nil, &stdout, &stderr); status != 0 || stderr.Len() > 0 {
			t.Fatalf("%s: status %d\n%s", recording, status, stderr.String())
		}
		text, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		lines, all, whole := strings.Split(strings.ToLower(string(text)), "\n"), 0, 0
		for line := range bytes.Lines(stdout.Bytes()) {
			var sample struct {
				Frames []struct {
					Symbol string
					Line   int
				}
			}
			if err := json.Unmarshal(line, &sample); err != nil {
				t.Fatal(err)
			}
			if f := sample.Frames; len(f) > 0 && f[0].Symbol == "hot_leaf" {
				all++
				if len(f) > 3 && f[2].Symbol == "outer_loop" && strings.Contains(lines[f[1].Line-1], " hot_leaf") {
					whole++
				}
			}
		}
		if all < 100 || whole < all*95/100 {
			t.Errorf("%s: %d of %d samples in hot_leaf have whole stacks and lines that fit %s",
				recording, whole, all, source)
		}
	}
}
