package inject_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/testkit"
)

// Each script records, and has perf script print the injected recording. perf's own inject fails at most of these.
func TestInputsAndOutputs(t *testing.T) {
	const prelude = `
		record() { "$perf" record -q -N -e cpu-clock -F 999 -g -o perf.data "$@"; }
		app=("$node" --perf-prof "$primes" 200)
		show() { "$perf" script -F tid,ip,sym,dso --no-inline "$@"; }
		finish() { "$jitscope" inject -i perf.data -o ours.data "$@"; show -i ours.data; }
	`
	for _, c := range []struct{ name, script, warning string }{
		{name: "compressed", script: `record -k mono -z "${app[@]}"; finish`},
		{name: "directory", script: `record -k mono --threads "${app[@]}"; finish`},
		{name: "pipe layout", script: `record -k mono -z -o - "${app[@]}" >perf.data; finish`},
		{
			name:   "standard streams",
			script: `record -k mono -o - "${app[@]}" | tee perf.data | "$jitscope" inject -j | show -i -`,
		},
		{
			name:   "fifo",
			script: `record -k mono "${app[@]}"; "$jitscope" inject -i <(cat perf.data) -o /dev/stdout | show -i -`,
		},
		{name: "build ids in mappings", script: `record -k mono --buildid-mmap "${app[@]}"; finish`},
		{
			name:   "several events",
			script: `record -k mono -e page-faults/period=50/ -s --sample-cpu -d "${app[@]}"; finish`,
		},
		{name: "moved", script: `mkdir a; (cd a; record -k mono "${app[@]}"); mv a/* .; finish`},
		{name: "other clock", script: `record "${app[@]}"; finish`, warning: "unrelated-clock"},
		{
			name:   "unfinished",
			script: `record -k mono "${app[@]}"; dd if=/dev/zero of=perf.data bs=8 seek=6 count=1 conv=notrunc; finish`, warning: "damaged-recording",
		},
		{
			name:   "many processes",
			script: `record -k mono sh -c 'for i in $(seq 12); do "$0" "$1" "$2" 30; done' "${app[@]}"; finish`,
		},
		{name: "perf map", script: `record -k mono sh -c 'echo $$ >pid; exec "$0" --perf-basic-prof "$2" 200' "${app[@]}"
			mv /tmp/perf-$(cat pid).map .; finish`},
		{name: "container", script: `mkdir inside volume
			record -k mono unshare -rmpf sh -c 'mount --bind volume inside; cd inside; exec "$@"' sh "${app[@]}"
			test -f volume/jit-1.dump; finish --symbol-dir volume`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSession(t)
			if c.name == "container" && s.Command(harness.Need(t, "unshare"), "-rmpf", "true").Run() != nil {
				harness.Missing(t, "this user cannot make namespaces")
			}
			out, said := s.sh(prelude + c.script)
			if !strings.Contains(said, c.warning) || len(s.objects()) != 1 {
				t.Errorf("ELF files %v, and the warning %q is wanted in:\n%s", s.objects(), c.warning, said)
			}
			s.compareWithConvert(parseScript(out))
		})
	}
}

func (s session) compareWithConvert(stacks [][]frame) {
	var flags []string
	if _, err := os.Stat(s.Path("volume")); err == nil {
		flags = []string{"--symbol-dir", "volume"}
	}
	samples := s.Convert("perf.data", flags...)
	if len(samples) != len(stacks) || harness.CountHolding(samples, "Prime") == 0 {
		s.t.Fatalf("perf shows %d samples of %d, of which %d are in the workload", len(stacks), len(samples),
			harness.CountHolding(samples, "Prime"))
	}
	for i, sample := range samples {
		var want []string
		for _, f := range sample.Frames {
			// A builtin that no dump lists is named by the binary, to perf too.
			if f.Kind == "jit" && !f.Inlined && !strings.HasPrefix(f.Symbol, "Builtins_") {
				want = append(want, f.Symbol)
			}
		}
		if got := jitNames(stacks[i]); !slices.Equal(got, want) {
			s.t.Fatalf("perf shows sample %d as\n%q, and convert as\n%q", i, got, want)
		}
	}
}

// Tracepoints' formats lie in the header of a file, and between the records of a pipe.
func TestTracepointsSurviveEitherLayout(t *testing.T) {
	s := newSession(t)
	if s.Command(harness.Need(t, "perf"), "record", "-q", "-N", "-e", "sched:sched_process_exec", "true").Run() != nil {
		harness.Missing(t, "tracepoints are closed to this user")
	}
	out, _ := s.sh(`"$perf" record -q -N -e sched:sched_process_exec -o - /bin/true | "$jitscope" inject -o ours.data
		"$perf" script -i ours.data; "$jitscope" inject -i ours.data | "$perf" script -i -`)
	if strings.Count(out, "filename=/bin/true") != 2 {
		t.Errorf("perf script printed:\n%s", out)
	}
}

// No runtime here moves its code, so this recording is made up.
func TestReuseMovesAndForks(t *testing.T) {
	const pid, child, a, b = testkit.PID, testkit.PID + 1, testkit.Code, testkit.Code + 0x1000
	r := testkit.New(t)
	d := r.Runtime()
	var want []string
	hit := func(ms float64, pid int32, addr uint64, name string) {
		r.Hit(ms, pid, addr+8)
		want = append(want, name)
	}
	d.Load(1, a, 64, "first")
	hit(2, pid, a, "first")
	r.Fork(3, pid, child)
	second := d.Load(4, a, 32, "second")
	hit(5, pid, a, "second")
	hit(6, child, a, "first")
	hit(7, pid, a+32, "first")
	hit(8, pid, a, "second")
	d.Move(9, second, a, b, 32)
	hit(10, pid, b, "second")
	hit(11, pid, a, "[unknown]")
	r.Map(12, pid, testkit.Code, 1<<20, "//anon", 0)
	hit(13, pid, b, "second")
	r.Start(14, pid)
	hit(15, pid, b, "[unknown]")
	r.Save()
	s := newSession(t)
	s.Dir = r.Dir
	s.inject()
	var got []string
	for _, stack := range s.script("ours.data") {
		got = append(got, stack[0].symbol)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("perf shows %q, want %q", got, want)
	}
}
