// Package unwind_test checks the unwinder on real compilers' output, and against readelf.
package unwind_test

import (
	"cmp"
	"log"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
}

// build compiles a workload with optimisation, and returns the program's path.
func build(t *testing.T, s *harness.Session, compiler, workload, flags string) string {
	t.Helper()
	args := strings.Fields("-O2 -Wall -Wextra -Werror -o program " + flags)
	s.Run(harness.Need(t, compiler), append(args, harness.Workload(workload))...)
	return s.Path("program")
}

// spell joins the names of a sample's user frames, from the leaf.
func spell(sample *harness.Sample) string {
	var names []string
	for _, f := range sample.Frames {
		if f.Kind != "kernel" {
			names = append(names, cmp.Or(f.Function, f.Symbol, "?"))
		}
	}
	if sample.Truncated {
		names = append(names, "...")
	}
	return strings.Join(names, " ")
}

// requireWhole demands that some samples hold the first of the names, and that all of those hold the others and
// reach their root.
func requireWhole(t *testing.T, samples []harness.Sample, names ...string) {
	t.Helper()
	if harness.CountHolding(samples, names[0]) == 0 {
		t.Fatalf("none of %d samples is in %s", len(samples), names[0])
	}
	for i := range samples {
		s := &samples[i]
		// While the kernel brings in a page of the stack, it cannot copy it.
		if s.Holds(names[0]) && s.Frames[0].Kind != "kernel" && (s.Truncated || !s.Holds(names...)) {
			t.Fatalf("want a whole stack with %v, got %s", names, spell(s))
		}
	}
}
