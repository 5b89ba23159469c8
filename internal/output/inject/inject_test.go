package inject_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/objfile"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/output/inject"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	pid  = testkit.PID
	code = testkit.Code
)

type injected struct {
	*inject.Result
	path string
}

func run(t testing.TB, r *testkit.Recording, options convert.Options) injected {
	t.Helper()
	output := filepath.Join(r.Dir, "jit.data")
	result, err := convert.Inject(t.Context(), r.Save(), output, nil, options)
	must(t, err)
	return injected{result, output}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string) *perfdata.File {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	f, err := perfdata.Open(perfdata.Part{Data: bytes.NewReader(content), Size: int64(len(content))})
	must(t, err)
	return f
}

// asPerf spells each sample's stack by perf's rules: the latest mapping of any
// kind wins, a fork copies them all, and addresses are looked up as they are.
func asPerf(t testing.TB, path string) (stacks []string) {
	t.Helper()
	mappings := map[int32][]perfdata.Mmap{}
	name := func(pid int32, addr uint64) string {
		for _, m := range slices.Backward(mappings[pid]) {
			if addr-m.Addr < m.Size {
				return symbolAt(t, m.Path, addr-m.Addr+m.Offset)
			}
		}
		return "?"
	}
	must(t, open(t, path).Ordered(t.Context(), func(r *perfdata.Record) error {
		switch r.Type {
		case perfdata.RecordMmap2:
			m, err := r.Mmap()
			mappings[m.PID] = append(mappings[m.PID], m)
			return err
		case perfdata.RecordFork:
			task, err := r.Task()
			mappings[task.PID] = slices.Clone(mappings[task.ParentPID])
			return err
		case perfdata.RecordSample:
			var s perfdata.Sample
			var frames []string
			must(t, r.Sample(&s))
			for _, addr := range s.Callchain {
				if addr < perfdata.ContextMin {
					frames = append(frames, name(s.PID, addr))
				}
			}
			stacks = append(stacks, strings.Join(frames, " < "))
		}
		return nil
	}))
	return stacks
}

// symbolAt serves files whose addresses equal their offsets.
func symbolAt(t testing.TB, path string, offset uint64) string {
	f, err := elf.Open(path)
	if err != nil {
		return "?"
	}
	defer f.Close()
	symbols, err := f.Symbols()
	must(t, err)
	for _, s := range symbols {
		if offset-s.Value < s.Size {
			return s.Name
		}
	}
	return "?"
}

func (j injected) expect(t testing.TB, want ...string) {
	t.Helper()
	if got := asPerf(t, j.path); !slices.Equal(got, want) {
		t.Errorf("perf would show %q, want %q", got, want)
	}
}

func TestOnlySampledCodeIsWritten(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.LoadCode(1, code, []byte("caller's code"), "caller")
	d.LoadCode(1, code+0x100, []byte("never sampled"), "cold")
	d.LoadCode(1, code+0x200, []byte("leaf's code"), "leaf\x1b[2J\n")
	r.Hit(2, pid, code+0x202, code+5)
	before, _ := os.ReadFile(r.Save())
	j := run(t, r, convert.Options{})
	j.expect(t, `leaf\x1b[2J\n < caller`)
	content, err := os.ReadFile(j.Objects[0].Path)
	must(t, err)
	for text, want := range map[string]bool{
		"caller's code": true, "leaf's code": true, "never sampled": false, "cold": false,
	} {
		if bytes.Contains(content, []byte(text)) != want {
			t.Errorf("the ELF file holds %q: %v", text, !want)
		}
	}
	if id := open(t, j.path).Info.BuildIDs[j.Objects[0].Path]; len(id) != 20 ||
		!bytes.Contains(content, append([]byte("GNU\x00"), id...)) {
		t.Errorf("the recording has the build id %x, which the file lacks", id)
	}
	if after, _ := os.ReadFile(filepath.Join(r.Dir, "perf.data")); !bytes.Equal(before, after) {
		t.Error("the input changed")
	}
}

func TestCodeInsideABinary(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	const base = 0x5500_0000_0000
	binary := testkit.ELF{
		TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{{Name: "blob", Addr: 0x1000, Size: 0x800}},
	}
	r.Map(0, pid, base, 0x1000, r.WriteFile("vm", binary.Bytes()), 0x1000)
	r.Hit(1, pid, base+0x110)
	d.Load(2, base+0x100, 0x40, "builtin")
	r.Hit(3, pid, base+0x110, base+0x200)
	must(t, d.WriteClose(testkit.At(4)))
	r.Hit(5, pid, base+0x110)
	run(t, r, convert.Options{}).expect(t, "blob", "builtin < blob", "blob")
}

// Erlang returns to the first byte of functions, and perf names those.
func TestReturnToAFunctionsStart(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 0x20, "leaf")
	d.Load(1, code+0x20, 0x20, "neighbour")
	d.Load(1, code+0x100, 0x20, "continuation")
	r.Hit(2, pid, code, code+0x20, code+0x100)
	run(t, r, convert.Options{}).expect(t, "leaf < neighbour < continuation")
}

func TestPreciseAddressAndBranchesAreMapped(t *testing.T) {
	r := testkit.New(t)
	r.Event.SampleType |= perfdata.SampleBranchStack
	d, names := r.Runtime(), []string{"skid", "precise", "from", "to"}
	for i, name := range append(names, "cold") {
		d.Load(1, code+uint64(i)*0x100, 16, name)
	}
	branch := perfdata.Encoder{}
	branch.U64(code+0x200, code+0x300, 0)
	r.Sample(perfdata.ModeUser, &perfdata.Sample{
		IP: code + 0x100, PID: pid, TID: pid, Time: testkit.At(2), Callchain: []uint64{perfdata.ContextUser, code},
		Branches: branch.Buf,
	})
	j := run(t, r, convert.Options{})
	for i, want := range append(names, "?") {
		if got := symbolAt(t, j.Objects[0].Path, 0x1000+16*uint64(i)); got != want {
			t.Errorf("function %d is %s, want %s", i, got, want)
		}
	}
}

func TestStackCopiesBecomeCallchains(t *testing.T) {
	const sp, inKernel = 0x7ffd_0000_0000, 0xffff_ffff_8100_0000
	r := testkit.New(t)
	r.Event.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
	r.Event.Flags |= perfdata.FlagExcludeCallchainUser
	r.Event.RegsUser, r.Event.StackUser = 1<<6|1<<7|1<<8, 64 // bp, sp, ip
	d := r.Runtime()
	framed := append([]byte{0x55, 0x48, 0x89, 0xe5}, bytes.Repeat([]byte{0x90}, 28)...) // push rbp; mov rbp, rsp
	for i, name := range []string{"leaf", "middle", "root"} {
		d.LoadCode(1, code+uint64(i)*32, framed, name)
	}
	stack := perfdata.Encoder{}
	stack.U64(sp+16, code+64, sp+32, code+80, 0, 0)
	r.Sample(perfdata.ModeKernel, &perfdata.Sample{
		IP: inKernel, PID: pid, TID: pid, Time: testkit.At(2), Callchain: []uint64{perfdata.ContextKernel, inKernel},
		RegsABI: 2, Regs: []uint64{sp, sp, code + 8}, Stack: stack.Buf,
	})
	j := run(t, r, convert.Options{})
	j.expect(t, "? < leaf < middle < root")
	if e := open(t, j.path).Events[0]; e.Attr != testkit.NewEvent("", 0).Attr {
		t.Errorf("the event still asks for stack copies: %+v", e.Attr)
	}
}

// Whatever happens to the address space, perf is to show what convert shows.
func TestAgreesWithConvert(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := testkit.New(t)
		d, pids := r.Runtime(), []int32{pid}
		type load struct{ addr, size, index uint64 }
		var loads []load
		place := rapid.Uint64Range(code, code+0x60)
		for step := range rapid.IntRange(1, 60).Draw(rt, "steps") {
			ms, addr, size := float64(step+1), place.Draw(rt, "addr"), rapid.Uint64Range(1, 0x40).Draw(rt, "size")
			switch action := rapid.IntRange(0, 9).Draw(rt, "action"); {
			case action < 3:
				loads = append(loads, load{addr, size, d.Load(ms, addr, int(size), fmt.Sprint("f", step))})
			case action == 3 && len(loads) > 0:
				l := &loads[int(size)%len(loads)]
				d.Move(ms, l.index, l.addr, addr, l.size)
				l.addr = addr
			case action == 4:
				r.Map(ms, pids[int(size)%len(pids)], addr, size, "//anon", 0)
			case action == 5:
				pids = append(pids, pid+int32(len(pids)))
				r.Fork(ms, pid, pids[len(pids)-1])
			default:
				r.Hit(ms, pids[int(size)%len(pids)], addr)
			}
		}
		j := run(t, r, convert.Options{})
		result, err := convert.Run(t.Context(), r.Save(), convert.Options{})
		must(t, err)
		defer result.Close()
		if got, want := asPerf(t, j.path), testkit.Stacks(result.Profile); !slices.Equal(got, want) {
			rt.Fatalf("perf would show %q, and convert shows %q", got, want)
		}
	})
}

func TestManyProcessesShareOneFile(t *testing.T) {
	r := testkit.New(t)
	var want []string
	for i := range int32(40) {
		r.Start(float64(i), pid+i)
		want = append(want, fmt.Sprint("f", i))
		r.Dump(float64(i), pid+i, jitdump.Header{}).Load(float64(i), code, 16, want[i])
		r.Hit(float64(i)+0.5, pid+i, code)
	}
	j := run(t, r, convert.Options{})
	j.expect(t, want...)
	if len(j.Objects) != 1 {
		t.Errorf("%d ELF files", len(j.Objects))
	}
	run(t, r, convert.Options{PIDs: []int32{pid + 7}}).expect(t, "f7")
}

func TestPerfMapGivesNamesWithoutCode(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.PerfMap(pid, fmt.Sprintf("%x 80000 listed\n", code))
	r.Hit(1, pid, code+8)
	j := run(t, r, convert.Options{})
	j.expect(t, "listed")
	f, err := elf.Open(j.Objects[0].Path)
	must(t, err)
	defer f.Close()
	if text := f.Section(".text"); text.Type != elf.SHT_NOBITS {
		t.Errorf("made-up code in a section of type %v", text.Type)
	}
}

func TestLineTables(t *testing.T) {
	headers := map[string]jitdump.Header{
		"x86-64": {Machine: uint32(elf.EM_X86_64)},
		"biased": {Machine: uint32(elf.EM_AARCH64), Pad: 0xDEADBEEF},
		"32-bit": {Machine: uint32(elf.EM_386)},
		"big":    {Machine: uint32(elf.EM_S390), BigEndian: true},
	}
	for name, header := range headers {
		t.Run(name, func(t *testing.T) {
			r := testkit.New(t)
			r.Order, r.Info.Arch = binread.Order(header.BigEndian), objfile.Arch(elf.Machine(header.Machine))
			r.Start(0, pid)
			d, at := r.Dump(0, pid, header), uint64(code+0x100)
			first := at - 8
			if header.Pad != 0 {
				at += 0x40
				first = at
			}
			entry := func(addr uint64, file string, line int32) jitdump.DebugEntry {
				return jitdump.DebugEntry{Addr: addr, File: file, Line: line}
			}
			d.Lines(1, code+0x100, entry(first, "a.js", 900), entry(at+4, "a.js", 1), entry(at+4, "b.js", 7),
				entry(at+8, "a.js", 0), entry(at+200, "b.js", 100_000), entry(at+400, "a.js", 5))
			d.Load(1, code+0x100, 300, "f")
			r.Hit(2, pid, code+0x100)
			j := run(t, r, convert.Options{})
			j.expect(t, "f")
			f, err := elf.Open(j.Objects[0].Path)
			must(t, err)
			defer f.Close()
			if uint32(f.Machine) != header.Machine || (f.Class == elf.ELFCLASS32) != (name == "32-bit") {
				t.Errorf("the file is %v for %v", f.Class, f.Machine)
			}
			if got, want := lineRows(t, f), "0 a.js:900, 4 b.js:7, 8 end, 200 b.js:100000, 300 end"; got != want {
				t.Errorf("rows %s, want %s", got, want)
			}
		})
	}
}

func lineRows(t *testing.T, f *elf.File) string {
	data, err := f.DWARF()
	must(t, err)
	start := f.Section(".text").Addr
	unit, err := data.Reader().SeekPC(start)
	must(t, err)
	lines, err := data.LineReader(unit)
	must(t, err)
	var rows []string
	for row := new(dwarf.LineEntry); lines.Next(row) == nil; {
		text := fmt.Sprintf("%s:%d", row.File.Name, row.Line)
		if row.EndSequence {
			text = "end"
		}
		rows = append(rows, fmt.Sprint(row.Address-start, " ", text))
	}
	return strings.Join(rows, ", ")
}

func sampled(t *testing.T) *testkit.Recording {
	r := testkit.New(t)
	r.Runtime().Load(1, code, 16, "f")
	r.Hit(2, pid, code)
	return r
}

func TestPipeLayoutBothWays(t *testing.T) {
	r := sampled(t)
	r.Info.Hostname, r.Info.BuildIDs = "box", map[string][]byte{"/bin/vm": {1, 2, 3}}
	t.Chdir(r.Dir)
	var piped bytes.Buffer
	result, err := convert.Inject(t.Context(), r.Save(), "-", &piped, convert.Options{})
	must(t, err)
	if path := r.WriteFile("piped", piped.Bytes()); !open(t, path).Pipe ||
		!slices.Equal(asPerf(t, path), []string{"f"}) {
		t.Errorf("standard output shows %q", asPerf(t, path))
	}
	again, err := convert.Inject(t.Context(), "-", "again.data", nil, convert.Options{Stdin: &piped})
	must(t, err)
	injected{again, "again.data"}.expect(t, "f")
	f := open(t, "again.data")
	if f.Pipe || f.Info.Hostname != "box" || f.Events[0].Name != "cpu-clock" || len(f.Info.BuildIDs["/bin/vm"]) != 3 ||
		f.Info.BuildIDs[result.Objects[0].Path] == nil || len(again.Objects) != 0 {
		t.Errorf("after a pipe and back: %+v, with %d new ELF files", f.Info, len(again.Objects))
	}
}

func TestMissingDumpCanBeGivenLater(t *testing.T) {
	r := sampled(t)
	input, elsewhere, dump := r.Save(), t.TempDir(), fmt.Sprintf("jit-%d.dump", pid)
	must(t, os.Rename(filepath.Join(r.Dir, dump), filepath.Join(elsewhere, dump)))
	first, second := filepath.Join(r.Dir, "first.data"), filepath.Join(r.Dir, "second.data")
	result, err := convert.Inject(t.Context(), input, first, nil, convert.Options{})
	must(t, err)
	if d := result.Profile.Diagnostics; len(d) != 1 || d[0].Code != "missing-dump" || d[0].Samples != 1 {
		t.Errorf("warnings: %+v", d)
	}
	result, err = convert.Inject(t.Context(), first, second, nil, convert.Options{SymbolDirs: []string{elsewhere}})
	must(t, err)
	injected{result, second}.expect(t, "f")
}

func TestFailureChangesNothing(t *testing.T) {
	r := sampled(t)
	input, earlier, link := r.Save(), r.WriteFile("earlier.data", []byte("earlier")), filepath.Join(r.Dir, "link")
	must(t, os.Symlink(input, link))
	snapshot := func() (text string) {
		entries, _ := os.ReadDir(r.Dir)
		for _, e := range entries {
			content, _ := os.ReadFile(filepath.Join(r.Dir, e.Name()))
			text += e.Name() + string(content)
		}
		return text
	}
	before := snapshot()
	for _, c := range []struct {
		output, want string
		options      convert.Options
	}{
		{input, "it is the recording itself", convert.Options{}},
		{link, "it is the recording itself", convert.Options{}},
		{earlier, "perf.data: it has no samples of pid 1 ", convert.Options{PIDs: []int32{1}}},
		{earlier, `no event "cycles"`, convert.Options{Event: "cycles"}},
		{filepath.Join(r.Dir, "none", "out.data"), "cannot write", convert.Options{}},
	} {
		if _, err := convert.Inject(t.Context(), input, c.output, nil, c.options); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if snapshot() != before {
			t.Fatalf("%q changed the folder", c.want)
		}
	}
}
