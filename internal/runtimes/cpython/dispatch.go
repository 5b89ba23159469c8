package cpython

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// The evaluator keeps its place in the bytecode in a register or a stack slot, which differs between builds and
// between call sites. Other slots hold stale places. The live one is that from which the next opcode will be loaded,
// so this file follows the machine code from a frame's pc to its next jump by an opcode.

// A location is a register as it is at that pc, or else the word at an offset from it.
type location struct {
	register uint8 // by its DWARF number
	inMemory bool
	offset   int64
}

// A value is what a location held, plus a number. If isOpcode, it depends on the byte at that address.
type value struct {
	location
	plus              int64
	isKnown, isOpcode bool
	// jumped is set if an unknown number was added too.
	jumped bool
}

// A path is one way through the machine code.
type path struct {
	pc        uint64
	registers [16]value
	// stored has the latest last.
	stored []store
}

type store struct {
	slot  location
	value value
}

// A source says where the next opcode may come from, and which frame it will run in.
type source struct{ place, frame value }

// homes are the registers or stack slots that hold the evaluator's frame and its place, at each jump by an opcode.
type homes struct {
	frame, place      location
	isSought, isFound bool
}

// A dispatch is what the code after a pc tells.
type dispatch struct {
	sources []source
	// next is the frame that will run next, if it is known and its place is not.
	next value
	// enters is set if the code leads into the evaluator's function.
	enters bool
}

const (
	rax, rbp, rsp               = 0, 6, 7
	maxInstructions, maxPerPath = 600, 150
)

// dwarfNumbers has the registers in the order of their encoding.
var dwarfNumbers = [16]uint8{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}

// numberOf returns the DWARF number of the general register that an operand is, or is a part of.
func numberOf(operand x86asm.Arg) (number uint8, ok bool) {
	switch r, _ := operand.(x86asm.Reg); {
	case r >= x86asm.AL && r <= x86asm.BL:
		return dwarfNumbers[r-x86asm.AL], true
	case r >= x86asm.AH && r <= x86asm.R15B:
		return dwarfNumbers[r-x86asm.AH], true
	case r >= x86asm.AX && r <= x86asm.R15:
		return dwarfNumbers[(r-x86asm.AX)%16], true
	}
	return 0, false
}

// findDispatch follows x86-64 code. inEvaluator tells the addresses of the evaluator's function.
func findDispatch(pc uint64, code *listing, inEvaluator func(addr uint64) bool, h homes) (d dispatch) {
	code.searches++
	code.paths = append(code.paths[:0], newPath(pc))
	for next, seen := 0, 0; next < len(code.paths) && seen < maxInstructions; next++ {
		p := code.paths[next]
		for n := 0; n < maxPerPath && p.pc != 0; n++ {
			in := code.at(p.pc)
			if in.search == code.searches {
				break
			}
			in.search, d.enters = code.searches, d.enters || inEvaluator(p.pc)
			seen++
			branch, target := p.step(&in.Inst)
			if branch != 0 {
				code.paths = append(code.paths, path{branch, p.registers, slices.Clip(p.stored)})
			}
			if !target.isOpcode {
				continue
			}
			frame := p.frameBy(h)
			if frame.isKnown && frame.location == target.location {
				d.next = frame // The place is loaded from the frame, as after a return.
				return d
			}
			d.sources = append(d.sources, source{target, frame})
			if !target.inMemory || target.register == rsp {
				return d // A slot by rbp may be none, so another path has to do then.
			}
		}
	}
	return d
}

func newPath(pc uint64) path {
	p := path{pc: pc}
	for n := range p.registers {
		p.registers[n] = value{location: location{register: uint8(n)}, isKnown: true}
	}
	return p
}

func (v value) isPlain() bool { return v.isKnown && !v.isOpcode && !v.jumped && v.plus == 0 }

// frameBy returns what is in the frame's home at the end of the path.
func (p *path) frameBy(h homes) value {
	base := map[uint8]x86asm.Reg{rsp: x86asm.RSP, rbp: x86asm.RBP}[h.frame.register]
	switch {
	case !h.isFound:
		return value{}
	case h.frame.inMemory:
		return p.read(x86asm.Mem{Base: base, Disp: h.frame.offset}, 8)
	}
	return p.registers[h.frame.register]
}

// findHomes reads the code from an address on. What follows a jump by an opcode is
// mostly the handler of another, and that begins by storing its place in a field of the frame.
func findHomes(pc uint64, code *listing, field int64) homes {
	const mostInstructions, handlerStart, enough = 5000, 12, 8
	votes, p, sinceJump := map[homes]int{}, newPath(pc), handlerStart
	for range mostInstructions {
		in := &code.at(pc).Inst
		pc += uint64(max(in.Len, 1))
		to, isStore := in.Args[0].(x86asm.Mem)
		_, isDirect := in.Args[0].(x86asm.Rel)
		switch {
		case in.Op == x86asm.JMP && !isDirect:
			p, sinceJump = newPath(pc), 0
		case in.Op == 0, isDirect, in.Op == x86asm.CALL, in.Op == x86asm.RET, sinceJump >= handlerStart:
			sinceJump = handlerStart
		case in.Op == x86asm.MOV && isStore && to.Disp == field && to.Index == 0 && to.Base != x86asm.RSP:
			frame, place := p.read(to.Base, 8), p.read(in.Args[1], 8)
			found := homes{frame.location, place.location, true, true}
			sinceJump = handlerStart
			if frame.isPlain() && place.isKnown {
				votes[found]++
			}
			if votes[found] == enough {
				return found
			}
		default:
			p.compute(in)
			sinceJump++
		}
	}
	return homes{isSought: true}
}

// step runs one instruction, and sets the pc to 0 where the path ends.
// It returns where a conditional jump goes, or what an indirect one goes by.
func (p *path) step(in *x86asm.Inst) (branch uint64, target value) {
	p.pc += uint64(in.Len)
	distance, isDirect := in.Args[0].(x86asm.Rel)
	switch {
	case in.Op == 0, in.Op == x86asm.RET, in.Op == x86asm.UD2, in.Op == x86asm.INT:
		p.pc = 0
	case in.Op == x86asm.CALL:
		p.registers[rax] = value{} // Code does not read the other registers that a call has spoilt.
	case in.Op == x86asm.JMP && isDirect:
		p.pc += uint64(distance)
	case in.Op == x86asm.JMP:
		p.pc, target = 0, p.read(in.Args[0], 8)
	case isDirect:
		branch = p.pc + uint64(distance)
	default:
		p.compute(in)
	}
	return branch, target
}

func (p *path) compute(in *x86asm.Inst) {
	to, from := in.Args[0], in.Args[1]
	old, operand := p.read(to, in.MemBytes), p.read(from, in.MemBytes)
	number, isNumber := from.(x86asm.Imm)
	switch op := in.Op; {
	case op == x86asm.CMP, op == x86asm.TEST, op == x86asm.BT, op == x86asm.NOP:
	case op == x86asm.PUSH:
		p.registers[rsp].plus -= 8
	case op == x86asm.POP:
		p.write(to, p.read(x86asm.Mem{Base: x86asm.RSP}, 8))
		p.registers[rsp].plus += 8
	case op == x86asm.MOV, op == x86asm.MOVZX, op == x86asm.MOVSX, op == x86asm.MOVSXD, op == x86asm.MOVQ:
		p.write(to, operand)
	case op == x86asm.XCHG:
		p.write(to, operand)
		p.write(from, old)
	case op == x86asm.LEA:
		address, _ := from.(x86asm.Mem)
		p.write(to, p.address(address))
	case old.isOpcode:
	case operand.isOpcode && op == x86asm.ADD:
		p.write(to, operand)
	case op == x86asm.ADD, op == x86asm.SUB:
		if op == x86asm.SUB {
			number = -number
		}
		old.plus, old.jumped = old.plus+int64(number), old.jumped || !isNumber
		p.write(to, old)
	default:
		p.write(to, value{})
	}
}

func (p *path) address(m x86asm.Mem) value {
	base := p.read(m.Base, 8)
	if index := p.read(m.Index, 8); index.isOpcode {
		return index
	}
	if !base.isOpcode {
		base.plus, base.jumped = base.plus+int64(int32(m.Disp)), base.jumped || m.Index != 0
	}
	return base
}

// slot returns the stack slot at an address, if it may be one.
func (v value) slot() (location, bool) {
	isSlot := v.isKnown && !v.isOpcode && !v.inMemory && !v.jumped && (v.register == rsp || v.register == rbp)
	return location{v.register, true, v.plus}, isSlot
}

func (p *path) read(operand x86asm.Arg, size int) value {
	if n, ok := numberOf(operand); ok {
		return p.registers[n]
	}
	m, inMemory := operand.(x86asm.Mem)
	if !inMemory {
		return value{}
	}
	address := p.address(m)
	slot, isSlot := address.slot()
	stored, isStored := p.storedIn(slot)
	switch {
	case address.isOpcode:
		return address
	case isSlot && isStored:
		return stored
	case isSlot && size == 8:
		return value{location: slot, isKnown: true}
	case address.isKnown && size <= unitSize:
		address.isOpcode = true
		return address
	}
	return value{}
}

func (p *path) storedIn(slot location) (value, bool) {
	for _, s := range slices.Backward(p.stored) {
		if s.slot == slot {
			return s.value, true
		}
	}
	return value{}, false
}

func (p *path) write(operand x86asm.Arg, v value) {
	if n, ok := numberOf(operand); ok {
		p.registers[n] = v
	}
	if m, inMemory := operand.(x86asm.Mem); inMemory {
		if slot, ok := p.address(m).slot(); ok {
			p.stored = append(p.stored, store{slot, v})
		}
	}
}
