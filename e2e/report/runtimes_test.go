package report_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

const hostile = "</script><img onerror=alert(1) src=x>"

func recordNode(t testing.TB, s *harness.Session, args ...string) string {
	t.Helper()
	return s.Perf(append([]string{
		"-F", "1999", "-g", "--", harness.Need(t, "node"), "--perf-prof", "--interpreted-frames-native-stack",
	}, args...)...)
}

// A run is a report, and the samples that its numbers are checked against.
type run struct {
	*page
	all, selected []harness.Sample
}

func openRun(t *testing.T, s *harness.Session, recording string, flags ...string) *run {
	t.Helper()
	flags = append(flags, "-o", s.Path("report.html"))
	r := &run{all: s.Convert(recording, flags...), page: newPage(t)}
	r.selected = r.all
	r.open(s.Path("report.html"))
	// A busy compiler makes the page open with the program alone.
	if eval[bool](r.page, `document.querySelector('#program-only').checked`) {
		r.click("#program-only")
	}
	return r
}

func (r *run) count(wanted func(harness.Sample) bool) (n int) {
	for _, sample := range r.selected {
		if wanted(sample) {
			n++
		}
	}
	return n
}

// figure spells a number of the selected samples as the page does.
func (r *run) figure(n int) string {
	r.t.Helper()
	if n == 0 {
		r.t.Fatal("the recording lacks the samples to check")
	}
	return r.spell(`(100 * n / all).toFixed(1) + '% (' + n.toLocaleString('en-US') + ' sample'`, n)
}

// spell formats in the browser, which rounds halves in its own way.
func (r *run) spell(expression string, n int) string {
	r.t.Helper()
	return eval[string](r.page, "((n, all) => %s)(%d, %d)", expression, n, len(r.selected))
}

func holding(function string) func(harness.Sample) bool {
	return func(s harness.Sample) bool {
		return slices.ContainsFunc(s.Frames, func(f harness.Frame) bool { return f.Function == function })
	}
}

var programSymbol = regexp.MustCompile(`^(JS|Eval|Script|py:):`)

// under reports whether the program's innermost functions are these, from the leaf.
func under(functions ...string) func(harness.Sample) bool {
	return func(s harness.Sample) bool {
		frames := slices.DeleteFunc(slices.Clone(s.Frames), func(f harness.Frame) bool {
			return !programSymbol.MatchString(f.Symbol)
		})
		return slices.EqualFunc(frames[:min(len(frames), len(functions))], functions,
			func(f harness.Frame, name string) bool { return f.Function == name })
	}
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.ReplaceAll(text, ",", "")) // an empty cell is 0
	return n
}

// selectRange drags over the middle of a function's time, and keeps the samples of the times that the page then shows.
func (r *run) selectRange(function string) {
	r.t.Helper()
	start, length := r.all[0].Time, float64(r.all[len(r.all)-1].Time-r.all[0].Time)/1000
	var places []float64
	for _, s := range r.all {
		if holding(function)(s) {
			places = append(places, float64(s.Time-start)/1000/length)
		}
	}
	from, to := places[len(places)/4], places[len(places)*3/4]
	r.drag(from, to)
	micros := eval[[2]uint64](r.page,
		`['from', 'to'].map((id) => Math.round(1000 * document.getElementById(id).value))`)
	for i, want := range []float64{from, to} {
		if got := float64(micros[i]) / length; got < want-0.005 || got > want+0.005 {
			r.t.Errorf("a drag to %.3f of the timeline selects up to %.3f", want, got)
		}
	}
	r.selected = slices.DeleteFunc(slices.Clone(r.all), func(s harness.Sample) bool {
		at := (s.Time - start) / 1000
		return at < micros[0] || at >= micros[1]
	})
}

// checkViews goes through the views for a function, hot, that only caller calls.
func (r *run) checkViews(hot, caller string) {
	r.t.Helper()
	r.expect("#selected", r.spell(`all.toLocaleString('en-US') + ' samples in'`, 0))
	total, self := r.count(holding(hot)), r.count(under(hot))
	r.click("#tab-flame")
	r.enter("#search", "/^"+hot+"$/")
	r.expect("#matched", "Matched "+r.figure(total))

	r.click("#program-only")
	r.click(`button[value="inverted"]`)
	r.clickAt(r.findLeaf(hot))
	r.expect("#flame-status", hot, "Total "+r.figure(self))
	r.findBox(hot, 0.995) // zoomed, it has the whole width
	r.clickAt(r.findBox(caller, 0.01))
	r.expect("#flame-status", caller, "Total "+r.figure(r.count(under(hot, caller))))
	r.click(`button[value="down"]`)

	r.click("#tab-functions")
	if rows := r.rows("#function-table"); len(rows) != 1 || number(rows[0][1]) != self ||
		number(rows[0][3]) != total || rows[0][5] != hot {
		r.t.Errorf("the table has %q, want %s with %d and %d samples", rows, hot, self, total)
	}
	r.click("#function-table tbody tr")
	called := r.count(func(s harness.Sample) bool { return holding(hot)(s) && holding(caller)(s) })
	if rows := r.rows("#callers"); len(rows) == 0 || rows[0][2] != caller || number(rows[0][1]) != called {
		r.t.Errorf("the callers are %q, want %s with %d samples", rows, caller, called)
	}
	r.click(`aside .commands [value="code"]`)
	r.expect("#view-code .heading", hot, "Self "+r.figure(self), "Total "+r.figure(total))
	r.click("#program-only")
}

// checkListings compares each line and instruction of the open function with the samples that hold it.
func (r *run) checkListings(function string) {
	r.t.Helper()
	want, got := map[string]int{}, map[string]int{}
	for _, s := range r.selected {
		if at := slices.IndexFunc(s.Frames, func(f harness.Frame) bool { return f.Function == function }); at >= 0 {
			frame := s.Frames[at]
			want["total"]++
			if frame.Line > 0 {
				want[fmt.Sprint("total at ", frame.Line)]++
			}
			if at == 0 && frame.Line > 0 {
				want[fmt.Sprint("self at ", frame.Line)]++
			}
			if at == 0 && frame.Tier != "python" {
				want["self at +"+frame.Offset]++
			}
		}
	}
	for _, row := range r.rows("#source") {
		if row[3] == "" { // It holds the samples without a line.
			continue
		}
		got["self at "+row[3]], got["total at "+row[3]] = number(row[1]), number(row[2])
	}
	for i := range eval[int](r.page, `document.querySelectorAll('#versions button').length`) {
		r.click(fmt.Sprintf("#versions button:nth-child(%d)", i+1))
		python := strings.HasPrefix(r.text(`#versions [aria-pressed="true"]`), "python")
		for _, row := range r.rows("#machine-code") {
			got["total"] += number(row[2])
			if !python { // there, self has the hidden interpreter's samples
				got["self at "+row[3]] += number(row[1])
			}
		}
	}
	maps.DeleteFunc(got, func(_ string, n int) bool { return n == 0 })
	if !maps.Equal(got, want) {
		r.t.Errorf("the listings show\n%v, want\n%v", got, want)
	}
}

func TestNode(t *testing.T) {
	s := harness.NewSession(t)
	r := openRun(t, s, recordNode(t, s, "--no-turbo-inlining", harness.Workload("primes.js"), "1500"))
	r.expect("#legend", "turbofan", "native")
	r.checkViews("isPrime", "countPrimes")
	r.checkListings("isPrime")
	r.expect("#source", "if (n % d === 0) return false;")
	r.expect("#machine-code", "div r")

	r.selectRange("isPrime")
	r.checkListings("isPrime")
	r.checkViews("isPrime", "countPrimes")

	r.click("#whole-run")
	r.click("#thread summary")
	r.enter("#thread-search", fmt.Sprintf("/^node %d$/", r.all[0].PID))
	r.selected = slices.DeleteFunc(slices.Clone(r.all), func(s harness.Sample) bool { return s.TID != s.PID })
	r.expect("#view-code .heading", "Total "+r.figure(r.count(holding("isPrime"))))
	r.click("#tab-jit")
	r.expect("#view-jit", "turbofan")
}

func TestCPython(t *testing.T) {
	s := harness.NewSession(t)
	r := openRun(t, s, s.Perf("-F", "499", "--call-graph", "dwarf,16384", "-m", "1024", "--",
		harness.Need(t, "py313/bin/python"), "-X", "perf_jit", harness.Workload("primes.py"), "1500"))
	r.checkViews("is_prime", "count_primes")
	r.checkListings("is_prime")
	r.expect("#source", "def is_prime(n: int) -> bool:", "no line table")
	r.expect("#machine-code", "call")

	r.selectRange("is_prime")
	r.checkListings("is_prime")
	r.checkViews("is_prime", "count_primes")
}

func TestNamesAndSourceStayText(t *testing.T) {
	s := harness.NewSession(t)
	script := s.Path("<b>.js")
	program := fmt.Sprintf(`const [spin] = Object.values({
  '%s'() { let n = 0; for (let i = 0; i < 1e6; i++) n = n * 31 + i | 0; return n; },
});
for (let i = 0; i < 400; i++) spin();
`, hostile)
	if err := os.WriteFile(script, []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	recording := recordNode(t, s, "--no-turbo-inlining", script, hostile)
	// The title shows the argument only with this flag.
	const private = "--keep-private"
	s.Run(harness.Jitscope, "diff", recording, recording, private, "-o", "diff.html")
	r := openRun(t, s, recording, private)
	shows := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			r.expect(selector, hostile)
		}
		if n := eval[int](r.page, `document.querySelectorAll('img, [onerror]').length`); n > 0 {
			t.Errorf("a name became %d elements", n)
		}
	}
	r.click("#program-only")
	r.click(`button[value="inverted"]`)
	r.enter("#search", hostile)
	r.expect("#matched", r.figure(r.count(holding(hostile))))
	r.findLeaf(hostile)
	shows("h1", "#tooltip")
	r.click("#tab-functions")
	shows("#function-table", "aside h2")
	r.click("#tab-code")
	shows("#view-code h2", "#source")
	r.open(s.Path("diff.html"))
	r.click("#tab-functions")
	shows(".runs", "#changes")
}
