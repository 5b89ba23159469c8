//go:build linux

// Package record_test runs jitscope record on real programs.
package record_test

import (
	"bufio"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

const (
	out = "out.jsonl"
	// enough samples of a function show that it was named, however busy the machine is.
	enough = 20
	nobody = 65534
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

type session struct {
	*harness.Session
	t     testing.TB
	began time.Time
}

func newSession(t testing.TB) session { return session{harness.NewSession(t), t, time.Now()} }

func (s session) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// record returns the samples of a run that succeeds, and its standard error.
func (s session) record(args ...string) ([]harness.Sample, string) {
	s.t.Helper()
	_, stderr := s.Run(harness.Jitscope, append([]string{"record", "-o", out}, args...)...)
	return s.samples(), stderr
}

func (s session) samples() []harness.Sample { return s.ReadSamples(s.Path(out)) }

// outcome runs a command that may fail.
func (s session) outcome(cmd *exec.Cmd) (status int, stderr string) {
	var text bytes.Buffer
	cmd.Stderr = &text
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode(), text.String()
}

// startHot starts a command in a process group of its own, and returns once it has printed "hot".
func (s session) startHot(program string, args ...string) *exec.Cmd {
	s.t.Helper()
	cmd := s.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	s.check(err)
	s.check(cmd.Start())
	s.t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "hot\n" {
		s.t.Fatalf("%v printed %q: %v", cmd, line, err)
	}
	return cmd
}

// buildSpin compiles a program that has no frame pointers.
func (s session) buildSpin() string {
	s.Run(harness.Need(s.t, "gcc"), "-O2", "-fomit-frame-pointer", "-Wall", "-Wextra", "-Werror", "-pthread", "-o",
		"spin", harness.Workload("spin.c"))
	return s.Path("spin")
}

func (s session) copyIn(path string) string {
	content, err := os.ReadFile(path)
	s.check(err)
	s.check(os.WriteFile(s.Path(filepath.Base(path)), content, 0o755))
	return filepath.Base(path)
}

func (s session) needRoot() {
	if os.Geteuid() != 0 {
		harness.Missing(s.t, "this test needs root")
	}
}

// asNobody opens the session's folder to a user without privileges, and prepares a command of that user.
func (s session) asNobody(program string, args ...string) *exec.Cmd {
	s.needRoot()
	s.check(os.Chmod(filepath.Dir(s.Dir), 0o755))
	s.check(os.Chown(s.Dir, nobody, nobody))
	cmd := s.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd
}

func (s session) wantStacks(samples []harness.Sample, names ...string) {
	s.t.Helper()
	if n := harness.CountHolding(samples, names...); n < enough {
		s.t.Errorf("%d of %d samples hold %v", n, len(samples), names)
	}
}

func (s session) wantText(text string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// left lists the files in the session's folder, and those of the sampled processes in /tmp, with PID for each pid.
func (s session) left(samples []harness.Sample) (names []string) {
	entries, err := os.ReadDir(s.Dir)
	s.check(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	seen := map[int]bool{}
	for _, sample := range samples {
		if seen[sample.PID] {
			continue
		}
		seen[sample.PID] = true
		for _, name := range []string{"/tmp/perf-PID.map", "/tmp/jit-PID.dump"} {
			// One from before the test is another process's.
			info, err := os.Stat(strings.Replace(name, "PID", fmt.Sprint(sample.PID), 1))
			if err == nil && !info.ModTime().Before(s.began) {
				names = append(names, name)
			}
		}
		if at := slices.Index(names, fmt.Sprintf("jit-%d.dump", sample.PID)); at >= 0 {
			names[at] = "jit-PID.dump"
		}
	}
	return names
}

func (s session) wantLeft(samples []harness.Sample, want ...string) {
	s.t.Helper()
	got := s.left(samples)
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("the files left are %v, want %v", got, want)
	}
}
