//go:build linux

package jitlog_test

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

var (
	goExample = recipe{
		name: "go-example", tool: "go", env: []string{"CGO_ENABLED=0"}, args: []string{"./examples/tinyjit"},
	}
	cExample = cc("c-example", "gcc", "-std=c99", "-fno-omit-frame-pointer",
		harness.Root("examples", "c", "tinyjit.c"))
)

// mostly fails unless nearly all of enough samples are good. A frame pointer misses a caller in a prologue.
func mostly(t *testing.T, what string, good, all int) {
	t.Helper()
	if all < 20 || good*100 < all*95 {
		t.Errorf("%s: %d of %d samples in hot_leaf", what, good, all)
	}
}

func onlyDump(t *testing.T, s *harness.Session) string {
	dumps, _ := filepath.Glob(s.Path("jit-*.dump"))
	if len(dumps) != 1 {
		t.Fatalf("the dumps are %q", dumps)
	}
	return dumps[0]
}

func TestExamplesInJitscopeAndPerf(t *testing.T) {
	forEach(t, []recipe{goExample, cExample}, func(t *testing.T, r recipe) {
		for name, c := range map[string]struct{ stacks, flag []string }{
			"frame pointers":             {stacks: []string{"-g"}},
			"stack copies without table": {stacks: []string{"--call-graph", "dwarf,2048"}},
			"frameless": {
				stacks: []string{"--call-graph", "dwarf,2048"}, flag: []string{"-frameless"},
			},
		} {
			command := append(r.build(t), c.flag...)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := harness.NewSession(t)
				s.Env = []string{"JITDUMPDIR=" + s.Dir, "JITLOG="}
				recording := s.Perf(slices.Concat(c.stacks, []string{"-F", "999", "--"}, command)...)
				dump := onlyDump(t, s)
				passesCheck(t, s, dump)
				records := sound(t, dump)
				checkStacks(t, s.Convert(recording), records[len(records)-1].Time)
				// perf cannot step out of Go code with a stack copy: it has no .eh_frame.
				root := "main"
				if r.tool == "go" && len(c.stacks) > 1 {
					root = "tinyjit.enter"
				}
				checkPerf(t, s, recording, root)
			})
		}
	})
}

// checkStacks checks the names and lines of the samples before and after the move.
func checkStacks(t *testing.T, samples []harness.Sample, moved uint64) {
	sources := map[string][]string{}
	lineOf := func(f harness.Frame) string {
		if f.File == "" || f.Line == 0 {
			return ""
		}
		if sources[f.File] == nil {
			sources[f.File] = strings.Split(strings.ToLower(read(t, f.File)), "\n")
		}
		return strings.NewReplacer("do(", "", ",", "").Replace(sources[f.File][f.Line-1])
	}
	good, all := map[bool]int{}, map[bool]int{}
	for _, sample := range samples {
		i := slices.IndexFunc(sample.Frames, func(f harness.Frame) bool { return f.Kind != "kernel" })
		if i < 0 {
			continue
		}
		frames, after := sample.Frames[i:], sample.Time > moved
		if frames[0].Symbol != "hot_leaf" {
			continue
		}
		all[after]++
		inLoop := slices.ContainsFunc([]string{
			"mul 1103515245", "add 12345", "mix 29", "again", "end",
		}, func(s string) bool {
			return strings.HasPrefix(strings.TrimSpace(lineOf(frames[0])), s)
		})
		if sample.Holds("hot_leaf", "middle_step", "outer_loop", "main") && !sample.Truncated && inLoop &&
			strings.Contains(lineOf(frames[1]), "call hot_leaf") &&
			strings.Contains(lineOf(frames[2]), "call middle_step") {
			good[after]++
		}
	}
	mostly(t, "whole stacks with the right lines before the move", good[false], all[false])
	mostly(t, "whole stacks with the right lines after the move", good[true], all[true])
}

func checkPerf(t *testing.T, s *harness.Session, recording, root string) {
	s.Run("perf", "inject", "--jit", "-i", recording, "-o", "injected.data")
	out, _ := s.Run("perf", "script", "-i", "injected.data", "-F", "ip,sym", "--no-inline")
	good, all := 0, 0
	for stack := range strings.SplitSeq(out, "\n\n") {
		var names []string
		for line := range strings.Lines(stack) {
			if fields := strings.Fields(line); len(fields) > 1 && !strings.HasPrefix(fields[0], "ffff") {
				names = append(names, fields[1])
			}
		}
		if len(names) > 0 && (names[0] == "hot_leaf" || names[0] == "[unknown]") {
			all++
		}
		if callers, ok := strings.CutPrefix(strings.Join(names, " "), "hot_leaf middle_step outer_loop "); ok &&
			strings.Contains(callers, root) {
			good++
		}
	}
	mostly(t, "whole stacks in perf", good, all)
}

func TestExamplesOnARM64(t *testing.T) {
	goARM := goExample.onARM64()
	goARM.name += "-arm64"
	forEach(t, []recipe{
		goARM, cc("c-example-arm64", "aarch64-linux-gnu-gcc", "-static", "examples/c/tinyjit.c").onARM64(),
	}, func(t *testing.T, r recipe) {
		for _, flag := range []string{"", "-frameless"} {
			command := append(r.build(t), strings.Fields(flag)...)
			t.Run(cmp.Or(flag, "frame pointers"), func(t *testing.T) {
				t.Parallel()
				s := harness.NewSession(t)
				s.Env = []string{"JITDUMPDIR=" + s.Dir, "JITLOG="}
				_, complaints := s.Run(command[0], command[1:]...)
				expect(t, "standard error", complaints, "")
				dump := onlyDump(t, s)
				passesCheck(t, s, dump)
				var names []string
				for _, r := range sound(t, dump) {
					if r.Load.Name != "" || r.Move.Size > 0 {
						names = append(names, cmp.Or(r.Load.Name, "moved"))
					}
				}
				expect(t, "events", strings.Join(names, " "),
					"hot_leaf middle_step outer_loop "+map[string]string{"": "moved", "-frameless": "hot_leaf"}[flag])
			})
		}
	})
}
