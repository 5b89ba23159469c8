package bench_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// A workload is a recording to convert.
type workload struct {
	name string
	// record returns the flags of perf record and the command.
	record func(*testing.B, *harness.Session) string
	inject bool   // perf needs perf inject --jit first
	flags  string // for jitscope
	inline bool   // perf is asked for inline frames too
}

func source(name string) string { return harness.Root("e2e", "bench", "workloads", name) }

func node(perfFlags, nodeFlags, script, argument string) func(*testing.B, *harness.Session) string {
	return func(b *testing.B, _ *harness.Session) string {
		return fmt.Sprintf("%s -- %s %s --interpreted-frames-native-stack %s %s", perfFlags, harness.Need(b, "node"),
			nodeFlags, source(script), argument)
	}
}

func python(perfFlags string) func(*testing.B, *harness.Session) string {
	return func(b *testing.B, _ *harness.Session) string {
		return fmt.Sprintf("%s --call-graph dwarf,16384 -F 4000 -m 8192 -- %s -X perf_jit %s 5", perfFlags,
			harness.Need(b, "py313/bin/python"), source("trees.py"))
	}
}

func shortProcesses(b *testing.B, s *harness.Session) string {
	if err := os.WriteFile(s.Path("loop.sh"),
		[]byte("for i in $(seq 2500); do ls -l /usr | sort >/dev/null; done\n"), 0o600); err != nil {
		b.Fatal(err)
	}
	return "-g -F 10000 -m 2048 -- sh loop.sh"
}

func largeBinary(b *testing.B, s *harness.Session) string {
	s.Run("sh", "-c", `flags="-O2 -g -fno-omit-frame-pointer -Wall -Wextra -Werror"
		seq 16 | xargs -P "$(nproc)" -I @ "$0" $flags -DUNIT=@ -c "$1" -o unit@.o && "$0" $flags "$1" unit*.o -o index`,
		harness.Need(b, "g++"), source("index.cpp"))
	return "-g -F 10000 -m 2048 -- ./index 10"
}

var workloads = []workload{
	{name: "deep stacks", record: node("-g -F 25000 -m 4096", "--perf-prof", "deep.js", "10"), inject: true},
	{name: "heavy compilation", record: node("-g -F 5000 -m 2048", "--perf-prof", "compile.js", "20000"), inject: true},
	{name: "stack copies", record: python(""), inject: true, flags: "--no-lines"},
	{name: "stack copies, zstd", record: python("-z"), inject: true, flags: "--no-lines"},
	{name: "perf map alone", record: node("-g -F 25000 -m 4096", "--perf-basic-prof", "deep.js", "10")},
	{name: "many short processes", record: shortProcesses},
	{name: "C++ with inline frames", record: largeBinary, inline: true},
}

// BenchmarkPeers times the way from a recording to a profile with each tool.
func BenchmarkPeers(b *testing.B) {
	heading("Workload", "Samples", "Reading", "jitscope", "samply", "perf", "× samply", "× perf")
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			s := harness.NewSession(b)
			s.Perf(strings.Fields(w.record(b, s))...)
			summary, _ := s.Run("sh", "-c", convertCommand(w.flags))
			leftovers := logsInTmp(b, s)
			floor := measure(b, s, 3, "cat perf.data jit-*.dump "+strings.Join(leftovers, " ")+" || true")
			ours := measure(b, s, 7, convertCommand(w.flags))
			samply := measure(b, s, 3,
				harness.Need(b, "samply/bin/samply")+" import --save-only -o theirs.json.gz perf.data")
			perf := measure(b, s, 1, perfCommand(b, w))
			b.ReportMetric(ours.wall*1e9, "ns/op")
			overSamply := "it reads no samples"
			if hasSamples(b, s.Path("theirs.json.gz")) {
				overSamply = fmt.Sprintf("%.1f", samply.wall/ours.wall)
				b.ReportMetric(samply.wall/ours.wall, "x-samply")
			}
			b.ReportMetric(perf.wall/ours.wall, "x-perf")
			row(w.name, regexp.MustCompile(`(?m)^[\d,]+`).FindString(summary), fmt.Sprintf("%.2f", floor.wall),
				ours.String(), samply.String(), perf.String(),
				overSamply, fmt.Sprintf("%.1f", perf.wall/ours.wall))
		})
	}
}

// hasSamples reports whether any thread of a Firefox profile has samples.
func hasSamples(b *testing.B, path string) bool {
	f, err := os.Open(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	var profile struct {
		Threads []struct{ Samples struct{ Length int } }
	}
	text, err := gzip.NewReader(f)
	if err == nil {
		err = json.NewDecoder(text).Decode(&profile)
	}
	if err != nil {
		b.Fatal(err)
	}
	samples := 0
	for _, thread := range profile.Threads {
		samples += thread.Samples.Length
	}
	return samples > 0
}

func perfCommand(b *testing.B, w workload) string {
	perf := harness.Need(b, "perf")
	script := perf + " script -F comm,tid,period,ip,sym,dso --no-inline -i "
	if w.inline {
		script = strings.Replace(script, "--no-inline", "--inline", 1)
	}
	if w.inject {
		return perf + " inject --jit -i perf.data -o injected.data && " + script + "injected.data"
	}
	return script + "perf.data"
}

// logsInTmp returns the dumps and maps that the recorded processes left in
// /tmp. They are removed at the end, with what perf inject adds to them.
func logsInTmp(b *testing.B, s *harness.Session) (paths []string) {
	out, _ := s.Run("sh", "-c", `"$0" script -i perf.data -F pid -G | sort -u`, harness.Need(b, "perf"))
	for _, pid := range strings.Fields(out) {
		for _, path := range []string{"/tmp/perf-" + pid + ".map", "/tmp/jit-" + pid + ".dump"} {
			if _, err := os.Stat(path); err != nil {
				continue
			}
			paths = append(paths, path)
			b.Cleanup(func() {
				litter, _ := filepath.Glob("/tmp/jitted-" + pid + "-*.so")
				for _, file := range append(litter, path) {
					_ = os.Remove(file)
				}
			})
		}
	}
	return paths
}
