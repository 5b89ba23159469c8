//go:build linux

package jitlog_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

// tidySession has a temporary folder that must be empty in the end.
func tidySession(t *testing.T) *harness.Session {
	s, tmp := harness.NewSession(t), t.TempDir()
	s.Env = []string{"TMPDIR=" + tmp, "JITLOG=", "JITDUMPDIR="}
	t.Cleanup(func() {
		if left, _ := os.ReadDir(tmp); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return s
}

func TestDemo(t *testing.T) {
	t.Parallel()
	s := tidySession(t)
	s.Env = append(s.Env, "PATH=")
	out, _ := s.Run(harness.Jitscope, "demo", "-o", "p.html", "-o", "p.jsonl", "-o", "p.jitpack")
	contains(t, out, "jitscope demo\n", "hot_leaf", "demo.tiny", "baseline", "optimized")
	samples := s.ReadSamples(s.Path("p.jsonl"))
	mostly(t, "whole stacks", harness.CountHolding(samples, "hot_leaf", "middle_step", "outer_loop", "main.main"),
		harness.CountHolding(samples, "hot_leaf"))
	out, _ = s.Run(harness.Jitscope, "annotate", "p.jitpack", "hot_leaf")
	contains(t, out, "mul 1103515245", "ret", "inlined into middle_step")
}

func TestDemoWhereItCannotSample(t *testing.T) {
	t.Parallel()
	// QEMU offers its guest no perf_event_open.
	qemu := harness.Need(t, map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}[runtime.GOARCH])
	s := tidySession(t)
	out, errOut := s.Run(qemu, harness.Jitscope, "demo")
	contains(t, errOut, "perf_event_open", "embedded recording")
	contains(t, out, "embedded recording", "hot_leaf", "Wrote profile.html")
	files, _ := filepath.Glob(s.Path("*"))
	expect(t, "files", len(files), 1)
}

func TestRecordSwitchesTheLibraryOn(t *testing.T) {
	s := tidySession(t)
	const script = "open 0 0 x x\nfunc 0 x66 16 x90 x 0\nload 0 0\n"
	out, _ := s.Run(harness.Jitscope, "record", "-q", "-o", "p.folded", "--", "sh", "-c", `printf "$1" | "$0"`,
		cDriver.build(t)[0], script)
	expect(t, "answers", out, "ok true\nok \nok \n")
}
