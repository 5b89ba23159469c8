package convert_test

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
)

const library = 0x7c00_0000_0000

func TestEveryLinkersLayout(t *testing.T) {
	for name, c := range map[string]struct{ base, offset, addr, bias uint64 }{
		"PIE":           {0, 0x1000, 0x1000, library},
		"fixed address": {0x400000, 0x1000, 0x401000, 0},
		"lld and mold":  {0, 0x680, 0x1680, library},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t)
			r.Start(0, pid)
			file := testkit.ELF{Base: c.base, TextOffset: c.offset, TextAddr: c.addr, Symbols: []testkit.Symbol{
				{Name: "one", Addr: c.addr, Size: 0x10}, {Name: "two", Addr: c.addr + 0x10, Size: 0x10},
			}}
			r.Map(1, pid, c.bias+c.addr&^0xfff, 0x1000, r.WriteFile("app", file.Bytes()), c.offset&^0xfff)
			r.Hit(2, pid, c.bias+c.addr+0x10, c.bias+c.addr+0x10, c.bias+c.addr+0x21)
			expectStacks(t, r, "two < one < ?")
		})
	}
}

func build(id byte, symbols ...testkit.Symbol) []byte {
	return testkit.ELF{
		TextOffset: 0x1000, TextAddr: 0x1000, BuildID: bytes.Repeat([]byte{id}, 20), Symbols: symbols,
	}.Bytes()
}

func TestOnlyTheRecordedBuildIsUsed(t *testing.T) {
	record := func(t *testing.T, id []byte) (*testkit.Recording, string) {
		r := testkit.New(t)
		r.Start(0, pid)
		path := r.WriteFile("installed/lib.so", build(2, testkit.Symbol{Name: "rebuilt", Addr: 0x1000, Size: 0x10}))
		r.Mmap(testkit.At(1), perfdata.Mmap{
			PID: pid, Addr: library, Size: 0x1000, Offset: 0x1000, Prot: perfdata.ProtExec, Path: path, BuildID: id,
		})
		r.Hit(2, pid, library)
		return r, path
	}
	recorded := bytes.Repeat([]byte{1}, 20)
	t.Run("id in the mapping", func(t *testing.T) {
		r, path := record(t, recorded)
		expectWarning(t, expectStacks(t, r, "?"), "wrong-binary", path)
		r.WriteFile("lib.so", build(1, testkit.Symbol{Name: "recorded", Addr: 0x1000, Size: 0x10}))
		expectStacks(t, r, "recorded")
	})
	t.Run("id in the header", func(t *testing.T) {
		r, path := record(t, nil)
		r.Info.BuildIDs = map[string][]byte{path: recorded}
		expectWarning(t, expectStacks(t, r, "?"), "wrong-binary", path)
	})
	t.Run("no id, but changed since", func(t *testing.T) {
		r, path := record(t, nil)
		expectStacks(t, r, "rebuilt")
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
		expectWarning(t, expectStacks(t, r, "?"), "missing-binary", "changed after")
	})
	t.Run("a folder in its place", func(t *testing.T) {
		r, path := record(t, nil)
		if os.Remove(path) != nil || os.Mkdir(path, 0o700) != nil {
			t.Fatal("cannot replace the file")
		}
		expectWarning(t, expectStacks(t, r, "?"), "missing-binary", "not a regular file")
	})
}

func TestNativeFunctionsOfOneNameStayApart(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	symbols := []testkit.Symbol{
		{Name: "init", Unit: "a.c"}, {Name: "init", Unit: "b.c"}, {Name: "_ZN2ns3addEi"}, {Name: "_ZN2ns3addEd"},
		{Name: "_ZN4core3fmt5write17h0123456789abcdefE"},
	}
	for i := range symbols {
		symbols[i].Addr, symbols[i].Size = 0x1000+uint64(i)*0x10, 0x10
		r.Hit(2, pid, library+uint64(i)*0x10)
	}
	r.Map(1, pid, library, 0x1000, r.WriteFile("app", build(1, symbols...)), 0x1000)
	expectFolded(t, runWith(t, r, convert.Options{}),
		"vm;init (a.c) 1", "vm;init (b.c) 1", "vm;ns::add(int) 1", "vm;ns::add(double) 1", "vm;core::fmt::write 1")
}

func TestKernelNamesNeedTheRecordedBoot(t *testing.T) {
	const text, module, generated = 0xffffffff81000000, 0xffffffffc0000000, 0xffffffffc0100000
	record := func(loadedAt uint64) *testkit.Recording {
		r := testkit.New(t)
		r.Info.OSRelease = "0.1-elsewhere"
		r.Runtime().Load(1, code, 0x10, "user")
		r.WriteFile("kallsyms",
			[]byte("ffffffff81000000 T _text\nffffffff81000100 t read\nffffffff81000200 T "+
				"_etext\nffffffffc0000000 t xmit\t[e1000]\n"))
		r.Mmap(0, perfdata.Mmap{PID: -1, Addr: text, Size: 0x1000, Offset: loadedAt, Path: "[kernel.kallsyms]_text"})
		r.Mmap(0, perfdata.Mmap{PID: -1, Addr: module, Size: 0x1000, Path: "/lib/modules/e1000.ko.xz"})
		r.Mmap(0, perfdata.Mmap{PID: -1, Addr: module + 0x1000, Size: 0x1000, Path: "[unloaded]"})
		start := r.Begin(perfdata.RecordKsymbol, 0)
		r.U64(generated)
		r.U32(0x10, 1)
		r.Text("bpf_prog_1")
		r.EndWithTrailer(start, 0, 0, testkit.At(1))
		r.Sample(perfdata.ModeKernel, &perfdata.Sample{PID: pid, TID: pid, Time: testkit.At(2), Callchain: []uint64{
			perfdata.ContextKernel, generated, module + 0x1001, module + 1, text + 0x201, text + 0x200,
			perfdata.ContextUser, code,
		}})
		return r
	}
	expectStacks(t, record(text), "bpf_prog_1 < ? < xmit < ? < read < user")
	expectWarning(t, expectStacks(t, record(text+0x200000), "bpf_prog_1 < ? < ? < ? < ? < user"),
		"kernel-names", "another boot")
}
