package hotspot

import (
	"github.com/jitscope/jitscope/internal/code/jitcode"
	"github.com/jitscope/jitscope/internal/model"
	"github.com/jitscope/jitscope/internal/runtimes"
	"github.com/jitscope/jitscope/internal/stack/unwind"
)

// These are bytes below an interpreted frame's frame pointer. Versions differ in the slot of the
// bytecode pointer, but no other slot points into the method's bytecode.
const (
	senderSlot = 8
	methodSlot = 24
)

var bytecodeSlots = []uint64{64, 72, 56}

// The registers that the interpreter keeps things in, by their DWARF numbers.
type registers struct {
	method, bytecode uint8
	// senders has the caller's stack pointer while a frame is built. Versions differ in which one.
	senders []uint8
	// poppedPC has the return address while the locals are made.
	poppedPC uint8
}

var (
	x86Registers   = registers{method: 3, bytecode: 13, senders: []uint8{13}, poppedPC: 0}
	arm64Registers = registers{method: 12, bytecode: 22, senders: []uint8{19, 13}, poppedPC: 30}
)

func (f *frame) registers() *registers {
	if f.Arch() == unwind.ARM64 {
		return &arm64Registers
	}
	return &x86Registers
}

// method returns the fact for the method at an address, or nil.
func (f *frame) method(addr uint64) *jitcode.Code {
	code := f.Object(addr)
	if notes := notesOf(code); notes == nil || notes[kindNote] != methodObject {
		return nil
	}
	return code
}

// methodOf returns the method of the interpreted frame with a frame pointer, or nil.
func (f *frame) methodOf(fp uint64) *jitcode.Code {
	addr, ok := f.Word(fp - methodSlot)
	if !ok {
		return nil
	}
	return f.method(addr)
}

func (f *frame) isBytecodeOf(method *jitcode.Code, addr uint64) bool {
	code, _ := f.Code(addr)
	notes := notesOf(code)
	return notes != nil && notes[kindNote] == bytecodeCode && notes[ownerNote] == method.Addr
}

// senderSP returns the caller's stack pointer from its register, or 0 if that holds something else by now.
func (f *frame) senderSP() uint64 {
	const largestLocals = 16 << 10
	for _, number := range f.registers().senders {
		if sp := f.Register(number); sp-f.SP < largestLocals {
			return sp
		}
	}
	return 0
}

// fromAdapter returns the caller of code that has moved the stack pointer to make room for arguments.
func (f *frame) fromAdapter() unwind.Frame {
	return unwind.Frame{PC: f.Strip(f.Register(f.registers().poppedPC)), SP: f.senderSP(), FP: f.FP}
}

func (f *frame) outOfInterpreter() (result runtimes.Step) {
	if f.exact && f.notes[kindNote] == entryCode && f.FP-f.SP < methodSlot || f.isHalfBuilt() {
		return f.outOfHalfBuilt()
	}
	method := f.methodOf(f.FP)
	if _, inCopy := f.Word(f.FP); !inCopy {
		_, result.Cut = f.byRecord(f.FP)
		return result
	}
	isRunning := method != nil && f.exact && f.isBytecodeOf(method, f.Register(f.registers().bytecode))
	if f.exact && !isRunning && f.notes[kindNote] == interpreterCode {
		if left, ok := f.afterLeaving(); ok {
			return left
		}
	}
	if method != nil {
		result.Shown = f.position(method, isRunning)
	}
	result.Caller, result.Cut = f.byRecord(f.FP)
	// An adapter may have made room above the caller's own stack pointer.
	if sp, _ := f.Word(f.FP - senderSlot); sp >= result.Caller.SP {
		result.Caller.SP = sp
	}
	if result.Cut == model.NotCut && !f.isCaller(result.Caller.PC) {
		result.Cut = model.CutWrongRule
	}
	return result
}

// position returns the address of the frame's current bytecode, or else that of its method.
func (f *frame) position(method *jitcode.Code, isRunning bool) uint64 {
	if isRunning {
		return f.Register(f.registers().bytecode) // The slot is written only before a call.
	}
	for _, slot := range bytecodeSlots {
		if addr, _ := f.Word(f.FP - slot); f.isBytecodeOf(method, addr) {
			return addr
		}
	}
	return method.Addr
}

// isHalfBuilt reports whether a method has been entered, but its frame is not there yet.
func (f *frame) isHalfBuilt() bool {
	if !f.exact || f.notes[kindNote] != entryCode || f.senderSP() == 0 {
		return false
	}
	// The sender's register may keep its value after the frame is built, which then lies below it.
	return f.FP < f.SP || f.FP >= f.senderSP() || f.FP-f.SP < methodSlot
}

func (f *frame) outOfHalfBuilt() runtimes.Step {
	onTop, pushed := f.frameless(0), f.frameless(1)
	record, _ := f.byRecord(f.FP) // After a cut, it has no return address.
	sp := f.senderSP()
	if sp == 0 {
		sp, _ = f.Word(f.FP - senderSlot)
	}
	if f.FP-f.SP >= methodSlot {
		record.PC = 0
	}
	onTop.SP, pushed.SP, record.SP = sp, sp, sp
	result := f.first(record, onTop, pushed, f.fromAdapter())
	if method := f.method(f.Register(f.registers().method)); method != nil {
		result.Shown = method.Addr
	}
	return result
}

// afterLeaving serves the last instructions of a return to compiled code, when the frame pointer is no frame's.
// The x86 interpreter then has the caller's stack pointer in the method's register.
func (f *frame) afterLeaving() (result runtimes.Step, ok bool) {
	r := f.registers()
	sp := f.Register(r.method)
	for _, pc := range []uint64{f.frameless(0).PC, f.Register(r.bytecode)} {
		code, _ := f.Code(pc - 1)
		caller := unwind.Frame{PC: pc, SP: sp, FP: f.FP}
		if notes := notesOf(code); notes != nil && notes[kindNote] == compiledCode && f.isCaller(pc) &&
			f.isLikely(caller) {
			return runtimes.Step{Caller: caller}, true
		}
	}
	return result, false
}
