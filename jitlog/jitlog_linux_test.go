package jitlog

// The suite in e2e/jitlog covers the files in depth, for this writer and the C one.

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jitscope/jitscope/jitdump"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, mode Mode, dir string) *Log {
	l, err := Open(Options{Mode: mode, Dir: dir})
	must(t, err)
	t.Cleanup(func() {
		l.Close()
		if mode != Dump {
			_ = os.Remove(fmt.Sprintf("/tmp/perf-%d.map", os.Getpid()))
		}
	})
	return l
}

func dumpIn(dir string) string { return fmt.Sprintf("%s/jit-%d.dump", dir, os.Getpid()) }

// typical is a function of 256 bytes with 8 lines.
func typical() Func {
	f := Func{Name: "module.Type.typical_method", Code: make([]byte, 256), File: "/src/app/module.x"}
	for i := range 8 {
		f.Lines = append(f.Lines, Line{Offset: 32 * i, Line: 10 + i})
	}
	return f
}

func TestLogsShareADump(t *testing.T) {
	const logs, count = 4, 50
	dir := t.TempDir()
	var running sync.WaitGroup
	for range logs {
		running.Go(func() {
			l, err := Open(Options{Mode: Dump, Dir: dir})
			for range count {
				f := typical()
				f.Name = "two\nlines"
				err = errors.Join(err, l.Load(&f))
				f.Addr = 0x1000
				err = errors.Join(err, l.Move(&f))
			}
			err = errors.Join(err, l.Close())
			if err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()

	file, err := os.Open(dumpIn(dir))
	must(t, err)
	defer file.Close()
	r, err := jitdump.NewReader(file)
	must(t, err)
	places := map[uint64]uint64{}
	for record, err := r.Next(); !errors.Is(err, io.EOF); record, err = r.Next() {
		must(t, err)
		if load, err := record.Load(); err == nil && load.Name == "two lines" {
			places[load.Index] = load.Addr
		} else if move, err := record.Move(); err == nil && places[move.Index] == move.OldAddr {
			places[move.Index] = move.NewAddr
		}
	}
	moved := 0
	for _, addr := range places {
		if addr == 0x1000 {
			moved++
		}
	}
	if moved != logs*count {
		t.Errorf("%d of %d functions were loaded and moved", moved, logs*count)
	}
}

func TestErrors(t *testing.T) {
	dir, f := t.TempDir(), typical()
	if l, err := Open(Options{Mode: Dump, Dir: dir + "/missing"}); l != nil || !errors.Is(err, fs.ErrNotExist) ||
		!strings.Contains(err.Error(), dir) {
		t.Errorf("a missing directory gave %v, %v", l, err)
	}
	t.Setenv("JITLOG", "yes please")
	if l, err := Open(Options{}); l != nil || err == nil || !strings.Contains(err.Error(), "$JITLOG") {
		t.Errorf("a bad variable gave %v, %v", l, err)
	}
	l := open(t, Dump, dir)
	if err := l.Load(&Func{Name: "f", Code: f.Code, Unwind: make([]byte, 64)}); err == nil {
		t.Error("a table without a header was accepted")
	}
	if l.Load(nil) == nil || l.Move(nil) == nil || l.Unload(nil) == nil {
		t.Error("a nil Func was accepted")
	}
	must(t, errors.Join(l.Close(), l.Close()))
	if err := l.Load(&f); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestOneLine(t *testing.T) {
	for size := range 20 {
		for at := range size {
			for c, want := range map[string]string{"\x00": " ", "\n": " ", "\r": " ", "\t": "\t", "\x8a": "\x8a"} {
				before, after := strings.Repeat("a", at), strings.Repeat("z", size-at-1)
				if got := oneLine(before + c + after); got != before+want+after {
					t.Errorf("%q became %q", before+c+after, got)
				}
			}
		}
	}
}

func TestNoAllocation(t *testing.T) {
	batch, table := []Func{typical(), typical()}, make([]byte, 0, 128)
	calls := []Inline{{Name: "g", End: 8}}
	for name, l := range map[string]*Log{"off": nil, "on": open(t, Both, t.TempDir())} {
		if n := testing.AllocsPerRun(20, func() {
			f := Func{Name: "f", Code: batch[0].Code, Lines: batch[0].Lines, Tier: "baseline", Inlined: calls}
			must(t, errors.Join(l.Load(&f), l.Move(&f), l.Unload(&f), l.LoadAll(batch)))
			var err error
			f.Unwind, err = Frame{Arch: AMD64, Steps: []Step{{End: 1, Op: Push, Reg: 3}}}.AppendTable(table, f.Code)
			must(t, errors.Join(err, l.Load(&f)))
		}); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// BenchmarkLoad takes turns between the library and a bare write of the same bytes.
func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1, 100} {
		b.Run(fmt.Sprintf("functions=%d", count), func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			l, funcs := open(b, Dump, b.TempDir()), make([]Func, count)
			for i := range funcs {
				funcs[i] = typical()
			}
			must(b, l.LoadAll(funcs))
			same, err := os.ReadFile(l.dump.path)
			must(b, err)
			same, turn := same[headerSize:], 2000/count
			var own, bare time.Duration
			writes, turns := 0, 0
			// A turn is timed by the thread's CPU clock, which a busy machine disturbs least.
			measure := func(total *time.Duration, call func() error) {
				must(b, unix.Ftruncate(l.dump.fd, headerSize))
				*total -= cpuTime(b)
				for range turn {
					if err := call(); err != nil {
						b.Fatal(err)
					}
				}
				*total += cpuTime(b)
			}
			library := func() error { return l.LoadAll(funcs) }
			for ; b.Loop(); turns++ {
				writes -= writeCalls(b)
				measure(&own, library)
				writes += writeCalls(b)
				measure(&bare, func() error {
					_, err := unix.Write(l.dump.fd, same)
					return err
				})
			}
			calls := float64(turns * turn)
			b.ReportMetric(float64(own)/calls, "ns/op")
			b.ReportMetric(float64(bare)/calls, "bare-ns/op")
			b.ReportMetric(float64(own)/float64(bare), "x-bare")
			b.ReportMetric(float64(writes)/calls, "writes/op")
			b.ReportMetric(testing.AllocsPerRun(turn, func() { must(b, library()) }), "mallocs/op")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var t unix.Timespec
	must(b, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t))
	return time.Duration(t.Nano())
}

func writeCalls(b *testing.B) (n int) {
	stats, err := os.ReadFile("/proc/thread-self/io")
	must(b, err)
	_, count, _ := strings.Cut(string(stats), "syscw: ")
	_, err = fmt.Sscan(count, &n)
	must(b, err)
	return n
}

func BenchmarkOff(b *testing.B) {
	l, _ := Open(Options{Mode: Off})
	f := typical()
	for b.Loop() {
		_ = l.Load(&f)
	}
}

func TestAHostsNextFileIsLeftAlone(t *testing.T) {
	l, f := open(t, Dump, t.TempDir()), typical()
	hosts, err := os.Create(t.TempDir() + "/database")
	must(t, err)
	defer hosts.Close()
	// The host closes the descriptor, and its next file gets the number.
	fd := l.dump.fd
	must(t, unix.Dup3(int(hosts.Fd()), fd, unix.O_CLOEXEC))
	loadErr := l.Load(&f)
	must(t, l.Close())
	info, err := hosts.Stat()
	must(t, err)
	if closeErr := unix.Close(fd); loadErr == nil || info.Size() != 0 || closeErr != nil {
		t.Errorf("Load gave %v, the host's file has %d bytes, and closing it gave %v", loadErr, info.Size(), closeErr)
	}
}
