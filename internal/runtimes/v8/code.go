package v8

import (
	"bytes"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// The notes of a fact. They are stored, so each keeps its place and meaning for ever.
const (
	kindNote = iota
	// pushNote is the offset after the instruction that saves the frame pointer, or 0 if that is not known.
	pushNote
	noteCount
)

// The kinds of code, which are stored too.
const (
	bytecodeKind = iota
	baselineKind
	optimizedKind
	// Other code has no notes, and is stepped out of as its instructions say.
	plainKind
	wasmKind
)

// kindMask has the bits of a Code's flags that say what made it.
const kindMask = 15

// wasmEntry is the kind of the Code through which JavaScript calls WebAssembly.
const wasmEntry = 7

// known is what the journal has a Code for.
type known struct {
	table
	// header is the object that holds the bytecode or the instructions.
	header object
	kind   uint64
	mark   mark
	heat   runtimes.CodeHeat
}

// A mark is some fields that change when other code takes a place.
type mark [3]uint64

func (h *heap) markOf(k *known) mark {
	header := k.header
	shape := uint64(h.field(header, 0))
	switch k.kind {
	case wasmKind:
		return mark{shape, h.Word(header.at(8)), h.Uint(header.at(h.wasm.index), 4)}
	case bytecodeKind:
		return mark{shape, h.length(header), uint64(h.field(header, h.bytecodePositions))}
	}
	code := h.field(header, streamCode)
	if !code.isPointer() {
		return mark{}
	}
	return mark{shape, uint64(code), h.instructionSize(code)}
}

// load notes some code unless a read has failed since there were so many faults. It returns its number, or -1.
func (r *reader) load(k *known, code facts.Code, faults int) (id int32) {
	k.mark = r.markOf(k)
	if r.Faults() > faults || code.Size == 0 || code.Size >= facts.MaxCode {
		return -1
	}
	id = r.Journal.Load(code)
	r.known[id] = k
	return id
}

// loadPlain is load for code without notes, whose instructions are needed at once.
func (r *reader) loadPlain(k *known, code facts.Code, faults int) {
	if id := r.load(k, code, faults); id >= 0 {
		r.addBytes(id)
	}
}

func (r *reader) addBytes(id int32) {
	code := &r.Journal.Codes[id]
	if code.Details().Bytes != nil {
		return
	}
	if instructions := r.Bytes(code.Addr, code.Size); instructions != nil {
		r.Journal.AddBytes(id, instructions)
	}
}

func notes(kind, push uint64) []uint64 { return []uint64{kindNote: kind, pushNote: push} }

// loadShared notes a function's bytecode, and its baseline code.
func (r *reader) loadShared(shared object) {
	bytecode := r.bytecodeOf(shared)
	if bytecode == 0 {
		return
	}
	if code := r.field(shared, sharedData); r.classOf(code) == codeClass {
		if start := r.field(code, codeStream).at(r.streamHeader); r.owns(code, start) && r.confirm(start) < 0 {
			r.loadCode(code, start, shared)
		}
	}
	if r.confirm(bytecode.at(0)) >= 0 {
		return
	}
	faults := r.Faults()
	t, ok := r.bytecodeTable(shared, bytecode)
	if !ok {
		return
	}
	for i := 1; i < len(t.positions); i++ { // The first is for the function's entry.
		t.positions[i].start += r.bytecodes
	}
	r.load(&known{table: t, header: bytecode, kind: bytecodeKind}, facts.Code{
		Addr: bytecode.at(0), Size: r.bytecodes + r.length(bytecode), Function: t.own.id,
		Tier: runtimes.Interpreter, Notes: notes(bytecodeKind, 0),
	}, faults)
}

// loadCode notes the machine code of a function. Its SharedFunctionInfo may be 0.
func (r *reader) loadCode(code object, start uint64, shared object) {
	var (
		t    table
		ok   bool
		fact = facts.Code{Addr: start, Size: r.instructionSize(code)}
	)
	tiers := map[uint64]model.Tier{r.baselineKind + 1: maglev, r.baselineKind + 2: turbofan}
	kind := r.Uint(code.at(r.codeFlags), 1) & kindMask
	bytecode := r.unwrap(r.field(code, r.codeData), bytecodeClass, 1)
	if kind == r.baselineKind && shared == 0 {
		shared = r.ownerOf(bytecode)
	}
	faults := r.Faults()
	if kind == wasmEntry {
		fact.Function = r.Journal.Function(facts.Function{Symbol: "Stub:WebAssembly entry"})
		r.loadPlain(&known{header: r.field(code, codeStream), kind: plainKind}, fact, faults)
		return
	}
	if tier, isOptimized := tiers[kind]; isOptimized {
		t, ok = r.optimizedTable(code)
		fact.Tier, fact.Notes = tier, notes(optimizedKind, r.afterPush(start, fact.Size))
	} else if kind == r.baselineKind && bytecode != 0 {
		t, ok = r.baselineTable(shared, code, bytecode)
		fact.Tier, fact.Notes = runtimes.Baseline, notes(baselineKind, 0)
	}
	if ok {
		fact.Function = t.own.id
		r.load(&known{table: t, header: r.field(code, codeStream), kind: fact.Notes[kindNote]}, fact, faults)
	}
}

// afterPush finds "push rbp; mov rbp, rsp". Code that takes over a running frame has none.
func (h *heap) afterPush(start, size uint64) uint64 {
	const longestChecks = 160
	return uint64(bytes.Index(h.Bytes(start, min(size, longestChecks)), []byte{0x55, 0x48, 0x89, 0xe5}) + 1)
}

// loadRegExp notes the code of a JSRegExp or of its data, which has the pattern first and the code soon after.
func (r *reader) loadRegExp(data object) {
	const regExpData, firstField, lastField = 24, 16, 56
	if r.classOf(data) == regExpClass {
		data = r.field(data, regExpData)
	}
	pattern := object(0)
	for at := uint64(firstField); at <= lastField; at += 8 {
		field := r.field(data, at)
		if pattern == 0 && at <= regExpData && r.classOf(field) == stringClass {
			pattern = field
			continue
		}
		code := r.unwrap(field, codeClass, 1)
		start := r.field(code, codeStream).at(r.streamHeader)
		if pattern == 0 || !r.owns(code, start) || !r.isRegExp(code) || r.confirm(start) >= 0 {
			continue
		}
		faults := r.Faults()
		r.loadPlain(&known{header: r.field(code, codeStream), kind: plainKind}, facts.Code{
			Addr: start, Size: r.instructionSize(code), Tier: runtimes.RegExp,
			Function: r.Journal.Function(facts.Function{Symbol: "RegExp:" + r.text(pattern)}),
		}, faults)
	}
}

// isRegExp tells a regular expression's code from a function's, whose kinds come last.
func (h *heap) isRegExp(code object) bool {
	return h.Uint(code.at(h.codeFlags), 1)&kindMask < h.baselineKind
}
