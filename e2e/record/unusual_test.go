package record_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

// unusual builds the workload of that name, and its library.
func unusual(t *testing.T, flags ...string) session {
	if runtime.GOARCH != "amd64" {
		harness.Missing(t, "the workload generates x86-64 code")
	}
	s := newSession(t)
	common := []string{"-O1", "-Wall", "-Wextra", "-Werror", harness.Workload("unusual.c")}
	s.Run(harness.Need(t, "gcc"), slices.Concat(common, flags, []string{"-o", "unusual"})...)
	s.Run(harness.Need(t, "gcc"), append(common, "-DLIBRARY", "-shared", "-fPIC", "-o", "library.so")...)
	return s
}

func TestCodeThatHasNoFileOfItsOwn(t *testing.T) {
	for way, want := range map[string]string{
		"memfd": "library_loop", "deleted": "library_loop", "moved": "moved_loop",
	} {
		for _, form := range []string{
			"./jitscope record -o %s -- ./unusual %s",
			"./unusual %[2]s long & sleep 0.3; ./jitscope record -o %[1]s -p $! --duration 400ms; kill $!",
		} {
			s := unusual(t)
			s.copyIn(harness.Jitscope)
			_, stderr := s.outcome(s.asNobody("sh", "-c", fmt.Sprintf(form, out, way)))
			if n := harness.CountHolding(s.samples(), want, "main"); n < enough ||
				strings.Contains(stderr, "unsampled") {
				t.Errorf("%s, %s: %d samples hold %s\n%s", way, form, n, want, stderr)
			}
		}
	}
}

func TestMainThreadEndsFirst(t *testing.T) {
	s := unusual(t)
	samples, _ := s.record("./unusual", "orphan")
	s.wantStacks(samples, "late_loop")
}

func TestMoreProcessesThanDescriptors(t *testing.T) {
	s := unusual(t)
	s.Run("sh", "-c", `ulimit -n 100; "$0" record -o `+out+` -- ./unusual forks`, harness.Jitscope)
	if samples := s.samples(); harness.CountHolding(samples, "forked_loop") < len(samples)*6/10 {
		t.Errorf("%d of %d samples are named", harness.CountHolding(samples, "forked_loop"), len(samples))
	}
}

func TestThreadsShorterThanAPeriod(t *testing.T) {
	s := unusual(t)
	samples, stderr := s.record("-e", "cpu-clock", "./unusual", "brief")
	if harness.CountHolding(samples, "brief") < 300 {
		s.wantText(stderr, "unsampled-time")
	}
}

func TestStacksThroughMusl(t *testing.T) {
	const libc, start = "/lib/x86_64-linux-musl/libc.so", "/usr/lib/x86_64-linux-musl/"
	if _, err := os.Stat(start + "Scrt1.o"); err != nil {
		harness.Missing(t, "musl-dev is not installed")
	}
	s := unusual(t, "-nostdinc", "-isystem", "/usr/include/x86_64-linux-musl", "-nostdlib",
		start+"Scrt1.o", start+"crti.o", libc, start+"crtn.o", "-Wl,-dynamic-linker,"+libc)
	samples, _ := s.record("./unusual", "sort")
	whole := slices.DeleteFunc(slices.Clone(samples), func(s harness.Sample) bool { return s.Truncated })
	if n := harness.CountHolding(whole, "sorter"); n < len(samples)*9/10 {
		t.Errorf("%d of %d samples are whole, and hold the caller", n, len(samples))
	}
}

func TestStrippedGoProgram(t *testing.T) {
	s := newSession(t)
	s.check(os.WriteFile(s.Path("p.go"), []byte(`package main

var sum int

//go:noinline
func solve() {
	for i := range 1_000_000_000 { sum += i }
}

func main() { solve() }
`), 0o600))
	s.Run(harness.Need(t, "go"), "build", "-ldflags=-s -w", "-o", "p", "p.go")
	s.record("-o", "p.jitpack", "./p")
	samples := s.Convert(s.Path("p.jitpack"))
	s.wantStacks(samples, "main.solve", "main.main")
	if leaf := samples[len(samples)/2].Frames[0]; leaf.Function == "main.solve" && leaf.Line != 7 {
		t.Errorf("the leaf is %+v", leaf)
	}
}

func TestRubyGetsItsSwitchOnlyWithYJIT(t *testing.T) {
	s := newSession(t)
	ruby := harness.Need(t, "ruby/bin/ruby")
	const hot = "def hot(s); i = 0; s = (s * 31 + (i += 1)) % 1000003 while i < 2000; end; 30000.times { hot(1) }"
	samples, _ := s.record(ruby, "--yjit", "-e", hot)
	s.wantStacks(samples, "hot")
	s.wantLeft(samples, out)
	s.record(ruby, "-e", "exit(RubyVM::YJIT.enabled? ? 1 : 0)")
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	s := newSession(t)
	const script = `trap '' HUP INT QUIT TERM PIPE USR1; exec "$@" grep SigIgn /proc/self/status`
	alone, _ := s.Run("sh", "-c", script, "sh")
	if recorded, _ := s.Run("sh", "-c", script, "sh", harness.Jitscope, "record", "-o", out, "--"); recorded != alone {
		t.Errorf("%q, but %q alone", recorded, alone)
	}
}

func TestDaemonIsSaidToRunOn(t *testing.T) {
	s := newSession(t)
	_, stderr := s.record("sh", "-c", "sleep 2 >/dev/null 2>&1 & sleep 0.1")
	s.wantText(stderr, "still-running", "(sleep)")
}

func TestOutputsUnderSudoAreTheUsers(t *testing.T) {
	s := newSession(t)
	s.needRoot()
	s.Env = []string{fmt.Sprint("SUDO_UID=", nobody), fmt.Sprint("SUDO_GID=", nobody)}
	s.record("-o", "run.jitpack", "-o", "run.data", "--", harness.Need(t, "node"), "--perf-basic-prof", "-e", "1")
	others, _ := s.Run("find", "run.jitpack", "run.data", "run.data.files", "!", "-uid", fmt.Sprint(nobody))
	if others != "" {
		t.Errorf("these are not the user's:\n%s", others)
	}
	s.left(s.samples())
}

func TestKilledRecorderIsFoundByTheNext(t *testing.T) {
	s := newSession(t)
	s.Env = []string{"TMPDIR=" + s.Dir}
	killed := s.startHot(harness.Jitscope, "record", "-o", "killed.jsonl", "--", "sh", "-c",
		"echo hot; while :; do :; done")
	if _, stderr := s.record("true"); strings.Contains(stderr, "left-recording") {
		t.Errorf("a running recorder's file is taken for an orphan:\n%s", stderr)
	}
	time.Sleep(1500 * time.Millisecond) // The spool is written each second.
	s.check(syscall.Kill(-killed.Process.Pid, syscall.SIGKILL))
	_ = killed.Wait()
	_, stderr := s.record("true")
	path := regexp.MustCompile(`left-recording\]:? (\S+\.data)`).FindStringSubmatch(stderr)
	if path == nil || len(s.Convert(path[1])) == 0 {
		t.Errorf("no usable recording is named in:\n%s", stderr)
	}
}

func TestClosedPipeLeavesNothingBehind(t *testing.T) {
	s := newSession(t)
	s.Env = []string{"TMPDIR=" + s.Dir}
	s.Run("sh", "-c", `"$0" record -o `+out+` -o - --format folded -- "$1" "$2" 100 2>&1 | true`,
		harness.Jitscope, harness.Need(t, "node"), "-e0")
	s.wantLeft(s.samples(), out)
}

func TestHangUpLeavesNoPartialFile(t *testing.T) {
	s := newSession(t)
	s.record("-o", "run.data", "-F", "10000", "--", s.buildSpin(), "2", "600")
	convert := s.Command(harness.Jitscope, "convert", "run.data", "-o", "large.jsonl.gz")
	s.check(convert.Start())
	done := make(chan error)
	go func() { done <- convert.Wait() }()
	for running := true; running; {
		if partial, _ := filepath.Glob(s.Path(".*.partial")); len(partial) > 0 {
			_ = convert.Process.Signal(syscall.SIGHUP)
			<-done
			break
		}
		select {
		case <-done:
			running = false
		case <-time.After(time.Millisecond):
		}
	}
	if partial, _ := filepath.Glob(s.Path(".*.partial")); len(partial) > 0 {
		t.Errorf("%v is left", partial)
	}
}

func TestPrivilegedProgramIsExplained(t *testing.T) {
	s := newSession(t)
	jitscope, program := "./"+s.copyIn(harness.Jitscope), "./"+s.copyIn(harness.Need(t, "sleep"))
	s.check(os.Chmod(s.Path(program), 0o111)) // The kernel treats this like file capabilities.
	for _, command := range [][]string{{program, "0.2"}, {"sh", "-c", program + " 0.2; true"}} {
		_, stderr := s.outcome(s.asNobody(jitscope, append([]string{"record", "-o", out, "--"}, command...)...))
		if !strings.Contains(stderr, "privileged-program") || strings.Contains(stderr, "for longer") {
			t.Errorf("%v:\n%s", command, stderr)
		}
	}
}

func TestPerfInjectsIntoTheRecording(t *testing.T) {
	s := newSession(t)
	s.Env = []string{"HOME=" + s.Dir}
	perf := harness.Need(t, "perf")
	s.record("--jit-logs", "-o", "run.data", "--", harness.Need(t, "node"), harness.Workload("primes.js"), "300")
	s.left(s.samples()) // This removes the map, so that only the dump can give names.
	s.Run(perf, "inject", "--jit", "-i", "run.data", "-o", "jit.data")
	text, _ := s.Run(perf, "script", "-i", "jit.data", "-F", "ip,sym", "-G")
	s.wantText(text, "isPrime")
}

func TestPerfNamesInjectedCodeOfARunningContainer(t *testing.T) {
	s := newSession(t)
	s.needRoot()
	s.Env = []string{"HOME=" + s.Dir}
	s.check(os.Mkdir(s.Path("hidden"), 0o700))
	perf := harness.Need(t, "perf")
	const loop = "function spin() { for (;;); }; console.log('hot'); spin()"
	node := s.startHot(harness.Need(t, "unshare"), "-m", "sh", "-c",
		`mount -t tmpfs tmpfs hidden && exec "$0" --perf-prof --perf-basic-prof -e "$1"`, harness.Need(t, "node"), loop)
	defer os.Remove(fmt.Sprintf("/tmp/perf-%d.map", node.Process.Pid))
	s.attach(node.Process.Pid, "-o", "run.data", "--stacks", "fp")
	s.Run(harness.Jitscope, "inject", "-i", "run.data", "-o", "hidden/jit.data")
	text, _ := s.Run(perf, "script", "-i", "hidden/jit.data", "-F", "ip,sym,dso", "-G")
	if !regexp.MustCompile(`spin .*jitscope-\w+\.so`).MatchString(text) {
		t.Errorf("perf names nothing:\n%.600s", text)
	}
}

func TestPprofDisassemblesEachBinaryWithItsOwnSamples(t *testing.T) {
	for _, flag := range []string{"-pie", "-no-pie"} {
		s := unusual(t, flag)
		s.record("-o", "run.pb.gz", "sh", "-c", "./unusual moved; cp library.so copy.so; ./unusual deleted")
		cmd := exec.Command(harness.Need(t, "go"), "tool", "pprof", "-disasm", "moved_loop", s.Path("run.pb.gz"))
		text, err := cmd.CombinedOutput()
		if !regexp.MustCompile(`\(flat, cum\) [3-6]\d(\.\d+)?% of Total`).Match(text) {
			t.Errorf("%s: %v\n%.600s", flag, err, text)
		}
	}
}
