#include "textflag.h"

#define PATTERN 0x5a5a5a5a
#define SYS_getpid 39

DATA ·number+0(SB)/8, $SYS_getpid
GLOBL ·number(SB), NOPTR, $8

TEXT ·step_leaf(SB), NOSPLIT, $0
	MOVQ	$1, BX
	MOVQ	$2, BX
	MOVQ	·number(SB), AX
	SYSCALL
	MOVQ	$3, BX
	RET

// Fills 600 bytes below the stack pointer, and finds the deepest that a first call changes.
TEXT ·stackUsed(SB), $8-8
	MOVQ	$-600, DX
fill:
	MOVQ	$PATTERN, (SP)(DX*1)
	ADDQ	$8, DX
	JNZ	fill
	CALL	·step_leaf(SB)
	MOVQ	$-608, DX
look:
	ADDQ	$8, DX
	CMPQ	(SP)(DX*1), $PATTERN
	JEQ	look
	NEGQ	DX
	MOVQ	DX, ret+0(FP)
	RET

TEXT ·step_load(SB), NOSPLIT, $0
	MOVQ	$0, AX
	JMP	·load(SB)

// Its only place for a site covers the load.
TEXT ·load(SB), NOSPLIT, $0
	CMPQ	(AX), $0
	JEQ	2(PC)
	INCQ	(AX)
	RET
