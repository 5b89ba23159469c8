package v8

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jitscope/jitscope/internal/format/binread"
	"github.com/jitscope/jitscope/internal/format/facts"
)

// wasmLayout has offsets in C++ objects. Each pointer that is found by them is checked by one that leads back.
type wasmLayout struct {
	// instance is where a frame's instance data points to the instance object, or 0 if the two are one.
	instance, moduleObject uint64
	// These are in a NativeModule: its binary, and the root of the tree of its code.
	wireBytes, ownedCode uint64
	// These are in a WasmCode.
	size, index, flags uint64
	// kindBits is the number of bits in the flags that come before the tier. They are 0 for a function.
	kindBits uint
}

// A module is V8's NativeModule, which the collector does not move.
type module struct {
	addr, wire uint64
	names      map[uint64]string // nil until they are needed
}

// wireOf returns where a module's binary is, or zeros.
func (h *heap) wireOf(nativeModule uint64) (addr, size uint64) {
	const magic = 0x6d736100
	vector := h.Word(nativeModule + h.wasm.wireBytes)
	if nativeModule == 0 || h.Uint(h.Word(vector), 4) != magic {
		return 0, 0
	}
	return h.Word(vector), h.Word(vector + 8)
}

// noteModule remembers the module of a WebAssembly frame's instance. It ignores any other object.
func (r *reader) noteModule(instance object) {
	const managedInModule, holderInManaged, pointerInHolder, mostModules = 24, 8, 24, 16
	if r.wasm.instance != 0 {
		instance = r.field(instance, r.wasm.instance)
	}
	managed := r.field(r.field(instance, r.wasm.moduleObject), managedInModule)
	if !managed.isPointer() {
		return
	}
	m := &module{addr: r.Word(r.Word(r.Word(managed.at(holderInManaged)) + pointerInHolder))}
	m.wire, _ = r.wireOf(m.addr)
	isSame := func(other *module) bool { return other.addr == m.addr && other.wire == m.wire }
	if m.wire != 0 && !slices.ContainsFunc(r.modules, isSame) {
		r.modules = slices.Insert(r.modules[:min(len(r.modules), mostModules-1)], 0, m)
		clear(r.barren)
	}
}

// wasmCodeAround returns the WasmCode of a module that holds an address, or 0.
// The newest code is in a list, until V8 itself looks for some and moves it to the tree.
func (h *heap) wasmCodeAround(m *module, addr uint64) uint64 {
	const left, right, key, value, listAfterRoot, deepest, longestList = 16, 24, 32, 40, 32, 64, 1 << 17
	holds := func(code uint64) bool {
		return h.Word(code) == m.addr && addr-h.Word(code+8) < h.Uint(code+h.wasm.size, 4)
	}
	node := h.Word(m.addr + h.wasm.ownedCode)
	for depth := 0; node != 0 && depth < deepest; depth++ {
		switch code := h.Word(node + value); {
		case addr < h.Word(node+key):
			node = h.Word(node + left)
		case holds(code):
			return code
		default:
			node = h.Word(node + right)
		}
	}
	list := m.addr + h.wasm.ownedCode + listAfterRoot
	first, end := h.Word(list), h.Word(list+8)
	for ; end > first && end-first < 8*longestList; end -= 8 {
		if code := h.Word(end - 8); holds(code) {
			return code
		}
	}
	return 0
}

// loadWasm notes the WebAssembly code at an address, and reports whether there is any.
func (r *reader) loadWasm(addr uint64) bool {
	for _, m := range r.modules {
		wire, size := r.wireOf(m.addr)
		if wire != m.wire {
			continue
		}
		code := r.wasmCodeAround(m, addr)
		if code == 0 {
			continue
		}
		if m.names == nil {
			m.names = functionNames(r.nameSection(wire, size))
		}
		faults := r.Faults()
		r.loadPlain(&known{header: object(code + 1), kind: wasmKind}, facts.Code{
			Addr: r.Word(code + 8), Size: r.Uint(code+r.wasm.size, 4),
			Function: r.Journal.Function(facts.Function{Symbol: r.wasmSymbol(m, code)}),
		}, faults)
		return true
	}
	return false
}

func (h *heap) wasmSymbol(m *module, code uint64) string {
	const liftoff, optimized = 1, 2
	index, flags := h.Uint(code+h.wasm.index, 4), h.Uint(code+h.wasm.flags, 1)
	shift := h.wasm.kindBits
	tier := map[uint64]string{liftoff << shift: "liftoff", optimized << shift: "turbofan"}[flags&(4<<shift-1)]
	if tier == "" {
		return "Stub:WebAssembly stub"
	}
	return fmt.Sprintf("JS:%s-%d-%s", cmp.Or(m.names[index], fmt.Sprintf("wasm-function[%d]", index)), index, tier)
}

// nameSection returns the content of a binary's section "name", and reads none of the others.
func (h *heap) nameSection(wire, size uint64) []byte {
	const header, custom, title, mostSections, largest = 8, 0, "\x04name", 1 << 10, 64 << 20
	for at, n := uint64(header), 0; at < size && n < mostSections; n++ {
		c := binread.New(h.Bytes(wire+at, min(size-at, 16)), binread.Little)
		id, length := c.ULEB(), c.ULEB()
		at += uint64(c.Offset())
		if !c.OK() || length > size-at {
			break
		}
		if skip := uint64(len(title)); id == custom && length-skip < largest && string(c.Bytes(skip)) == title {
			return h.Bytes(wire+at+skip, length-skip)
		}
		at += length
	}
	return nil
}

func functionNames(section []byte) map[uint64]string {
	const functions = 1
	names := map[uint64]string{}
	for c := binread.New(section, binread.Little); c.OK() && c.Len() > 0; {
		id, part := c.ULEB(), binread.New(c.Bytes(c.ULEB()), binread.Little)
		for left := part.ULEB(); id == functions && left > 0 && part.OK(); left-- {
			index, name := part.ULEB(), part.Bytes(part.ULEB())
			if part.OK() {
				names[index] = string(name[:min(len(name), maxName)])
			}
		}
	}
	return names
}
