//go:build linux

package record_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// recordWorker attaches to the process that a workload has named in the file "worker". It returns the samples as
// they are read later, from the recording's files.
func (s session) recordWorker() []harness.Sample {
	pid, err := os.ReadFile(s.Path("worker"))
	s.check(err)
	s.record("-p", string(pid), "--duration", "1s", "-o", "run.data")
	return s.Convert("run.data")
}

func TestAttachedWorkerHasItsMastersMap(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	master := s.startHot(harness.Need(t, "php"), "-d", "opcache.enable_cli=1", "-d", "opcache.jit_buffer_size=8M",
		"-d", "opcache.jit=tracing", "-d", "opcache.file_update_protection=0", "-d", "opcache.jit_debug=0x10",
		harness.Workload("pool.php"))
	perfMap := fmt.Sprintf("/tmp/perf-%d.map", master.Process.Pid)
	s.wantStacks(s.recordWorker(), "$grind")
	s.check(os.Remove(perfMap)) // It is the user's, so it is still there.
}

func TestAttachedWorkerHasItsParentsDumpUpToTheFork(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Run(harness.Need(t, "gcc"), "-O1", "-Wall", "-Werror", "-o", "prefork", harness.Workload("prefork.c"))
	s.startHot("./prefork")
	s.wantStacks(s.recordWorker(), "before_the_fork")
}
