package report_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
)

// openRecorded opens the report of a pack, which has to give the samples that the recording itself gave.
func openRecorded(t *testing.T, s *harness.Session, command ...string) *run {
	t.Helper()
	s.Run(harness.Jitscope, append([]string{"record", "-o", "run.jitpack", "-o", "run.jsonl", "--"}, command...)...)
	r := openRun(t, s, "run.jitpack")
	if !slices.EqualFunc(s.ReadSamples(s.Path("run.jsonl")), r.all, func(a, b harness.Sample) bool {
		return a.Truncated == b.Truncated && slices.Equal(a.Frames, b.Frames)
	}) {
		t.Error("the pack has other stacks than the recording")
	}
	return r
}

func (r *run) openSource(function string) {
	r.t.Helper()
	r.click("#tab-functions")
	r.enter("#search", "/^"+function+"$/")
	r.expect("#function-table", function)
	r.click("#function-table tbody tr")
	r.click(`aside .commands [value="code"]`)
	r.expect("#view-code .heading", function, "Total "+r.figure(r.count(holding(function))))
}

// expectHotLine checks the line of a function that has the most samples, with what it calls.
func (r *run) expectHotLine(function, text string) {
	r.t.Helper()
	r.openSource(function)
	hottest := slices.MaxFunc(r.rows("#source"), func(a, b []string) int { return number(a[2]) - number(b[2]) })
	if !strings.Contains(strings.Join(hottest, " "), text) {
		r.t.Errorf("the hottest line of %s is %q, want %q", function, hottest, text)
	}
}

// expectHealthyActivity checks that the view has compilations, and that it accuses no function.
func (r *run) expectHealthyActivity() {
	r.t.Helper()
	r.enter("#search", "")
	r.click("#tab-jit")
	r.expect("#view-jit", "No function was optimized twice")
	if text := r.text("#view-jit"); strings.Contains(text, " in 0 compilations") {
		r.t.Errorf("the view has no compilations: %s", text)
	}
}

func TestErlang(t *testing.T) {
	s := harness.NewSession(t)
	s.Run(harness.Need(t, "erlc"), harness.Workload("stock.erl"))
	r := openRecorded(t, s, harness.Need(t, "erl"), "+S1", "-noshell", "-run", "stock", "main", "1500")
	for _, sample := range r.all {
		if sample.Holds("lists_keymember_3", "stock:checksum") {
			t.Fatalf("a built-in function has the wrong caller: %+v", sample.Frames)
		}
	}
	whole := r.count(func(s harness.Sample) bool {
		return !s.Truncated && s.Holds("stock:checksum", "stock:handle_call", "gen_server:")
	})
	if all := r.count(holding("stock:checksum/2")); whole < all*95/100 {
		t.Errorf("only %d of the %d stacks of stock:checksum/2 are whole", whole, all)
	}
	all := harness.CountHolding(r.all, "lists_keymember_3")
	if called := harness.CountHolding(r.all, "lists_keymember_3", "stock:count_missing"); called < all*95/100 {
		t.Errorf("only %d of the %d samples in a built-in function have its caller", called, all)
	}
	r.expectHotLine("stock:checksum/2", "(Sum * 31 + Left) rem 1000003")
	r.expectHotLine("stock:count_missing/3", "lists:keymember(")
	r.expectHealthyActivity()
}

func TestJulia(t *testing.T) {
	s := harness.NewSession(t)
	decoy := strings.Repeat("attract!() = sin(1) # the user's own file\n", 1000)
	if err := os.WriteFile(s.Path("float.jl"), []byte(decoy), 0o600); err != nil {
		t.Fatal(err)
	}
	julia := harness.Need(t, "julia/bin/julia")
	r := openRecorded(t, s, julia, "--startup-file=no", harness.Workload("orbits.jl"), "1000")
	for _, sample := range r.all {
		for _, f := range sample.Frames {
			if strings.HasPrefix(f.Symbol, "julia_sin_") && (f.Function != "sin" || f.Kind != "jit") {
				t.Fatalf("a function of the system image is %+v", f)
			}
		}
	}
	r.openSource("sin")
	r.expect("#source", "function sin(x::T)")
	r.expectHotLine("energy", "total += sin(")
	r.openSource("attract!")
	r.expect("#view-code", "function attract!(forces, bodies)", "_float(x, y)", "innermost call")
	if strings.Contains(r.text("#source"), "the user's own file") {
		t.Error("the user's float.jl is shown in place of Base's")
	}
	r.expectHealthyActivity()
}
