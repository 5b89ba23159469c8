package hotspot

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

const sp = 0x7000_0000

// A scene is a VM in which the interpreted main calls the compiled price, into which tax is inlined.
type scene struct {
	*image
	*reader
	main, bytecode, price, tax, code uint64
}

func newScene(t testing.TB, setUp bool) *scene {
	s := &scene{image: newImage()}
	s.main, s.bytecode = s.method("Main", "main", 10)
	s.price, _ = s.method("Shop", "price", 20)
	s.tax, _ = s.method("Shop", "tax", 30)
	s.code = s.compile(2, 1, s.price, s.tax)
	var err error
	s.reader, err = s.open(setUp)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scene) nextRound(time uint64) {
	s.Forget()
	s.Journal.Begin(time, time)
}

// spell returns the functions and lines at an address, innermost first.
func (s *scene) spell(addr uint64) string {
	s.Code(addr)
	code := s.Journal.At(addr)
	if code == nil {
		return "?"
	}
	short := func(function int32) string {
		name, _ := parse(s.Journal.Functions[function].Symbol)
		return strings.TrimPrefix(name.Function, "shop.")
	}
	span := code.Details().SpanAt(addr - code.Addr)
	if span == nil || len(span.Places) == 0 {
		return short(code.Details().Function)
	}
	var frames []string
	for _, place := range slices.Backward(span.Places) {
		frames = append(frames, fmt.Sprint(short(place.Function), ":", place.Line))
	}
	return strings.Join(frames, " ")
}

// A stack implements runtimes.Stack.
type stack struct {
	unwind.Cursor
	scene *scene
	arch  *unwind.Arch
}

func (s *stack) Arch() *unwind.Arch              { return s.arch }
func (s *stack) Frame() (unwind.Frame, bool)     { return s.Cursor.Frame(), s.Exact() }
func (s *stack) Word(addr uint64) (uint64, bool) { return s.Load(addr, 8) }

func (s *stack) Register(n uint8) uint64 {
	value, _ := s.Cursor.Register(uint64(n))
	return value
}

func (*stack) Interrupted(uint8) uint64 { return 0 }

func (s *stack) Apply(rule *unwind.Rule) (unwind.Frame, bool) {
	if rule == nil {
		return unwind.Frame{}, false
	}
	probe := s.Cursor
	to, result := probe.Peek(rule)
	probe.Step(rule, to)
	return probe.Frame(), result == unwind.Stepped
}

func (s *stack) Code(addr uint64) (*jitcode.Code, bool) {
	s.scene.Code(addr)
	return s.scene.Journal.At(addr), addr-heapStart < 16*segment
}

func (s *stack) Object(addr uint64) *jitcode.Code {
	s.scene.Object(addr)
	return s.scene.Journal.At(addr)
}

// walk spells the stack of a sample whose copy has the top words, and then main's frame and the call stub's.
func (s *scene) walk(arch *unwind.Arch, pc, fp uint64, registers map[uint8]uint64, top ...uint64) string {
	mainFP := s.mainFP(len(top))
	words := append(top, s.bytecode+5, 0, 0, 0, 0, s.main, 0, mainFP+16, mainFP+16, s.callReturn, 0, 0x1234)
	var copied []byte
	for _, word := range words {
		copied = binary.LittleEndian.AppendUint64(copied, word)
	}
	st := &stack{scene: s, arch: arch}
	st.Reset(arch, copied, 48)
	for reg, value := range registers {
		st.Set(reg, value)
	}
	st.Set(arch.SP, sp)
	st.Set(arch.FP, fp)
	st.Set(arch.PC, pc)
	s.Code(pc)
	s.Ran(pc)
	var frames []string
	for addr := pc; len(frames) < 10; addr = st.PC() - 1 {
		result, isOwn := step(st)
		if !isOwn {
			break
		}
		frames = append(frames, s.spell(cmp.Or(result.Shown, addr)))
		if result.Cut != model.NotCut {
			return strings.Join(append(frames, "..."), " ")
		}
		st.Jump(result.Caller)
	}
	return strings.Join(frames, " ")
}

func (*scene) mainFP(topWords int) uint64 { return sp + 8*uint64(topWords) + 64 }

const fromMain = " Main.main:11 call_stub"

func TestFramesOfEveryKind(t *testing.T) {
	const junk, rbx, r13, x12, x19, lr = 0x77, 3, 13, 12, 19, 30
	s, x86, arm := newScene(t, true), unwind.X8664, unwind.ARM64
	back, stub := s.dispatch, s.callReturn+8
	type regs = map[uint8]uint64
	for name, test := range map[string][2]string{
		"inlined":  {s.walk(x86, s.code+0x18, junk, nil, 0, 0, s.mainFP(4), back), "Shop.tax:30 Shop.price:21"},
		"at entry": {s.walk(x86, s.code, s.mainFP(1), nil, back), "Shop.price:20"},
		"prologue": {s.walk(x86, s.code+1, junk, nil, s.mainFP(2), back), "Shop.price:20"},
		"epilogue": {s.walk(x86, s.code+0x24, junk, nil, s.mainFP(2), back), "Shop.price"},
		"a stub": {
			s.walk(x86, stub, junk, nil, s.code+0x10, 0, 0, s.mainFP(5), back), "StubRoutines (1) Shop.price:20",
		},
		"deoptimized": {
			s.walk(x86, stub, junk, nil, s.code+0x30, 0, s.code+0x20, s.mainFP(5), back),
			"StubRoutines (1) Shop.tax:30 Shop.price:21",
		},
		"half built":       {s.walk(x86, s.entry, s.mainFP(1), regs{rbx: s.tax, r13: sp + 8}, back), "Shop.tax"},
		"arm64":            {s.walk(arm, s.code+0x18, junk, nil, 0, 0, s.mainFP(4), back), "Shop.tax:30 Shop.price:21"},
		"arm64 at entry":   {s.walk(arm, s.code, s.mainFP(0), regs{lr: back}), "Shop.price:20"},
		"arm64 half built": {s.walk(arm, s.entry, s.mainFP(0), regs{lr: back, x12: s.tax, x19: sp}), "Shop.tax"},
	} {
		if test[0] != test[1]+fromMain {
			t.Errorf("%s: %s", name, test[0])
		}
	}
	if got := s.walk(x86, back, s.mainFP(0), regs{r13: s.bytecode + 1}); got != "Main.main:10 call_stub" {
		t.Errorf("the running bytecode gives %s", got)
	}
	// No call is described at this return address, so the code there is not the one that made it.
	if got := s.walk(x86, s.code+8, junk, nil, 0, 0, junk, s.code+0x13, 0, 0, junk, junk); got != "Shop.price:20 ..." {
		t.Errorf("a stale return address gives %s", got)
	}
}

func TestALinkerOfHandlesHasNoFrameAndIsReadAtOnce(t *testing.T) {
	s := newScene(t, true)
	s.spell(s.code)
	// Its pool is made up, and what stands for the index of its file is not one.
	link, bytecode := s.method("Handle", "linkTo", 1)
	constMethod := bytecode - 40
	s.Forget()
	own := s.Word(constMethod)
	s.set(constMethod, s.put(s.Word(own), 0xfff0, 0, 0, s.symbol("linkTo"), s.symbol("()V")))
	code := s.compile(3, 2, link, link)
	s.blob(3, "native nmethod", 0)
	copy(s.bytes[code-imageStart:], "\xff\xff") // No rule comes from its instructions.
	s.nextRound(2e9)
	s.Code(code)
	found := s.Journal.At(code)
	if found == nil || s.Journal.Functions[found.Details().Function].File != "shop/Handle.java" {
		t.Fatalf("the first reading gives %+v", found.Details())
	}
	got := s.walk(unwind.X8664, code+8, s.mainFP(5), nil, s.code+0x10, 0, 0, s.mainFP(5), s.dispatch)
	if got != "Handle.linkTo Shop.price:20"+fromMain {
		t.Errorf("got %s", got)
	}
}

func TestVirtualThreadsStandUnderTheirCarrier(t *testing.T) {
	const junk = 0x77
	s := newScene(t, true)
	run, _ := s.methodOfType("jdk/internal/vm/Continuation", "run", "()V", 50)
	carrier := s.compile(3, 2, s.tax, run)
	stub := s.blob(4, "StubRoutines (continuation stubs)", 0) + codeAt
	s.nextRound(2e9)
	// A frame that has returned lies in the gap, and would lead to main as well.
	stale := []uint64{junk, s.code + 0x10, 0, 0, junk, s.code + 0x10}
	for _, gap := range [][]uint64{nil, stale, make([]uint64, 200)} {
		top := slices.Concat(gap, []uint64{junk, carrier + 0x20, 0, 0})
		top = append(top, s.mainFP(len(top)+2), s.dispatch)
		// The frame pointer may be anything, also what a stub's own would be.
		for _, fp := range []uint64{junk, sp} {
			got := s.walk(unwind.X8664, stub, fp, nil, top...)
			if !strings.HasSuffix(got, "heap) jdk.internal.vm.Continuation.run:50 Shop.tax:31"+fromMain) {
				t.Errorf("past %d words: %s", len(gap), got)
			}
		}
	}
}

func TestOnlyCallsAreTrustedWithoutTheFlag(t *testing.T) {
	s := newScene(t, false)
	got := s.spell(s.code+0x18) + ", " + s.spell(s.code+0x1f)
	if got != "Shop.price:0, Shop.tax:30 Shop.price:21" || s.Word(s.precise) != 0 {
		t.Errorf("%s, with the flag at %d", got, s.Word(s.precise))
	}
}

func TestReusedCodeAndMethods(t *testing.T) {
	for later, want := range map[uint64]string{1.1e9: "?", 5e9: "Late.work:40"} {
		s := newScene(t, true)
		s.spell(s.code)
		// Another class's method takes the old one's place, and is compiled to the old address.
		late, _ := s.method("Late", "work", 40)
		copy(s.bytes[s.price-imageStart:][:16], s.bytes[late-imageStart:])
		s.compile(2, 2, s.price, s.tax)
		s.nextRound(later)
		first := s.spell(s.code)
		s.nextRound(later + 2e7)
		if next := s.spell(s.code); first != want || next != "Late.work:40" {
			t.Errorf("after %d ns: %s, and then %s", later, first, next)
		}
	}
}

func TestNamesOutliveTheProcess(t *testing.T) {
	s := newScene(t, true)
	want := s.spell(s.code + 0x18)
	s.bytes = nil
	s.nextRound(2e9)
	if got := s.spell(s.code + 0x18); got != want {
		t.Errorf("got %s", got)
	}
}

func TestUnknownVMs(t *testing.T) {
	for want, change := range map[string]func(*image){
		"not HotSpot": func(m *image) { clear(m.symbols) },
		"is newer":    func(m *image) { m.set(m.statics["_vm_major_version"], 99) },
		"_pc_offset":  func(m *image) { m.bytes[bytes.Index(m.bytes, []byte("\x00_pc_offset"))+1]++ },
	} {
		m := newImage()
		change(m)
		if _, err := m.open(false); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// checkTorn changes one word of the VM's code or methods. Whatever is still named must be right.
func checkTorn(t *testing.T, place uint16, value uint64) {
	s := newScene(t, true)
	addr := heapStart + uint64(place)%(3*segment)&^7
	if place%2 == 1 {
		addr = s.bytecode - 0x100 + uint64(place)%0x400&^7
	}
	s.set(addr, value)
	s.nextRound(2e9)
	got := s.walk(unwind.X8664, s.code+0x18, 1, nil, 0, 0, s.mainFP(4), s.dispatch)
	for range 8 {
		s.Ran(s.code)
	}
	// A word that is a text, a number or another valid pointer is just another VM, so only wild pointers are judged.
	isText := bytes.ContainsAny(newScene(t, true).bytes[addr-imageStart:][:8], "aeioupxnV")
	if value < 1<<40 || uint32(value) < 1<<20 || isText {
		return
	}
	for frame := range strings.FieldsSeq(got) {
		name, _, _ := strings.Cut(frame, ":")
		if !strings.Contains("Shop.tax Shop.price Main.main call_stub Interpreter ? ...", name) {
			t.Errorf("%#x at %#x gives %s", value, addr, got)
		}
	}
}

func TestTornMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	for range 600 {
		values := []uint64{0, 1<<64 - 1, random.Uint64(), imageStart + random.Uint64N(0xa000)&^7}
		checkTorn(t, uint16(random.Uint32()), values[random.IntN(len(values))])
	}
}

func FuzzTornMemory(f *testing.F) {
	f.Add(uint16(0x438), uint64(1<<64-1))
	f.Fuzz(checkTorn)
}

func TestNamesReadPlainly(t *testing.T) {
	for symbol, want := range map[string]string{
		spell("a/B", "lambda$run$3", "([[IJ)La/C;"):                "a.B.lambda in run false",
		spell("a/B$$Lambda$14+0x0000000800c01000", "apply", "()V"): "a.B$$Lambda.apply true",
		spell("java/lang/invoke/LambdaForm$MH+0x0000000800c02000", "invoke",
			"()V"): "java.lang.invoke.LambdaForm$MH.invoke true",
	} {
		if name, _ := parse(symbol); fmt.Sprint(name.Function, " ", name.Plumbing) != want {
			t.Errorf("%s is %+v", symbol, name)
		}
	}
	if got := spell("a/B", "f", "([[IJ)La/C;"); got != "a.C a.B.f(int[][], long)" {
		t.Errorf("got %s", got)
	}
}
