package convert_test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// A leaf is the function that perf script gives for a sample.
type leaf struct{ symbol, file string }

func perfLeaves(t *testing.T, s *harness.Session, recording string) map[string]leaf {
	t.Helper()
	out, _ := s.Run(harness.Need(t, "perf"), "script", "-i", recording, "-G", "--ns", "--no-demangle", "--no-inline",
		"-F", "tid,time,ip,sym,dso")
	leaves := map[string]leaf{}
	for line := range strings.Lines(out) {
		fields := strings.Fields(line)
		text := strings.SplitN(strings.TrimSpace(line[strings.Index(line, ":")+1:]), " ", 2)[1]
		at := strings.LastIndex(text, " (")
		leaves[fields[0]+" "+fields[1]] = leaf{strings.TrimSpace(text[:at]), strings.Trim(text[at+1:], "()")}
	}
	return leaves
}

// symbolsAt lists the symbols that binutils finds around an address of a file or its debug file.
func symbolsAt(t *testing.T, s *harness.Session, tables map[string]string, file, offset string) map[string]bool {
	t.Helper()
	if _, seen := tables[file]; !seen {
		path := file
		if file == "[vdso]" {
			path = saveVDSO(t, s)
		}
		// readelf fails for JIT code and the kernel, which then have no symbols to settle a difference.
		out, _ := s.Command(harness.Need(t, "readelf"), "--wide", "--symbols", "--process-links", path).Output()
		tables[file] = string(out)
	}
	addr, _ := strconv.ParseUint(offset, 0, 64)
	names := map[string]bool{}
	for line := range strings.Lines(tables[file]) {
		if f := strings.Fields(line); len(f) >= 8 {
			start, _ := strconv.ParseUint(f[1], 16, 64)
			if size, _ := strconv.ParseUint(f[2], 0, 64); addr-start < size {
				names[f[7]], names[unversioned(f[7])] = true, true
			}
		}
	}
	return names
}

func saveVDSO(t *testing.T, s *harness.Session) string {
	s.Run(harness.Need(t, "py313/bin/python"), "-c", `
start, end = next([int(n, 16) for n in line.split()[0].split("-")] for line in open("/proc/self/maps") if "[vdso]" in line)
memory = open("/proc/self/mem", "rb", 0)
memory.seek(start)
open("vdso.so", "wb").write(memory.read(end - start))`)
	return s.Path("vdso.so")
}

func unversioned(symbol string) string {
	if name, version, _ := strings.Cut(symbol, "@"); version != "plt" {
		return name
	}
	return symbol
}

// compareLeaves requires that each difference from perf is one that a third tool settles for jitscope.
func compareLeaves(t *testing.T, s *harness.Session, ours []harness.Sample, theirs map[string]leaf) {
	t.Helper()
	if len(ours) < 100 || len(ours) != len(theirs) {
		t.Fatalf("%d samples, and perf has %d", len(ours), len(theirs))
	}
	tables, verdicts := map[string]string{}, map[string]int{}
	for _, sample := range ours {
		frame := sample.Frames[0]
		for i := 1; frame.Inlined; i++ {
			frame = sample.Frames[i]
		}
		perf := theirs[fmt.Sprintf("%d %d.%09d:", sample.TID, sample.Time/1e9, sample.Time%1e9)]
		if unversioned(perf.symbol) == unversioned(strings.TrimSpace(frame.Symbol)) ||
			(perf.symbol == "[unknown]" && frame.Symbol == "") {
			verdicts["same"]++
			continue
		}
		switch at := symbolsAt(t, s, tables, perf.file, frame.Offset); {
		case frame.Kind == "native" && at[frame.Symbol] && at[perf.symbol]:
			verdicts["aliases"]++
		case frame.Kind == "native" && at[frame.Symbol]:
			verdicts["readelf has our symbol there, and not perf's"]++
		case frame.Kind == "native" && strings.HasSuffix(frame.Symbol, "@plt") && isStub(t, s, perf.file, frame):
			verdicts["objdump has our PLT stub there"]++
		case frame.Kind == "native" && frame.Symbol == "" && len(at) == 0:
			verdicts["perf stretches a symbol past its end"]++
		default:
			t.Errorf("at %d: jitscope has %+v, perf %+v", sample.Time, frame, perf)
		}
	}
	t.Log(verdicts)
}

func isStub(t *testing.T, s *harness.Session, file string, frame harness.Frame) bool {
	addr, _ := strconv.ParseUint(frame.Offset, 0, 64)
	out, _ := s.Run(harness.Need(t, "objdump"), "-d", "--start-address="+frame.Offset,
		fmt.Sprintf("--stop-address=%d", addr+1), file)
	// objdump names the stub of an indirect function by its resolver's address.
	return strings.Contains(out, "<"+frame.Symbol) || strings.Contains(out, "<*ABS*+")
}

func TestNativeLeavesAgreeWithPerf(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Need(t, "gcc"), "-O2", "-Wall", "-Wextra", "-Werror", "-fno-omit-frame-pointer", "-o", "sieve",
		harness.Workload("sieve.c"))
	recording := s.Perf("-F", "1999", "-g", "--", "./sieve", "700")
	samples := s.Convert(recording)
	compareLeaves(t, s, samples, perfLeaves(t, s, recording))
	if harness.CountHolding(samples, "sieve", "main") == 0 {
		t.Error("no sample has sieve under main")
	}
}

func TestNodeLeavesAgreeWithPerf(t *testing.T) {
	s := harness.NewSession(t)
	recording := recordNode(t, s)
	samples := s.Convert(recording)
	s.Run(harness.Need(t, "perf"), "inject", "--jit", "-i", recording, "-o", "injected.data")
	compareLeaves(t, s, samples, perfLeaves(t, s, "injected.data"))
	expectPrimes(t, samples)
}

func expectPrimes(t *testing.T, samples []harness.Sample) {
	t.Helper()
	hot, inLoop := 0, 0
	for _, sample := range samples {
		if f := sample.Frames[0]; f.Function == "isPrime" && f.Tier == "turbofan" {
			hot++
			if f.File == harness.Workload("primes.js") && (f.Line == 5 || f.Line == 6) &&
				sample.Holds("countPrimes", "main") {
				inLoop++
			}
		}
	}
	if hot < 20 || inLoop < hot*9/10 {
		t.Errorf("of %d samples, %d are in isPrime, and %d of those in its loop and under its callers",
			len(samples), hot, inLoop)
	}
}

func TestEveryLayoutThatPerfWrites(t *testing.T) {
	for _, flags := range []string{"-z", "--threads", "--threads -z", "--buildid-mmap -e page-faults --sample-cpu -d"} {
		t.Run(flags, func(t *testing.T) {
			s := harness.NewSession(t)
			expectPrimes(t, s.Convert(recordNode(t, s, strings.Fields(flags)...), "--event", "cpu-clock"))
		})
	}
	t.Run("pipe", func(t *testing.T) {
		s := harness.NewSession(t)
		s.Run("sh", "-c",
			`"$0" record -q -N -k mono -e cpu-clock -g -o - -- "$1" --perf-prof --interpreted-frames-native-stack --no-turbo-inlining "$2" 700 | "$3" convert - -o out.jsonl`,
			harness.Need(t, "perf"), harness.Need(t, "node"), harness.Workload("primes.js"), harness.Jitscope)
		expectPrimes(t, s.ReadSamples(s.Path("out.jsonl")))
	})
}

func TestNodeWithoutItsSwitchGetsAdvice(t *testing.T) {
	s := harness.NewSession(t)
	recording := s.Perf("-g", "--", harness.Need(t, "node"), harness.Workload("primes.js"), "300")
	if _, stderr := s.Run(harness.Jitscope, "convert", recording); !strings.Contains(stderr, "--perf-prof") {
		t.Errorf("standard error: %s", stderr)
	}
	// perf script's text is the commonest wrong input.
	text, _ := s.Run(harness.Need(t, "perf"), "script", "-i", recording)
	if err := os.WriteFile(s.Path("script.txt"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := s.Command(harness.Jitscope, "convert", "script.txt").CombinedOutput(); err == nil ||
		!bytes.Contains(out, []byte("perf script")) {
		t.Errorf("%v: %s", err, out)
	}
}
