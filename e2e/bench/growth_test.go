package bench_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/e2e/harness"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

const (
	pid      = testkit.PID
	code     = testkit.Code
	codeSize = 64
)

// scatter spreads consecutive numbers over [0, n).
func scatter(i, n int) uint64 { return uint64(i) * 2654435761 % uint64(n) }

func loadFunctions(r *testkit.Recording, n int) {
	d := r.Runtime()
	r.Map(0, pid, code, uint64(n)*codeSize, "//anon", 0)
	for i := range n {
		d.Load(1+float64(i)/float64(n), code+scatter(i, n)*codeSize, codeSize,
			fmt.Sprintf("JS:*f%d /app/main.js:%d:1", i, i+1))
	}
}

// hitAll adds samples with stacks of 8 frames, of which there are at most as many as functions.
func hitAll(r *testkit.Recording, process int32, from float64, samples, functions int) {
	chain := make([]uint64, 8)
	for i := range samples {
		for depth := range chain {
			chain[depth] = code + scatter(i%functions>>depth, functions)*codeSize + 8
		}
		r.Hit(from+float64(i)/100, process, chain...)
		if i%1000 == 0 {
			r.FinishedRound()
		}
	}
}

const pprofGrowth = "loads, a quarter sampled, as pprof"

var growths = []struct {
	name  string
	small int
	build func(r *testkit.Recording, n int)
}{
	{"samples", 300_000, func(r *testkit.Recording, n int) {
		loadFunctions(r, 5000)
		hitAll(r, pid, 3, n, 5000)
	}},
	{"loads", 100_000, func(r *testkit.Recording, n int) {
		loadFunctions(r, n)
		hitAll(r, pid, 3, n/10, n)
	}},
	{pprofGrowth, 100_000, func(r *testkit.Recording, n int) {
		loadFunctions(r, n)
		hitAll(r, pid, 3, n/4, n)
	}},
	{"map lines", 100_000, func(r *testkit.Recording, n int) {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "%x %x JS:*f%d /app/main.js:%d:1\n", code+scatter(i, n)*codeSize, codeSize, i, i+1)
		}
		r.Start(0, pid)
		r.PerfMap(pid, text.String())
		hitAll(r, pid, 3, n/10, n)
	}},
	{"processes", 5000, func(r *testkit.Recording, n int) {
		loadFunctions(r, 100)
		forkAll(r, n, 100)
	}},
	{"forks of 100,000 functions", 100, func(r *testkit.Recording, n int) {
		loadFunctions(r, 100_000)
		forkAll(r, n, 100_000)
	}},
}

func forkAll(r *testkit.Recording, children, functions int) {
	for i := range children {
		child := int32(pid + 1 + i)
		r.Fork(float64(3+i), pid, child)
		hitAll(r, child, float64(3+i), 10, functions)
		r.Task(perfdata.RecordExit, testkit.At(float64(3+i)+0.5), perfdata.Task{PID: child, TID: child})
	}
}

// BenchmarkGrowth converts made-up recordings at two sizes, ten times apart.
func BenchmarkGrowth(b *testing.B) {
	heading("Ten times the", "From", "Small", "Large", "× time")
	for _, g := range growths {
		b.Run(g.name, func(b *testing.B) {
			var costs [2]cost
			for i, n := range []int{g.small, 10 * g.small} {
				r, s := testkit.New(b), harness.NewSession(b)
				g.build(r, n)
				r.Save()
				s.Dir = r.Dir
				command := convertCommand("")
				if g.name == pprofGrowth {
					command = strings.Replace(command, ".json.gz", ".pb.gz", 1)
				}
				costs[i] = measure(b, s, 5, command)
			}
			b.ReportMetric(costs[1].wall*1e9, "ns/op")
			b.ReportMetric(costs[1].wall/costs[0].wall, "x-time")
			row(g.name, fmt.Sprint(g.small), costs[0].String(), costs[1].String(),
				fmt.Sprintf("%.1f", costs[1].wall/costs[0].wall))
		})
	}
}

// BenchmarkHugeRecording converts 3 GB of stack copies that four CPUs wrote in turns.
func BenchmarkHugeRecording(b *testing.B) {
	heading("3 GB of stack copies", "jitscope")
	for _, name := range []string{"with round markers", "without round markers"} {
		b.Run(name, func(b *testing.B) {
			r, s := testkit.New(b), harness.NewSession(b)
			s.Dir = r.Dir
			writeStackCopies(b, r, !strings.Contains(name, "without"))
			c := measure(b, s, 3, convertCommand(""))
			b.ReportMetric(c.wall*1e9, "ns/op")
			b.ReportMetric(c.megabytes, "peak-MB")
			row(name, c.String())
		})
	}
}

func writeStackCopies(b *testing.B, r *testkit.Recording, rounds bool) {
	const cpus, batch, stackSize, sp = 4, 500, 16 << 10, 0x7ffd_0000_0000
	r.Event.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
	r.Event.Flags |= perfdata.FlagExcludeCallchainUser
	r.Event.RegsUser, r.Event.StackUser = 1<<6|1<<7|1<<8, stackSize // bp, sp, ip
	loadFunctions(r, 1000)
	f, err := os.OpenFile(r.Save(), os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()
	w, err := perfdata.NewWriter(f, r.Order, r.Events)
	stack := perfdata.Encoder{}
	for frame := range uint64(30) {
		stack.U64(sp+16*(frame+1), code+frame*codeSize+8)
	}
	stack.Buf = append(stack.Buf, make([]byte, stackSize-len(stack.Buf))...)
	for round := 0; err == nil && round*cpus*batch*stackSize < 3e9; round++ {
		for n := range cpus * batch {
			cpu, i := n/batch, round*batch+n%batch
			ip := code + scatter(i, 1000)*codeSize + 8
			r.Sample(perfdata.ModeUser, &perfdata.Sample{
				IP: ip, PID: pid, TID: int32(pid + cpu), Time: testkit.At(float64(3+i)) + uint64(cpu),
				Period:  testkit.Period,
				RegsABI: 2, Regs: []uint64{sp, sp, ip}, Stack: stack.Buf,
			})
		}
		if rounds {
			r.FinishedRound()
		}
		_, err = w.Write(r.Buf)
		r.Buf = r.Buf[:0]
	}
	if err == nil {
		err = w.Finish(w.Describe(r.Info))
	}
	if err != nil {
		b.Fatal(err)
	}
}
