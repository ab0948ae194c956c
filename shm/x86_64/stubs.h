/*
 * The code of an armed copy on x86-64. Only the x86_64 folders of the two sides include this.
 *
 * A stub changes no flag and no register, so a site may lie anywhere in a function. That is why it
 * counts with `lea` and branches with `jrcxz`. The lines with a * are only for a red zone in use,
 * and those with a + only for SITE_MAY_FAULT.
 *
 *   slow:       mov    $ticket, %ecx
 *               call   *handler(%rip)      it leaves rcx as 0 if the site is restored
 *             + jrcxz  again
 *               jmp    resume
 *   again:    + pop    %rcx
 *            +* lea    red_zone(%rsp), %rsp
 *             + jmp    site
 *   landing:  * lea    -red_zone(%rsp), %rsp
 *               push   %rcx
 *               movzbl state(%rip), %ecx
 *               jrcxz  slow                TALLY_UNCALLED
 *               lea    -1(%rcx), %ecx
 *               jrcxz  resume              TALLY_PARKED
 *               movzbl calls_left(%rip), %ecx
 *               lea    -1(%rcx), %ecx
 *               mov    %cl, calls_left(%rip)
 *               jrcxz  slow
 *   resume:     pop    %rcx
 *             * lea    red_zone(%rsp), %rsp
 *   displaced:  the instructions, each at its own distance from the first
 *               jmp    site + their size
 *               jmp    target              one for each short branch among them
 *
 * A displaced call comes last. It pushes its original return address, which is what unwinders and
 * the callee must see:
 *
 *               push   %rax
 *               push   %rax
 *               lea    site + their size(%rip), %rax
 *               mov    %rax, 8(%rsp)
 *               pop    %rax
 *               jmp    callee
 *
 * A guard's stub has the displaced instructions first, since they set up the system call:
 *
 *   landing:    the instructions
 *               lea    -128(%rsp), %rsp
 *               push   %rcx
 *               mov    $TICKET_GUARD, %ecx
 *               call   *handler(%rip)
 *               pop    %rcx
 *               lea    128(%rsp), %rsp
 *               jmp    the system call
 *
 * If they have short branches, the jumps for those follow them, and a short jump leads past these.
 * The stub after a system call has the same six lines first, and then the displaced instructions.
 */
#pragma once

#include "shm/armed_copy.h"

#include <string.h>

enum {
	X86_JUMP_SIZE = 5,
	X86_SYSTEM_CALL_SIZE = 2,
	X86_JUMP = 0xe9,
	X86_CALL = 0xe8,
	X86_BREAKPOINT = 0xcc,
	X86_RED_ZONE = 128,
	/* A compare-and-swap is atomic to other processors' fetches only within one line. */
	X86_CACHE_LINE = 64,
};

#define X86_JUMP_REACH (INT64_C(1) << 31)

/* The displacement of a five-byte jump or call at `from`. */
static inline int32_t x86_displacement(uint64_t from, uint64_t to)
{
	return (int32_t)(to - (from + X86_JUMP_SIZE));
}

static inline bool x86_is_in_one_line(uint64_t site)
{
	return site % X86_CACHE_LINE + X86_JUMP_SIZE <= X86_CACHE_LINE;
}

/* Mends a stub that lies `distance` bytes from where it was written for. False if out of reach. */
static inline bool x86_move_stub(const struct armed_site *site, uint8_t *stub, int64_t distance)
{
	for (int index = 0; index < ARMED_MAX_REFERENCES && site->references[index]; index++) {
		int32_t field;

		memcpy(&field, stub + site->references[index], sizeof(field));
		if (__builtin_sub_overflow(field, distance, &field))
			return false;
		memcpy(stub + site->references[index], &field, sizeof(field));
	}
	return true;
}
