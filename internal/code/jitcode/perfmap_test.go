package jitcode

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
)

func TestLaterLinesWinAsInAnArray(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		var text []byte
		var want [300]string
		type line struct {
			addr uint64
			name string
		}
		var lines []line
		for i := range random.IntN(40) {
			l, size := line{random.Uint64N(250), fmt.Sprint("f", i)}, 1+random.Uint64N(1+random.Uint64N(40))
			text, lines = fmt.Appendf(text, "%x %x %s\n", l.addr, size, l.name), append(lines, l)
			for a := range size {
				want[l.addr+a] = l.name
			}
		}
		m := ReadMap(locate.InMemory("map", text))
		for addr, name := range want {
			if code := m.Find(uint64(addr)); (code == nil) != (name == "") || (code != nil && code.Name() != name) {
				t.Fatalf("at %x: got %+v, want %q in\n%s", addr, code, name, text)
			}
		}
		for _, l := range lines {
			if !m.Lists(l.addr, l.name) || m.Lists(l.addr+1, l.name) {
				t.Fatalf("%+v is listed wrongly in\n%s", l, text)
			}
		}
	}
}
