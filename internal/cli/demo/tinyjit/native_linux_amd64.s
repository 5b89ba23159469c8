#include "textflag.h"

// The frame makes the assembler check the stack and set the frame pointer.
TEXT ·enter(SB), 0, $16-24
	MOVQ code+0(FP), AX
	MOVQ x+8(FP), DI
	CALL AX
	MOVQ DI, ret+16(FP)
	RET

// x86 keeps its caches coherent.
TEXT ·publish(SB), NOSPLIT, $0-16
	RET
