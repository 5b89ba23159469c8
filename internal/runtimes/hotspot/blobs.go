package hotspot

import (
	"strings"

	"github.com/jitscope/jitscope/internal/format/facts"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// The notes of a fact. They are stored, so each keeps its place and meaning for ever.
const (
	kindNote = iota
	// chainNote is 1 if the VM keeps the frame pointer.
	chainNote
	// frameNote is the size of a frame in bytes, or 0 if it has no fixed one.
	frameNote
	// The prologue lies between these offsets.
	entryNote
	completeNote
	// A return to one of these offsets stands for the address at originalNote bytes above the stack pointer.
	deoptNote
	deoptHandleNote
	originalNote
	// ownerNote is the address of the method that some bytecode belongs to.
	ownerNote
	noteCount
)

// The kinds of code, which are stored too.
const (
	stubCode = iota
	compiledCode
	wrapperCode // for a native method
	interpreterCode
	entryCode // the part of the interpreter that builds a frame
	callStubCode
	continuationCode
	bytecodeCode
	methodObject
)

var (
	// The VM calls C1 without profiling only for methods that are too simple to gain from C2.
	tiers = map[int64]model.Tier{
		1: {Name: "c1-final", Level: model.MidTier}, 2: {Name: "c1", Level: model.Baseline},
		3: {Name: "c1", Level: model.Baseline}, 4: {Name: "c2", Level: model.Optimized},
	}
	nativeMethod = model.Tier{Name: "native-method", Level: model.Stub}
)

// A blob is a piece of the code cache. Two that are equal are the same code.
type blob struct{ addr, name, size, compileID uint64 }

// heaps returns the addresses of the code cache's parts, which are missing until the VM has read its options.
func (v *vm) heaps() (heaps []uint64) {
	const mostHeaps = 8
	if v.codeHeap.exists() {
		return []uint64{v.get(0, v.codeHeap)}
	}
	list := v.get(0, v.codeHeaps)
	for i := range min(v.get(list, v.arrayLength), mostHeaps) {
		heaps = append(heaps, v.Word(v.get(list, v.arrayData)+8*i))
	}
	return heaps
}

// findBlob returns the address of the blob around an address, or 0.
func (v *vm) findBlob(addr uint64) uint64 {
	const free, mostHops, largestShift = 0xff, 1 << 14, 16
	for _, heap := range v.heaps() {
		low, high := v.get(heap+v.heapMemory.at, v.spaceLow), v.get(heap+v.heapMemory.at, v.spaceHigh)
		shift := v.get(heap, v.segmentShift)
		if addr < low || addr >= high || shift > largestShift {
			continue
		}
		segments, index := v.get(heap+v.heapSegments.at, v.spaceLow), (addr-low)>>shift
		for range mostHops {
			back := v.Uint(segments+index, 1)
			switch {
			case back == free || back > index:
				return 0
			case back == 0:
				return low + index<<shift + v.blockSize
			}
			index -= back
		}
	}
	return 0
}

func (v *vm) isUsed(blob uint64) bool { return v.get(blob-v.blockSize, v.blockUsed) == 1 }

// blobAt reads the compile id of any blob. In one that is no method, that is just more of its fixed bytes.
func (v *vm) blobAt(addr uint64, isMethod bool) blob {
	b := blob{addr: addr, name: v.get(addr, v.blobName), size: v.get(addr, v.blobSize)}
	if isMethod {
		b.compileID = v.get(addr, v.compileID)
	}
	return b
}

// readBlob notes the code around an address, if there is any.
func (r *reader) readBlob(addr uint64) {
	faults := r.Faults()
	at := r.findBlob(addr)
	if at == 0 || !r.isUsed(at) {
		return
	}
	name := r.CString(r.get(at, r.blobName), maxName)
	k := &known{isCompiled: name == "nmethod" || name == "native nmethod"}
	k.blob = r.blobAt(at, k.isCompiled)
	start, end := r.address(at, r.codeBegin, at), r.address(at, r.codeEnd, at)
	code := facts.Code{Addr: start, Size: end - start, Tier: runtimes.Stub, Notes: r.notes(stubCode)}
	if start <= at || addr < start || addr >= end || end > at+k.size || code.Size >= facts.MaxCode || name == "" {
		return
	}
	const largestFrame = 1 << 20
	if words := r.signed(at, r.frameSize); words > 0 && words < largestFrame {
		code.Notes[frameNote] = 8 * uint64(words)
	}
	code.Notes[completeNote] = uint64(max(r.signed(at, r.frameComplete), 0))
	var ok bool
	switch {
	case k.isCompiled:
		ok = r.describeCompiled(k, &code, name == "nmethod")
	case name == interpreterName:
		ok = r.describeCodelet(&code, addr)
	default:
		ok = r.describeStub(&code, name, addr)
	}
	if ok && r.Faults() == faults {
		r.known[r.Journal.Load(code)] = k
	}
}

func (r *reader) notes(kind uint64) []uint64 {
	notes := make([]uint64, noteCount)
	notes[kindNote] = kind
	if r.keepsChain {
		notes[chainNote] = 1
	}
	return notes
}

func (r *reader) describeCompiled(k *known, code *facts.Code, isJava bool) bool {
	const normalEntry = -1
	at := k.addr
	k.method = r.methodAt(r.get(at, r.method))
	if k.method == nil {
		return false
	}
	code.Function, code.Tier, code.Notes[kindNote] = k.method.function, nativeMethod, wrapperCode
	entry := r.address(at, r.verifiedEntry, code.Addr)
	if isJava && r.signed(at, r.entryBCI) != normalEntry {
		entry = r.get(at, r.osrEntry)
	}
	code.Notes[entryNote] = min(entry-code.Addr, code.Size)
	if !isJava {
		return true
	}
	code.Tier, code.Notes[kindNote] = tiers[r.signed(at, r.compileLevel)], compiledCode
	for note, handler := range map[int]field{deoptNote: r.deoptHandler, deoptHandleNote: r.deoptMethodHandle} {
		if offset := r.address(at, handler, at) - code.Addr; offset < code.Size {
			code.Notes[note] = offset
		}
	}
	code.Notes[originalNote] = r.get(at, r.originalPC)
	k.debug = r.debugDataOf(at)
	return true
}

// describeCodelet narrows the code to the piece of the interpreter that holds an address.
func (r *reader) describeCodelet(code *facts.Code, addr uint64) bool {
	queue := r.get(0, r.interpreter)
	buffer := r.get(queue, r.queueBuffer)
	at, end := buffer+r.get(queue, r.queueBegin), buffer+r.get(queue, r.queueEnd)
	for n := 0; n < maxEntries && at < end && at <= addr; n++ {
		size := r.get(at, r.codeletSize)
		if addr-at < size && size <= code.Size {
			code.Addr, code.Size, code.Tier, code.Notes = at, size, runtimes.Interpreter, r.notes(interpreterCode)
			if strings.HasPrefix(r.CString(r.get(at, r.codeletName), maxName), "method entry point") {
				code.Notes[kindNote] = entryCode
			}
			code.Function = r.Journal.Function(facts.Function{Symbol: interpreterName})
			return true
		}
		at += size
	}
	return false
}

// describeStub makes the place where C++ calls Java a piece of its own, since it shares its blob with other stubs.
func (r *reader) describeStub(code *facts.Code, name string, addr uint64) bool {
	call, end := r.get(0, r.callStubReturn)-1, code.Addr+code.Size
	switch {
	case isContinuationStub(name):
		code.Notes[kindNote] = continuationCode
	case call < code.Addr || call >= end:
	case addr == call:
		name, code.Addr, code.Size, code.Notes[kindNote] = callStubName, call, 1, callStubCode
	case addr < call:
		code.Size = call - code.Addr
	default:
		code.Addr, code.Size = call+1, end-call-1
	}
	code.Function = r.Journal.Function(facts.Function{Symbol: name})
	return true
}
