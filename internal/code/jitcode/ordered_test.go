package jitcode

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jitscope/jitscope/internal/code/locate"
)

type anySpace struct{}

func (anySpace) Owns(*Event) bool       { return true }
func (anySpace) Changed(uint64, uint64) {}

func namesAt(c Cursor, addr uint64) (names []string) {
	found := c.At(addr)
	if found.Code != nil {
		return []string{found.Code.Name()}
	}
	for i := 0; found.Doubt != nil && i < len(found.Doubt.Codes); i++ {
		names = append(names, found.Doubt.Codes[i].Name())
	}
	return names
}

// A run loads code and samples it in turn. The model is an array of who has each address.
type run struct {
	text    []byte
	growth  []locate.Growth
	samples []sample
}

type sample struct {
	addr, time uint64
	truth      string
}

func randomRun(random *rand.Rand) (r run) {
	var owner [300]string
	var looked uint64
	starts := map[string]uint64{}
	freed := map[string]bool{"": true}
	for time := uint64(1); time < 200; time++ {
		addr := random.Uint64N(250)
		switch action := random.IntN(10); {
		case action < 2:
			size, name := 1+random.Uint64N(1+random.Uint64N(40)), fmt.Sprint("f", time)
			r.text = fmt.Appendf(r.text, "%x %x %s\n", addr, size, name)
			for old, start := range starts {
				freed[old] = freed[old] || addr < start && start < addr+size
			}
			starts[name] = addr
			for a := range size {
				owner[addr+a] = name
			}
		case action < 3:
			if n := len(r.growth); len(r.text) > 0 && (n == 0 || r.growth[n-1].Size < int64(len(r.text))) {
				r.growth = append(r.growth, locate.Growth{Earliest: looked, Latest: time, Size: int64(len(r.text))})
			}
			looked = time
		case !freed[owner[addr]]:
			r.samples = append(r.samples, sample{addr, time, owner[addr]})
		}
	}
	return r
}

func TestTheTruthIsAlwaysACandidate(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var total int
	sure := map[string]int{}
	for range 300 {
		r := randomRun(random)
		total += len(r.samples)
		for _, knowing := range []string{"nothing", "order", "times"} {
			f := locate.InMemory("map", r.text)
			if knowing == "times" {
				f.Growth = r.growth
			}
			c := ReadMap(f).Follow(anySpace{}, 0)
			for _, s := range r.samples {
				c.Advance(s.time)
				if knowing != "nothing" {
					c.Ran(s.addr, s.time)
				}
				names := namesAt(c, s.addr)
				if !slices.Contains(names, s.truth) {
					t.Fatalf("knowing %s, %+v is named %q in\n%s", knowing, s, names, r.text)
				}
				if len(names) == 1 {
					sure[knowing]++
				}
			}
		}
	}
	if sure["nothing"] >= sure["order"] || sure["order"] >= sure["times"] || sure["times"] < total*3/4 {
		t.Errorf("of %d samples, these are sure: %v", total, sure)
	}
}

func TestAnAddressReusedWithoutEndStaysCheap(t *testing.T) {
	var text []byte
	for i := range 50_000 {
		text = fmt.Appendf(text, "1000 10 f%d\n", i)
	}
	c := ReadMap(locate.InMemory("map", text)).Follow(anySpace{}, 0)
	c.Advance(1)
	if d := c.At(0x1000).Doubt; d == nil || !d.More || len(d.Codes) != maxCandidates {
		t.Errorf("got %+v", d)
	}
}

// Such a writer lists code only after it has run, so when its lines came says nothing of when the code did.
func TestAWriterThatLagsLosesNoName(t *testing.T) {
	for name, growth := range map[string][]locate.Growth{
		"whole lines": {{Earliest: 50, Latest: 60, Size: 10}, {Earliest: 90, Latest: 100, Size: 20}},
		"buffers":     {{Earliest: 50, Latest: 60, Size: 7}, {Earliest: 90, Latest: 100, Size: 14}},
	} {
		f := locate.InMemory("map", []byte("1000 10 a\n1000 10 b\n"))
		f.Growth = growth
		c := ReadMap(f).Follow(anySpace{}, 0)
		c.Advance(5)
		c.Ran(0x1000, 5)
		if got := namesAt(c, 0x1000); !slices.Equal(got, []string{"a", "b"}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
