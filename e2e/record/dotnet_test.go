//go:build linux

package record_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestAsyncDotnet(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	command := s.BuildDotnet("Checkout.cs")

	samples, _ := s.record(slices.Concat([]string{"-o", "run.jitpack", "--"}, command, []string{"400"})...)
	summary, _ := s.Run(harness.Jitscope, "convert", "run.jitpack", "--top", "2")
	s.wantText(summary, " Checkout::PriceAsync ", " Checkout::Adjust ")
	s.wantStacks(samples, "ResolveStub", "::Adjust")
	if all, called := harness.CountHolding(samples, "ResolveStub"), harness.CountHolding(samples, "ResolveStub",
		"::Adjust"); called < all*95/100 {
		t.Errorf("only %d of %d samples in the stub have its caller", called, all)
	}
	listing, _ := s.Run(harness.Jitscope, "annotate", "run.jitpack", "Checkout::Adjust")
	s.wantText(listing, "no lines for managed code")

	// The second time shows that the first has left the process as it was.
	s.Env = append(s.Env, "TMPDIR="+s.Dir)
	pid := s.startHot(command[0], command[1], "100000000").Process.Pid
	for range 2 {
		samples, _ = s.record("-p", fmt.Sprint(pid), "--duration", "1s")
		s.wantStacks(samples, "PriceAsync")
		mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
		s.check(err)
		inTmp := func(name string) bool { return strings.HasPrefix(name, "/tmp/") }
		if left := s.left(samples); slices.ContainsFunc(left, inTmp) || strings.Contains(string(mappings), ".dump") {
			t.Errorf("the process still has its dump or map; the files are %v", left)
		}
	}
}
