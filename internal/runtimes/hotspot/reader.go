package hotspot

import (
	"fmt"
	"time"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

const newestKnown = 26

// A reader implements runtimes.Reader.
type reader struct {
	*runtimes.Process
	*vm     // nil until the VM has started
	symbols map[string]uint64
	threads *threadList
	// isPrecise is set if the compilers describe every instruction. keepsChain is PreserveFramePointer.
	isPrecise, keepsChain bool
	// isGone is set once the process has ended. What was read before then still holds.
	isGone bool

	known          map[int32]*known // by the journal's number
	methods        map[uint64]*method
	classes        map[uint64]*class // by constant pool
	methodVirtuals map[uint64]bool
	heat           runtimes.Heat
}

// known is what the journal has a Code for: a blob, or else a method's object or bytecode.
type known struct {
	blob
	isCompiled bool
	debug      debugData
	method     *method
	object     uint64 // the method's address, if it is no blob
	heat       runtimes.CodeHeat
	epoch      uint64 // in which it was last seen
}

func newReader(p *runtimes.Process) runtimes.Reader {
	return &reader{
		Process: p, known: map[int32]*known{}, methods: map[uint64]*method{}, classes: map[uint64]*class{},
		methodVirtuals: map[uint64]bool{},
	}
}

func unknownVM(cause string) error {
	return &runtimes.Unreadable{
		Cause: cause,
		Fix:   fmt.Sprintf("use a HotSpot JVM from 8 to %d; for OpenJ9, add -Xjit:perfTool", newestKnown),
	}
}

// Begin waits for the VM to start, and then learns its layout.
func (r *reader) Begin() error {
	if r.vm != nil {
		return nil
	}
	if r.symbols == nil {
		r.symbols = r.Addresses("libjvm", tableSymbols...)
	}
	if r.symbols == nil {
		return nil
	}
	if len(r.symbols) < len(tableSymbols) {
		return unknownVM("it is not HotSpot")
	}
	t := readTables(r.Process.Memory, r.symbols)
	if t == nil {
		return nil
	}
	return r.learn(t)
}

func (r *reader) learn(t *tables) error {
	v := &vm{Memory: r.Process.Memory}
	// The tables may be half filled until the VM runs, which its first stub shows.
	if started := t.optional("StubRoutines::_call_stub_return_address"); started.exists() && v.get(0, started) == 0 {
		return nil
	}
	major := v.get(0, t.optional("Abstract_VM_Version::_vm_major_version"))
	if t.optional("CodeCache::_heap").exists() {
		major = 8 // The VM had version numbers of its own then.
	}
	v.layout = newLayout(t, major)
	switch {
	case major > newestKnown:
		return unknownVM(fmt.Sprintf("its version, %d, is newer than this jitscope", major))
	case t.missing != "":
		return unknownVM("its tables do not describe " + t.missing)
	}
	r.vm = v
	flags := v.readFlags(t)
	r.keepsChain, r.threads = v.isOn(flags["PreserveFramePointer"]), newThreadList(v, t, flags)
	precise := flags["DebugNonSafepoints"]
	r.isPrecise = v.isOn(precise)
	// The flag only makes the compilers keep more positions, and leaves the code as it is.
	if !r.isPrecise && precise.isDefault && r.SetUp != nil {
		r.isPrecise = r.SetUp(precise.addr, []byte{1}) == nil
	}
	return nil
}

// hasEnded tells a read that failed with the process from one of a bad address.
func (r *reader) hasEnded() bool {
	r.isGone = r.isGone || r.Bytes(r.callStubReturn.at, 2<<10) == nil
	return r.isGone
}

// epoch counts tenths of a second. What ran in one is not looked at again in it, since
// it takes a collection and a compilation before other code can run at its address.
func (r *reader) epoch() uint64 { return 1 + r.Journal.Time()/uint64(100*time.Millisecond) }

// confirm checks that the journal's code at an address is still there. It returns its number, or -1.
func (r *reader) confirm(addr uint64) int32 {
	id, confirmed := r.Journal.Placed(addr)
	if id < 0 || confirmed {
		return id
	}
	if k := r.known[id]; k.epoch == r.epoch() || r.isStillThere(k, addr) {
		k.epoch = r.epoch()
		r.Journal.Confirm(id)
		return id
	}
	r.Journal.Free(id)
	delete(r.known, id)
	return -1
}

func (r *reader) isStillThere(k *known, addr uint64) bool {
	if k.object != 0 {
		return r.methodAt(k.object) == k.method
	}
	if r.isGone {
		return true
	}
	if r.blobAt(k.addr, k.isCompiled) != k.blob {
		return r.hasEnded()
	}
	// Code that has been freed since is still what the samples hit, unless other code has taken its place.
	if r.isUsed(k.addr) {
		return true
	}
	other := r.findBlob(addr)
	return other == 0 || !r.isUsed(other)
}

// Code implements runtimes.Reader.
func (r *reader) Code(addr uint64) {
	if r.vm == nil {
		return
	}
	id := r.confirm(addr)
	if id < 0 {
		r.readBlob(addr)
		id, _ = r.Journal.Placed(addr)
	}
	if id >= 0 {
		r.addSpan(id, addr-r.Journal.Codes[id].Addr)
	}
}

// addSpan makes sure that some code has a span at an offset, and returns where that ends.
func (r *reader) addSpan(id int32, offset uint64) (end uint64) {
	code, k := &r.Journal.Codes[id], r.known[id]
	details := code.Details()
	if span := details.SpanAt(offset); span != nil {
		return span.End
	}
	var span facts.Span
	switch details.Notes[kindNote] {
	case compiledCode:
		span = r.spanAt(k, offset, code.Size)
	case bytecodeCode:
		span.Places = []facts.Place{{Function: k.method.function}}
		span.Places[0].Line, span.Start, span.End = k.method.lineRun(int64(offset))
	default:
		return code.Size
	}
	if offset < span.Start || offset >= span.End {
		span = facts.Span{Start: offset, End: offset + 1} // The table is out of order.
	}
	span.Code = id
	r.Journal.AddSpan(span)
	return span.End
}

// Ran implements runtimes.Reader.
func (r *reader) Ran(addr uint64) {
	id := r.confirm(addr)
	if id < 0 {
		return
	}
	code, k := &r.Journal.Codes[id], r.known[id]
	becameHot := r.heat.Add(&k.heat)
	if k.heat.Samples == 1 && k.object == 0 {
		if bytes := r.Bytes(code.Addr, code.Size); bytes != nil {
			r.Journal.AddBytes(id, bytes)
		}
	}
	if becameHot {
		for offset := uint64(0); offset < code.Size; {
			offset = r.addSpan(id, offset)
		}
	}
}

// Object implements runtimes.Reader. It reads the method of an interpreted frame.
func (r *reader) Object(addr uint64) {
	if r.vm == nil {
		return
	}
	id := r.confirm(addr)
	if id >= 0 && r.known[id].object != addr {
		return // A frame's word points into other code.
	}
	m := r.methodAt(addr)
	if m == nil {
		return
	}
	load := func(kind, at, size uint64, tier model.Tier) {
		code := facts.Code{Addr: at, Size: size, Function: m.function, Tier: tier, Notes: r.notes(kind)}
		code.Notes[ownerNote] = addr
		r.known[r.Journal.Load(code)] = &known{method: m, object: addr}
	}
	if id < 0 && m.size == 0 {
		load(methodObject, addr, 1, nativeMethod)
	} else if id < 0 {
		load(methodObject, addr, 1, runtimes.Interpreter)
	}
	if m.size > 0 && r.confirm(r.bytecode(m)) < 0 {
		load(bytecodeCode, r.bytecode(m), m.size, runtimes.Interpreter)
	}
}

// ThreadName implements runtimes.Reader.
func (r *reader) ThreadName(tid int32, shortName string) string {
	if r.vm == nil {
		return ""
	}
	return r.threads.name(r.InnerTID(tid), shortName, r.Journal.Round())
}

// Finish says what the VM's flags have kept from the profile.
func (r *reader) Finish(samples, tooDeep int) {
	const fewest, muchDeeper = 50, 20
	warn := func(code, message, fix string) {
		if samples >= fewest {
			r.Warn(model.Diagnostic{
				Code: code, Message: fmt.Sprintf("the JVM with pid %d %s", r.PID, message), Fix: fix,
			})
		}
	}
	if !r.isPrecise {
		warn("coarse-inlining",
			"knows inlined methods and lines only at calls, so their own time goes to their callers",
			"start it under jitscope record, or with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints")
	}
	switch {
	case !r.HasCopies && !r.keepsChain:
		warn("no-stack-copies",
			"keeps no frame pointers, so its stacks skip compiled methods, and name no interpreted ones",
			"leave out --stacks fp, or start it with -XX:+PreserveFramePointer")
	case !r.HasCopies:
		warn("no-stack-copies", "shows its interpreted methods as Interpreter", "leave out --stacks fp")
	case tooDeep*muchDeeper > samples && !r.keepsChain:
		warn("deep-stacks", fmt.Sprintf("has %d%% of its stacks deeper than the copy", 100*tooDeep/samples),
			"start it with -XX:+PreserveFramePointer, and raise the sysctl kernel.perf_event_max_stack")
	}
}
