package walk

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jitscope/jitscope/internal/code/image"
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/format/perfdata"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

const (
	firstCode, codes, nameless = 0x1000, 16, 0x5000
	// The step out of this function asks for an object that is not known.
	unread                     = 0x6000
	entry, stackTop, frameSize = 0x9000, 0x7ffc_0000_0000, 96
)

// A toy is a process whose frames have their function's address below the frame record, as an interpreter's do.
type toy struct {
	Space
	*Walker
	steps int
}

func newToy() *toy {
	images := image.NewRegistry(nil, nil)
	t := &toy{Walker: New(images, &perfdata.Info{Arch: "x86_64"})}
	t.rulesFor(toyEvent)
	root := t.Site(entry)
	t.book.bySite = make([]*unwind.Rule, root+1)
	t.book.bySite[root], t.book.endings[root] = &unwind.Rule{Root: true, Method: unwind.Table}, startsThread
	return t
}

var (
	toyEvent = &perfdata.Event{Attr: perfdata.Attr{
		SampleType: perfdata.SampleTID | perfdata.SampleTime | perfdata.SampleCallchain | perfdata.SampleRegsUser |
			perfdata.SampleStackUser,
		RegsUser: 7 << 6, StackUser: 1 << 15,
	}}
	toyFeed, toyCode = &image.Feed{Program: &image.Program{}}, &jitcode.Code{}
)

func (t *toy) Site(addr uint64) int32 {
	switch addr {
	case entry:
		return t.images.Intern(image.Site{Kind: model.Native, Offset: addr})
	case nameless:
		return t.images.Intern(image.Site{Kind: model.Unknown, Anonymous: true, Offset: addr})
	}
	return t.images.Intern(image.Site{Kind: model.JIT, Feed: toyFeed, Code: toyCode, Offset: addr})
}

func (t *toy) Sites(frames []image.Frame) {
	for i := range frames {
		frames[i].Site = t.Site(frames[i].Addr)
	}
}

func (t *toy) KernelSite(addr uint64) int32 {
	return t.images.Intern(image.Site{Kind: model.Kernel, Offset: addr})
}

func (t *toy) ObjectSite(addr uint64) int32 { return t.Site(addr) }

func (*toy) AddressBits() int { return 48 }

func (t *toy) Stepper() runtimes.Stepper {
	return func(s runtimes.Stack) (runtimes.Step, bool) {
		f, _ := s.Frame()
		if f.PC == entry+1 {
			return runtimes.Step{}, false
		}
		t.steps++
		shown, _ := s.Word(f.FP - 8)
		if shown == unread {
			s.Object(nameless)
		}
		fp, _ := s.Word(f.FP)
		pc, _ := s.Word(f.FP + 8)
		return runtimes.Step{Shown: shown, Caller: unwind.Frame{PC: pc, SP: f.FP + 16, FP: fp}, KeepsChain: true}, true
	}
}

// toySample has the functions from the root on.
func toySample(tid int32, at time.Duration, kernel, functions []uint64) *perfdata.Record {
	words := make([]uint64, len(functions)*frameSize/8+1)
	base := stackTop - uint64(len(functions))*frameSize
	for depth, function := range functions {
		frame := words[(len(functions)-1-depth)*frameSize/8:][:frameSize/8]
		frame[len(frame)-3], frame[len(frame)-2] = function, stackTop-uint64(depth)*frameSize+frameSize-16
		frame[len(frame)-1] = firstCode
		if depth == 0 {
			frame[len(frame)-1] = entry + 1
		}
	}
	var stack perfdata.Encoder
	stack.U64(words...)
	mode, chain := uint16(perfdata.ModeUser), []uint64{perfdata.ContextUser, firstCode}
	if kernel != nil {
		mode, chain = perfdata.ModeKernel, slices.Concat([]uint64{perfdata.ContextKernel}, kernel, chain)
	}
	e := perfdata.Encoder{Event: toyEvent}
	e.Sample(mode, &perfdata.Sample{
		TID: tid, Callchain: chain, RegsABI: abi64, Regs: []uint64{base + frameSize - 16, base, firstCode},
		Stack: stack.Buf,
	})
	return &perfdata.Record{Misc: mode, Time: uint64(time.Second + at), Data: e.Buf, Event: toyEvent}
}

func (t *toy) walk(test *testing.T, r *perfdata.Record) (Stack, []uint64) {
	test.Helper()
	var s perfdata.Sample
	if err := r.Sample(&s); err != nil {
		test.Fatal(err)
	}
	stack := t.Sample(t, r, &s)
	var addrs []uint64
	for _, f := range stack.Frames {
		if offset := t.images.Sites[f.Site].Offset; offset != f.Addr {
			test.Fatalf("the frame at %#x has the site of %#x", f.Addr, offset)
		}
		addrs = append(addrs, f.Addr)
	}
	return stack, addrs
}

func TestTrailsAndStoredChainsGiveTheTrueStack(t *testing.T) {
	random, recorder, replay := rand.New(rand.NewPCG(1, 2)), newToy(), newToy()
	tracker := NewTracker(recorder.Walker)
	tids, threads, frames := []int32{1, 2, 3, 1 + trailSlots}, map[int32][]uint64{}, 0
	for i := range 3000 {
		tid := tids[random.IntN(len(tids))]
		functions := threads[tid]
		functions = functions[:max(min(len(functions), 60)-random.IntN(4), 0)]
		for range 1 + random.IntN(4) {
			functions = append(functions, firstCode+random.Uint64N(codes))
		}
		if i%7 == 0 { // The thread has returned far and come back by another way.
			functions[random.IntN(len(functions))] = firstCode + random.Uint64N(codes)
		}
		threads[tid], frames = functions, frames+len(functions)
		kernel := [][]uint64{nil, {1 << 63}}[i%2]
		want := slices.Concat([]uint64{entry}, functions, kernel)
		slices.Reverse(want)

		record := toySample(tid, time.Duration(i)*time.Millisecond, kernel, functions)
		stack, got := recorder.walk(t, record)
		if pc := UserPC(record, recorder.sample, "x86_64"); kernel != nil && pc != firstCode {
			t.Fatalf("the kernel was entered at %#x", pc)
		}
		e := perfdata.Encoder{Event: toyEvent}
		e.WalkedSample(record.Data, tracker.FinalChain(record, stack))
		record.Data = e.Buf
		stored, again := replay.walk(t, record)
		if !slices.Equal(got, want) || !slices.Equal(again, want) || stored.Cut != model.NotCut {
			t.Fatalf("sample %d:\n walked %x\n stored %x\n want   %x", i, got, again, want)
		}
	}
	if recorder.steps > frames*2/3 || replay.steps > 0 {
		t.Errorf("%d frames took %d steps, and %d in the replay", frames, recorder.steps, replay.steps)
	}
}

func TestAReaderSeesOldFramesAgain(t *testing.T) {
	named := slices.Repeat([]uint64{firstCode + 1}, 40)
	for name, c := range map[string]struct {
		functions        []uint64
		later            time.Duration
		isWhole, isFinal bool
	}{
		"soon":           {named, time.Millisecond, false, true},
		"after a while":  {named, time.Duration(trailLife) + 1, true, true},
		"without a name": {slices.Concat([]uint64{nameless}, named), time.Millisecond, true, false},
		"with a miss":    {slices.Concat([]uint64{unread}, named), time.Millisecond, true, false},
	} {
		p := newToy()
		tracker := NewTracker(p.Walker)
		p.walk(t, toySample(1, 0, nil, c.functions))
		p.steps = 0
		record := toySample(1, c.later, nil, c.functions)
		stack, _ := p.walk(t, record)
		if (p.steps == len(c.functions)) != c.isWhole {
			t.Errorf("%s: %d steps", name, p.steps)
		}
		if isFinal := tracker.FinalChain(record, stack) != nil; isFinal != c.isFinal {
			t.Errorf("%s: final is %v", name, isFinal)
		}
	}
}
