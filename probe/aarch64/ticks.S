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
	hint	34			/* bti c: the loader calls it through a pointer */
	mov	w0, #slot		/* in place of argc */
	b	constructors_tick
	.balign	ARCH_TICK_SIZE
	.set	slot, slot + 1
	.endr
	.cfi_endproc
	.size	arch_constructor_ticks, . - arch_constructor_ticks

	.section .note.GNU-stack, "", %progbits
