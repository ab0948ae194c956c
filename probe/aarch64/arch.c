/* Reads and changes AArch64 code in a running process. */
#include "probe/preload/arch.h"

#include "probe/aarch64/a64.h"
#include "probe/core/restrictions.h"
#include "probe/preload/handler_stacks.h"
#include "probe/preload/stub_area.h"
#include "shm/aarch64/stubs.h"
#include "shm/os/sys.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* As handler.S stores them. */
struct saved_registers {
	long x[16];
	long x17, x18, flags, go_closure, frame_pointer, return_address;
};

const int64_t arch_jump_reach = A64_JUMP_REACH;
const uint8_t arch_jump_size = A64_INSTRUCTION_SIZE;

_Atomic uint64_t a64_libc_guard_returns[A64_LIBC_GUARD_COUNT];

long arch_read_system_call(const void *registers, long *arguments)
{
	const struct saved_registers *saved = registers;

	for (int index = 0; index < SYSTEM_CALL_ARGUMENTS; index++)
		arguments[index] = saved->x[index];
	/* The kernel reads only w8. */
	return (int)saved->x[A64_CALL_NUMBER_REGISTER];
}

long arch_read_gate_call(const void *registers, long *arguments)
{
	const struct saved_registers *saved = registers;

	for (int index = 0; index < SYSTEM_CALL_ARGUMENTS; index++)
		arguments[index] = saved->x[index + 2];
	return (int)saved->x[1];
}

long arch_read_result(const void *registers, long *arguments)
{
	arch_read_system_call(registers, arguments);
	return arguments[0];
}

void arch_write_argument(void *registers, int index, long value)
{
	((struct saved_registers *)registers)->x[index] = value;
}

uint64_t arch_read_go_callee(const void *registers)
{
	return *(const uint64_t *)((const struct saved_registers *)registers)->go_closure;
}

static uint64_t stub_frame_of(const void *registers)
{
	return handler_stack_origin(registers)
		       ?: (uint64_t)registers + sizeof(struct saved_registers);
}

uint64_t arch_stack_pointer(const void *registers)
{
	return stub_frame_of(registers) + A64_SHOWING_FRAME_SIZE;
}

uint64_t arch_link_register(const void *registers)
{
	return *(const uint64_t *)(stub_frame_of(registers) + A64_STUB_LINK_REGISTER_PLACE);
}

bool arch_move_stub(const struct armed_site *site, uint8_t *stub, int64_t distance)
{
	return a64_move_stub(site, stub, distance);
}

code_bytes arch_read_code(const uint8_t *code)
{
	return a64_read(code);
}

code_bytes arch_jump(uint64_t from, uint64_t to)
{
	return a64_jump((int64_t)(to - from));
}

/* The smallest line of either cache. Some kernels emulate this register, so it is read once. */
static uint64_t cache_line_size(void)
{
	static uint32_t known;
	/* Relaxed: threads that race here all store the same. */
	uint32_t size = __atomic_load_n(&known, __ATOMIC_RELAXED);
	uint64_t type;

	if (size)
		return size;
	__asm__("mrs %0, ctr_el0" : "=r"(type));
	size = 4U << a64_field((uint32_t)type, 0, 4);
	if (size > 4U << a64_field((uint32_t)type, 16, 4))
		size = 4U << a64_field((uint32_t)type, 16, 4);
	__atomic_store_n(&known, size, __ATOMIC_RELAXED);
	return size;
}

/*
 * Instructions are not fetched through the data cache. So each line is written out to where the two
 * caches meet, and once that is complete every processor drops it from its instruction cache. The
 * isb discards what this one has fetched ahead.
 */
void arch_publish_code(uint64_t address, uint64_t size)
{
	const uint64_t line = cache_line_size();

	for (uint64_t at = address & -line; at < address + size; at += line)
		__asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0" : : "r"(at) : "memory");
	__asm__ volatile("dsb ish; isb" : : : "memory");
}

static bool may_change_live(uint32_t word)
{
	return a64_is_jump(word) || a64_is_call(word) || word == A64_NOP || word == A64_SYSTEM_CALL;
}

/* Only between a few instructions is another processor sure to run either the old or the new. */
bool arch_can_swap_live(const struct code_patch *patch)
{
	return may_change_live((uint32_t)patch->from) && may_change_live((uint32_t)patch->to);
}

bool arch_can_swap_cold(const struct code_patch *patch)
{
	return arch_can_swap_live(patch);
}

bool arch_swap_code(const struct code_patch *patch)
{
	/* Relaxed: the word publishes no data, and the barriers that follow order the fetches. */
	if (!__atomic_compare_exchange_n((uint32_t *)patch->address,
					 &(uint32_t){ (uint32_t)patch->from }, (uint32_t)patch->to,
					 false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return false;
	arch_publish_code(patch->address, A64_INSTRUCTION_SIZE);
	return true;
}

/* Built without BTI, glibc's assembly has a no-op in the pad's place. */
static const uint8_t *past_landing_pad(const uint8_t *function)
{
	const uint32_t first = a64_read(function);

	return function + (first == A64_BTI_C || first == A64_NOP ? A64_INSTRUCTION_SIZE : 0);
}

/* Large libraries may lie between glibc and the probe. This leads on from a page nearby, or is 0.
 */
static uint64_t make_veneer(uint64_t code, uint64_t target)
{
	const struct veneer {
		uint32_t load, jump;
		uint64_t target;
	} veneer = { 0x58000050 /* ldr x16, target */, 0xd61f0200 /* br x16 */, target };
	const struct stub_area area = { page_floor(code), page_ceiling(code + 1), page_size() };
	const long start = stub_area_reserve_nearby(&area);

	if (start < 0)
		return 0;
	*(struct veneer *)start = veneer;
	arch_publish_code((uint64_t)start, sizeof(veneer));
	if (!SYS(SYS_mprotect, start, area.size, PROT_READ | PROT_EXEC))
		return (uint64_t)start;
	SYS(SYS_munmap, start, area.size);
	return 0;
}

/* x16 must be free at `code`. */
static bool plan_jump(const uint8_t *code, uint64_t target, struct code_patch *patch)
{
	if (!a64_jump_reaches((int64_t)(target - (uint64_t)code)))
		target = make_veneer((uint64_t)code, target);
	*patch = (struct code_patch){ .address = (uint64_t)code,
				      .from = arch_read_code(code),
				      .to = arch_jump((uint64_t)code, target) };
	return target;
}

bool arch_plan_hook(const uint8_t *empty_function, void (*handler)(void), struct code_patch *patch)
{
	const uint8_t *code = past_landing_pad(empty_function);

	return a64_read(code) == A64_RETURN && plan_jump(code, (uint64_t)handler, patch);
}

/* The jump takes the place of the system call, as that may change while other threads run. */
bool arch_plan_libc_guard(const uint8_t *function, long number, struct code_patch *patch)
{
	const uint8_t *move = past_landing_pad(function), *call = move + A64_INSTRUCTION_SIZE;
	const uint64_t after = (uint64_t)call + A64_INSTRUCTION_SIZE;

	if (!a64_is_move(a64_read(move)) ||
	    (uint16_t)a64_read(move) != (number << 5 | A64_CALL_NUMBER_REGISTER) ||
	    a64_read(call) != A64_SYSTEM_CALL)
		return false;
	for (uint64_t slot = 0; slot < A64_LIBC_GUARD_COUNT; slot++) {
		uint64_t seen = 0;

		/* Sequentially consistent, and so before the jump is written. */
		if (atomic_compare_exchange_strong(&a64_libc_guard_returns[slot], &seen, after) ||
		    seen == after)
			return plan_jump(call,
					 (uint64_t)a64_libc_guards + slot * A64_LIBC_GUARD_SIZE,
					 patch);
	}
	return false;
}
