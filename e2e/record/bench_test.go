//go:build linux

package record_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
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

// BenchmarkSlowdown has a busy program measure how much it is interrupted: alone, and under each tool at the
// same rate and stack mode.
func BenchmarkSlowdown(b *testing.B) {
	for _, threads := range slices.Compact([]int{1, runtime.NumCPU()}) {
		for _, mode := range [][2]string{{"fp", "fp"}, {"dwarf", "dwarf,65528"}} {
			b.Run(fmt.Sprintf("%s/%d-threads", mode[0], threads), func(b *testing.B) {
				s := newSession(b)
				s.Run(harness.Need(b, "gcc"), "-O2", "-fno-omit-frame-pointer", "-Wall", "-Wextra", "-Werror",
					"-pthread", "-o", "gaps", harness.Workload("gaps.c"))
				program := []string{"./gaps", fmt.Sprint(threads), "2000"}
				ours := []string{
					harness.Jitscope, "record", "-q", "-e", "cpu-clock", "-F", "999", "--stacks", mode[0],
					"-o", "ours.data", "--",
				}
				perf := []string{
					harness.Need(b, "perf"), "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", "999",
					"--call-graph", mode[1], "--",
				}
				factors := compare(9, func(command []string) float64 {
					stdout, _ := s.Run(command[0], command[1:]...)
					factor, err := strconv.ParseFloat(strings.TrimSpace(stdout), 64)
					s.check(err)
					return factor
				}, program, append(ours, program...), append(perf, program...))
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(100*(factors[1]/factors[0]-1), "jitscope-%slower")
				b.ReportMetric(100*(factors[2]/factors[0]-1), "perf-%slower")
			})
		}
	}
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
