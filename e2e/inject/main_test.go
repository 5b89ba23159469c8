// Package inject_test has perf, binutils and LLVM read what jitscope inject writes.
package inject_test

import (
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

// A session is a folder with a recording.
type session struct {
	*harness.Session
	t testing.TB
}

func newSession(t testing.TB) session { return session{harness.NewSession(t), t} }

func testdata(name string) string { return harness.Root("e2e", "inject", "testdata", name) }

// sh runs a script in which jitscope, perf, node and primes are variables.
func (s session) sh(script string) (stdout, stderr string) {
	s.t.Helper()
	s.Env = append(s.Env, "jitscope="+harness.Jitscope, "perf="+harness.Need(s.t, "perf"),
		"node="+harness.Need(s.t, "node"),
		"primes="+harness.Workload("primes.js"))
	return s.Run("bash", "-eo", "pipefail", "-c", script)
}

func (s session) perf(args ...string) string {
	s.t.Helper()
	out, _ := s.Run(harness.Need(s.t, "perf"), args...)
	return out
}

func (s session) inject(flags ...string) (warnings string) {
	s.t.Helper()
	_, warnings = s.Run(harness.Jitscope, append([]string{
		"inject", "-q", "--jit", "-i", "perf.data", "-o", "ours.data",
	}, flags...)...)
	return warnings
}

func (s session) objects() []string {
	paths, _ := filepath.Glob(s.Path("jitscope-*.so"))
	return paths
}

// tidyTmp removes, when the test ends, what the recorded processes and perf inject leave in /tmp.
func (s session) tidyTmp() {
	events := s.perf("script", "-i", "perf.data", "--show-mmap-events", "-F", "pid", "-G", "--max-stack", "0")
	for _, match := range regexp.MustCompile(`/tmp/jit-(\d+)\.dump`).FindAllStringSubmatch(events, -1) {
		s.t.Cleanup(func() {
			litter, _ := filepath.Glob("/tmp/jitted-" + match[1] + "-*.so")
			for _, path := range append(litter, match[0], "/tmp/perf-"+match[1]+".map") {
				_ = os.Remove(path)
			}
		})
	}
}

// A frame is as perf script prints it.
type frame struct{ symbol, file string }

func (f frame) isJIT() bool { return strings.HasPrefix(filepath.Base(f.file), "jit") }

var scriptFlags = []string{"-F", "tid,ip,sym,dso", "--no-inline"}

func (s session) script(recording string) [][]frame {
	s.t.Helper()
	return parseScript(s.perf(append([]string{"script", "-i", recording}, scriptFlags...)...))
}

var frameLine = regexp.MustCompile(`^\t *[0-9a-f]+ (.*) \((.*?)\)\n`)

func parseScript(text string) (stacks [][]frame) {
	for line := range strings.Lines(text) {
		if m := frameLine.FindStringSubmatch(line); m != nil {
			stacks[len(stacks)-1] = append(stacks[len(stacks)-1], frame{m[1], m[2]})
		} else if line != "\n" {
			stacks = append(stacks, nil)
		}
	}
	return stacks
}

func jitNames(stack []frame) (names []string) {
	for _, f := range stack {
		if f.isJIT() {
			names = append(names, f.symbol)
		}
	}
	return names
}
