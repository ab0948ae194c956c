#include "textflag.h"

#define PATTERN 0x5a5a5a5a
#define SYS_getpid 172

DATA ·number+0(SB)/8, $SYS_getpid
GLOBL ·number(SB), NOPTR, $8

TEXT ·step_leaf(SB), NOSPLIT, $0
	MOVD	$1, R1
	MOVD	·number(SB), R8
	SVC
	MOVD	$3, R1
	RET

// Fills 600 bytes below the stack pointer, but for the saved frame pointer, and finds the deepest
// that a first call changes.
TEXT ·stackUsed(SB), $8-8
	MOVD	$PATTERN, R3
	MOVD	$-600, R2
fill:
	MOVD	R3, (RSP)(R2)
	ADD	$8, R2
	CMN	$8, R2
	BNE	fill
	CALL	·step_leaf(SB)
	MOVD	$-608, R2
look:
	ADD	$8, R2
	MOVD	(RSP)(R2), R4
	CMP	R3, R4
	BEQ	look
	NEG	R2, R2
	MOVD	R2, ret+0(FP)
	RET

TEXT ·step_load(SB), NOSPLIT, $0
	MOVD	$0, R0
	JMP	·load(SB)

// Its only place for a site is the load.
TEXT ·load(SB), NOSPLIT, $0
	MOVD	(R0), R0
	BRK
	RET
