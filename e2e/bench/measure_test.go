// Package bench_test measures recording and conversion: beside other profilers, and as the input grows.
package bench_test

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

// tables collects Markdown, which is printed after the last benchmark.
var tables strings.Builder

func TestMain(m *testing.M) {
	if err := harness.Main(m); err != nil {
		log.Fatal(err)
	}
	fmt.Print(&tables)
}

func heading(columns ...string) {
	fmt.Fprintf(&tables, "\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat(" --- |", len(columns)))
}

func row(cells ...string) { fmt.Fprintf(&tables, "| %s |\n", strings.Join(cells, " | ")) }

// A cost is what one run of a command took.
type cost struct{ wall, cpu, megabytes float64 }

func (c cost) String() string { return fmt.Sprintf("%.2f / %.2f / %.0f", c.wall, c.cpu, c.megabytes) }

// measure returns the run of a shell command with the median wall time.
func measure(b *testing.B, s *harness.Session, runs int, command string) cost {
	b.Helper()
	costs := make([]cost, runs)
	for i := range costs {
		// A child of this process would start out with this one's peak memory, so time(1) measures that.
		cmd := s.Command(harness.Need(b, "time"), "-f", "%M", "-o", "peak", "sh", "-c",
			"exec >/dev/null 2>errors; "+command)
		start := time.Now()
		if err := cmd.Run(); err != nil {
			said, _ := os.ReadFile(s.Path("errors"))
			b.Fatalf("%s: %v\n%s", command, err, said)
		}
		wall := time.Since(start)
		peak, _ := os.ReadFile(s.Path("peak"))
		kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
		if err != nil {
			b.Fatal(err)
		}
		costs[i] = cost{
			wall.Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), kilobytes / 1024,
		}
	}
	slices.SortFunc(costs, func(x, y cost) int { return cmp.Compare(x.wall, y.wall) })
	return costs[runs/2]
}

func convertCommand(flags string) string {
	return fmt.Sprintf("%q convert perf.data -o ours.json.gz %s", harness.Jitscope, flags)
}
