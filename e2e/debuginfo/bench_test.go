package debuginfo_test

import (
	"testing"
	"time"

	"github.com/jitscope/jitscope/e2e/harness"
)

// BenchmarkLines converts samples spread over a whole binary, which is the worst
// case for reading lazily. The peers only look up the same addresses.
func BenchmarkLines(b *testing.B) {
	s := harness.NewSession(b)
	libc, python := systemLibrary(b, s, "libc.so.6"), harness.Need(b, "py313/bin/python3.13")
	for _, c := range []struct{ name, binary, symbols string }{
		{"libc", libc, debugFileOf(b, s, libc, "libc6-dbg")}, {"CPython", python, python},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, addrs := harness.NewSession(b), spread(functions(b, c.symbols), 5000)
			command := []string{"convert", recordAt(b, c.binary, addrs), "-q", "-o", "out.json.gz"}
			spent := map[string]time.Duration{}
			for b.Loop() {
				for name, work := range map[string]func(){
					"lines":          func() { s.Run(harness.Jitscope, command...) },
					"no-lines":       func() { s.Run(harness.Jitscope, append(command, "--no-lines")...) },
					"addr2line":      func() { addr2line(b, s, "addr2line", c.binary, addrs) },
					"llvm-addr2line": func() { addr2line(b, s, "llvm-addr2line", c.binary, addrs) },
				} {
					start := time.Now()
					work()
					spent[name] += time.Since(start)
				}
			}
			for name, total := range spent {
				b.ReportMetric(total.Seconds()*1000/float64(b.N), name+"-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
