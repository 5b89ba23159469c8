package hotspot

import (
	"encoding/binary"
	"io"
	"path"
	"strings"

	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/code/memory"
	"github.com/jitscope/jitscope/internal/runtimes"
)

// classes has the fields of a made-up VM in the manner of JDK 17. Each takes a word; those with ! are static.
const classes = `CodeCache !_heaps; GrowableArrayBase _len; GrowableArray<int> x _data; VirtualSpace _low _high;
	CodeHeap _memory x _segmap x _log2_segment_size; HeapBlock x; HeapBlock::Header _used;
	CodeBlob _name _size _frame_size _frame_complete_offset _code_begin _code_end;
	nmethod x x x x x x _method _compile_id _comp_level _entry_bci _osr_entry_point _verified_entry_point
		_deopt_handler_offset _orig_pc_offset _scopes_pcs_offset _dependencies_offset
		_metadata_offset _scopes_data_offset;
	PcDesc _pc_offset _scope_decode_offset; Method x _constMethod;
	ConstMethod _constants _flags _code_size _name_index _signature_index;
	ConstantPool _pool_holder _source_file_name_index; Klass _name; InstanceKlass x _constants; Symbol _length _body;
	AbstractInterpreter !_code; StubQueue _stub_buffer _queue_begin _queue_end; InterpreterCodelet _size _description;
	StubRoutines !_call_stub_return_address; Abstract_VM_Version !_vm_major_version;
	JVMFlag _name _addr _flags !flags !numFlags`

const (
	imageStart = 0x10000
	heapStart  = 0x18000
	segment    = 0x200
	codeAt     = 0x100 // in a blob
	codeSize   = 0x40
	frameWords = 4
)

// An image is the memory of that VM.
type image struct {
	bytes            []byte
	next             uint64
	statics, symbols map[string]uint64
	segments         uint64
	precise          uint64 // the address of DebugNonSafepoints
	// The interpreter's two pieces, and where the call stub is returned to.
	entry, dispatch, callReturn uint64
}

func (m *image) ReadAt(b []byte, addr int64) (int, error) {
	if addr < imageStart || addr-imageStart > int64(len(m.bytes)-len(b)) {
		return 0, io.EOF
	}
	return copy(b, m.bytes[addr-imageStart:]), nil
}

func (m *image) set(addr uint64, words ...uint64) {
	for i, word := range words {
		binary.LittleEndian.PutUint64(m.bytes[addr-imageStart+8*uint64(i):], word)
	}
}

func (m *image) put(words ...uint64) uint64 {
	m.set(m.next, words...)
	m.next += 8 * uint64(len(words))
	return m.next - 8*uint64(len(words))
}

func (m *image) text(s string) uint64 {
	addr := m.put(make([]uint64, len(s)/8+1)...)
	copy(m.bytes[addr-imageStart:], s)
	return addr
}

func (m *image) symbol(s string) uint64 {
	addr := m.put(uint64(len(s)))
	m.text(s)
	return addr
}

func newImage() *image {
	m := &image{
		bytes: make([]byte, 0xa000), next: imageStart, statics: map[string]uint64{}, symbols: map[string]uint64{},
	}
	m.describe()
	m.segments = m.text(strings.Repeat("\xff", 16))
	heap := m.put(heapStart, heapStart+16*segment, m.segments, 0, 9)
	m.set(m.statics["_heaps"], m.put(1, m.put(heap)))
	m.set(m.statics["_vm_major_version"], 17)
	m.precise = m.put(0)
	m.set(m.statics["flags"], m.put(m.text("DebugNonSafepoints"), m.precise, 0))
	m.set(m.statics["numFlags"], 1)
	m.callReturn = m.blob(0, "StubRoutines (1)", 0) + codeAt + 0x10
	m.set(m.statics["_call_stub_return_address"], m.callReturn)
	pieces := m.blob(1, "Interpreter", 0) + codeAt
	m.set(pieces, 0x20, m.text("method entry point (kind = zerolocals)"), 0, 0, 0x20, m.text("iadd"))
	m.set(m.statics["_code"], m.put(pieces, 0, codeSize))
	m.entry, m.dispatch = pieces+0x18, pieces+0x38
	return m
}

func (m *image) describe() {
	var structs, types []uint64
	offsets := m.text("int")
	for class := range strings.SplitSeq(classes, ";") {
		words := strings.Fields(class)
		name, size := m.text(words[0]), uint64(0)
		for _, field := range words[1:] {
			var typeName uint64
			if strings.HasSuffix(field, "_offset") {
				typeName = offsets
			}
			if static, isStatic := strings.CutPrefix(field, "!"); isStatic {
				m.statics[static] = m.put(0)
				structs = append(structs, name, m.text(static), typeName, 1, 0, m.statics[static])
				continue
			}
			structs = append(structs, name, m.text(field), typeName, 0, size, 0)
			size += 8
		}
		types = append(types, name, size)
	}
	values := []uint64{m.put(append(structs, 0)...), 48, 0, 8, 16, 24, 32, 40, m.put(append(types, 0)...), 16, 0, 8}
	for i, name := range tableSymbols {
		m.symbols[name] = m.put(values[i])
	}
}

func (m *image) blob(slot uint64, name string, frame uint64) uint64 {
	m.bytes[m.segments-imageStart+slot] = 0
	addr := heapStart + slot*segment + 8
	m.set(addr-8, 1, m.text(name), segment-8, frame, 8, addr+codeAt, addr+codeAt+codeSize)
	return addr
}

// method returns a method of 8 bytes, and its bytecode. That has one line up to bci 4, and the next from there on.
func (m *image) method(class, name string, line byte) (addr, bytecode uint64) {
	return m.methodOfType("shop/"+class, name, "(I[Ljava/lang/String;)V", line)
}

func (m *image) methodOfType(class, name, signature string, line byte) (addr, bytecode uint64) {
	holder := m.put(m.symbol(class), 0)
	pool := m.put(holder, 1, 0, m.symbol(path.Base(class)+".java"), m.symbol(name), m.symbol(signature))
	m.set(holder+8, pool)
	constMethod := m.put(pool, 1, 8, 2, 3, 0)
	m.text(string([]byte{0xff, 0, 2 * line, 4<<3 | 1}))
	return m.put(0xfeed, constMethod), constMethod + 40
}

// compile returns code that is outer's up to offset 0x10, and inner's inlined at bci 4 up to 0x20.
func (m *image) compile(slot, id, outer, inner uint64) (code uint64) {
	addr := m.blob(slot, "nmethod", frameWords)
	const pcDescs, metadata, scopes, normalEntry = 0x140, 0x180, 0x190, 1<<64 - 1
	m.set(addr+48, outer, id, 4, normalEntry, 0, addr+codeAt, codeAt+0x30, 8, pcDescs, metadata, metadata, scopes)
	m.set(addr+pcDescs, 0xffffffff, 0, 0x10, 1, 0x20, 7, codeSize+1, 0, outer, inner)
	copy(m.bytes[addr+scopes-imageStart:], []byte{0, 0, 1, 1, 0, 1, 5, 4, 2, 1})
	// push rbp; sub rsp,16; nops; add rsp,16; pop rbp; ret
	body := "\x55\x48\x83\xec\x10" + strings.Repeat("\x90", 0x1b) + "\x48\x83\xc4\x10\x5d\xc3"
	copy(m.bytes[addr+codeAt-imageStart:], body)
	return addr + codeAt
}

// open returns a reader that may set the VM up, in its first round.
func (m *image) open(setUp bool) (*reader, error) {
	p := &runtimes.Process{
		Memory: memory.New(m), Journal: jitcode.NewJournal(nil),
		Addresses: func(string, ...string) map[string]uint64 { return m.symbols },
	}
	if setUp {
		p.SetUp = func(addr uint64, value []byte) error {
			copy(m.bytes[addr-imageStart:], value)
			return nil
		}
	}
	r := newReader(p).(*reader)
	r.Journal.Begin(1e9, 1e9)
	return r, r.Begin()
}
