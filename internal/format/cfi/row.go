package cfi

import "sync"

// Registers is the number of columns in a Row. It covers the integer registers
// and the pc of x86-64 and arm64; no frame's address depends on any other.
const Registers = 33

// Kind says how a Rule gives a value.
type Kind uint8

// The kinds. CFA is the canonical frame address: the stack pointer before the call.
const (
	Unchanged    Kind = iota
	Undefined         // for the return address, this marks the outermost frame
	AtOffset          // in memory at CFA + Offset
	IsOffset          // CFA + Offset
	InRegister        // Reg + Offset
	AtExpression      // in memory at the result of Expr
	IsExpression      // the result of Expr
)

// Rule says how to find a value of the caller.
type Rule struct {
	Kind   Kind
	Reg    uint64
	Offset int64
	Expr   []byte
}

// Row says how to get from one instruction's registers to those of its caller.
type Row struct {
	CFA  Rule // InRegister or IsExpression
	Regs [Registers]Rule
	RA   uint8 // the column of the return address
	// Signal means that the caller was interrupted, so its pc is no return address.
	Signal bool
}

// maxRemembered is far above the nesting of any compiler's output.
const maxRemembered = 64

// The instructions. The first three carry an operand in their low six bits.
const (
	opAdvance = 0x40
	opOffset  = 0x80
	opRestore = 0xc0

	opNop              = 0x00
	opSetLoc           = 0x01
	opAdvance1         = 0x02
	opAdvance2         = 0x03
	opAdvance4         = 0x04
	opOffsetExtended   = 0x05
	opRestoreExtended  = 0x06
	opUndefined        = 0x07
	opSameValue        = 0x08
	opRegister         = 0x09
	opRememberState    = 0x0a
	opRestoreState     = 0x0b
	opDefCFA           = 0x0c
	opDefCFARegister   = 0x0d
	opDefCFAOffset     = 0x0e
	opDefCFAExpression = 0x0f
	opExpression       = 0x10
	opOffsetSigned     = 0x11
	opDefCFASigned     = 0x12
	opDefCFAOffsetSign = 0x13
	opValOffset        = 0x14
	opValOffsetSigned  = 0x15
	opValExpression    = 0x16
	opNegateRAWithPC   = 0x2c
	opNegateRA         = 0x2d
	opArgsSize         = 0x2e
	opNegativeOffset   = 0x2f
)

// A machine runs the instructions of an entry.
type machine struct {
	*cie
	row, initial Row
	remembered   []Row
	loc          uint64
}

// A machine is kilobytes large, and a profile needs thousands of rows from as many tables.
var machines = sync.Pool{New: func() any { return new(machine) }}

func (f *fde) row(addr uint64, row *Row) error {
	m := machines.Get().(*machine)
	defer machines.Put(m)
	*m = machine{cie: f.cie, loc: f.start, row: Row{RA: uint8(f.ra), Signal: f.signal}, remembered: m.remembered[:0]}
	ok := m.run(f.cie.program, addr)
	m.initial = m.row
	if !ok || !m.run(f.program, addr) || m.row.CFA.Kind == Unchanged {
		return ErrDamaged
	}
	*row = m.row
	return nil
}

func (m *machine) run(r reader, addr uint64) bool {
	for r.Len() > 0 && m.loc <= addr {
		switch op := r.U8(); op &^ 0x3f {
		case opAdvance:
			m.loc += uint64(op&0x3f) * m.codeUnit
		case opOffset:
			m.set(uint64(op&0x3f), m.scaled(AtOffset, int64(r.ULEB())))
		case opRestore:
			m.restore(uint64(op & 0x3f))
		default:
			if !m.control(op, &r) && !m.defineCFA(op, &r) && !m.defineRegister(op, &r) {
				return false
			}
		}
	}
	return r.OK()
}

func (m *machine) scaled(kind Kind, n int64) Rule { return Rule{Kind: kind, Offset: n * m.dataUnit} }

func (m *machine) set(reg uint64, rule Rule) {
	if reg < Registers {
		m.row.Regs[reg] = rule
	}
}

func (m *machine) restore(reg uint64) {
	if reg < Registers {
		m.row.Regs[reg] = m.initial.Regs[reg]
	}
}

func (m *machine) control(op uint8, r *reader) bool {
	switch n := len(m.remembered); {
	case op == opNop:
	case op == opNegateRA, op == opNegateRAWithPC:
		// Whether arm64's return address is signed does not matter: stripping an unsigned one changes nothing.
	case op == opArgsSize:
		r.ULEB()
	case op == opSetLoc:
		m.loc = r.pointer(m.encoding)
	case op == opAdvance1:
		m.loc += uint64(r.U8()) * m.codeUnit
	case op == opAdvance2:
		m.loc += uint64(r.U16()) * m.codeUnit
	case op == opAdvance4:
		m.loc += uint64(r.U32()) * m.codeUnit
	case op == opRememberState && n < maxRemembered:
		m.remembered = append(m.remembered, m.row)
	case op == opRestoreState && n > 0:
		m.row, m.remembered = m.remembered[n-1], m.remembered[:n-1]
	default:
		return false
	}
	return true
}

func (m *machine) defineCFA(op uint8, r *reader) bool {
	switch cfa := &m.row.CFA; op {
	case opDefCFA:
		*cfa = Rule{Kind: InRegister, Reg: r.ULEB(), Offset: int64(r.ULEB())}
	case opDefCFASigned:
		*cfa = Rule{Kind: InRegister, Reg: r.ULEB(), Offset: r.SLEB() * m.dataUnit}
	case opDefCFARegister:
		// Hand-written code uses this after an expression too, and means the offset from before it.
		*cfa = Rule{Kind: InRegister, Reg: r.ULEB(), Offset: cfa.Offset}
	case opDefCFAOffset:
		cfa.Offset = int64(r.ULEB())
	case opDefCFAOffsetSign:
		cfa.Offset = r.SLEB() * m.dataUnit
	case opDefCFAExpression:
		cfa.Kind, cfa.Expr = IsExpression, r.block()
	default:
		return false
	}
	return true
}

func (m *machine) defineRegister(op uint8, r *reader) bool {
	switch reg := r.ULEB(); op {
	case opOffsetExtended:
		m.set(reg, m.scaled(AtOffset, int64(r.ULEB())))
	case opOffsetSigned:
		m.set(reg, m.scaled(AtOffset, r.SLEB()))
	case opNegativeOffset:
		m.set(reg, m.scaled(AtOffset, -int64(r.ULEB())))
	case opValOffset:
		m.set(reg, m.scaled(IsOffset, int64(r.ULEB())))
	case opValOffsetSigned:
		m.set(reg, m.scaled(IsOffset, r.SLEB()))
	case opRestoreExtended:
		m.restore(reg)
	case opUndefined:
		m.set(reg, Rule{Kind: Undefined})
	case opSameValue:
		m.set(reg, Rule{})
	case opRegister:
		m.set(reg, Rule{Kind: InRegister, Reg: r.ULEB()})
	case opExpression:
		m.set(reg, Rule{Kind: AtExpression, Expr: r.block()})
	case opValExpression:
		m.set(reg, Rule{Kind: IsExpression, Expr: r.block()})
	default:
		return false
	}
	return true
}
