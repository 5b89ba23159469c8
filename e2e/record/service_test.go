//go:build linux

package record_test

import (
	"fmt"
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

func (s session) glob(pattern string) []string {
	paths, err := filepath.Glob(s.Path(pattern))
	s.check(err)
	return paths
}

func (s session) await(what string, happened func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("there is no %s", what)
		}
	}
}

// awaitWindows returns once so many more have been written.
func (s session) awaitWindows(pattern string, count int) {
	s.t.Helper()
	before, seen := s.glob(pattern), map[string]bool{}
	s.await("further window", func() bool {
		for _, path := range s.glob(pattern) {
			if !slices.Contains(before, path) {
				seen[path] = true
			}
		}
		return len(seen) >= count
	})
}

func (s session) end(cmd *exec.Cmd, signal syscall.Signal) {
	s.check(cmd.Process.Signal(signal))
	_ = cmd.Wait() // Its status is that of the program that the signal has ended.
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
}

func TestWindowsOpenAloneAndAddUp(t *testing.T) {
	for name, flags := range map[string]string{"memory": "-q", "dump": "--no-read-memory"} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.Env = []string{"TMPDIR=" + s.Dir}
			recorder := s.startHot(harness.Jitscope, "record", flags, "--every", "500ms", "-o", "{time}.jitpack", "--",
				harness.Need(t, "node"), harness.Workload("busy.js"), "600000")
			s.awaitWindows("*.jitpack", 3)
			s.end(recorder, syscall.SIGTERM)
			windows := s.glob("*.jitpack")
			if left := s.glob("*"); !slices.Equal(left, windows) {
				t.Errorf("besides the windows, there are %v", left)
			}
			var apart, late []harness.Sample
			for i, path := range windows {
				samples := s.Convert(path)
				apart = append(apart, samples...)
				if i >= len(windows)-3 {
					late = append(late, samples...)
				}
			}
			// V8 may still have its dump in a buffer.
			if name == "memory" {
				s.wantStacks(late, "grind", "outer")
			}
			s.wantStacks(late, "JSEntry", "4node5Start")
			isSame := func(a, b harness.Sample) bool { return a.Time == b.Time && slices.Equal(a.Frames, b.Frames) }
			if together := s.Convert("."); !slices.EqualFunc(together, apart, isSame) {
				t.Errorf("the folder's %d samples differ from the windows' %d", len(together), len(apart))
			}
		})
	}
}

func TestKilledRecorderLeavesItsNewestWindowsAndTheProgram(t *testing.T) {
	s := newSession(t)
	s.Env = []string{"TMPDIR=" + s.Dir}
	const foreign = "w-20200101T000000.000Z.jsonl"
	s.check(os.WriteFile(s.Path(foreign), nil, 0o600))
	recorder := s.startHot(harness.Jitscope, "record", "--every", "300ms", "--keep", "2", "-o", "w-{time}.jsonl", "--",
		s.buildSpin(), "1", "1000000")
	s.awaitWindows("w-*", 4)
	s.check(recorder.Process.Kill())
	_ = recorder.Wait()
	s.check(syscall.Kill(-recorder.Process.Pid, syscall.SIGKILL)) // It fails if the program has ended.
	windows := s.glob("w-*")
	if len(windows) < 3 || len(windows) > 4 || windows[0] != s.Path(foreign) || len(s.glob("*.data")) > 0 {
		t.Fatalf("the files left are %v", s.glob("*"))
	}
	if harness.CountHolding(s.ReadSamples(windows[len(windows)-1]), "grind", "descend", "run") == 0 {
		t.Error("the last window has no whole stack")
	}
}

func TestEndedProcessesLeaveNoDescriptorsOrFiles(t *testing.T) {
	s := newSession(t)
	s.buildSpin()
	// Each round has a binary of its own.
	const script = `echo hot; for i in $(seq 30); do cp spin job$i; ./job$i 1 2 >/dev/null; rm job$i; done
		touch done; exec ./spin 1 1000000`
	recorder := s.startHot(harness.Jitscope, "record", "--every", "200ms", "-o", "w-{time}.folded", "--",
		"sh", "-c", script)
	s.await("end of the jobs", func() bool { return len(s.glob("done")) > 0 })
	s.await("release of the jobs' files", func() bool {
		links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", recorder.Process.Pid))
		return len(links) > 0 && !slices.ContainsFunc(links, func(link string) bool {
			target, _ := os.Readlink(link)
			return strings.HasPrefix(filepath.Base(target), "job")
		})
	})
	s.end(recorder, syscall.SIGTERM)
}

func TestFullDiskCostsOnlyWindows(t *testing.T) {
	s := newSession(t)
	s.needRoot()
	// The program fills the disk, and frees it once that has been noticed.
	const program = `./spin 1 1000000 >/dev/null & spinner=$!
		until ls small/*.folded; do sleep 0.1; done
		cat /dev/zero >small/filler
		until grep -q window-lost said; do sleep 0.1; done
		rm small/filler small/*.folded
		until ls small/*.folded; do sleep 0.1; done
		kill $spinner; wait; echo unharmed`
	const script = `mkdir small && mount -t tmpfs -o size=16m tmpfs small &&
		TMPDIR=$PWD/small "$0" record --every 300ms -o 'small/{time}.folded' -- sh -c "$1" 2>said && cat said`
	s.buildSpin()
	text, _ := s.Run(harness.Need(t, "unshare"), "-m", "sh", "-c", script, harness.Jitscope, program)
	s.wantText(text, "unharmed", "been lost so far", "MiB free")
}

func TestPausedRecordingNamesCodeThatWasCompiledMeanwhile(t *testing.T) {
	s := newSession(t)
	recorder := s.startHot(harness.Jitscope, "record", "--paused", "--every", "500ms", "-o", "{time}.jitpack", "--",
		harness.Need(t, "node"), harness.Workload("busy.js"), "600000")
	time.Sleep(time.Second)
	if windows := s.glob("*.jitpack"); len(windows) > 0 {
		t.Errorf("it has written %v while paused", windows)
	}
	s.check(recorder.Process.Signal(syscall.SIGUSR1))
	s.awaitWindows("*.jitpack", 3)
	s.end(recorder, syscall.SIGTERM)
	s.wantStacks(s.Convert("."), "grind", "outer")
}

func TestDelayLeavesOutTheStart(t *testing.T) {
	s := newSession(t)
	samples, _ := s.record("--delay", "1h", "--", s.buildSpin(), "1", "30")
	if len(samples) > 0 {
		t.Errorf("%d samples came before the delay was over", len(samples))
	}
	samples, _ = s.record("--delay", "200ms", "--duration", "1s", "--", s.Path("spin"), "1", "1000000")
	s.wantStacks(samples, "grind", "run")
}

func TestAThreadThatStaysBlockedIsInEachWindow(t *testing.T) {
	s := newSession(t)
	s.needRoot()
	recorder := s.startHot(harness.Jitscope, "record", "--off-cpu", "--every", "300ms", "-o", "w-{time}.jsonl", "--",
		s.buildSpin(), "1", "0", "600000")
	s.awaitWindows("w-*", 3)
	s.end(recorder, syscall.SIGTERM)
	windows := s.glob("w-*")
	s.wantStacks(s.ReadSamples(windows[len(windows)-2]), "doze", "run")
}

func TestAttachingTakesChildrenThatExist(t *testing.T) {
	s := newSession(t)
	parent := s.startHot("sh", "-c", `(sh -c '"$0" 1 1000000; :' "$0"; :) & wait`, s.buildSpin())
	samples, _ := s.record("--pid", fmt.Sprint(parent.Process.Pid), "--duration", "1s")
	s.wantStacks(samples, "grind", "run")
}
