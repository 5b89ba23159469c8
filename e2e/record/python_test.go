package record_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestPythonAsItsSourceReads(t *testing.T) {
	const squeezeLine = 30
	for name, command := range map[string][]string{
		"Debian's": {"python3"}, "3.12": {"py312/bin/python"}, "3.13": {"py313/bin/python"},
		"3.14": {"py314/bin/python"}, "with trampolines": {"py313/bin/python", "-X", "perf"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t)
			s.record(slices.Concat([]string{"-o", "run.jitpack", "-o", "run.data", "--", harness.Need(t, command[0])},
				command[1:], []string{"-I", harness.Workload("service.py"), "1"})...)
			for _, input := range []string{"run.jitpack", "run.data"} {
				samples := s.Convert(input)
				s.wantStacks(samples, "py::Zähler.squares", "py::count", "py::<module>")
				s.wantStacks(samples, "deflate", "py::squeeze", "py::store", "py::Thread.run")
				if n := harness.CountHolding(samples, "deflate", "py::rest"); n > 0 {
					t.Errorf("%d samples of compression are under the function that sleeps", n)
				}
				for _, sample := range samples {
					own := slices.DeleteFunc(slices.Clone(sample.Frames), func(f harness.Frame) bool {
						return f.Function != "squeeze"
					})
					if sample.Holds("deflate") && (len(own) > 1 || len(own) == 1 && own[0].Line != squeezeLine) {
						t.Fatalf("the callers of deflate are %+v", own)
					}
				}
			}
		})
	}
}

func TestAttachingToPython(t *testing.T) {
	s := newSession(t)
	target := s.startHot(harness.Need(t, "py313/bin/python"), harness.Workload("service.py"), "60")
	samples, stderr := s.attach(target.Process.Pid)
	s.wantStacks(samples, "deflate", "py::squeeze", "py::store")
	if strings.Contains(stderr, "runtime-not-set-up") {
		t.Errorf("it asks for a switch:\n%s", stderr)
	}
}

func TestPythonForks(t *testing.T) {
	s := newSession(t)
	// A fork loses the end of its dump, and so the names of its trampolines.
	s.record("-o", "run.jitpack", "--", harness.Need(t, "py313/bin/python"), "-X", "perf_jit", "-c", `
import multiprocessing, time
def spin():
    for i in range(10**4): pass
def work():
    while time.process_time() < 0.3: spin()
multiprocessing.get_context("fork").Process(target=work).start()`)
	samples := s.Convert("run.jitpack")
	s.wantStacks(samples, "py::spin", "py::work", "py::BaseProcess.run")
	for _, sample := range samples {
		i := slices.IndexFunc(sample.Frames, func(f harness.Frame) bool { return f.Function == "work" })
		if i >= 0 && i+1 < len(sample.Frames) && sample.Frames[i+1].Kind == "unknown" {
			t.Fatalf("a trampoline shows in %+v", sample.Frames)
		}
	}
}

func TestPythonIsUnharmed(t *testing.T) {
	s := newSession(t)
	s.record("--", harness.Need(t, "py312/bin/python"), "-c", `
import os, sys
sys.setrecursionlimit(10**6)
def depth(n): return n and 1 + depth(n - 1)
os.closerange(3, 1024)
with open("rows", "w") as f: f.write(str(sum(depth(50000) for _ in range(20))))
assert open("rows").read() == "1000000"`)
}
