package inject_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

// BenchmarkInject times jitscope inject beside perf inject --jit, and counts the files that each writes.
func BenchmarkInject(b *testing.B) {
	const node = `"$node" --perf-prof --interpreted-frames-native-stack `
	for _, c := range []struct{ name, command string }{
		{"plain", node + `"$primes" 3000`},
		{"heavy compilation", node + harness.Root("e2e", "bench", "workloads", "compile.js") + " 20000"},
		{"many processes", `sh -c 'for i in $(seq 16); do ` + node + `"$primes" 100; done'`},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := newSession(b)
			s.sh(`"$perf" record -q -N -k mono -e cpu-clock -g -F 5000 -m 2048 -o perf.data -- ` + c.command)
			var ours []time.Duration
			for range 7 {
				for _, path := range append(s.objects(), s.Path("ours.data")) {
					_ = os.Remove(path)
				}
				start := time.Now()
				s.inject()
				ours = append(ours, time.Since(start))
			}
			slices.Sort(ours)
			start := time.Now()
			s.perf("inject", "--jit", "-i", "perf.data", "-o", "theirs.data")
			theirs, median := time.Since(start), ours[len(ours)/2]
			theirFiles, _ := filepath.Glob(s.Path("jitted-*.so"))
			b.ReportMetric(float64(median), "ns/op")
			b.ReportMetric(theirs.Seconds(), "perf-s")
			b.ReportMetric(float64(theirs)/float64(median), "x-perf")
			b.ReportMetric(float64(len(s.objects())+1), "files")
			b.ReportMetric(float64(len(theirFiles)+1), "perf-files")
		})
	}
}
