// Package convert_test compares jitscope convert with perf, and loads its outputs in their viewers.
package convert_test

import (
	"log"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

func recordNode(t *testing.T, s *harness.Session, flags ...string) string {
	t.Helper()
	return s.Perf(append(flags, "-F", "999", "-g", "--", harness.Need(t, "node"), "--perf-prof",
		"--interpreted-frames-native-stack",
		"--no-turbo-inlining", harness.Workload("primes.js"), "700")...)
}
