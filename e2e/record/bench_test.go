//go:build linux

package record_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// compare runs each command several times, in changing order, and returns the medians of what measure gives.
func compare(runs int, measure func(command []string) float64, commands ...[]string) (medians []float64) {
	results := make([][]float64, len(commands))
	for range runs {
		for _, i := range rand.Perm(len(commands)) {
			results[i] = append(results[i], measure(commands[i]))
		}
	}
	for _, values := range results {
		medians = append(medians, median(values))
	}
	return medians
}

// BenchmarkRecordTrue times each tool with its defaults, which for jitscope include the report and the pack.
func BenchmarkRecordTrue(b *testing.B) {
	s := newSession(b)
	seconds := compare(11, func(command []string) float64 {
		start := time.Now()
		s.Run(command[0], command[1:]...)
		return time.Since(start).Seconds()
	}, []string{harness.Jitscope, "record", "--", "true"}, []string{
		harness.Need(b, "perf"), "record", "-o", "perf.data", "--", "true",
	})
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds[0]*1000, "jitscope-ms")
	b.ReportMetric(seconds[1]*1000, "perf-ms")
	b.ReportMetric(seconds[0]/seconds[1], "of-perf")
}

// BenchmarkLoss counts the samples that are lost at the default settings with every core busy.
func BenchmarkLoss(b *testing.B) {
	s := newSession(b)
	samples, stderr := s.record("--", s.buildSpin(), fmt.Sprint(runtime.NumCPU()), "4000")
	var lost float64
	if count := regexp.MustCompile(`dropped (\d+) records`).FindStringSubmatch(stderr); count != nil {
		lost, _ = strconv.ParseFloat(count[1], 64)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(samples)), "samples")
	b.ReportMetric(lost, "lost")
}
