#include "textflag.h"

TEXT ·enter(SB), 0, $16-24
	MOVD code+0(FP), R1
	MOVD x+8(FP), R0
	SUB  $16, RSP // Go keeps the caller's frame pointer just below the stack pointer
	CALL (R1)
	ADD  $16, RSP
	MOVD R0, ret+16(FP)
	RET

// Steps by one instruction, so that the size of a cache line does not matter.
TEXT ·publish(SB), NOSPLIT, $0-16
	MOVD code+0(FP), R0
	MOVD size+8(FP), R1
next:
	WORD $0xd50b7b20 // dc cvau, x0
	DSB  $11
	WORD $0xd50b7520 // ic ivau, x0
	ADD  $4, R0
	SUBS $4, R1
	BGT  next
	DSB  $11
	ISB  $15
	RET
