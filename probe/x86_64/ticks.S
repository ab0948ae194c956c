/* The loader tells a constructor nothing of its module, so each slot has an entry of its own. */
#include "probe/preload/ticks.h"

	.section .text.ticks, "ax", %progbits
	.balign	ARCH_TICK_SIZE
	.globl	arch_constructor_ticks
	.hidden	arch_constructor_ticks
	.type	arch_constructor_ticks, %function
arch_constructor_ticks:
	.cfi_startproc
	.set	slot, 0
	.rept	ARCH_TICK_COUNT
	endbr64				/* the loader calls it through a pointer */
	mov	$slot, %edi		/* in place of argc */
	jmp	constructors_tick
	.balign	ARCH_TICK_SIZE
	.set	slot, slot + 1
	.endr
	.cfi_endproc
	.size	arch_constructor_ticks, . - arch_constructor_ticks

	.section .note.GNU-stack, "", %progbits
