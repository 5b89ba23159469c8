//go:build linux

package record_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

func paranoid(s session) string {
	level, err := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
	s.check(err)
	return strings.TrimSpace(string(level))
}

func TestUserWithoutPrivileges(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	if level := paranoid(s); level != "2" {
		harness.Missing(t, "kernel.perf_event_paranoid is "+level+", not 2")
	}
	script := s.copyIn(harness.Workload("busy.js"))
	for _, test := range []struct{ limit, flag, warning string }{
		{"64", "-q", "user-only"}, {"0", "--off-cpu", "no-off-cpu"},
	} {
		status, stderr := s.outcome(s.asNobody("sh", "-c", `ulimit -l "$0" && exec "$@"`, test.limit,
			harness.Jitscope, "record", test.flag, "-o", out, "--", harness.Need(t, "node"), script, "300"))
		if status != 0 {
			t.Fatalf("status %d: %s", status, stderr)
		}
		s.wantText(stderr, test.warning, "only user code is sampled", "kernel.perf_event_paranoid=1")
		s.wantStacks(s.samples(), "grind", "outer")
		s.wantLeft(s.samples(), out, script)
	}
}

func TestAnotherUsersProcessIsDenied(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	target := s.startHot(s.buildSpin(), "1", "0", "60000")
	status, stderr := s.outcome(s.asNobody(harness.Jitscope, "record", "-o", out, "-p", fmt.Sprint(target.Process.Pid)))
	s.wantText(stderr, "denied", "sudo")
	if status != 1 {
		t.Errorf("the status is %d", status)
	}
}

func TestSeccompDenialIsExplained(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Run(harness.Need(t, "gcc"), "-Wall", "-Wextra", "-Werror", "-o", "noperf", harness.Workload("noperf.c"))
	status, stderr := s.outcome(s.Command("./noperf", harness.Jitscope, "record", "touch", "ran"))
	s.wantText(stderr, "seccomp", "--cap-add PERFMON")
	if status != 1 {
		t.Errorf("the status is %d", status)
	}
	s.wantLeft(nil, "noperf")
}

// contained returns a command that runs a script as pid 1, with a /tmp of its own.
// The session's files are copied there.
func contained(s session, script string) []string {
	s.needRoot()
	unshare := []string{harness.Need(s.t, "unshare"), "--pid", "--mount", "--fork", "--mount-proc", "--kill-child"}
	if status, stderr := s.outcome(s.Command(unshare[0], append(unshare[1:], "true")...)); status != 0 {
		harness.Missing(s.t, "namespaces cannot be made: "+stderr)
	}
	return append(unshare, "sh", "-c", "mount -t tmpfs private /tmp && cp ./* /tmp && cd /tmp && "+script)
}

func TestOwnNamespaces(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		program, workload, args string
		stack                   []string
	}{
		"dump":  {"node", "busy.js", "400", []string{"grind", "outer"}},
		"facts": {"py312/bin/python", "workers.py", "200", []string{"py::churn", "py::worker", "py::main"}},
		"map":   {"py312/bin/python", "workers.py", "200", []string{"py::churn", "py::worker", "py::main"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			script := s.copyIn(harness.Workload(test.workload))
			s.buildSpin()
			command := contained(s,
				fmt.Sprintf("./spin 1 100 && exec %q %s %s", harness.Need(t, test.program), script, test.args))
			command = append([]string{fmt.Sprintf("--no-read-memory=%t", name == "map"), "--"}, command...)
			direct, _ := s.record(append([]string{"-o", "run.jitpack"}, command...)...)
			s.record(append([]string{"-o", "run.data"}, command...)...)
			for _, samples := range [][]harness.Sample{direct, s.Convert("run.data"), s.Convert("run.jitpack")} {
				s.wantStacks(samples, test.stack...)
				s.wantStacks(samples, "grind", "descend")
			}
		})
	}
}

func TestFilesThatAreDeletedOrReplaced(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.buildSpin()
	// Each file goes when its program has printed "hot", and the program runs on.
	samples, _ := s.record("--no-read-memory", "--", "sh", "-c", `
		./spin 1 100 500 | { read hot; sleep 0.3; rm spin; cp /bin/true spin; cat; }
		"$0" "$1" 600 | { read hot; for dump in jit-*.dump; do pid=${dump#jit-}; rm "$dump" "/tmp/perf-${pid%.dump}.map"; done; cat; }`,
		harness.Need(t, "node"), harness.Workload("busy.js"))
	s.wantStacks(samples, "grind", "descend", "run")
	s.wantStacks(samples, "grind", "outer")
}

func TestPlantedMapsAreNotUsed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ plant, reason string }{
		"old":     {`cp fake "$map"; touch -r fake "$map"`, "older than the process"},
		"link":    {`ln -s "$PWD/fake" "$map"`, "symbolic link"},
		"foreign": {`cp fake "$map.new"; chown 65534 "$map.new"; mv "$map.new" "$map"`, "another user"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			if name == "foreign" {
				s.needRoot()
			}
			s.check(os.WriteFile(s.Path("fake"), []byte("1000 7fffffffe000 planted\n"), 0o644))
			s.check(os.Chtimes(s.Path("fake"), time.Time{}, s.began.Add(-100*time.Millisecond)))
			samples, stderr := s.record("--no-runtime-setup", "--no-read-memory", "--", "sh", "-c",
				`map=/tmp/perf-$$.map; rm -f "$map"; `+test.plant+`; exec "$0" "$1" 300`,
				harness.Need(t, "node"), harness.Workload("busy.js"))
			if n := harness.CountHolding(samples, "planted"); n > 0 {
				t.Errorf("%d samples have the planted name", n)
			}
			s.wantText(stderr, "untrusted-map", test.reason)
		})
	}
}

func (s session) attach(pid int, flags ...string) ([]harness.Sample, string) {
	s.t.Helper()
	samples, stderr := s.record(append(flags, "-p", fmt.Sprint(pid), "--duration", "1s")...)
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); err != nil ||
		strings.ContainsAny(stateOf(string(status)), "TZ") {
		s.t.Errorf("the process does not run on: %v\n%s", err, status)
	}
	return samples, stderr
}

func stateOf(status string) string {
	_, rest, _ := strings.Cut(status, "State:\t")
	return rest[:min(len(rest), 1)]
}

func TestAttachToAllThreads(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	target := s.startHot(s.buildSpin(), "3", "1000000")
	s.check(os.Remove(s.Path("spin")))
	samples, _ := s.attach(target.Process.Pid)
	threads := map[int]bool{}
	for _, sample := range samples {
		if sample.Holds("grind", "descend", "run") && sample.Comm == "spin" {
			threads[sample.TID] = true
		}
	}
	if len(threads) != 3 {
		t.Errorf("the threads with whole stacks are %v", threads)
	}
}

func TestAttachToNodeWithItsMap(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	node, script := harness.Need(t, "node"), harness.Workload("busy.js")
	target := s.startHot(node, "--perf-basic-prof", "--no-logfile-per-isolate", "--no-turbo-inlining", script, "1e6")
	samples, _ := s.attach(target.Process.Pid, "--no-read-memory")
	s.wantStacks(samples, "grind")
	s.wantLeft(samples, out, "v8.log", "/tmp/perf-PID.map")
}

func TestAttachToARuntimeWithoutItsSwitch(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	target := s.startHot(harness.Need(t, "py312/bin/python"), "-uc", "print('hot')\nwhile True: pass")
	_, stderr := s.attach(target.Process.Pid, "--no-read-memory")
	s.wantText(stderr, "runtime-not-set-up", "PYTHONPERFSUPPORT=1")
}

func TestOffCPU(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.needRoot()
	spin := s.buildSpin()
	launched, summary := s.record("--off-cpu", "-o", "out.folded", "--", spin, "1", "60", "500")
	s.wantText(summary, "Blocked for", "--event off-cpu")
	folded, err := os.ReadFile(s.Path("out.folded"))
	s.check(err)
	if strings.Count(string(folded), "grind") == 0 {
		t.Errorf("the main event is not CPU time:\n%s", folded)
	}
	// This one has been blocked since before the recording.
	attached, _ := s.attach(s.startHot(spin, "1", "0", "60000").Process.Pid, "--off-cpu")
	for _, samples := range [][]harness.Sample{launched, attached} {
		var dozing, grinding uint64
		for _, sample := range slices.DeleteFunc(samples, func(x harness.Sample) bool { return x.Event != "off-cpu" }) {
			if sample.Holds("doze", "run") {
				dozing += sample.Period
			} else if sample.Holds("grind") {
				grinding += sample.Period
			}
		}
		if dozing < 490e6 || grinding > dozing/10 {
			t.Errorf("blocked for %d ns in doze, and for %d ns in grind", dozing, grinding)
		}
	}
}
