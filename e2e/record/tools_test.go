package record_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// wantWhole expects many samples whose innermost user frame is a function, and nearly all of them under a caller.
func wantWhole(t *testing.T, samples []harness.Sample, function, caller string) (leaves []harness.Frame) {
	t.Helper()
	under := 0
	for _, sample := range samples {
		if len(sample.Frames) == 0 || sample.Frames[0].Function != function {
			continue
		}
		leaves = append(leaves, sample.Frames[0])
		if slices.ContainsFunc(sample.Frames, func(f harness.Frame) bool { return f.Function == caller }) {
			under++
		}
	}
	if len(leaves) < 50 || under < len(leaves)*3/4 {
		t.Errorf("%d of %d samples are in %s, and %d of those under %s",
			len(leaves), len(samples), function, under, caller)
	}
	return leaves
}

func TestJITsInsideOtherTools(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("these engines' frames are known on x86-64")
	}
	const start = "__libc_start_main"
	expect := func(t *testing.T, s session, functions []string, caller string, args ...string) []harness.Frame {
		t.Helper()
		s.record(append([]string{"-o", "run.data", "-o", "run.jitpack"}, args...)...)
		fromData, fromPack := s.Convert("run.data"), s.Convert("run.jitpack")
		var leaves []harness.Frame
		for _, function := range functions {
			leaves = wantWhole(t, fromPack, function, caller)
			if !slices.Equal(leaves, wantWhole(t, fromData, function, caller)) {
				t.Errorf("the pack has other frames of %s", function)
			}
		}
		return leaves
	}
	t.Run("numba", func(t *testing.T) {
		python, script := harness.Need(t, "numba/bin/python"), harness.Workload("model.py")
		leaves := expect(t, newSession(t), []string{"hot"}, "simulate", "--", python, script)
		if !slices.ContainsFunc(leaves, func(f harness.Frame) bool { return f.File == script && f.Line == 11 }) {
			t.Errorf("no sample is on the loop's line: %+v", leaves)
		}
	})
	t.Run("LuaJIT", func(t *testing.T) {
		expect(t, newSession(t), []string{"trace from traces.lua:4", "trace from traces.lua:9"}, start,
			"--", harness.Need(t, "luajit"), harness.Workload("traces.lua"))
	})
	t.Run("PCRE", func(t *testing.T) {
		expect(t, newSession(t), []string{"PCRE regular expression"}, "php_pcre_match_impl",
			"--", harness.Need(t, "php"), "-r", `$text = str_repeat("alpha beta x@ ", 20000);
			for ($i = 0; $i < 400; $i++) preg_match('/(\w+)\s(\w+)@x/', $text);`)
	})
	t.Run("QEMU", func(t *testing.T) {
		s := newSession(t)
		s.Run(harness.Need(t, "aarch64-linux-gnu-gcc"), "-O1", "-o", "guest", harness.Workload("guest.c"))
		expect(t, s, []string{"stir"}, start,
			"--", harness.Need(t, "qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu", "guest")
	})
	t.Run("PyPy", func(t *testing.T) {
		s := newSession(t)
		s.record("--jit-logs", "-o", "run.jitpack", "--", harness.Need(t, "pypy3"), "-c", `
def hot(s):
    for i in range(60000000): s = (s * 31 + i) % 1000003
hot(1)`)
		wantWhole(t, s.Convert("run.jitpack"), "hot", start)
	})
}

func TestGDBsListInAnyProgram(t *testing.T) {
	s := newSession(t)
	s.Run(harness.Need(t, "clang-14"), "-O1", "-S", "-emit-llvm", "-o", "guest.ll", harness.Workload("guest.c"))
	s.record("-o", "run.jitpack", "--", harness.Need(t, "lli"), "--jit-kind=mcjit", "guest.ll")
	wantWhole(t, s.Convert("run.jitpack"), "stir", "__libc_start_main")
}

func TestInjectedCodeIsStillJITCode(t *testing.T) {
	s := newSession(t)
	perf := harness.Need(t, "perf")
	s.Run(perf, "record", "-q", "-N", "-k", "mono", "-e", "cpu-clock", "-g", "-o", "plain.data", "env",
		"ENABLE_JITPROFILING=1", "JITDUMPDIR="+s.Dir, harness.Need(t, "julia/bin/julia"), "--startup-file=no", "-e", `
function spin(x)
    for i in 1:200_000_000
        x = xor(x * 31 + i, x >> 3)
    end
    x
end
println(spin(1))`)
	s.Run(perf, "--buildid-dir", s.Path("cache"), "inject", "--jit", "-i", "plain.data", "-o", "injected.data")
	leaves := func(recording string) (frames []harness.Frame) {
		for _, sample := range s.Convert(recording) {
			if len(sample.Frames) > 0 && strings.HasPrefix(sample.Frames[0].Symbol, "julia_spin") {
				frames = append(frames, sample.Frames[0])
			}
		}
		return frames
	}
	want := leaves("plain.data")
	dumps, _ := filepath.Glob(s.Path(".debug/jit/*/jit-*.dump")) // The pattern is sound.
	if len(want) < 50 || len(dumps) != 1 {
		t.Fatalf("%d samples are in spin, and the dumps are %q", len(want), dumps)
	}
	if !slices.Equal(leaves("injected.data"), want) {
		t.Error("the frames differ")
	}
	if err := os.Remove(dumps[0]); err != nil {
		t.Fatal(err)
	}
	if got := leaves("injected.data"); !slices.Equal(got, want) {
		t.Errorf("without the dump, the frames are\n%+v\nwant\n%+v", got[:min(len(got), 5)], want[:5])
	}
}
