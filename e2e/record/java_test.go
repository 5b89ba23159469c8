package record_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

var jvms = []string{"jdk8/bin/java", "java", "jdk25/bin/java"}

func javaServer(t *testing.T) session {
	s := newSession(t)
	s.check(os.MkdirAll(s.Path("src/main/java"), 0o700))
	s.Run("cp", harness.Workload("Server.java"), "src/main/java")
	s.Run(harness.Need(t, "javac"), "--release", "8", "-d", ".", "src/main/java/Server.java")
	s.Run(harness.Need(t, "gcc"), "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", "libmix.so",
		harness.Workload("mix.c"))
	return s
}

func isIncomplete(s harness.Sample) bool {
	return s.Truncated || len(s.Frames) == 0 || s.Frames[0].Kind == "unknown"
}

// wantOneRoot is for threads whose stacks come from copies at first, and then from callchains.
func wantOneRoot(t *testing.T, samples []harness.Sample, thread string) {
	t.Helper()
	roots := map[string]int{}
	for _, s := range samples {
		if strings.HasPrefix(s.Comm, thread) && !isIncomplete(s) {
			roots[s.Frames[len(s.Frames)-1].Function]++
		}
	}
	if len(roots) != 1 {
		t.Errorf("the stacks of %s start in %v", thread, roots)
	}
}

func TestJavaAsItsSourceReads(t *testing.T) {
	for _, jvm := range jvms {
		t.Run(jvm, func(t *testing.T) {
			s := javaServer(t)
			_, stderr := s.record("-o", "run.jitpack", "-o", "run.data", "sh", "-c", `"$0" Server 3`,
				harness.Need(t, jvm))
			if strings.Contains(stderr, "Picked up") {
				t.Errorf("the JVM says more than it does alone:\n%s", stderr)
			}
			for _, input := range []string{"run.jitpack", "run.data"} {
				samples := s.Convert(input)
				s.wantStacks(samples, "Server.digit", "Server.sum", "Server.lambda$sum", "Server.answer")
				s.wantStacks(samples, "stir", "Java_Server_mix", "Server.mix", "Server.answer")
				if !slices.ContainsFunc(samples, func(x harness.Sample) bool {
					return x.Comm == "order-processing-worker"
				}) {
					t.Error("no thread has its whole name")
				}
				wantOneRoot(t, samples, "C1 CompilerThread")
				// The figure for an idle machine is lower; a busy one reads late.
				if bad := slices.DeleteFunc(slices.Clone(samples), func(x harness.Sample) bool {
					return !isIncomplete(x)
				}); len(bad) > len(samples)/10 {
					t.Errorf("%d of %d samples are truncated or unnamed", len(bad), len(samples))
				}
			}
			listing, _ := s.Run(harness.Jitscope, "annotate", "run.jitpack", "Server.digit")
			if !regexp.MustCompile(`(?m)^ *[\d,]+ .*// digit$`).MatchString(listing) {
				t.Errorf("the hot line has no samples:\n%.1500s", listing)
			}
		})
	}
}

func TestAttachingToAJVMOnlyReads(t *testing.T) {
	s := javaServer(t)
	target := s.startHot(harness.Need(t, "java"), "-Xrs", "-XX:+DisableAttachMechanism", "Server", "60")
	samples, stderr := s.attach(target.Process.Pid)
	s.wantStacks(samples, "Server.sum", "Server.answer")
	s.wantText(stderr, "coarse-inlining")
	if left := s.left(samples); slices.Contains(left, "/tmp/perf-PID.map") {
		t.Errorf("%v are left", left)
	}
}

func TestJVMWhoseMemoryIsNotRead(t *testing.T) {
	s := javaServer(t)
	java := harness.Need(t, "java")
	samples, _ := s.record("--no-read-memory", java, "Server", "2")
	s.wantStacks(samples, "Server.sum")
	s.record("--no-read-memory", harness.Need(t, jvms[0]), "-version")

	target := s.startHot(java, "Server", "60")
	stale := fmt.Sprintf("/tmp/.attach_pid%d", target.Process.Pid)
	s.check(os.WriteFile(stale, nil, 0o600))
	defer os.Remove(stale)
	defer os.Remove(fmt.Sprintf("/tmp/.java_pid%d", target.Process.Pid))
	samples, _ = s.attach(target.Process.Pid, "--no-read-memory")
	s.wantStacks(samples, "Server.sum")

	s.check(os.WriteFile(s.Path("flags"), []byte("-XX:+DisableAttachMechanism"), 0o600))
	_, stderr := s.attach(s.startHot(java, "@flags", "Server", "60").Process.Pid, "--no-read-memory")
	s.wantText(stderr, "no-jvm-map", "does not say that it takes requests")
}
