package convert_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

type counts struct{ self, total int }

// foldedCounts adds up each function's samples over all threads.
func foldedCounts(t *testing.T, path string) map[string]counts {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]counts{}
	for line := range strings.Lines(string(content)) {
		at := strings.LastIndex(line, " ")
		n, _ := strconv.Atoi(strings.TrimSpace(line[at:]))
		frames := strings.Split(line[:at], ";")[1:]
		for _, name := range slices.Compact(slices.Sorted(slices.Values(frames))) {
			c := all[name]
			c.total += n
			if name == frames[len(frames)-1] {
				c.self += n
			}
			all[name] = c
		}
	}
	return all
}

func expectCounts(t *testing.T, got, want map[string]counts) {
	t.Helper()
	if want["isPrime"].self == 0 {
		t.Fatal("the folded stacks have no sample in isPrime")
	}
	if maps.Equal(got, want) {
		return
	}
	t.Errorf("%d functions, and %d in the folded stacks", len(got), len(want))
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s: %+v, and %+v in the folded stacks", name, got[name], want[name])
		}
	}
}

func TestViewersCountAsTheFoldedStacksDo(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Jitscope, "convert", recordNode(t, s), "-o", "p.folded", "-o", "p.pb.gz", "-o", "p.json.gz")
	want := foldedCounts(t, s.Path("p.folded"))
	t.Run("pprof", func(t *testing.T) { expectCounts(t, pprofCounts(t, s), want) })
	t.Run("Firefox Profiler", func(t *testing.T) { expectCounts(t, firefoxCounts(t, s), want) })
}

func pprofCounts(t *testing.T, s *harness.Session) map[string]counts {
	// Not through the session, whose empty home would have Go build pprof again.
	out, err := exec.Command("go", "tool", "pprof", "-top", "-sample_index=samples", "-nodecount=0",
		"-nodefraction=0", s.Path("p.pb.gz")).Output()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]counts{}
	for _, row := range regexp.MustCompile(`(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*?)( \((partial-)?inline\))?$`).FindAllStringSubmatch(string(out), -1) {
		self, _ := strconv.Atoi(row[1])
		total, _ := strconv.Atoi(row[2])
		all[row[3]] = counts{self, total}
	}
	return all
}

func firefoxCounts(t *testing.T, s *harness.Session) map[string]counts {
	node, cli := harness.Need(t, "node26/bin/node"), harness.Need(t, "profiler-cli/node_modules/.bin/profiler-cli")
	sockets, err := os.MkdirTemp("", "pcli") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	s.Env = append(s.Env, "PROFILER_CLI_NO_SYMBOLICATE=1", "PROFILER_CLI_SESSION_DIR="+sockets)
	t.Cleanup(func() {
		_ = s.Command(node, cli, "stop", "t").Run()
		_ = os.RemoveAll(sockets)
	})
	// On a busy machine, load gives up waiting for a daemon that starts all the same.
	loaded, _ := s.Command(node, cli, "load", "p.json.gz", "--session", "t").CombinedOutput()
	for tries := 0; s.Command(node, cli, "profile", "info", "--session", "t").Run() != nil; tries++ {
		if tries == 60 {
			t.Fatalf("the profile does not load: %s", loaded)
		}
		time.Sleep(500 * time.Millisecond)
	}
	var profile struct{ Threads []struct{} }
	unpacked, _ := s.Run("gzip", "-dc", "p.json.gz")
	if err := json.Unmarshal([]byte(unpacked), &profile); err != nil {
		t.Fatal(err)
	}
	all := map[string]counts{}
	for thread := range profile.Threads {
		out, _ := s.Run(node, cli, "thread", "functions", "--thread", "t-"+strconv.Itoa(thread), "--limit", "100000",
			"--json", "--session", "t")
		var reply struct {
			Functions []struct {
				Name                      string
				SelfSamples, TotalSamples int
			}
		}
		if err := json.Unmarshal([]byte(out), &reply); err != nil {
			t.Fatalf("%v in %s", err, out)
		}
		for _, f := range reply.Functions {
			all[f.Name] = counts{all[f.Name].self + f.SelfSamples, all[f.Name].total + f.TotalSamples}
		}
	}
	return all
}
