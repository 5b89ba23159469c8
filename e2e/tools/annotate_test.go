package tools_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func recordNode(t *testing.T, s *harness.Session, script string) string {
	return s.Perf("-F", "999", "-g", "--", harness.Need(t, "node"), "--perf-prof",
		"--no-turbo-inlining", script, "1000")
}

// wantSelfCounts compares annotate's first column with the leaves of the JSON Lines output, by line and in all.
func wantSelfCounts(t *testing.T, s *harness.Session, recording, function string) (text string) {
	t.Helper()
	byLine, total := map[int]int{}, 0
	for _, sample := range s.Convert(recording) {
		if len(sample.Frames) > 0 && sample.Frames[0].Function == function {
			byLine[sample.Frames[0].Line]++
			total++
		}
	}
	text, _ = s.Run(harness.Jitscope, "annotate", "--full", recording, function)
	for line, count := range byLine {
		if line > 0 && !regexp.MustCompile(fmt.Sprintf(`(?m)^ *%d +\S+%% +\d+ +%d  `, count, line)).MatchString(text) {
			t.Errorf("line %d should have %d samples in:\n%s", line, count, text)
		}
	}
	sum := 0
	for _, m := range regexp.MustCompile(`(?m)^ *(\d+) +\S+% +\d+ +\+0x`).FindAllStringSubmatch(text, -1) {
		count, _ := strconv.Atoi(m[1])
		sum += count
	}
	if sum != total || total == 0 || byLine[0] == total {
		t.Errorf("the instructions have %d samples, and the lines %v, in:\n%s", sum, byLine, text)
	}
	return text
}

func TestAnnotateNode(t *testing.T) {
	s := harness.NewSession(t)
	recording := recordNode(t, s, harness.Workload("primes.js"))
	text := wantSelfCounts(t, s, recording, "isPrime")
	for _, want := range []string{
		`\d+% +\d+ +6 +if \(n % d === 0\)`, `turbofan`, `6  [ius]?div `, `call .*<\w*CEntry`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
}

func TestAnnotateNativeCode(t *testing.T) {
	s := harness.NewSession(t)
	const program = "#include <stdlib.h>\n\nint main(void) {\n  unsigned sum = 1;\n  for (int i = 0; " +
		"i < 60000000; i++)\n    sum += (i % 4096 ? i : rand()) % (sum | 1);\n  return sum == 0;\n}\n"
	if err := os.WriteFile(s.Path("sum.c"), []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	s.Run(harness.Need(t, "gcc"), "-O1", "-g", "-o", "sum", "sum.c")
	text := wantSelfCounts(t, s, s.Perf("-F", "4999", "-g", "--", "./sum"), "main")
	if !strings.Contains(text, "sum += (i % 4096") || !strings.Contains(text, "<rand@plt>") {
		t.Errorf("got:\n%s", text)
	}
}

func TestDiffOfTwoCheckouts(t *testing.T) {
	source, err := os.ReadFile(harness.Workload("primes.js"))
	if err != nil {
		t.Fatal(err)
	}
	// The second version moves the work into a new function, and so shifts every line.
	edited := "function divides(n) { for (let d = 2; d * d <= n; d++) if (n % d === 0) return true; return false; }\n" +
		strings.Replace(string(source), "if (isPrime(n))", "if (n % 64 === 1 ? isPrime(n) : !divides(n))", 1)
	var recordings []string
	for _, text := range []string{string(source), edited} {
		s := harness.NewSession(t)
		if err := os.WriteFile(s.Path("primes.js"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		recordings = append(recordings, recordNode(t, s, "primes.js"))
	}
	text, _ := harness.NewSession(t).Run(harness.Jitscope, "diff", "--by", "share", "--top", "2",
		recordings[0], recordings[1])
	for _, want := range []string{`(?m)^ *-\S+% +\S+% +\S+%  isPrime `, `(?m)^ *\+\S+% +- +\S+%  divides `} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
}
