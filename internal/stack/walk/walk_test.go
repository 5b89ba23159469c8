package walk_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/convert"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/testkit"
	"github.com/jitscope/jitscope/jitdump"
)

const (
	pid                = testkit.PID
	leaf, caller, root = testkit.Code, testkit.Code + 0x1000, testkit.Code + 0x2000
	sp, junk           = 0x7ffc_0000_0000, 1
	codeSize           = 0x40
	kernel             = 0xffff_ffff_8100_0000
	user               = perfdata.ContextUser
)

// A scene is a recording with stack copies, of a process with a dump.
type scene struct {
	*testkit.Recording
	dump *testkit.Dump
	now  float64
}

func newScene(t *testing.T, arch string) *scene {
	r := testkit.New(t)
	r.Event.SampleType |= perfdata.SampleRegsUser | perfdata.SampleStackUser
	r.Info.Arch, r.Event.RegsUser, r.Event.StackUser = arch, 7<<6, 8192 // bp, sp, ip
	if arch == "aarch64" {
		r.Event.RegsUser = 15 << 29 // fp, lr, sp, pc
	}
	return &scene{Recording: r, dump: r.Runtime()}
}

func (s *scene) tick() float64 {
	s.now++
	return s.now
}

// plain loads functions that have only a frame pointer to go by.
func (s *scene) plain() {
	for i, name := range []string{"leaf", "caller", "root"} {
		s.dump.Load(s.tick(), leaf+uint64(i)*0x1000, codeSize, name)
	}
}

// withTable loads an x86-64 function whose one row the given instructions set up.
func (s *scene) withTable(addr uint64, name, augmentation, program string) uint64 {
	le := binary.LittleEndian
	cie := "\x00\x00\x00\x00\x01zR" + augmentation + "\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01"
	data := append(le.AppendUint32(nil, uint32(len(cie))), cie...)
	data = le.AppendUint32(le.AppendUint32(data, uint32(13+len(program))), uint32(len(data)+4))
	data = le.AppendUint32(le.AppendUint32(data, uint32(-codeSize-len(data))), codeSize)
	data = append(append(data, 0), program...)
	_ = s.dump.WriteUnwindingInfo(testkit.At(s.tick()), jitdump.UnwindingInfo{Data: data}) // Save reports errors
	return s.dump.Load(s.now, addr, codeSize, name)
}

// sized loads a function whose table says that it keeps some words under its return address.
func (s *scene) sized(addr uint64, name string, words byte) uint64 {
	return s.withTable(addr, name, "", "\x0e"+string([]byte{8 + 8*words}))
}

func words(values ...uint64) []byte {
	var e perfdata.Encoder
	e.U64(values...)
	return e.Buf
}

func (s *scene) add(mode uint16, sample perfdata.Sample) {
	sample.PID, sample.TID, sample.Time = pid, pid, testkit.At(s.tick())
	s.Sample(mode, &sample)
}

// hit samples user code. The pc is the last register.
func (s *scene) hit(regs, stack []uint64, chain ...uint64) {
	s.add(perfdata.ModeUser, perfdata.Sample{
		IP: regs[len(regs)-1], RegsABI: 2, Regs: regs, Stack: words(stack...), Callchain: chain,
	})
}

func (s *scene) convert(t *testing.T) *convert.Result {
	t.Helper()
	result, err := convert.Run(t.Context(), s.Save(), convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = result.Close() })
	return result
}

func (s *scene) expect(t *testing.T, cut model.Cut, want ...string) {
	t.Helper()
	result := s.convert(t)
	if got := testkit.Stacks(result.Profile); !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
	if got := slices.Max(result.Samples.Cut); got != cut {
		t.Errorf("the cause is %d, want %d", got, cut)
	}
}

type list = []uint64

func TestMethodsMixFrameByFrame(t *testing.T) {
	for _, arch := range []string{"x86_64", ""} {
		s := newScene(t, arch)
		s.plain()
		s.withTable(leaf, "table", "", "\x0e\x10\x86\x02") // it has saved rbp
		s.dump.LoadCode(s.tick(), leaf+0x100, []byte("\x50\xff\xd0\x58\xc3"), "prologue")
		s.PerfMap(pid, fmt.Sprintf("%x b py::known:a.py\n", uint64(leaf+0x200)))
		s.hit(list{junk, sp, leaf + 8}, list{sp + 56, leaf + 0x103, 0, leaf + 0x206, 0, caller + 8, 0, 0, root + 8})
		s.expect(t, model.NotCut, "table < prologue < py::known:a.py < caller < root")
	}
}

func TestTablesFollowTheirCode(t *testing.T) {
	s := newScene(t, "x86_64")
	s.sized(root, "root", 0)
	s.sized(leaf, "small", 1)
	s.hit(list{junk, sp, leaf}, list{0, root + 8, 0})
	index := s.sized(leaf, "big", 2)
	s.hit(list{junk, sp, leaf}, list{0, 0, root + 8, 0})
	s.dump.Move(s.tick(), index, leaf, caller, codeSize)
	s.hit(list{junk, sp, caller}, list{0, 0, root + 8, 0})
	s.expect(t, model.NotCut, "small < root", "big < root", "big < root")
}

func TestWrongTableGivesWayToTheFramePointer(t *testing.T) {
	s := newScene(t, "x86_64")
	s.plain()
	s.sized(leaf, "leaf", 0)
	s.hit(list{sp + 8, sp, leaf}, list{0x1234, 0, root + 8})
	s.expect(t, model.NotCut, "leaf < root")
}

func TestRegistersAndSignalFrames(t *testing.T) {
	s := newScene(t, "x86_64")
	s.withTable(leaf, "handler", "", "\x0e\x10\x83\x02")
	// The signal frame is found through rbx, and holds the interrupted pc and sp.
	s.withTable(caller-1, "sigreturn", "S", "\x0f\x03\x73\x08\x06\x10\x10\x02\x73\x00")
	s.withTable(root, "interrupted", "", "\x07\x10")
	s.hit(list{junk, sp, leaf}, list{sp + 16, caller, root, sp + 64})
	s.expect(t, model.NotCut, "handler < sigreturn < interrupted")
}

func TestPoppedRegisterKeepsItsValue(t *testing.T) {
	s := newScene(t, "x86_64")
	s.plain()
	s.withTable(leaf, "returning", "", "\x86\x02")
	s.hit(list{sp + 8, sp, leaf}, list{caller + 8, 0, root + 8})
	s.expect(t, model.NotCut, "returning < caller < root")
}

func TestCauses(t *testing.T) {
	const library = 0x7f00_0000_0000
	for name, c := range map[string]struct {
		regs, stack list
		cut         model.Cut
		want        string
	}{
		"a short copy":             {list{junk, sp, leaf}, list{0, leaf + 8, 0}, model.CutStackCopy, "leaf < leaf"},
		"no copy":                  {list{junk, sp, leaf}, nil, model.CutEmptyCopy, "leaf"},
		"a return to no code":      {list{junk, sp, leaf}, list{0, 0x1234}, model.CutRuntimeLimit, "leaf"},
		"no frame pointer":         {list{junk, sp, leaf}, list{0, caller + 8}, model.CutRuntimeLimit, "leaf < caller"},
		"a zero in its register":   {list{0, sp, leaf}, list{0, caller + 8}, model.CutRuntimeLimit, "leaf < caller"},
		"frame pointers that loop": {list{sp, sp, caller}, list{sp, root + 8}, model.CutRuntimeLimit, "caller < root"},
		"a missing file":           {list{junk, sp, leaf}, list{0, library + 8}, model.CutMissingFile, "leaf < ?"},
		"another stack":            {list{sp - 1<<30, sp, leaf + 0x100}, list{0}, model.CutOtherStack, "framed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "x86_64")
			s.plain()
			s.sized(leaf, "leaf", 1)
			s.withTable(leaf+0x100, "framed", "", "\x0c\x06\x10")
			s.Map(0, pid, library, 4096, s.Dir+"/gone.so", 0)
			s.hit(c.regs, c.stack)
			s.expect(t, c.cut, c.want+" < ...")
		})
	}
}

func TestOtherArchitecturesAreNotGuessedAt(t *testing.T) {
	for arch, abi := range map[string]uint64{"riscv64": 2, "x86_64": 1} {
		s := newScene(t, arch)
		s.Event.Flags |= perfdata.FlagExcludeCallchainUser
		s.plain()
		s.add(perfdata.ModeUser, perfdata.Sample{
			IP: leaf, RegsABI: abi, Regs: list{sp, sp, leaf}, Stack: words(0, root+8),
		})
		s.expect(t, model.CutArchitecture, "leaf < ...")
	}
}

func TestKernelChainGoesOnTop(t *testing.T) {
	s := newScene(t, "x86_64")
	s.plain()
	s.Map(0, -1, kernel, 4096, perfdata.KernelPath+"nowhere", 0)
	chain := list{perfdata.ContextKernel, kernel + 1, kernel + 9}
	s.add(perfdata.ModeKernel, perfdata.Sample{
		Callchain: chain, RegsABI: 2, Regs: list{sp, sp, leaf}, Stack: words(0, root+8),
	})
	s.add(perfdata.ModeKernel, perfdata.Sample{Callchain: chain}) // a kernel thread
	s.expect(t, model.NotCut, "? < ? < leaf < root", "? < ?")
}

func TestCallchainGoesOnPastTheCopy(t *testing.T) {
	s := newScene(t, "x86_64")
	s.plain()
	s.sized(leaf, "leaf", 0)
	s.sized(leaf+0x100, "big", 9)
	// The kernel misses the caller of a leaf without a frame, so addresses alone would lose a level of the recursion.
	s.hit(list{sp + 8, sp, leaf}, list{caller + 8, sp + 24, caller + 8}, user, leaf, caller+8, caller+8, root+8)
	// Nothing fits in the copy.
	s.hit(list{sp + 800, sp, leaf + 0x100}, list{0}, user, leaf+0x100, caller+8, root+8)
	// The copy ends in a function that the kernel never saw.
	s.hit(list{sp + 800, sp, leaf}, list{leaf + 0x108}, user, leaf, root+8)
	// The table leads to a false caller.
	s.hit(list{sp + 8, sp, leaf}, list{leaf + 8, 0x1234}, user, leaf, caller+8, root+8)
	s.expect(t, model.NotCut, "leaf < caller < caller < caller < root", "big < caller < root", "leaf < big < root",
		"leaf < leaf < caller < root")
}

func TestCallchainEndsEarlyToo(t *testing.T) {
	s := newScene(t, "x86_64")
	s.Event.MaxStack = 3
	s.plain()
	s.hit(list{sp, sp, leaf}, list{sp + 800, caller + 8}, user, leaf, caller+8, root+8)
	s.expect(t, model.CutDepthLimit, "leaf < caller < root < ...")

	s = newScene(t, "x86_64")
	s.plain()
	s.hit(list{sp, sp, leaf}, list{sp + 800, caller + 8}, user, leaf, caller+8, root+8, 0x1234)
	s.expect(t, model.CutStackCopy, "leaf < caller < root < ...")
}

func TestARM64(t *testing.T) {
	const signature = 0x2a << 48
	s := newScene(t, "aarch64")
	s.plain()
	s.dump.LoadCode(s.tick(), leaf, []byte("\x1f\x20\x03\xd5\xc0\x03\x5f\xd6"), "leaf") // nop; ret
	s.hit(list{sp, caller + 8 + signature, sp, leaf}, list{0, root + 8 + signature})
	s.expect(t, model.NotCut, "leaf < caller < root")

	// With -g, perf records the link register alone.
	s = newScene(t, "aarch64")
	s.Event.SampleType &^= perfdata.SampleStackUser
	s.Event.RegsUser = 1 << 30
	s.plain()
	s.dump.LoadCode(s.tick(), leaf, []byte("\x1f\x20\x03\xd5\xc0\x03\x5f\xd6"), "leaf")
	s.hit(list{caller + 8 + signature}, nil, user, leaf, root+8)
	s.hit(list{caller + 8}, nil, user, caller+16, root+8)
	s.expect(t, model.NotCut, "leaf < caller < root", "caller < root")
}

func TestBranchCallStack(t *testing.T) {
	s := newScene(t, "x86_64")
	s.Event.SampleType = s.Event.SampleType&^(perfdata.SampleRegsUser|perfdata.SampleStackUser) |
		perfdata.SampleBranchStack
	s.Event.BranchSampleType = perfdata.BranchCallStack
	s.plain()
	s.Map(0, -1, kernel, 4096, perfdata.KernelPath+"nowhere", 0)
	calls := words(caller, leaf, 0, root, caller, 0)
	s.add(perfdata.ModeUser, perfdata.Sample{IP: leaf + 8, Callchain: list{user, leaf + 8, 0x1234}, Branches: calls})
	s.add(perfdata.ModeKernel, perfdata.Sample{
		IP: kernel, Callchain: list{perfdata.ContextKernel, kernel}, Branches: calls,
	})
	s.add(perfdata.ModeUser, perfdata.Sample{IP: leaf, Branches: slices.Repeat(words(caller, caller, 0), 32)})
	s.expect(t, model.CutBranchStack, "leaf < caller < root", "? < leaf < caller < root",
		"leaf"+strings.Repeat(" < caller", 32)+" < ...")
}

func TestDeferredCallchains(t *testing.T) {
	s := newScene(t, "x86_64")
	s.Event.SampleType &^= perfdata.SampleRegsUser | perfdata.SampleStackUser
	s.plain()
	s.Map(0, -1, kernel, 4096, perfdata.KernelPath+"nowhere", 0)
	enter := func(cookie uint64) {
		s.add(perfdata.ModeKernel, perfdata.Sample{
			Callchain: list{perfdata.ContextKernel, kernel, perfdata.ContextDeferred, cookie},
		})
	}
	leave := func(tid int32, cookie uint64, chain ...uint64) {
		start := s.Begin(perfdata.RecordCallchainDeferred, perfdata.ModeUser)
		s.U64(append(list{cookie, uint64(len(chain))}, chain...)...)
		s.EndWithTrailer(start, pid, tid, testkit.At(s.tick()))
	}
	enter(1)
	enter(1)
	leave(pid+1, 1, root)
	leave(pid, 1, leaf, root+8)
	enter(1)
	enter(2) // its record was lost
	enter(3)
	leave(pid, 3, caller, root+8)
	enter(4) // the recording ends first
	whole := "? < leaf < root"
	s.expect(t, model.CutUserPartMissing, whole, whole, whole, "? < ...", "? < caller < root", "? < ...")
}

func TestFrameWhoseSizeDependsOnTheVectorLength(t *testing.T) {
	s := newScene(t, "aarch64")
	s.Event.RegsUser |= 1 << 46
	s.plain()
	// The frame address is sp + 8 * VG + 16, and the return address is just below it.
	const program = "\x0f\x0a\x8f\x10\x92\x2e\x00\x38\x1e\x22\x96\x96" + "\x90\x01"
	s.withTable(leaf+0x100, "vectors", "", program)
	s.add(perfdata.ModeUser, perfdata.Sample{
		IP: leaf + 0x100, RegsABI: 2, Regs: list{junk, 0, sp, leaf + 0x100, 2}, Stack: words(1, 2, 3, root+8),
	})
	s.expect(t, model.CutRuntimeLimit, "vectors < root < ...")
}
