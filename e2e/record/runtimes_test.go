//go:build linux

package record_test

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestNodeBehindAScriptIsSetUpAndTidiedAway(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Env = []string{"NODE_OPTIONS=--max-old-space-size=99"}
	s.check(os.WriteFile(s.Path("isolate-0x1-1-v8.log"), nil, 0o600))
	stdout, _ := s.Run(harness.Jitscope, "record", "--jit-logs", "-o", out, "--", "sh", "-c",
		`echo "$NODE_OPTIONS"; "$0" "$1" 400; true`,
		harness.Need(t, "node"), harness.Workload("busy.js"))
	s.wantText(stdout, "--max-old-space-size=99", "hot\n")
	s.wantStacks(s.samples(), "grind", "outer")
	s.wantLeft(s.samples(), out, "isolate-0x1-1-v8.log")
}

func TestFilesThatTheUserAskedForStay(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	samples, _ := s.record("--", harness.Need(t, "node"), "--perf-prof", "--no-logfile-per-isolate",
		harness.Workload("busy.js"), "300")
	s.wantLeft(samples, out, "v8.log", "jit-PID.dump")
}

func TestNodeInAFolderThatTakesNoFiles(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	run := func(command ...string) string {
		cmd := s.Command(harness.Jitscope,
			append([]string{"record", "--no-read-memory", "-o", s.Path(out), "--"}, command...)...)
		var stdout strings.Builder
		cmd.Dir, cmd.Stdout = "/proc", &stdout
		status, stderr := s.outcome(cmd)
		if status != 0 || stdout.String() != "hot\n" {
			t.Errorf("status %d, output %q: %s", status, &stdout, stderr)
		}
		return stderr
	}
	node, script := harness.Need(t, "node26/bin/node"), harness.Workload("busy.js")
	run(node, script, "300")
	s.wantStacks(s.samples(), "grind", "outer")
	s.wantLeft(s.samples(), out)
	s.wantText(run("env", node, script, "300"), "runtime-not-set-up", "working folder")
}

func TestNoRuntimeSetup(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	samples, stderr := s.record("--no-runtime-setup", "--no-read-memory", "--",
		harness.Need(t, "node"), harness.Workload("busy.js"), "300")
	if n := harness.CountHolding(samples, "grind"); n > 0 {
		t.Errorf("%d samples are named", n)
	}
	s.wantText(stderr, "--perf-prof")
}

func TestCtrlCOnABusyNodeProgram(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	cmd := s.startHot(harness.Jitscope, "record", "-o", out, "--", harness.Need(t, "node"),
		harness.Workload("busy.js"), "1e6")
	s.check(syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
	s.wantStacks(s.samples(), "grind", "outer")
	s.wantLeft(s.samples(), out)
}

func TestForkedPythonWorkers(t *testing.T) {
	t.Parallel()
	for _, python := range []string{"py312", "py314"} {
		t.Run(python, func(t *testing.T) {
			s := newSession(t)
			samples, _ := s.record("--", harness.Need(t, python+"/bin/python"), harness.Workload("workers.py"), "200")
			named := map[int]int{}
			for _, sample := range samples {
				if sample.Holds("py::churn", "py::worker", "py::main") {
					named[sample.PID]++
				}
			}
			for pid, n := range named {
				if n < enough {
					delete(named, pid)
				}
			}
			if len(named) != 2 {
				t.Errorf("the workers with whole stacks are %v", named)
			}
			s.wantLeft(samples, out)
		})
	}
}

func TestJuliaLeavesNothingAtHome(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	samples, _ := s.record("--", harness.Need(t, "julia/bin/julia"), "--startup-file=no", "-e",
		"@noinline grind(x) = (for i in 1:3*10^8; x = xor(x, x >> 7) * 31 + i; end; x); grind(1)")
	s.wantStacks(samples, "julia_grind")
	if left := slices.DeleteFunc(s.left(samples), func(name string) bool { return name == ".julia" }); len(left) != 1 {
		t.Errorf("the files left are %v", left)
	}
}

func TestJVMBehindAScriptIsNamedAfterSIGTERM(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	cmd := s.startHot(harness.Jitscope, "record", "-o", out, "sh", "-c", `"$0" "$1"; true`, harness.Need(t, "java"),
		harness.Workload("Busy.java"))
	s.check(cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	s.wantStacks(s.samples(), "Busy.")
	s.wantLeft(s.samples(), out)
}

func TestStackModes(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	spin := s.buildSpin()
	for mode, whole := range map[string]bool{"auto": true, "dwarf": true, "fp": false} {
		samples, _ := s.record("--stacks", mode, "--", spin, "2", "60")
		s.wantStacks(samples, "grind")
		leaves, rooted := harness.CountHolding(samples, "grind"), harness.CountHolding(samples, "grind",
			"descend", "descend", "run")
		if whole != (rooted > leaves*9/10) {
			t.Errorf("with --stacks %s, %d of %d stacks are whole", mode, rooted, leaves)
		}
	}
}

func TestPerfReadsTheRecording(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"auto", "fp"} {
		t.Run(mode, func(t *testing.T) {
			s := newSession(t)
			samples, _ := s.record("--jit-logs", "--stacks", mode, "-o", "run.data", "--", harness.Need(t, "node"),
				harness.Workload("busy.js"), "300")
			lines, stderr := s.Run(harness.Need(t, "perf"), "script", "-i", "run.data", "-G", "-F", "pid,ip,sym")
			if n := strings.Count(lines, "\n"); n != len(samples) || stderr != "" {
				t.Errorf("perf lists %d samples of %d, and says %q", n, len(samples), stderr)
			}
			if n := strings.Count(lines, "busy.js"); n < enough {
				t.Errorf("perf names %d samples after the script", n)
			}
			s.wantLeft(samples, out, "run.data", "run.data.files", "jit-PID.dump", "/tmp/perf-PID.map")
			s.wantStacks(s.Convert("run.data"), "grind", "outer")
			// A sample's stack copy alone is 64 KB in the kernel's buffer.
			if info, err := os.Stat(s.Path("run.data")); err != nil || info.Size() > int64(len(samples))*2048 {
				t.Errorf("the recording is too large for %d samples: %v, %v", len(samples), info, err)
			}
		})
	}
}

func TestOtherRuntimesAreSetUpAndTidiedAway(t *testing.T) {
	t.Parallel()
	for program, test := range map[string]struct {
		function string
		args     []string
	}{
		"php": {"JIT$grind", []string{
			"-d", "opcache.enable_cli=1", "-d", "opcache.jit_buffer_size=8M", "-d", "opcache.jit=function",
			"-d", "opcache.file_update_protection=0", "grind.php"}},
		"erl": {
			"lists:seq", []string{
				"-noshell", "-eval", "[length(lists:seq(1, 50000)) || _ <- lists:seq(1, 2000)], halt().",
			},
		},
	} {
		t.Run(program, func(t *testing.T) {
			s := newSession(t)
			source := "<?php function grind($x) { for ($i = 0; $i < 1e8; " +
				"$i++) $x = ($x * 31 + $i) & 0xffff; return $x; } grind(1);"
			s.check(os.WriteFile(s.Path("grind.php"), []byte(source), 0o600))
			samples, _ := s.record(append([]string{"--", harness.Need(t, program)}, test.args...)...)
			s.wantStacks(samples, test.function)
			s.wantLeft(samples, out, "grind.php")
		})
	}
}

func TestJITThatUsesTheLibrary(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Run(harness.Need(t, "gcc"), "-O1", "-pthread", "-o", "tinyjit", harness.Root("examples", "c", "tinyjit.c"))
	samples, _ := s.record("--", "./tinyjit")
	s.wantStacks(samples, "hot_leaf", "middle_step")
	s.wantLeft(samples, out, "tinyjit")
}
