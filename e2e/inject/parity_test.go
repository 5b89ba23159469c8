package inject_test

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

func recordNode(s session, flags ...string) {
	s.Perf(append(flags, "--", harness.Need(s.t, "node"), "--perf-prof", "--interpreted-frames-native-stack",
		harness.Workload("primes.js"), "500")...)
}

func recordPython(s session, flags ...string) {
	s.Perf(append(flags, "--", harness.Need(s.t, "py313/bin/python"), "-S", "-X", "perf_jit", testdata("calls.py"))...)
}

func recordErlang(s session) {
	s.Run(harness.Need(s.t, "erlc"), testdata("collatz.erl"))
	s.Perf("-g", "--", harness.Need(s.t, "erl"), "+JPperf", "true", "+S", "1", "-noshell", "-mode", "minimal",
		"-boot", "no_dot_erlang", "-s", "collatz", "main")
}

func TestSameAsPerfInject(t *testing.T) {
	for _, c := range []struct {
		name   string
		record func(session)
		hot    string
	}{
		{"node", func(s session) { recordNode(s, "-g") }, "Prime"},
		{"cpython", func(s session) { recordPython(s, "-g", "-F", "10000") }, "py::"},
		{"erlang", recordErlang, "collatz:steps/1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := injectBothWays(t, c.record)
			s.compareScripts()
			counts := s.report("theirs.data")
			if ours := s.report("ours.data"); !maps.Equal(ours, counts) {
				t.Errorf("perf report counts\n%v, and after perf's inject\n%v", ours, counts)
			}
			hottest := ""
			for name, n := range counts {
				if strings.Contains(name, c.hot) && n > counts[hottest] {
					hottest = name
				}
			}
			theirs, ours := s.annotate("theirs.data", hottest), s.annotate("ours.data", hottest)
			if len(theirs) == 0 || !slices.Equal(ours, theirs) {
				t.Errorf("perf annotate of %q shows\n%q, and after perf's inject\n%q", hottest, ours, theirs)
			}
		})
	}
}

func injectBothWays(t *testing.T, record func(session)) session {
	s := newSession(t)
	record(s)
	s.tidyTmp()
	s.inject()
	if files := s.objects(); len(files) == 0 || len(files) > 2 {
		t.Errorf("ELF files: %v", files)
	}
	s.perf("config", "buildid.dir=/dev/null") // a copy of each file would double its time
	s.perf("inject", "--jit", "-i", "perf.data", "-o", "theirs.data")
	return s
}

func (s session) bothScripts() (ours, theirs [][]frame) {
	ours, theirs = s.script("ours.data"), s.script("theirs.data")
	if len(ours) != len(theirs) {
		s.t.Fatalf("%d samples, and %d after perf's inject", len(ours), len(theirs))
	}
	return ours, theirs
}

func (s session) compareScripts() {
	ours, theirs := s.bothScripts()
	compared := 0
	for i, stack := range theirs {
		for depth, f := range stack {
			if !f.isJIT() {
				continue
			}
			compared++
			if depth >= len(ours[i]) || !ours[i][depth].isJIT() || ours[i][depth].symbol != f.symbol {
				s.t.Fatalf("frame %d of sample %d differs:\n%v\nafter perf's inject:\n%v", depth, i, ours[i], stack)
			}
		}
	}
	if compared == 0 {
		s.t.Error("no JIT frames")
	}
	s.t.Logf("%d JIT frames of %d samples agree", compared, len(ours))
}

var reportRow = regexp.MustCompile(`(?m)^[ \d.]+% *\t *(\d+) *\tjit\S+ *\t\[\.\] (.*?) *$`)

// report returns the samples that perf report counts in each JIT function.
func (s session) report(recording string) map[string]int {
	counts := map[string]int{}
	out := s.perf("report", "-i", recording, "--stdio", "--no-children", "-g", "none", "-n", "-s",
		"dso,sym", "-t", "\t")
	for _, row := range reportRow.FindAllStringSubmatch(out, -1) {
		n, _ := strconv.Atoi(row[1])
		counts[row[2]] += n
	}
	return counts
}

var (
	instructionRow = regexp.MustCompile(`(?m)^ +(\d+) +: +[0-9a-f]+: +(\S+)(.*)$`)
	branchTarget   = regexp.MustCompile(`(0x)?[0-9a-f]+( <.*)?$`)
)

// annotate returns a function's instructions with their sample counts. The two
// layouts differ, so addresses are left out.
func (s session) annotate(recording, symbol string) (rows []string) {
	out := s.perf("annotate", "-i", recording, "--stdio", "-n", "--no-source", "-s", symbol)
	for _, row := range instructionRow.FindAllStringSubmatch(out, -1) {
		rows = append(rows, row[1]+" "+row[2]+branchTarget.ReplaceAllString(row[3], ""))
	}
	slices.Sort(rows) // compilations with equal counts come in any order
	return rows
}

// Each frame that perf unwinds after its own inject must be in our callchain.
func TestStackCopiesComeOutWhole(t *testing.T) {
	for _, c := range []struct {
		name, root string
		record     func(session, ...string)
	}{{"node", "main", recordNode}, {"cpython", "py::main", recordPython}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := injectBothWays(t, func(s session) {
				c.record(s, "-F", "499", "--call-graph", "dwarf,32768", "-m", "1024")
			})
			ours, theirs := s.bothScripts()
			rooted := 0
			for i, stack := range theirs {
				want, got := jitNames(stack), jitNames(ours[i])
				if !isSubsequence(want, got) || startsProgram(stack) && !startsProgram(ours[i]) {
					t.Errorf("sample %d is\n%v\nand after perf's inject\n%v", i, ours[i], stack)
				}
				if startsProgram(ours[i]) && slices.ContainsFunc(got, func(name string) bool {
					return strings.Contains(name, c.root)
				}) {
					rooted++
				}
			}
			if rooted < len(ours)/3 {
				t.Errorf("only %d of %d stacks lead through %s to the program's start", rooted, len(ours), c.root)
			}
		})
	}
}

func startsProgram(stack []frame) bool {
	return slices.ContainsFunc(stack, func(f frame) bool { return strings.HasPrefix(f.symbol, "__libc_start_main") })
}

func isSubsequence(part, whole []string) bool {
	for _, name := range whole {
		if len(part) > 0 && part[0] == name {
			part = part[1:]
		}
	}
	return len(part) == 0
}
