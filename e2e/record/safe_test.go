package record_test

import (
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestPerfShowsEachStackOnce(t *testing.T) {
	s := newSession(t)
	node := []string{harness.Need(t, "node"), harness.Workload("primes.js"), "300"}
	// perf sees the kernel's walk, which needs frame pointers.
	s.Run(harness.Need(t, "gcc"), "-O0", "-pthread", "-o", "spin", harness.Workload("spin.c"))
	for root, command := range map[string][]string{" run\n": {s.Path("spin"), "1", "100"}, " node::Start\n": node} {
		samples, _ := s.record(append([]string{"-o", "run.data", "--"}, command...)...)
		text, _ := s.Run(harness.Need(t, "perf"), "script", "-i", "run.data", "-F", "ip,sym", "--no-inline")
		counts := map[int]int{}
		for stack := range strings.SplitSeq(text, "\n\n") {
			counts[strings.Count(stack+"\n", root)]++
		}
		if counts[1] == 0 || counts[2] > 0 {
			t.Errorf("%s: stacks by how often they hold%q: %v", command[0], root, counts)
		}
		s.left(samples)
	}
}

func TestASmallDiskKeepsRoomForTheProgramAndTheOutputs(t *testing.T) {
	s := newSession(t)
	s.needRoot()
	// The dump of this program alone would fill the disk. At its end, it writes 2 MB.
	const program = `for (let i = 0; i < 30000; i++) new Function("return " + i + ";//" + "x".repeat(50))();
		require("fs").writeFileSync("result", Buffer.alloc(2 << 20, 1))`
	const script = `mkdir small && mount -t tmpfs -o size=16m tmpfs small && cd small &&
		TMPDIR=$PWD "$0" record --jit-logs -- "$1" -e "$2" && ls`
	files, warnings := s.Run(harness.Need(t, "unshare"), "-m", "sh", "-c", script, harness.Jitscope,
		harness.Need(t, "node"), program)
	s.wantText(files, "profile.html", "profile.jitpack", "result")
	s.wantText(warnings, "disk-nearly-full")
}
