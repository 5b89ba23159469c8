package record_test

import (
	"path/filepath"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestOnlyADumpThatTheSwitchCausedIsRemoved(t *testing.T) {
	s := harness.NewSession(t)
	s.Env = []string{"JITDUMPDIR=" + s.Dir}
	s.Run(harness.Need(t, "gcc"), "-std=c99", "-Wall", "-Wextra", "-Werror", "-pthread", "-I", harness.Root("c"),
		"-o", "logger", harness.Workload("logger.c"))
	for kept, mode := range []string{"environment", "code"} {
		s.Run(harness.Jitscope, "record", "-o", "p.folded", "--", "./logger", mode)
		if dumps, _ := filepath.Glob(s.Path("jit-*.dump")); len(dumps) != kept {
			t.Errorf("with the mode chosen in the %s, %v were left", mode, dumps)
		}
	}
}
