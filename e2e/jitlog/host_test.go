package jitlog_test

import (
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestTheCWriterNeverHarmsItsHost(t *testing.T) {
	s, source := harness.NewSession(t), harness.Root("e2e", "jitlog", "testdata", "host.c")
	s.Run(harness.Need(t, "cc"), "-Wall", "-Wextra", "-Werror", "-I", harness.Root("c"), "-o", "host", source)
	if out, err := s.Command(s.Path("host")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
