/* What the C and the assembly of this folder share. */
#pragma once

/* The bits of a64_vector_kinds. */
#define A64_HAS_SVE_BIT 0
#define A64_HAS_SME_BIT 1

/* Two for each C library that is loaded, which glibc limits to so many namespaces. */
#define A64_LIBC_GUARD_COUNT 32
#define A64_LIBC_GUARD_SIZE 8

#ifndef __ASSEMBLER__

#include <stdint.h>

#pragma GCC visibility push(hidden)

/* Stays 0 until a module has code that uses them. */
extern _Atomic uint8_t a64_vector_kinds;

/* Learns where the C library keeps each thread's id. */
void a64_find_thread_ids(void);

void a64_libc_guards(void);
/* Where each goes on. */
extern _Atomic uint64_t a64_libc_guard_returns[A64_LIBC_GUARD_COUNT];

#pragma GCC visibility pop

#endif
