/* Nothing is armed on AArch64. Its programs record their first calls through compiled probes. */
#include "probe/preload/arch.h"

const int64_t arch_jump_reach = 0;
const uint8_t arch_stack_register = 31, arch_return_register = 30;

/* With a reach of 0, these are never called. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

void arch_stub_handler(void)
{
	__builtin_trap();
}

long arch_read_system_call(const void *registers, long *arguments)
{
	__builtin_trap();
}

void arch_system_call_handler(void)
{
	__builtin_trap();
}

long arch_read_gate_call(const void *registers, long *arguments)
{
	__builtin_trap();
}

long arch_read_result(const void *registers, long *arguments)
{
	__builtin_trap();
}

uint64_t arch_stack_pointer(const void *registers)
{
	__builtin_trap();
}

uint32_t arch_thread_id(long number)
{
	__builtin_trap();
}

int arch_path_argument(long number)
{
	__builtin_trap();
}

bool arch_reads_link(long number)
{
	__builtin_trap();
}

bool arch_run_on_stack(struct site_table *table, uint32_t index, site_task *task, void *stack_end)
{
	__builtin_trap();
}

bool arch_move_stub(const struct armed_site *site, uint8_t *stub, int64_t distance)
{
	__builtin_trap();
}

struct stub_frame arch_stub_frame(const struct armed_site *site, uint64_t site_address,
				  const uint8_t *stub, uint8_t offset)
{
	__builtin_trap();
}

code_bytes arch_read_code(const uint8_t *code)
{
	__builtin_trap();
}

code_bytes arch_jump(uint64_t from, uint64_t to)
{
	__builtin_trap();
}

bool arch_can_swap_live(const struct code_patch *patch)
{
	__builtin_trap();
}

bool arch_swap_code(const struct code_patch *patch)
{
	__builtin_trap();
}

bool arch_plan_hook(const uint8_t *empty_function, void (*handler)(void), struct code_patch *patch)
{
	__builtin_trap();
}

bool arch_plan_mprotect_guard(const uint8_t *function, struct code_patch *patch)
{
	__builtin_trap();
}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
