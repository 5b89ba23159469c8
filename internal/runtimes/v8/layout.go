package v8

import (
	"bytes"
	"maps"
	"slices"

	"github.com/jitscope/jitscope/internal/code/memory"
)

// A version is V8's major and minor number. Its objects keep their shape within one.
type version struct{ major, minor uint64 }

// A layout has what differs between versions. V8 exports too few of its offsets to do without such a table.
type layout struct {
	// library is the name of a shared Node with this version.
	library string

	functionShared               uint64
	sharedScope, sharedScript    uint64
	bytecodePositions, bytecodes uint64
	// codeData holds the deoptimization data of optimized code, and the bytecode of baseline code.
	codeData, codePositions, codeFlags, codeSize uint64
	streamHeader                                 uint64
	// These are indexes into the deoptimization data.
	literals, owner, inlinings uint64
	// scopeStartsFirst is set if a ScopeInfo has plain flags, and its position before its variables.
	scopeStartsFirst          bool
	functionScope, classScope uint64
	baselineKind              uint64
	// positionFlags is the number of flag bits below each code offset in a position table.
	positionFlags uint
	// readsExits is set if Maglev keeps no positions, and its exits have the form that addExits knows.
	readsExits bool
	wasm       wasmLayout
}

var layouts = map[version]layout{
	{11, 3}: {
		library: "libnode.so.115", functionShared: 24, sharedScope: 16, sharedScript: 32,
		bytecodePositions: 32, bytecodes: 54, codeData: 16, codePositions: 24, codeFlags: 48, codeSize: 56,
		streamHeader: 16, literals: 2, owner: 6, inlinings: 7, functionScope: 2, baselineKind: 11, positionFlags: 1,
		wasm: wasmLayout{
			moduleObject: 208, wireBytes: 200, ownedCode: 320,
			size: 24, index: 44, flags: 80, kindBits: 2,
		},
	},
	{12, 4}: {
		library: "libnode.so.127", functionShared: 32, sharedScope: 16, sharedScript: 32,
		bytecodePositions: 24, bytecodes: 64, codeData: 8, codePositions: 16, codeFlags: 48, codeSize: 52,
		streamHeader: 32, literals: 2, owner: 6, inlinings: 7, functionScope: 2, baselineKind: 10, positionFlags: 1,
		wasm: wasmLayout{
			instance: 160, moduleObject: 32, wireBytes: 200, ownedCode: 408,
			size: 24, index: 44, flags: 80, kindBits: 2,
		},
	},
	{13, 6}: {
		library: "libnode.so.137", functionShared: 32, sharedScope: 24, sharedScript: 40,
		bytecodePositions: 24, bytecodes: 64, codeData: 8, codePositions: 16, codeFlags: 52, codeSize: 56,
		streamHeader: 32, literals: 3, owner: 7, inlinings: 8, scopeStartsFirst: true,
		functionScope: 4, classScope: 2, baselineKind: 10, positionFlags: 1, readsExits: true,
		wasm: wasmLayout{
			instance: 152, moduleObject: 32, wireBytes: 240, ownedCode: 328,
			size: 32, index: 56, flags: 96, kindBits: 2,
		},
	},
	{14, 6}: {
		library: "libnode.so.147", functionShared: 32, sharedScope: 24, sharedScript: 40,
		bytecodePositions: 24, bytecodes: 64, codeData: 8, codePositions: 16, codeFlags: 52, codeSize: 56,
		streamHeader: 32, literals: 3, owner: 7, inlinings: 8, scopeStartsFirst: true,
		functionScope: 4, classScope: 2, baselineKind: 11, positionFlags: 2,
		wasm: wasmLayout{
			instance: 104, moduleObject: 32, wireBytes: 232, ownedCode: 320,
			size: 32, index: 56, flags: 120, kindBits: 3,
		},
	},
}

// These offsets are the same in all of those versions.
const (
	sharedData = 8
	codeStream = 32
	streamCode = 8

	scriptSource       = 8
	scriptName         = 16
	scriptLineOffset   = 24
	scriptColumnOffset = 32
	scriptID           = 64
	scriptFunctions    = 88
)

// A class is a kind of object that the reader looks at. 0 is any other.
type class uint8

const (
	stringClass class = 1 + iota
	bytecodeClass
	codeClass
	streamClass
	scopeClass
	scriptClass
	sharedClass
	regExpClass
)

const (
	majorSymbol   = "_ZN2v88internal7Version6major_E"
	minorSymbol   = "_ZN2v88internal7Version6minor_E"
	pointerSymbol = "v8dbg_TaggedSize"
	sizesSymbol   = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
)

// classSymbols hold the numbers of the classes, which depend on how V8 was built.
var classSymbols = map[string]class{
	"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE":            bytecodeClass,
	"v8dbg_type_Code__CODE_TYPE":                               codeClass,
	"v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE":    streamClass,
	"v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE":                    scopeClass,
	"v8dbg_type_Script__SCRIPT_TYPE":                           scriptClass,
	"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE": sharedClass,
	"v8dbg_type_JSRegExp__JS_REG_EXP_TYPE":                     regExpClass,
}

func wantedSymbols() []string {
	return append(slices.Collect(maps.Keys(classSymbols)), majorSymbol, minorSymbol, pointerSymbol, sizesSymbol)
}

// newHeap returns nil unless the symbols are those of a V8 that is known.
func newHeap(m *memory.Memory, symbols map[string]uint64) *heap {
	known, isKnown := layouts[version{m.Uint(symbols[majorSymbol], 4), m.Uint(symbols[minorSymbol], 4)}]
	if !isKnown || m.Uint(symbols[pointerSymbol], 4) != 8 {
		return nil
	}
	h := &heap{Memory: m, layout: known, classes: map[uint64]class{}}
	for symbol, c := range classSymbols {
		h.classes[m.Uint(symbols[symbol], 4)] = c
	}
	if h.classes[0] != 0 || len(h.classes) < len(classSymbols) {
		return nil
	}
	h.sizes = splitSizes(m.Bytes(symbols[sizesSymbol], 3*256))
	return h
}

// splitSizes cuts the table of the bytecodes' sizes into its rows for narrow, wide and extra wide operands.
// Nothing says how long a row is, but each starts with the two prefixes and the breakpoints.
func splitSizes(table []byte) (rows [3][]byte) {
	n := bytes.Index(table, []byte{1, 1, 1, 1, 1, 3, 5, 7})
	if n <= 0 || 3*n > len(table) || !bytes.HasPrefix(table[2*n:], []byte{1, 1, 1, 1, 1, 5, 9, 13}) {
		return rows
	}
	return [3][]byte{table[:n], table[n : 2*n], table[2*n : 3*n]}
}
