package v8

import (
	"fmt"
	"maps"
	"math/bits"
	"runtime"
	"slices"

	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// isReadable is set where the shapes of V8's frames are known.
const isReadable = runtime.GOARCH == "amd64"

// A reader implements runtimes.Reader.
type reader struct {
	*runtimes.Process
	*library // nil until V8 is known
	symbols  map[string]uint64
	// searches and doubts count the rounds without symbols, and with those of no known V8.
	searches, doubts uint
	known            map[int32]*known // by the journal's number
	// swept is the size of known after the last sweep.
	swept int
	// barren has the round in which a search for code, back from an address's block, found nothing.
	barren map[uint64]int
	// modules has those of WebAssembly, the latest first.
	modules []*module
	heat    runtimes.Heat
}

func newReader(p *runtimes.Process) runtimes.Reader {
	return &reader{Process: p, known: map[int32]*known{}, barren: map[uint64]int{}}
}

// Begin waits for V8 to be loaded, and then learns its layout.
func (r *reader) Begin() error {
	// The loader may not have mapped the binary's data yet.
	const patience = 20
	if r.library != nil {
		r.sweep()
	}
	if r.library != nil || !isReadable {
		return nil
	}
	// A program may only be called node. It is searched ever less often.
	r.searches++
	isDue := r.searches < patience || bits.OnesCount(r.searches) == 1
	for _, binary := range []string{"libnode", "node", "electron", "d8"} {
		if len(r.symbols) == 0 && isDue {
			r.symbols = r.Addresses(binary, wantedSymbols()...)
		}
	}
	if len(r.symbols) == 0 {
		return nil
	}
	m := r.Memory
	if h := newHeap(m, r.symbols); h != nil {
		r.library = &library{heap: h, journal: r.Journal, scripts: map[scriptIdentity]*script{}}
		r.mapped.blank = r.NoSource
		return nil
	}
	major, minor := m.Uint(r.symbols[majorSymbol], 4), m.Uint(r.symbols[minorSymbol], 4)
	r.doubts++
	if r.doubts < patience || major == 0 {
		return nil
	}
	return &runtimes.Unreadable{
		Cause: fmt.Sprintf("this jitscope does not know its build of V8 %d.%d", major, minor),
		Fix:   "use Node 20, 22, 24 or 26, or start it under jitscope record --jit-logs",
	}
}

// confirm checks once a round that the journal's code at an address is still there. It returns its number, or -1.
func (r *reader) confirm(addr uint64) int32 {
	id, confirmed := r.Journal.Placed(addr)
	if id < 0 || confirmed {
		return id
	}
	// Memory that is gone, as when the process has ended, holds nothing else. So the samples hit this code.
	k, faults := r.known[id], r.Faults()
	if r.markOf(k) == k.mark || r.Faults() > faults {
		r.Journal.Confirm(id)
		return id
	}
	r.Journal.Free(id)
	delete(r.known, id)
	return -1
}

// sweep lets go of the code that is gone, whenever what is known has doubled. Most is never asked for again.
func (r *reader) sweep() {
	const fewest = 1 << 13
	if len(r.known) < max(2*r.swept, fewest) {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(r.known)) {
		k := r.known[id]
		if placed, _ := r.Journal.Placed(r.Journal.Codes[id].Addr); placed == id && r.markOf(k) == k.mark {
			continue
		}
		if hasEnded := r.Uint(r.symbols[majorSymbol], 4) == 0; hasEnded {
			break // The last samples still need their code.
		}
		r.Journal.Free(id)
		delete(r.known, id)
	}
	r.swept = len(r.known)
}

// Code implements runtimes.Reader.
func (r *reader) Code(addr uint64) {
	if r.library == nil {
		return
	}
	id := r.confirm(addr)
	if id < 0 && r.IsGenerated(addr) {
		r.findCode(addr)
		id, _ = r.Journal.Placed(addr)
	}
	if id >= 0 {
		r.addSpan(id, addr-r.Journal.Codes[id].Addr)
	}
}

// findCode does not search the same stretch over and over where it finds nothing.
func (r *reader) findCode(addr uint64) {
	const largestCode, block, restRounds, mostBarren = 1 << 20, 64, 50, 1 << 16
	if round, tried := r.barren[addr/block]; tried && r.Journal.Round() < round+restRounds {
		return
	}
	if isWasm := r.loadWasm(addr); isWasm {
		return
	}
	code, start := r.codeAround(addr, addr-min(addr, largestCode))
	if code != 0 {
		r.loadCode(code, start, 0)
		return
	}
	if len(r.barren) == mostBarren {
		clear(r.barren)
	}
	r.barren[addr/block] = r.Journal.Round()
}

// addSpan makes sure that some code has a span at an offset, and returns where that ends.
func (r *reader) addSpan(id int32, offset uint64) (end uint64) {
	code, k := &r.Journal.Codes[id], r.known[id]
	if k.own.script == nil {
		return code.Size
	}
	if span := code.Details().SpanAt(offset); span != nil {
		return span.End
	}
	span := k.spanAt(offset, code.Size)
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
	if k.heat.Samples == 1 && k.kind != bytecodeKind {
		r.addBytes(id)
	}
	if becameHot {
		for offset := uint64(0); offset < code.Size; {
			offset = r.addSpan(id, offset)
		}
	}
}

// Object implements runtimes.Reader. It takes some bytecode, or a frame's function, pattern or instance.
// That may have moved since the sample. But whatever is found through it is noted at its own address, and so is true.
func (r *reader) Object(addr uint64) {
	o := object(addr)
	if r.library == nil || !o.isPointer() || r.confirm(addr) >= 0 {
		return
	}
	if r.classOf(o) == bytecodeClass {
		r.loadShared(r.ownerOf(o))
		return
	}
	if shared := r.field(o, r.functionShared); r.classOf(shared) == sharedClass {
		r.loadShared(shared)
		return
	}
	r.loadRegExp(o)
	r.noteModule(o)
}

// ThreadName implements runtimes.Reader. The kernel has the whole of each name.
func (*reader) ThreadName(int32, string) string { return "" }

// Finish says so if many stacks lack their outer interpreted functions.
func (r *reader) Finish(samples, tooDeep int) {
	const fewest, muchDeeper = 50, 20
	if samples < fewest || tooDeep*muchDeeper <= samples {
		return
	}
	r.Warn(model.Diagnostic{
		Code: "deep-stacks",
		Message: fmt.Sprintf("Node with pid %d has %d%% of its stacks deeper than the copy, "+
			"and interpreted functions have no names there", r.PID, 100*tooDeep/samples),
		Fix: "record with --jit-logs, and raise the sysctl kernel.perf_event_max_stack",
	})
}
