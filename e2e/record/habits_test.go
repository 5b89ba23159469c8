//go:build linux

package record_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestCommandKeepsItsStreamsAndStatus(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	var stdout bytes.Buffer
	cmd := s.Command(harness.Jitscope, "record", "sh", "-c", "cat; echo noise >&2; exit 7")
	cmd.Stdin, cmd.Stdout = strings.NewReader("through\n"), &stdout
	status, stderr := s.outcome(cmd)
	if status != 7 || stdout.String() != "through\n" {
		t.Errorf("status %d, and output %q", status, &stdout)
	}
	s.wantText(stderr, "noise")
	s.wantLeft(nil, "profile.html", "profile.jitpack")
}

func TestCrashEndsWithAProfile(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	status, _ := s.outcome(s.Command(harness.Jitscope, "record", "-o", out, "sh", "-c",
		`ulimit -c 0; "$0" 1 100; kill -SEGV $$`, s.buildSpin()))
	s.wantStacks(s.samples(), "grind")
	if status != 128+int(syscall.SIGSEGV) {
		t.Errorf("the status is %d", status)
	}
}

func TestSignalToTheRecorderAloneEndsTheCommand(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		s := newSession(t)
		cmd := s.startHot(harness.Jitscope, "record", "-o", out, "sh", "-c",
			`"$0" 1 100 >/dev/null; "$0" 1 0 600000; true`, s.buildSpin())
		s.check(cmd.Process.Signal(signal))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 128+int(signal) {
			t.Errorf("after %v it ended with %v", signal, cmd.ProcessState)
		}
		s.wantStacks(s.samples(), "grind")
	}
}

func TestDurationEndsTheCommand(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	samples, _ := s.record("--duration", "1s", "--", s.buildSpin(), "1", "1000000000")
	s.wantStacks(samples, "grind")
}

func TestAnotherEvent(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	samples, _ := s.record("-e", "page-faults", "--", "sh", "-c", "ls /; ls /")
	if len(samples) == 0 || !strings.HasPrefix(samples[0].Event, "page-faults") {
		t.Errorf("the samples are %v", samples)
	}
}

func TestMistakesLeaveNothing(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args, message string
		status        int
	}{
		{"-- no-such-program", "no-such-program: command not found", 1},
		{"-- ./no-such-program", "./no-such-program: command not found", 1},
		{"-- /etc/passwd", "permission denied", 1},
		{"-p 5000000", "no process 5000000", 1},
		{"-o missing/x.data -- true", "cannot write missing/x.data", 1},
		{"", "nothing to record", 2},
		{"-e nonsense -- true", "page-faults", 2},
		{"--stacks lbr -- true", "auto, fp or dwarf", 2},
		{"-o x.unknown -- touch ran", "format", 2},
	} {
		s := newSession(t)
		s.Env = []string{"TMPDIR=" + s.Dir}
		status, stderr := s.outcome(s.Command(harness.Jitscope, strings.Fields("record "+test.args)...))
		s.wantText(stderr, test.message)
		if status != test.status {
			t.Errorf("record %s: status %d, want %d", test.args, status, test.status)
		}
		s.wantLeft(nil)
	}
}

func (s session) keptRecording(stderr string) string {
	s.t.Helper()
	path := regexp.MustCompile(`kept in (\S+\.data)`).FindStringSubmatch(stderr)
	if path == nil {
		s.t.Fatalf("it does not say where the recording is:\n%s", stderr)
	}
	return path[1]
}

func TestFailedConversionKeepsTheRecording(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Env = []string{"TMPDIR=" + s.Dir}
	s.check(os.Mkdir(s.Path("gone"), 0o700))
	status, stderr := s.outcome(s.Command(harness.Jitscope, "record", "-o", "gone/"+out, "sh", "-c",
		`"$0" "$1" 300; rmdir gone`,
		harness.Need(t, "node"), harness.Workload("busy.js")))
	s.wantStacks(s.Convert(s.keptRecording(stderr)), "grind", "outer")
	if status != 1 {
		t.Errorf("the status is %d", status)
	}
}

func TestFullDiskKeepsTheRecordingAndTheCommand(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Env = []string{"TMPDIR=" + s.Dir}
	// The limit on a file's size, in blocks of 512 bytes, stands in for the disk.
	_, stderr := s.outcome(s.Command("sh", "-c", `ulimit -f 40 && exec "$@"`, "sh",
		harness.Jitscope, "record", "-o", "out.folded", "sh", "-c", `"$0" 1 800; touch ended`, s.buildSpin()))
	s.wantText(stderr, "spool-failed")
	if _, err := os.Stat(s.Path("ended")); err != nil {
		t.Error("the command was cut short")
	}
	if samples := s.Convert(s.keptRecording(stderr)); len(samples) == 0 {
		t.Error("the recording has no samples")
	}
}

func TestLostSamplesAreCounted(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	// The command stops the recorder, which is its parent, until its buffers have overflowed.
	_, stderr := s.record("-F", "10000", "--", "sh", "-c",
		`kill -STOP $PPID; "$0" 1 400; kill -CONT $PPID`, s.buildSpin())
	s.wantText(stderr, "lost-samples", "fell behind", "Lost:")
}
