package unwind

import (
	"encoding/binary"

	"github.com/jitscope/jitscope/internal/format/cfi"
)

// Result says how a step ended.
type Result uint8

// The results.
const (
	Stepped    Result = iota
	AtRoot            // there is no caller
	PastCopy          // the frame lies beyond the end of the copy
	OtherStack        // the frame lies nowhere near the copy
	Lost              // the rule does not fit the registers
)

// Granule is arm64's register VG, the length of an SVE vector, which the sizes of some frames depend on.
const Granule = 46

// stackReach is how far above the stack pointer an address still counts as on the same stack.
const stackReach = 64 << 20

// Cursor is one frame of a stack. After a step that fails, it is still at the same frame.
type Cursor struct {
	arch  *Arch
	regs  [cfi.Registers]uint64
	known uint64 // a bit for each register
	// granule is the value of Granule, or 0. It is the same in all frames.
	granule uint64
	// exact is set where the frame was interrupted, and not calling.
	exact bool
	stack []byte
	base  uint64 // the address of stack[0]
	mask  uint64 // the bits of a code address
	fault Result // why the last Load failed
	// passed lists the frames whose saved registers are still to be restored. Few rules ever ask for them.
	passed  []passedFrame
	touched byte // keeps the compiler from dropping Reset's reads
}

type passedFrame struct {
	rule    *Rule
	cfa, sp uint64
}

// Reset starts on a new stack, whose copy begins at the stack pointer. Code addresses
// have addressBits bits; arm64 signs return addresses in those above.
func (c *Cursor) Reset(a *Arch, stack []byte, addressBits int) {
	// The end of a copy holds the environment or a thread's variables, and the last walk shows how much of it does.
	const margin = 256
	unused := 0
	if reached := c.regs[a.SP] - c.base; reached < uint64(len(c.stack)) {
		unused = max(len(c.stack)-int(reached)-margin, 0)
	}
	c.arch, c.stack, c.known, c.exact, c.mask = a, stack, 0, true, 1<<64-1
	c.passed, c.granule = c.passed[:0], 0
	// Each step waits for the one before, so cache misses would come one by one. These overlap.
	var sum byte
	for at := 0; at < len(stack)-unused; at += 64 {
		sum += stack[at]
	}
	c.touched = sum
	if a == ARM64 {
		c.mask = 1<<addressBits - 1
	}
}

// Set gives a register of the innermost frame its value.
func (c *Cursor) Set(reg uint8, value uint64) {
	if reg == Granule {
		c.granule = value
		return
	}
	c.regs[reg], c.known = value, c.known|1<<reg
	if reg == c.arch.SP {
		c.base = value
	}
}

// PC returns the frame's program counter: a return address, unless it is Exact.
func (c *Cursor) PC() uint64 { return c.regs[c.arch.PC] }

// Strip removes the signature from a return address.
func (c *Cursor) Strip(addr uint64) uint64 { return addr & c.mask }

// Exact reports whether PC is the instruction at which the frame was interrupted.
func (c *Cursor) Exact() bool { return c.exact }

// Register returns a register of the frame.
func (c *Cursor) Register(n uint64) (value uint64, known bool) {
	if n == Granule {
		return c.granule, c.granule != 0
	}
	if n >= cfi.Registers {
		return 0, false
	}
	if a := c.arch; uint8(n) != a.SP && uint8(n) != a.FP && uint8(n) != a.PC {
		c.catchUp()
	}
	return c.current(uint8(n))
}

// Registers fills dst with the first registers of the frame. One that is not known is 0.
func (c *Cursor) Registers(dst []uint64) {
	c.catchUp()
	for n := range dst {
		dst[n], _ = c.current(uint8(n))
	}
}

// current is Register for those that every step keeps up to date.
func (c *Cursor) current(reg uint8) (value uint64, known bool) {
	if c.known&(1<<reg) == 0 {
		return 0, false
	}
	return c.regs[reg], true
}

func (c *Cursor) catchUp() {
	a := c.arch
	for _, f := range c.passed {
		c.known &^= f.rule.lost &^ (1<<a.SP | 1<<a.FP | 1<<a.PC)
		for _, s := range f.rule.others {
			c.restore(s.reg, f.cfa+uint64(s.offset), f.sp)
		}
	}
	c.passed = c.passed[:0]
}

// Load reads from the copy of the stack.
func (c *Cursor) Load(addr uint64, size int) (value uint64, known bool) {
	if word, ok := c.word(addr); ok && size == 8 {
		return word, true
	}
	if at := addr - c.base; at > uint64(len(c.stack)) || uint64(size) > uint64(len(c.stack))-at {
		c.fault = c.outside(addr)
		return 0, false
	}
	var b [8]byte
	copy(b[:size], c.stack[addr-c.base:])
	return binary.LittleEndian.Uint64(b[:]), true
}

func (c *Cursor) word(addr uint64) (uint64, bool) {
	if at := addr - c.base; at < uint64(len(c.stack)) && uint64(len(c.stack))-at >= 8 {
		return binary.LittleEndian.Uint64(c.stack[at:]), true
	}
	return 0, false
}

func (c *Cursor) outside(addr uint64) Result {
	if addr-c.base < stackReach {
		return PastCopy
	}
	return OtherStack
}

// restore takes a register from its slot.
func (c *Cursor) restore(reg uint8, addr, sp uint64) {
	if value, ok := c.word(addr); ok {
		c.regs[reg], c.known = value, c.known|1<<reg
	} else if addr >= sp {
		// A slot below the stack pointer has been popped, though tables go on naming it.
		c.known &^= 1 << reg
	}
}

// Caller is a step that has been worked out, but not taken.
type Caller struct {
	PC  uint64
	cfa uint64
}

// Peek finds the frame's caller, so that its pc can be checked before Step.
func (c *Cursor) Peek(r *Rule) (to Caller, _ Result) {
	if r.Root {
		return to, AtRoot
	}
	if r.row != nil {
		return c.peekRow(r.row)
	}
	a, known := c.arch, false
	if r.base != a.SP && r.base != a.FP {
		c.catchUp()
	}
	sp, hasSP := c.current(a.SP)
	to.cfa, known = c.current(r.base)
	if known {
		to.cfa += uint64(r.offset)
	} else if fp, ok := c.Register(uint64(a.FP)); ok && r.isRecord {
		to.cfa = fp - uint64(r.fp)
	} else {
		return to, Lost
	}
	switch {
	case r.Method == FramePointer && (to.cfa%8 != 0 || to.cfa < 1<<16):
		return to, Lost
	case to.cfa < sp && r.base != a.SP && to.cfa-c.base >= stackReach:
		return to, OtherStack
	case to.cfa < sp || to.cfa == sp && (!c.exact || !hasSP):
		return to, Lost
	case r.ra == inRegister:
		to.PC, known = c.Register(uint64(a.RA))
		if !known || !c.exact || !a.hasLinkRegister() {
			return to, Lost
		}
	default:
		at := to.cfa + uint64(r.ra)
		to.PC, known = c.word(at)
		if !known {
			return to, c.outside(at)
		}
	}
	return c.arrive(to)
}

func (c *Cursor) arrive(to Caller) (Caller, Result) {
	to.PC = c.Strip(to.PC)
	if to.PC == 0 {
		return to, AtRoot
	}
	return to, Stepped
}

// Step moves to the caller that Peek found with the same rule.
func (c *Cursor) Step(r *Rule, to Caller) {
	a := c.arch
	if r.row != nil {
		c.stepRow(r.row, to.cfa)
	} else {
		sp := c.regs[a.SP]
		if r.lost != 0 || len(r.others) > 0 {
			c.known &^= r.lost & (1 << a.FP)
			c.passed = append(c.passed, passedFrame{r, to.cfa, sp})
		}
		if r.fp != inRegister {
			c.restore(a.FP, to.cfa+uint64(r.fp), sp)
		}
		c.regs[a.SP], c.known = to.cfa, c.known|1<<a.SP
		if r.Method == FramePointer && a.hasLinkRegister() {
			c.known &^= 1 << a.SP // the record can be anywhere in its frame, so this is only a lower bound
		}
	}
	c.regs[a.PC], c.known, c.exact = to.PC, c.known|1<<a.PC, r.Signal
}

func (c *Cursor) peekRow(row *cfi.Row) (to Caller, _ Result) {
	c.fault = Lost
	known := false
	if row.CFA.Kind == cfi.IsExpression {
		to.cfa, known = cfi.Evaluate(row.CFA.Expr, c)
	} else {
		to.cfa, known = c.value(&row.CFA, 0, 0)
	}
	if known {
		to.PC, known = c.value(&row.Regs[row.RA], row.RA, to.cfa)
	}
	if !known {
		return to, c.fault
	}
	if !row.Signal && to.PC == c.PC() && to.cfa <= c.regs[c.arch.SP] {
		return to, Lost
	}
	return c.arrive(to)
}

func (c *Cursor) stepRow(row *cfi.Row, cfa uint64) {
	c.catchUp()
	regs, known := c.regs, uint64(0)
	for reg := range c.arch.PC {
		value, ok := c.value(&row.Regs[reg], reg, cfa)
		if reg == c.arch.SP && row.Regs[reg].Kind == cfi.Unchanged {
			value, ok = cfa, true
		}
		if ok {
			regs[reg], known = value, known|1<<reg
		}
	}
	c.regs, c.known = regs, known
}

// value returns what a register holds in the caller.
func (c *Cursor) value(r *cfi.Rule, reg uint8, cfa uint64) (value uint64, known bool) {
	switch r.Kind {
	case cfi.Unchanged:
		return c.Register(uint64(reg))
	case cfi.InRegister:
		value, known = c.Register(r.Reg)
		return value + uint64(r.Offset), known
	case cfi.IsOffset, cfi.AtOffset:
		value, known = cfa+uint64(r.Offset), true
	case cfi.IsExpression, cfi.AtExpression:
		value, known = cfi.Evaluate(r.Expr, c, cfa)
	}
	if !known || r.Kind == cfi.IsOffset || r.Kind == cfi.IsExpression {
		return value, known
	}
	const redZone = 128
	if c.exact && c.base-value-1 < redZone && reg != c.arch.PC {
		return c.Register(uint64(reg)) // its slot has been popped
	}
	return c.Load(value, 8)
}

// AtSignalFrame reports whether the stack shows that the frame is arm64's signal
// frame. That tells it from other code in a vdso that is not at hand.
func (c *Cursor) AtSignalFrame() bool {
	const offset, floatingPointHeader = 592, 528<<32 | 0x46508001
	header, _ := c.word(c.regs[c.arch.SP] + offset)
	return c.arch == ARM64 && header == floatingPointHeader
}

// Records counts the frame records that a walk from the frame pointer first
// passes before it gets to this frame's, and reports whether it gets there.
func (c *Cursor) Records(first uint64) (n int, reached bool) {
	fp, known := c.Register(uint64(c.arch.FP))
	for ; known && first != fp; n++ {
		next, ok := c.word(first)
		first, known = next, ok && (next > first || next == fp)
		if !known {
			break
		}
	}
	return n, known
}

// Frame is the registers that tell a frame from its neighbours. One that is not known is 0.
type Frame struct{ PC, SP, FP uint64 }

// Frame returns the current frame.
func (c *Cursor) Frame() Frame {
	fp, _ := c.current(c.arch.FP)
	return Frame{PC: c.PC(), SP: c.regs[c.arch.SP], FP: fp}
}

// Jump moves to a caller that was found by other means than a Rule. All other registers are lost.
func (c *Cursor) Jump(to Frame) {
	a := c.arch
	c.regs[a.PC], c.regs[a.SP], c.regs[a.FP] = to.PC, to.SP, to.FP
	c.known, c.exact, c.passed = 1<<a.PC|1<<a.SP|1<<a.FP, false, c.passed[:0]
}
