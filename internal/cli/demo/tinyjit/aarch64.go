package tinyjit

import "github.com/jitscope/jitscope/jitlog"

// arm64 keeps x in x0, and the loop counters above the saved registers. x9 is scratch.
type arm64 struct{}

func words(code []byte, instructions ...uint32) []byte {
	for _, i := range instructions {
		code = little.AppendUint32(code, i)
	}
	return code
}

func constant(code []byte, n uint32) []byte {
	return words(code, 0xd2800009|n&0xffff<<5, 0xf2a00009|n>>16<<5) // movz x9, low; movk x9, high, lsl 16
}

func counter(depth int) uint32 { return uint32(2+depth) << 10 }

func (arm64) prologue(code []byte, pointer bool) ([]byte, jitlog.Frame) {
	if pointer { // stp x29, x30, [sp, #-48]!; mov x29, sp
		return words(code, 0xa9bd7bfd, 0x910003fd), jitlog.Frame{Pointer: true}
	}
	return words(code, 0xf81d0ffe), jitlog.Frame{Size: 48} // str x30, [sp, #-48]!
}

func (arm64) epilogue(code []byte, pointer bool) []byte {
	if pointer {
		return words(code, 0xa8c37bfd, 0xd65f03c0) // ldp x29, x30, [sp], #48; ret
	}
	return words(code, 0xf84307fe, 0xd65f03c0) // ldr x30, [sp], #48; ret
}

func (arm64) arithmetic(code []byte, op string, n uint32) []byte {
	switch op {
	case "add":
		return words(constant(code, n), 0x8b090000) // add x0, x0, x9
	case "mul":
		return words(constant(code, n), 0x9b097c00) // mul x0, x0, x9
	}
	return words(code, 0xca400000|n<<10) // eor x0, x0, x0, lsr n
}

func (arm64) loopStart(code []byte, depth int, count uint32) []byte {
	return words(constant(code, count), 0xf90003e9|counter(depth)) // str x9, [counter]
}

func (arm64) loopEnd(code []byte, depth, top int) []byte {
	code = words(code, 0xf94003e9|counter(depth), 0xd1000529, 0xf90003e9|counter(depth)) // ldr; sub x9, x9, 1; str
	return words(code, 0xb5000009|uint32((top-len(code))/4)&0x7ffff<<5)                  // cbnz x9, top
}

func (arm64) call(code []byte) []byte { return words(code, 0x94000000) } // bl

func (arm64) link(code []byte, distance int) {
	little.PutUint32(code[len(code)-4:], 0x94000000|uint32(distance/4+1)&0x3ffffff)
}
