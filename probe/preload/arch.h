/*
 * What the preloaded probe needs of the processor. The Makefile links probe/ARCH, which defines all
 * of this, and `vfork` in assembly (see wrap_clone.c). System calls are in shm/os/arch.h.
 */
#pragma once

#include "shm/armed_copy.h"

#pragma GCC visibility push(hidden)

/* How far stubs may lie from their code, and the bytes that a jump covers. */
extern const int64_t arch_jump_reach;
extern const uint8_t arch_jump_size;

/* Before a module is armed. Returns what its code has besides PROT_READ and PROT_EXEC. */
int arch_expect_module(uint32_t armed_flags);
/* The same, for a library whose ELF header lies at `base`. */
int arch_protection_of_library(uint64_t base);

/* What stubs call. It saves the registers around a call of entry_handle. */
void arch_stub_handler(void);
/* Takes a guarded call's arguments from those registers, and returns its number. */
long arch_read_system_call(const void *registers, long *arguments);

/* The same around system_call_handle, and what that needs. */
void arch_system_call_handler(void);
/* As arch_read_system_call, before a call of the gate. It takes only the first argument. */
long arch_read_gate_call(const void *registers, long *arguments);
/* After a call, its arguments are still in their registers, but perhaps for the first. */
long arch_read_result(const void *registers, long *arguments);
/* The program goes on with this in the argument's register. It is never the first. */
void arch_write_argument(void *registers, int index, long value);
uint64_t arch_stack_pointer(const void *registers);
/* 0 on a processor without one. */
uint64_t arch_link_register(const void *registers);
/* The C library's record of it, or 0 if that cannot be read before this call. */
uint32_t arch_thread_id(long number);

/* The two handlers for Go's code. They move to one of handler_stacks.h. */
void arch_go_handler(void);
void arch_go_system_call_handler(void);
/* The function that Go is about to call through a function value. */
uint64_t arch_read_go_callee(const void *registers);

struct site_table;
typedef bool site_task(struct site_table *table, uint32_t index);

/* Signals must be blocked. */
bool arch_run_on_stack(struct site_table *table, uint32_t index, site_task *task, void *stack_end);

/* The same code, which only passes its first two arguments on, for any other task. */
void arch_call_on_stack(void *context, uint32_t unused, void (*task)(void *context),
			void *stack_end) __asm__("arch_run_on_stack");

/* Mends a stub that is mapped `distance` bytes from its planned place. False if out of reach. */
bool arch_move_stub(const struct armed_site *site, uint8_t *stub, int64_t distance);

/* Where the program would be in a plain run, when it is at some byte of a stub. */
struct stub_frame {
	uint64_t address;
	uint8_t stack_used; /* the stub has lowered the stack pointer by this much */
	/* DWARF's number of one that unwinders need, or 0, and its distance from the stack pointer.
	 */
	uint8_t saved_register, saved_place;
};

/* `offset` is that of an instruction, or lies within the call of the handler. */
struct stub_frame arch_stub_frame(const struct armed_site *site, uint64_t site_address,
				  const uint8_t *stub, uint8_t offset);

/* DWARF's numbers. */
extern const uint8_t arch_stack_register, arch_return_register;

/* The bytes that a jump covers, as a little-endian number. */
typedef uint64_t code_bytes;

code_bytes arch_read_code(const uint8_t *code);
code_bytes arch_jump(uint64_t from, uint64_t to);

struct code_patch {
	uint64_t address;
	code_bytes from, to;
	int extra_protection; /* as from arch_expect_module */
};

/* Whether other threads may be running the code while it is swapped. */
bool arch_can_swap_live(const struct code_patch *patch);
/* The same, for code that they seldom run. */
bool arch_can_swap_cold(const struct code_patch *patch);
/* The pages are writable. It changes nothing, and says so, unless the code is `from`. */
bool arch_swap_code(const struct code_patch *patch);
/* Follows any other store to code. */
void arch_publish_code(uint64_t address, uint64_t size);

/* Plans a jump to `handler`. False if the function is not empty, or the jump does not fit. */
bool arch_plan_hook(const uint8_t *empty_function, void (*handler)(void), struct code_patch *patch);
/* Plans a guard in the C library's mprotect or execve. False if that does not start as expected. */
bool arch_plan_libc_guard(const uint8_t *function, long number, struct code_patch *patch);

#pragma GCC visibility pop
