package gdbjit

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/testkit"
)

const descriptor, listEntry, objectFile, text = 0x400, 0x800, 0x1000, 0x8000

// A program is memory with a list of one object.
type program struct {
	image []byte
	*runtimes.Process
	finder runtimes.Finder
	now    uint64
}

func newProgram() *program {
	p := &program{image: make([]byte, 0x10000)}
	p.Process = &runtimes.Process{
		Memory: memory.New(bytes.NewReader(p.image)), Journal: jitcode.NewJournal(nil),
		Defined: func(string) []uint64 { return []uint64{descriptor} },
	}
	p.finder = newFinder(p.Process)
	return p
}

func (p *program) put(addr uint64, words ...uint64) {
	for i, word := range words {
		binary.LittleEndian.PutUint64(p.image[addr+8*uint64(i):], word)
	}
}

func (p *program) list(name string) (size int) {
	symbols := []testkit.Symbol{{Name: name, Addr: text, Size: 16}}
	size = copy(p.image[objectFile:], testkit.ELF{TextOffset: 0x200, TextAddr: text, Symbols: symbols}.Bytes())
	p.put(descriptor, 1, listEntry, listEntry)
	p.put(listEntry, listEntry, 0, objectFile, uint64(size)) // It is its own successor.
	return size
}

// name returns what is at an address a second later.
func (p *program) name(addr uint64) string {
	p.now += 1e9
	p.Memory.Forget()
	p.Journal.Begin(p.now, p.now)
	p.finder.Code(addr)
	if code := p.Journal.At(addr); code != nil {
		return code.Name()
	}
	return ""
}

func TestCodeIsNamedOnlyWhileItIsListed(t *testing.T) {
	p := newProgram()
	expect := func(addr uint64, want string) {
		t.Helper()
		if got := p.name(addr); got != want {
			t.Errorf("%#x is %q, want %q", addr, got, want)
		}
	}
	expect(text, "")
	p.list("first")
	expect(text+15, "first")
	expect(text+16, "")
	p.list("other") // Every address and size is the same.
	expect(text, "other")
	p.put(descriptor, 1, listEntry, 0)
	expect(text, "")
}

func TestDamagedObjectsCostOnlyTheirNames(t *testing.T) {
	random, named := rand.New(rand.NewPCG(1, 2)), 0
	for range 300 {
		p := newProgram()
		size := p.list("first")
		for range 12 {
			p.image[objectFile+random.IntN(size)] = byte(random.Uint32())
		}
		if p.name(text) == "first" {
			named++
		}
	}
	if named == 0 || named == 300 {
		t.Errorf("%d of 300 were named, so the damage proves nothing", named)
	}
}
