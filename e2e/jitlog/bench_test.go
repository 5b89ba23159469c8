//go:build linux

package jitlog_test

import (
	"fmt"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

type cost struct{ own, bare, writes, mallocs float64 }

func measureC(t testing.TB, functions, turns int) (c cost) {
	bench := cc("bench", "gcc", "-Wl,--wrap=write,--wrap=malloc,--wrap=calloc,--wrap=realloc",
		"e2e/jitlog/testdata/bench.c")
	out, _ := harness.NewSession(t).Run(bench.build(t)[0], fmt.Sprint(functions), fmt.Sprint(turns))
	_, err := fmt.Sscan(out, &c.own, &c.bare, &c.writes, &c.mallocs)
	must(t, err)
	return c
}

func TestCDoesNotAllocate(t *testing.T) {
	for _, functions := range []int{1, 100} {
		c := measureC(t, functions, 1)
		expect(t, "writes and allocations of a call", [2]float64{c.writes, c.mallocs}, [2]float64{1, 0})
	}
}

// BenchmarkLoadC is the twin of BenchmarkLoad in package jitlog.
func BenchmarkLoadC(b *testing.B) {
	for _, functions := range []int{1, 100} {
		b.Run(fmt.Sprintf("functions=%d", functions), func(b *testing.B) {
			c := measureC(b, functions, b.N)
			b.ReportMetric(c.own, "ns/op")
			b.ReportMetric(c.bare, "bare-ns/op")
			b.ReportMetric(c.own/c.bare, "x-bare")
			b.ReportMetric(c.writes, "writes/op")
			b.ReportMetric(c.mallocs, "mallocs/op")
		})
	}
}
