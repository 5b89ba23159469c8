// Package tools_test runs annotate, diff, perfmap, inspect and check on real runtimes' files.
package tools_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

func only(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	return paths[0]
}

// check returns the kinds of fault in a file, such as "error[cut-off] warning[line-bias]", and the whole report.
func check(t *testing.T, s *harness.Session, path string) (kinds, report string) {
	t.Helper()
	out, err := s.Command(harness.Jitscope, "check", path).Output()
	kinds = strings.Join(
		slices.Compact(regexp.MustCompile(`(?m)^(error|warning)\[\S+\]`).FindAllString(string(out), -1)), " ")
	var exit *exec.ExitError
	if failed := errors.As(err, &exit) && exit.ExitCode() == 1; failed != strings.Contains(kinds, "error") ||
		!failed && err != nil {
		t.Fatalf("%v after:\n%s", err, out)
	}
	return kinds, string(out)
}

func TestCheckNode(t *testing.T) {
	for program, want := range map[string]string{
		"node20/bin/node": "error[garbled-file-name] warning[line-bias]",
		"node26/bin/node": "warning[line-bias]",
	} {
		s, node := harness.NewSession(t), harness.Need(t, program)
		s.Run(node, "--perf-prof", harness.Workload("primes.js"), "300")
		if kinds, report := check(t, s, only(t, s.Path("jit-*.dump"))); kinds != want {
			t.Errorf("%s: want %s in:\n%s", program, want, report)
		}
	}
}

func TestCheckDotnet(t *testing.T) {
	dotnet := harness.Need(t, "dotnet/lib/dotnet/dotnet")
	// The SDK's compiler is a .NET program that needs no building.
	program := only(t, filepath.Join(filepath.Dir(dotnet), "sdk/*/Roslyn/bincore/csc.dll"))
	const fix = "DOTNET_PerfMapStubGranularity=2"
	for _, fixed := range []bool{false, true} {
		s := harness.NewSession(t)
		s.Env = []string{"DOTNET_PerfMapEnabled=1", "DOTNET_PerfMapJitDumpPath=" + s.Dir}
		if fixed {
			s.Env = append(s.Env, fix)
		}
		s.Run(dotnet, program, "-version")
		kinds, report := check(t, s, only(t, s.Path("jit-*.dump")))
		if fixed && strings.Contains(kinds, "error") ||
			!fixed && (kinds != "error[cut-off]" || !strings.Contains(report, fix)) {
			t.Errorf("with %v:\n%s", s.Env, report)
		}
	}
}

func TestCheckForkingCPython(t *testing.T) {
	s := harness.NewSession(t)
	s.Env = []string{"PYTHON_PERF_JIT_SUPPORT=1"}
	var reports []string
	// How much is written twice depends on how full the buffer is at the fork, and can be less than a record.
	for _, functions := range []string{"0", "3", "6"} {
		out, _ := s.Run(harness.Need(t, "py313/bin/python"), harness.Workload("forks.py"), functions)
		var dumps []string
		for pid := range strings.FieldsSeq(out) {
			dumps = append(dumps, fmt.Sprintf("/tmp/jit-%s.dump", pid))
			defer os.Remove(dumps[len(dumps)-1])
		}
		kinds, report := check(t, s, dumps[0])
		if strings.Contains(kinds, "error[damaged]") && strings.Contains(report, "after a fork") {
			return
		}
		reports = append(reports, report)
	}
	t.Errorf("no report names the fork:\n%s", strings.Join(reports, "\n"))
}

func TestPerfmapAgreesWithNodesOwnMap(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Need(t, "node"), "--perf-prof", "--perf-basic-prof", harness.Workload("primes.js"), "300")
	dump := only(t, s.Path("jit-*.dump"))
	ownPath := "/tmp/perf-" + strings.Trim(filepath.Base(dump), "jit-.dump") + ".map"
	defer os.Remove(ownPath)
	own, err := os.ReadFile(ownPath)
	if err != nil {
		t.Fatal(err)
	}
	printed, _ := s.Run(harness.Jitscope, "perfmap", dump)
	listed, _ := s.Run(harness.Jitscope, "inspect", "--json", dump)
	if lines, loads := strings.Count(printed, "\n"), strings.Count(listed, `"type":"LOAD"`); lines != loads ||
		loads < 1000 {
		t.Errorf("%d lines for %d loads", lines, loads)
	}
	compiled := regexp.MustCompile(`(?m)^\w+ \w+ JS:[*^]\w+ /.*primes\.js.*$`).FindAllString(string(own), -1)
	for _, line := range compiled {
		// The dump's size leaves out the tables that follow the code.
		f := strings.SplitN(line, " ", 3)
		if !regexp.MustCompile(`(?m)^` + f[0] + ` \w+ ` + regexp.QuoteMeta(f[2]) + `$`).MatchString(printed) {
			t.Errorf("%s is missing", line)
		}
	}
	if kinds, report := check(t, s, ownPath); len(compiled) == 0 || strings.Contains(kinds, "error") {
		t.Errorf("Node's map has %d compiled functions:\n%s", len(compiled), report)
	}
}
