package unwind

import "encoding/binary"

const armFP, armLR, armSP = 29, 30, 31

type armInstruction uint32

func (i armInstruction) is(mask, value uint32) bool { return uint32(i)&mask == value }

func (i armInstruction) field(low, width uint) uint32 { return uint32(i) >> low & (1<<width - 1) }

func (i armInstruction) signed(low, width uint) int64 {
	return int64(int32(uint32(i)<<(32-low-width)) >> (32 - width))
}

// decodeARM64 applies the first instruction of code to f.
func decodeARM64(code []byte, f *frame) instruction {
	if len(code) < 4 {
		return instruction{flow: invalid}
	}
	in := instruction{size: 4}
	switch i := armInstruction(binary.LittleEndian.Uint32(code)); {
	case i.is(0xffff0000, 0):
		in.flow = invalid
	case i.is(0xfc000000, 0x14000000): // b
		in.flow, in.target = jumps, 4*i.signed(0, 26)
	case i.is(0xff000000, 0x54000000), i.is(0x7e000000, 0x34000000): // b.cond, cbz
		in.flow, in.target = branches, 4*i.signed(5, 19)
	case i.is(0x7e000000, 0x36000000): // tbz
		in.flow, in.target = branches, 4*i.signed(5, 14)
	case i.is(0xfc000000, 0x94000000), i.is(0xfefff000, 0xd63f0000): // bl, blr
		in.flow, in.target, in.pointsAtFunction = calls, 4*i.signed(0, 26), i.is(0xfc000000, 0x94000000)
		overwriteARM64(f, armLR)
	case i.is(0xfefff000, 0xd61f0000): // br
		in.flow = jumpsFar
	case i.is(0xfffff000, 0xd65f0000):
		in.flow = returns
	case i.is(0xff800000, 0xd4000000) && i.field(21, 2) != 0: // brk, hlt
		in.flow = traps
	case i.is(0x7fe00000, 0x52800000) && sizesFrame(i.field(0, 5), code[4:]): // mov of a constant
		f.size = int32(i.field(5, 16))
	case i.movesSPByRegister() && f.size != 0:
		f.sp, f.size = moved(f.sp, int64(f.size)*(1-2*int64(i.field(30, 1)))), 0
	case i.is(0x0a000000, 0x08000000):
		i.transfer(f)
	case i.is(0x1c000000, 0x10000000), i.is(0x0e000000, 0x0a000000):
		i.compute(f)
	}
	return in
}

func (i armInstruction) movesSPByRegister() bool { return i.is(0xbfe0ffff, 0x8b2063ff) }

// sizesFrame reports whether code soon adds a register to sp, or subtracts it, before it names that register again.
func sizesFrame(reg uint32, code []byte) bool {
	const window = 16
	for at := 0; at < 4*window && at+4 <= len(code); at += 4 {
		i := armInstruction(binary.LittleEndian.Uint32(code[at:]))
		if i.movesSPByRegister() || i.field(0, 5) == reg {
			return i.movesSPByRegister() && i.field(16, 5) == reg
		}
	}
	return false
}

func overwriteARM64(f *frame, reg uint32) {
	if reg == armFP {
		f.setFP(unknown)
	} else if reg == armLR && f.savedRA == inRegister {
		f.savedRA = unknown
	}
}

// compute handles integer arithmetic.
func (i armInstruction) compute(f *frame) {
	to, from := i.field(0, 5), i.field(5, 5)
	isAddition := i.is(0xbf800000, 0x91000000) // add or sub with an immediate, as is mov to or from sp
	delta := int64(i.field(10, 12)) << (12 * i.field(22, 1))
	if i.field(30, 1) == 1 {
		delta = -delta
	}
	switch {
	case isAddition && to == armSP && from == armSP:
		f.sp = moved(f.sp, delta)
	case isAddition && to == armSP && from == armFP:
		f.setSPFromFP(delta)
	case isAddition && to == armFP && from == armSP:
		f.setFP(moved(f.sp, delta))
	case to != armSP:
		overwriteARM64(f, to)
	case isAddition, i.is(0x3fe00000, 0x0b200000), i.is(0x1f800000, 0x12000000) && i.field(29, 2) != 3:
		f.sp = unknown // in all other forms, register 31 is the zero register
	}
}

// transfer handles loads and stores.
func (i armInstruction) transfer(f *frame) {
	regs := []uint32{i.field(0, 5), i.field(10, 5)}
	vector, load := i.field(26, 1) == 1, i.field(22, 1) == 1
	var offset int64
	var size uint32     // of one register, as a power of two
	var indexing uint32 // 1 to move the base afterwards, 3 to move it first
	switch {
	case i.is(0x3a000000, 0x28000000): // a pair
		size = 2 + i.field(31, 1)
		if vector {
			size = 2 + i.field(30, 2)
		}
		offset, indexing = i.signed(15, 7)<<size, i.field(23, 2)
	case i.is(0x3b000000, 0x39000000): // one, at a scaled offset
		regs, size = regs[:1], i.field(30, 2)
		offset = int64(i.field(10, 12)) << size
	case i.is(0x3b200000, 0x38000000): // one, at a plain offset
		regs, size = regs[:1], i.field(30, 2)
		offset, indexing = i.signed(12, 9), i.field(10, 2)
	default:
		if load && !vector {
			overwriteARM64(f, regs[0])
		}
		return
	}
	at := int32(unknown)
	if i.field(5, 5) == armSP {
		at = moved(f.sp, offset)
		switch indexing {
		case 1:
			at, f.sp = f.sp, at
		case 3:
			f.sp = at
		}
	}
	if size != 3 {
		at = unknown
	}
	for _, reg := range regs {
		if !vector {
			transferARM64(f, reg, at, load)
		}
		at = moved(at, 8)
	}
}

func transferARM64(f *frame, reg uint32, at int32, load bool) {
	switch {
	case reg == armFP && load:
		f.loadFP(at)
	case reg == armFP:
		f.storeFP(at)
	case reg != armLR:
	case load && at == f.savedRA && at != unknown:
		f.savedRA = inRegister
	case load:
		overwriteARM64(f, reg)
	case f.savedRA == inRegister && at != unknown:
		f.savedRA = at
	}
}
