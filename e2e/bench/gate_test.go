package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

var comparisons = flag.Int("comparisons", 20, "how many times BenchmarkGate compares each program")

// BenchmarkGate counts how often a 10% gate fails, with three runs a side: for an
// unchanged program, and for one in which a function does 30% of the whole work more.
// With -artifacts it keeps the packs.
func BenchmarkGate(b *testing.B) {
	workload := func(name string) string { return harness.Root("e2e", "bench", "workloads", name) }
	heading("Runtime", "Comparisons", "Failed, unchanged", "Failed, slower")
	for _, runtime := range []struct {
		name    string
		command func(*testing.B, *harness.Session) []string
	}{
		{"Node", func(b *testing.B, _ *harness.Session) []string {
			return []string{harness.Need(b, "node"), workload("stages.js")}
		}},
		{"Python", func(b *testing.B, _ *harness.Session) []string {
			return []string{harness.Need(b, "py313/bin/python"), workload("stages.py")}
		}},
		{"Java", func(b *testing.B, s *harness.Session) []string {
			s.Run(harness.Need(b, "javac"), "-d", ".", workload("Stages.java"))
			return []string{harness.Need(b, "java"), "Stages"}
		}},
	} {
		b.Run(runtime.name, func(b *testing.B) {
			s := harness.NewSession(b)
			s.Dir = b.ArtifactDir()
			command := runtime.command(b, s)
			var alarms, caught int
			for comparison := range *comparisons {
				recordInTurns(s, comparison, command)
				alarms += gateFailures(b, s, comparison, "same")
				caught += gateFailures(b, s, comparison, "slow")
			}
			row(runtime.name, fmt.Sprint(*comparisons), fmt.Sprint(alarms), fmt.Sprint(caught))
			if 20*alarms > *comparisons || 20*caught < 19**comparisons {
				b.Errorf("%d false alarms and %d regressions caught: more than one in 20 is wrong", alarms, caught)
			}
		})
	}
}

const runsASide = 3

func packName(comparison int, side string, run int) string {
	return fmt.Sprintf("%d-%s%d.jitpack", comparison, side, run)
}

// recordInTurns records each side anew. The workloads make 80 rounds besides those of their argument.
func recordInTurns(s *harness.Session, comparison int, command []string) {
	for run := range runsASide {
		for side, rounds := range map[string]string{"base": "20", "same": "20", "slow": "50"} {
			flags := []string{"record", "-q", "-o", packName(comparison, side, run), "--"}
			s.Run(harness.Jitscope, slices.Concat(flags, command, []string{rounds})...)
		}
	}
}

// gateFailures returns 1 if a side fails the gate, and otherwise 0.
func gateFailures(b *testing.B, s *harness.Session, comparison int, side string) int {
	args := []string{"diff", "--fail-above", "10%"}
	for run := range runsASide {
		args = append(args, "--before", packName(comparison, "base", run), "--after", packName(comparison, side, run))
	}
	out, err := s.Command(harness.Jitscope, args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 3 {
		return 1
	}
	if err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return 0
}
