/*
 * The readers of untrusted bytes, as libFuzzer and the seeded tests drive them. Each aborts
 * if a promise is broken, and returns whether the input was accepted.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes become events with valid checks, and are then partly scribbled over. */
bool exercise_ring(const uint8_t *bytes, size_t size);
bool exercise_elf(const uint8_t *bytes, size_t size);
/* The chunks get valid checksums first, or no change would get past those. */
bool exercise_trace(const uint8_t *bytes, size_t size);
/* Any of LLVM's formats. What is accepted must read back from both of the written ones. */
bool exercise_llvm(const uint8_t *bytes, size_t size);
/* A prefetch list. Its entries must be within their files, and the same after a seek. */
bool exercise_list(const uint8_t *bytes, size_t size);
