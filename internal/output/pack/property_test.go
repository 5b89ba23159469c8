package pack_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// withStub is a library with lines and inlined calls, in which a linker's stub comes right before the first function.
func withStub() []byte {
	const text = 0x2000
	file := libraryFile
	file.Symbols = []testkit.Symbol{
		{Name: "stub", Addr: text, Size: 0x10}, {Name: "outer", Addr: text + 0x10, Size: 0x40}, {
			Name: "twice", Addr: text + 0x50, Size: 0x10, Unit: "a.c",
		},
	}
	stubs := testkit.Section{Name: ".plt", Header: elf.Section64{Addr: text}, Content: make([]byte, 0x10)}
	file.Sections = append(testkit.DWARF(text+0x10, 0), stubs)
	return file.Bytes()
}

// randomRecording mixes all that a pack has to carry: reuse, doubt, forks, execs, events, periods and late samples.
func randomRecording(t *testing.T, random *rand.Rand) *testkit.Recording {
	r := testkit.New(t)
	if random.IntN(3) == 0 {
		r.Event.Flags &^= perfdata.FlagUseClockID
	}
	r.Events = append(r.Events, testkit.NewEvent("page-faults", 2))
	source, d := r.WriteFile("app.js", []byte(strings.Repeat("function f() {\n  work();\n}\n", 9))), r.Runtime()
	r.Map(0, pid, library, 0x1000, r.WriteFile("lib.so", withStub()), 0x1000)
	r.Mmap(0, perfdata.Mmap{PID: -1, Addr: kernel, Size: 0x200, Offset: kernel, Path: perfdata.KernelPath + "_text"})
	r.WriteFile("kallsyms", []byte("ffffffff81000000 T _text\nffffffff81000100 T do_read\nffffffff81000180 D data\n"))
	var lines string
	processes := int32(1)
	for step := range 150 {
		ms, who := float64(1+step), pid+random.Int32N(processes)
		at, name := code+16*random.Uint64N(12), fmt.Sprintf("JS:%cf%d %s:%d:1", "~*"[step%2],
			step%7, source, 1+step%7*3)
		switch action := random.IntN(20); action {
		case 0, 1:
			d.Lines(ms, at, jitdump.DebugEntry{Addr: at, Line: 2 + random.Int32N(20), File: source})
			// It calls the code after it.
			d.LoadCode(ms, at, append([]byte{0xe8, 27, 0, 0, 0}, bytes.Repeat([]byte{0x90}, 27)...), name)
		case 2:
			lines += fmt.Sprintf("%x 20 mapped%d\n", at+0x100, step%5)
		case 3:
			r.Fork(ms, who, pid+processes)
			processes++
		case 4:
			r.Comm(testkit.At(ms), perfdata.Comm{
				PID: who, TID: who, Name: fmt.Sprint("n", step), Exec: who != pid && step%3 == 0,
			})
		default:
			chain := []uint64{
				perfdata.ContextKernel, kernel + random.Uint64N(0x300), perfdata.ContextUser,
			}[2*random.IntN(2):]
			for range 1 + random.IntN(4) {
				chain = append(chain, []uint64{at, at + 0x100, library, 0x1234}[random.IntN(4)]+random.Uint64N(0x70))
			}
			r.Event = r.Events[action/19]
			r.Sample(perfdata.ModeUser, &perfdata.Sample{
				IP: chain[1], PID: who, TID: who, Time: testkit.At(ms - 3*random.Float64()),
				Period: 1 + random.Uint64N(3), Callchain: chain,
			})
			r.Event = r.Events[0]
		}
	}
	r.PerfMap(pid, lines[:len(lines)-min(len(lines), random.IntN(2))])
	return r
}

func TestAPackGivesWhatItsRecordingDoes(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := randomRecording(t, rand.New(rand.NewPCG(seed, 1)))
			if original, _ := roundTrip(t, r, r.Save(), convert.Options{}); original.Samples.Len() < 50 {
				t.Errorf("only %d samples were compared", original.Samples.Len())
			}
		})
	}
}

func TestAMissingDumpCanComeLate(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x10, "early")
	d.Load(3, code, 0x10, "late")
	r.Hit(2, pid, code)
	r.Hit(4, pid, code)
	path, elsewhere := r.Save(), t.TempDir()
	if err := os.Rename(d.Path, filepath.Join(elsewhere, filepath.Base(d.Path))); err != nil {
		t.Fatal(err)
	}
	packed := save(t, export(t, open(t, path, convert.Options{}), "jitpack"))
	expectStacks(t, open(t, packed, convert.Options{}), "?", "?")
	named := open(t, packed, convert.Options{SymbolDirs: []string{elsewhere}})
	expectStacks(t, named, "early", "late")
	expectStacks(t, open(t, save(t, export(t, named, "jitpack")), convert.Options{}), "early", "late")
	if len(named.Diagnostics) > 0 {
		t.Errorf("warnings: %v", named.Diagnostics)
	}
}

func TestPackingAnOldPackAgainDropsItsStackCopies(t *testing.T) {
	hasCopies := func(result *convert.Result) bool {
		return result.Input.Recording.Events[0].SampleType&(perfdata.SampleStackUser|perfdata.SampleRegsUser) != 0
	}
	old := open(t, version1, convert.Options{})
	if again := open(t, save(t, export(t, old, "jitpack")), convert.Options{}); !hasCopies(old) || hasCopies(again) {
		t.Error("want copies in the old pack alone")
	}
}
