package tinyjit

import (
	"encoding/binary"

	"github.com/jitscope/jitscope/jitlog"
)

var little = binary.LittleEndian

// amd64 keeps x in rdi, and the loop counters at the stack pointer.
type amd64 struct{}

func (amd64) prologue(code []byte, pointer bool) ([]byte, jitlog.Frame) {
	if pointer { // push rbp; mov rbp, rsp; sub rsp, 32
		return append(code, 0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 32), jitlog.Frame{Pointer: true}
	}
	return append(code, 0x48, 0x83, 0xec, 40), jitlog.Frame{Size: 40} // sub rsp, 40
}

func (amd64) epilogue(code []byte, pointer bool) []byte {
	if pointer {
		return append(code, 0xc9, 0xc3) // leave; ret
	}
	return append(code, 0x48, 0x83, 0xc4, 40, 0xc3) // add rsp, 40; ret
}

func (amd64) arithmetic(code []byte, op string, n uint32) []byte {
	switch op {
	case "add":
		return little.AppendUint32(append(code, 0x48, 0x81, 0xc7), n) // add rdi, n
	case "mul":
		return little.AppendUint32(append(code, 0x48, 0x69, 0xff), n) // imul rdi, rdi, n
	}
	// mov rax, rdi; shr rax, n; xor rdi, rax
	return append(code, 0x48, 0x89, 0xf8, 0x48, 0xc1, 0xe8, byte(n), 0x48, 0x31, 0xc7)
}

func (amd64) loopStart(code []byte, depth int, count uint32) []byte {
	return little.AppendUint32(append(code, 0xc7, 0x44, 0x24, byte(8*depth)), count) // mov dword [counter], count
}

func (amd64) loopEnd(code []byte, depth, top int) []byte {
	code = append(code, 0xff, 0x4c, 0x24, byte(8*depth), 0x0f, 0x85) // dec dword [counter]; jnz top
	return little.AppendUint32(code, uint32(top-len(code)-4))
}

func (amd64) call(code []byte) []byte { return append(code, 0xe8, 0, 0, 0, 0) }

func (amd64) link(code []byte, distance int) { little.PutUint32(code[len(code)-4:], uint32(distance)) }
