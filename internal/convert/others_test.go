package convert_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/output/report"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

// These tests are of recordings that other tools, versions and machines write.

func withFunctions(t *testing.T) *testkit.Recording {
	r := testkit.New(t)
	d := r.Runtime()
	for i, name := range []string{"a", "b", "c"} {
		d.Load(0, code+0x100*uint64(i), 0x100, name)
	}
	return r
}

func addRecord(r *testkit.Recording, kind uint32, misc uint16, ms float64, words ...uint64) {
	start := r.Begin(kind, misc)
	r.U64(words...)
	r.EndWithTrailer(start, pid, pid, testkit.At(ms))
}

func TestTwoDumpsOfOneName(t *testing.T) {
	for _, order := range [][]string{{".", "other"}, {"other", "."}} {
		r := testkit.New(t)
		r.Start(0, pid)
		for i, folder := range order {
			var content bytes.Buffer
			w := jitdump.NewWriter(&content, jitdump.Header{PID: pid})
			_ = w.WriteLoad(testkit.At(1), jitdump.Load{Addr: code + 8*uint64(i), Name: folder, Code: make([]byte, 8)})
			_ = w.Flush()
			path := r.WriteFile(fmt.Sprintf("%s/jit-%d.dump", folder, pid), content.Bytes())
			r.Map(0, pid, 0x1000*uint64(i+1), 0x1000, path, 0)
		}
		r.Hit(2, pid, code, code+9)
		expectStacks(t, r, strings.Join(order, " < "))
	}
}

func TestBlockedTimeThatPerfRecorded(t *testing.T) {
	r := withFunctions(t)
	r.Hit(1, pid, code)
	r.Event = testkit.NewEvent(perfdata.PerfOffCPUEvent, 2)
	r.Events = append(r.Events, r.Event)
	for i, period := range []uint64{9e9, 1e6} {
		r.Sample(perfdata.ModeUser, &perfdata.Sample{
			IP: code + 0x100*uint64(i+1), PID: pid, TID: pid, Time: perfdata.PerfOffCPUTime + uint64(i), Period: period,
		})
	}
	if result := expectStacks(t, r, "a", "b", "c"); result.Meta.End != testkit.At(1) || result.Meta.Event != 0 {
		t.Errorf("it ends at %d, and shows event %d", result.Meta.End, result.Meta.Event)
	}
	expectFolded(t, runWith(t, r, convert.Options{Event: perfdata.PerfOffCPUEvent}), "vm;b 2")
}

func TestDeferredChainOfUserCodeHasItsLeafOnce(t *testing.T) {
	r := withFunctions(t)
	r.Sample(perfdata.ModeUser, &perfdata.Sample{
		IP: code, PID: pid, TID: pid, Time: testkit.At(1), Callchain: []uint64{perfdata.ContextDeferred, 7},
	})
	addRecord(r, perfdata.RecordCallchainDeferred, perfdata.ModeUser, 2, 7, 2, code, code+0x108)
	expectStacks(t, r, "a < b")
}

func TestGroupReadByItsLeader(t *testing.T) {
	const groupWithIDs = 4 | 8
	r := withFunctions(t)
	r.Events = append(r.Events, testkit.NewEvent("page-faults", 2))
	r.Event.SampleType, r.Event.ReadFormat = r.Event.SampleType&^perfdata.SampleCallchain|
		perfdata.SampleRead, groupWithIDs
	for i, faults := range []uint64{5, 5, 12} {
		start := r.Begin(perfdata.RecordSample, perfdata.ModeUser)
		r.U64(1, code, pid<<32|pid, testkit.At(float64(i+1)), 1, 2, 100*uint64(i+1), 1, faults, 2)
		r.End(start)
	}
	for event, want := range map[string][]uint64{"page-faults": {5, 7}, "cpu-clock": {100, 100, 100}} {
		if got := runWith(t, r, convert.Options{Event: event}).Samples.Period; !slices.Equal(got, want) {
			t.Errorf("%s: %v", event, got)
		}
	}
}

func TestSimpleperf(t *testing.T) {
	r := testkit.New(t)
	r.Event.Flags |= perfdata.FlagExcludeCallchainUser
	r.Start(0, pid)
	r.Map(0, pid, 0x10000, 0x4000, "/data/app/libdemo.so", 0x1000)
	addRecord(r, 32775, 0, 1, 0, 0)
	r.Hit(2, pid, 0x10010, 0x10028)
	names := perfdata.Encoder{Buf: []byte("\x00\x00\x00\x00/data/app/libdemo.so\x00")}
	names.U32(2, 0x2000, 0, 2)
	for i, name := range []string{"leaf", "root"} {
		names.U32(0x2010+0x10*uint32(i), 0, 0x10)
		names.Buf = append(names.Buf, name+"\x00"...)
	}
	names.U64(0x1000)
	names.Buf[0] = byte(len(names.Buf) - 4)
	r.Features = map[int][]byte{128: names.Buf}
	result := expectStacks(t, r, "leaf < root")
	if got := testkit.Stacks(packed(t, r, result).Profile); len(result.Diagnostics) > 0 || got[0] != "leaf < root" {
		t.Errorf("%v; packed, it is %q", result.Diagnostics, got)
	}
}

func TestPreciseLeafIsTheSamplesIP(t *testing.T) {
	const kernel = 0xffff_ffff_8100_0000
	r := withFunctions(t)
	r.Event.Flags |= perfdata.FlagsPrecise
	user := []uint64{perfdata.ContextUser, code + 0x100, code + 0x208}
	for i, chain := range [][]uint64{user, append([]uint64{perfdata.ContextKernel, kernel}, user...)} {
		r.Sample(perfdata.ModeUser, &perfdata.Sample{
			IP: code, PID: pid, TID: pid, Time: testkit.At(float64(i + 1)), Callchain: chain,
		})
	}
	expectStacks(t, r, "a < c", "a < c")
}

func TestThrottlingIsToldAndFilteringIsNoLoss(t *testing.T) {
	r := withFunctions(t)
	r.Hit(1, pid, code)
	addRecord(r, perfdata.RecordThrottle, 0, 2, 0, 1, 1)
	addRecord(r, perfdata.RecordLostSamples, 1<<15, 3, 99)
	result := expectStacks(t, r, "a")
	expectWarning(t, result, "throttled", "1 times")
	if result.Meta.Lost != 0 {
		t.Errorf("%d are lost", result.Meta.Lost)
	}
}

func TestChainLimitThatIsNotRecorded(t *testing.T) {
	r := withFunctions(t)
	for i, depth := range []int{300, 127, 300} {
		r.Hit(float64(i+1), pid, slices.Repeat([]uint64{code + 8}, depth)...)
	}
	want := []model.Cut{model.CutDepthLimit, model.NotCut, model.CutDepthLimit}
	if got := runWith(t, r, convert.Options{}).Samples.Cut; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestKernelNamesFromPerfsCacheOfAnotherBoot(t *testing.T) {
	const start = 0xffff_ffff_9a00_0000
	r := testkit.New(t)
	t.Setenv("HOME", r.Dir)
	r.Info.OSRelease, r.Info.BuildIDs = "0.1", map[string][]byte{perfdata.KernelPath: {0xab, 0xcd}}
	r.WriteFile(".debug/.build-id/ab/cd/kallsyms", []byte("ffffffff81000000 T _text\nffffffff81000100 T schedule\n"))
	r.Mmap(0, perfdata.Mmap{PID: -1, Addr: start, Size: 1 << 20, Offset: start, Path: perfdata.KernelPath + "_text"})
	r.Sample(perfdata.ModeKernel, &perfdata.Sample{IP: start + 0x108, PID: pid, TID: pid, Time: testkit.At(1)})
	expectStacks(t, r, "schedule")
}

func TestTheMachinesArchitectureBeatsADumpsClaim(t *testing.T) {
	for claim, want := range map[elf.Machine]string{elf.EM_X86_64: "aarch64", elf.EM_ARM: "arm"} {
		r := testkit.New(t)
		r.Info.Arch = "aarch64"
		r.Start(0, pid)
		r.Dump(0, pid, jitdump.Header{Machine: uint32(claim)}).Load(1, code, 8, "f")
		r.Hit(2, pid, code)
		if got := expectStacks(t, r, "f").Modules[0].Arch; got != want {
			t.Errorf("%v: %s", claim, got)
		}
	}
}

func TestDumpFromATimeNamespace(t *testing.T) {
	now := time.Now()
	for _, stamp := range []uint64{0, uint64(now.UnixMicro())} {
		for _, shift := range []float64{100e3, -100e3} {
			r := testkit.New(t)
			r.Info.WallTime, r.Info.ClockTime = uint64(now.UnixNano()), testkit.At(0)
			r.Start(0, pid)
			d := r.Dump(0, pid, jitdump.Header{Timestamp: stamp})
			load := jitdump.Load{Addr: code, Name: "hot", Code: make([]byte, 8)}
			_ = d.WriteLoad(uint64(int64(testkit.At(1))+int64(shift*1e6)), load)
			r.Hit(2, pid, code)
			expectWarning(t, expectStacks(t, r, "hot"), "unrelated-clock", "time namespace")
		}
	}
}

func TestMangledNamesOfGeneratedCode(t *testing.T) {
	r := testkit.New(t)
	d := r.Runtime()
	d.Load(1, code, 8, "JS:_ZN6shapes4grow17h0123456789abcdefE-0-turbofan")
	d.Load(1, code+8, 8, "JS:_ZN4grid4stepEi-1-liftoff")
	r.Hit(2, pid, code, code+9)
	expectFolded(t, runWith(t, r, convert.Options{}), "vm;grid::step;shapes::grow 1")
}

func TestWarningNamesTheMapThatWasRead(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	r.PerfMap(pid, fmt.Sprintf("%x 8 f\njunk\n", code))
	r.Hit(1, pid, code)
	if d := expectWarning(t, expectStacks(t, r, "f"), "damaged-map", ""); filepath.Dir(d.Path) != r.Dir {
		t.Errorf("it names %s", d.Path)
	}
}

func TestMoreLibrariesThanStayOpen(t *testing.T) {
	const libraries = 400
	r := testkit.New(t)
	r.Start(0, pid)
	var want []string
	for i := range uint64(libraries) {
		want = append(want, fmt.Sprint("f", i))
		file := testkit.ELF{
			TextOffset: 0x1000, TextAddr: 0x1000, Symbols: []testkit.Symbol{{Name: want[i], Addr: 0x1000, Size: 8}},
		}
		r.Map(1, pid, 0x10000*(i+1), 0x1000, r.WriteFile(want[i], file.Bytes()), 0x1000)
		r.Hit(2, pid, 0x10000*(i+1))
	}
	expectStacks(t, r, want...)
	if open, _ := os.ReadDir("/proc/self/fd"); len(open) > libraries/2 {
		t.Errorf("%d descriptors are open", len(open))
	}
}

func TestSummaryOfNothing(t *testing.T) {
	r := testkit.New(t)
	r.Start(0, pid)
	var text strings.Builder
	if err := report.Summary(&text, expectStacks(t, r).Profile, report.Shape{}); err != nil ||
		text.String() != "profile\nNo samples\n" {
		t.Errorf("%v, %q", err, text.String())
	}
}
