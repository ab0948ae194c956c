/*
 * The code of an armed copy on AArch64. Only the aarch64 folders of the two sides include this.
 *
 * A site is one instruction. A stub changes no flag and no register, not even x16 or x17: a site
 * may lie past a function's start, and with -fipa-ra a caller keeps values in any that its callee
 * leaves alone. The lines with a + are only for SITE_MAY_FAULT.
 *
 *   landing:    stp    x16, x30, [sp, #-32]!
 *               adrp   x30, tally
 *               ldrb   w16, [x30, state]
 *               cbz    w16, slow           TALLY_UNCALLED
 *               sub    w16, w16, #1
 *               cbz    w16, resume         TALLY_PARKED
 *               ldrb   w16, [x30, calls_left]
 *               sub    w16, w16, #1
 *               strb   w16, [x30, calls_left]
 *               cbnz   w16, resume
 *   slow:       movz   w16, #ticket
 *               movk   w16, #ticket >> 16, lsl #16
 *               adrp   x30, link
 *               ldr    x30, [x30, handler]
 *               blr    x30                 it leaves w16 as 0 if the site is restored
 *             + cbnz   w16, resume
 *             + ldp    x16, x30, [sp], #32
 *             + b      site
 *   resume:     ldp    x16, x30, [sp], #32
 *   displaced:  the instruction
 *               b      site + 4
 *
 * The word just below the stack pointer stays as it is, since Go keeps a frame pointer there.
 * Only direct jumps and the handler's return lead into a stub, so it needs no landing pad for BTI.
 *
 * An instruction that counts from its own address is written anew:
 *
 *   adrp            adrp
 *   adr             adrp; add
 *   b               b
 *   bl              adrp x30; add x30; b   so that the callee sees the original return address
 *   a short branch  the same to 1f; b 2f; 1: b target; 2:
 *
 * A guard's stub has the displaced instruction first, since that sets up the system call. Then come
 * the stp, the five lines from `slow` on, the ldp, and a jump to the system call. The stub after a
 * system call has those seven lines first, and then the displaced instruction. Both kinds take 64
 * bytes and spare the upper 32, where the child of Go's clone finds its arguments.
 */
#pragma once

#include "shm/aarch64/instructions.h"
#include "shm/armed_copy.h"

enum {
	A64_COUNTING_FRAME_SIZE = 32,
	A64_SHOWING_FRAME_SIZE = 64,
	A64_STUB_LINK_REGISTER_PLACE = 8, /* within either */
};

/*
 * Mends a stub that lies `distance` bytes, a number of pages, from where it was written for. Each
 * reference is the end of a b or an adrp. False if out of reach.
 */
static inline bool a64_move_stub(const struct armed_site *site, uint8_t *stub, int64_t distance)
{
	for (int index = 0; index < ARMED_MAX_REFERENCES && site->references[index]; index++) {
		uint8_t *code = stub + site->references[index] - A64_INSTRUCTION_SIZE;
		uint32_t word = a64_read(code);

		/* An adrp leads at most 2 GiB into the module, and reaches twice as far. */
		if (a64_is_adrp(word))
			word = a64_adrp(a64_field(word, 0, 5),
					a64_adr_operand(word) - distance / A64_ADRP_UNIT);
		else if (a64_jump_reaches(a64_jump_distance(word) - distance))
			word = a64_jump(a64_jump_distance(word) - distance);
		else
			return false;
		memcpy(code, &word, sizeof(word));
	}
	return true;
}
