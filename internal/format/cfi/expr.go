package cfi

// Frame is what an expression can read.
type Frame interface {
	Register(n uint64) (value uint64, known bool)
	// Load reads a little-endian number of 1 to 8 bytes.
	Load(addr uint64, size int) (value uint64, known bool)
}

// maxSteps ends an expression that loops.
const maxSteps = 256

// The operations.
const (
	exDeref, exDerefSize                = 0x06, 0x94
	exU8, exS8, exU16, exS16            = 0x08, 0x09, 0x0a, 0x0b
	exU32, exS32, exU64, exS64          = 0x0c, 0x0d, 0x0e, 0x0f
	exULEB, exSLEB                      = 0x10, 0x11
	exDup, exDrop, exOver, exPick       = 0x12, 0x13, 0x14, 0x15
	exSwap, exRot                       = 0x16, 0x17
	exAbs, exNeg, exNot, exPlusConstant = 0x19, 0x1f, 0x20, 0x23
	exAnd, exOr, exXor                  = 0x1a, 0x21, 0x27
	exDiv, exMinus, exMod               = 0x1b, 0x1c, 0x1d
	exMul, exPlus                       = 0x1e, 0x22
	exShl, exShr, exShra                = 0x24, 0x25, 0x26
	exBranch, exSkip                    = 0x28, 0x2f
	exEq, exGe, exGt, exLe, exLt, exNe  = 0x29, 0x2a, 0x2b, 0x2c, 0x2d, 0x2e
	exLiteral0, exLiteral31             = 0x30, 0x4f
	exBase0, exBase31, exBaseExtended   = 0x70, 0x8f, 0x92
	exNop                               = 0x96
)

// An evaluator is a stack machine. Every fault makes its reader fail.
type evaluator struct {
	reader
	stack [16]uint64
	depth int
}

// Evaluate runs a DWARF expression. That of a register starts with the CFA on its stack.
func Evaluate(expr []byte, f Frame, initial ...uint64) (uint64, bool) {
	e := evaluator{reader: newReader(expr, 0)}
	e.depth = copy(e.stack[:], initial)
	for steps := 0; e.Len() > 0; steps++ {
		switch op := e.U8(); {
		case steps == maxSteps:
			return 0, false
		case op == exSkip || op == exBranch:
			if distance := int16(e.U16()); (op == exSkip || e.pop() != 0) && e.OK() {
				target := uint64(e.Offset() + int(distance))
				e.reader = newReader(expr, 0)
				e.Bytes(target)
			}
		case !e.operand(op, f) && !e.unary(op, f):
			e.binary(op)
		}
	}
	result := e.pop()
	return result, e.OK()
}

func (e *evaluator) push(values ...uint64) {
	if e.depth+len(values) > len(e.stack) {
		e.fail()
	}
	e.depth += copy(e.stack[e.depth:], values)
}

func (e *evaluator) pick(n int) uint64 {
	if n >= e.depth {
		e.fail()
		return 0
	}
	return e.stack[e.depth-1-n]
}

func (e *evaluator) pop() uint64 {
	top := e.pick(0)
	e.depth = max(e.depth-1, 0)
	return top
}

func (e *evaluator) need(value uint64, known bool) uint64 {
	if !known {
		e.fail()
	}
	return value
}

var constantFormats = [...]uint8{encU16, encS16, encU32, encS32, encU64, encS64, encULEB, encSLEB}

func (e *evaluator) operand(op uint8, f Frame) bool {
	switch {
	case op >= exLiteral0 && op <= exLiteral31:
		e.push(uint64(op - exLiteral0))
	case op >= exBase0 && op <= exBase31:
		e.push(e.need(f.Register(uint64(op-exBase0))) + uint64(e.SLEB()))
	case op == exBaseExtended:
		e.push(e.need(f.Register(e.ULEB())) + uint64(e.SLEB()))
	case op == exU8:
		e.push(uint64(e.U8()))
	case op == exS8:
		e.push(uint64(int8(e.U8())))
	case op >= exU16 && op <= exSLEB:
		e.push(e.number(constantFormats[op-exU16]))
	case op == exDup:
		e.push(e.pick(0))
	case op == exOver:
		e.push(e.pick(1))
	case op == exPick:
		e.push(e.pick(int(e.U8())))
	default:
		return op == exNop
	}
	return true
}

func (e *evaluator) unary(op uint8, f Frame) bool {
	switch op {
	case exDeref:
		e.push(e.need(f.Load(e.pop(), 8)))
	case exDerefSize:
		e.push(e.need(f.Load(e.pop(), min(max(int(e.U8()), 1), 8))))
	case exDrop:
		e.pop()
	case exAbs:
		n := int64(e.pop())
		e.push(uint64(max(n, -n)))
	case exNeg:
		e.push(-e.pop())
	case exNot:
		e.push(^e.pop())
	case exPlusConstant:
		e.push(e.pop() + e.ULEB())
	default:
		return false
	}
	return true
}

func (e *evaluator) binary(op uint8) {
	b, a := e.pop(), e.pop()
	switch {
	case op == exSwap:
		e.push(b, a)
	case op == exRot:
		third := e.pop()
		e.push(b, third, a)
	case op == exAnd:
		e.push(a & b)
	case op == exOr:
		e.push(a | b)
	case op == exXor:
		e.push(a ^ b)
	case op == exPlus:
		e.push(a + b)
	case op == exMinus:
		e.push(a - b)
	case op == exMul:
		e.push(a * b)
	case op == exDiv && b != 0:
		e.push(uint64(int64(a) / int64(b)))
	case op == exMod && b != 0:
		e.push(a % b)
	case op == exShl:
		e.push(a << b)
	case op == exShr:
		e.push(a >> b)
	case op == exShra:
		e.push(uint64(int64(a) >> b))
	case op >= exEq && op <= exNe:
		x, y := int64(a), int64(b)
		var truth uint64
		if [...]bool{x == y, x >= y, x > y, x <= y, x < y, x != y}[op-exEq] {
			truth = 1
		}
		e.push(truth)
	default:
		e.fail()
	}
}
