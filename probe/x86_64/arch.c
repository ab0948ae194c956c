/* Reads and changes x86-64 code in a running process. */
#include "probe/preload/arch.h"

#include "probe/core/restrictions.h"
#include "probe/preload/handler_stacks.h"
#include "shm/x86_64/stubs.h"

#define CODE_MASK ((UINT64_C(1) << 8 * X86_JUMP_SIZE) - 1)

enum {
	FUNCTION_ALIGNMENT = 16,
	X86_RETURN = 0xc3,
	X86_MOVE_TO_EAX = 0xb8,
};

/* As handler.S pushes them. */
struct saved_registers {
	long rax;
	long arguments[SYSTEM_CALL_ARGUMENTS];
	long r11, flags, return_address, rcx;
};

typedef uint32_t __attribute__((aligned(1), may_alias)) unaligned_u32;
typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned_u64;

__attribute__((visibility("hidden"))) void x86_mprotect_guard(void), x86_execve_guard(void);

const int64_t arch_jump_reach = X86_JUMP_REACH;
const uint8_t arch_jump_size = X86_JUMP_SIZE;

int arch_expect_module(uint32_t armed_flags)
{
	(void)armed_flags;
	return 0;
}

int arch_protection_of_library(uint64_t base)
{
	(void)base;
	return 0;
}

long arch_read_system_call(const void *registers, long *arguments)
{
	const struct saved_registers *saved = registers;

	for (int index = 0; index < SYSTEM_CALL_ARGUMENTS; index++)
		arguments[index] = saved->arguments[index];
	/* The kernel reads only eax. */
	return (int)saved->rax;
}

long arch_read_gate_call(const void *registers, long *arguments)
{
	const struct saved_registers *saved = registers;
	/* The number follows the address of the thread's flag, where the gate can cancel. */
	const int number = (uint64_t)saved->arguments[0] >= page_size();

	arguments[0] = saved->arguments[number + 1];
	return (int)saved->arguments[number];
}

long arch_read_result(const void *registers, long *arguments)
{
	arch_read_system_call(registers, arguments);
	return ((const struct saved_registers *)registers)->rax;
}

void arch_write_argument(void *registers, int index, long value)
{
	((struct saved_registers *)registers)->arguments[index] = value;
}

uint64_t arch_stack_pointer(const void *registers)
{
	const uint64_t origin = handler_stack_origin(registers);

	if (origin)
		return origin + sizeof(struct saved_registers) -
		       offsetof(struct saved_registers, flags);
	return (uint64_t)registers + sizeof(struct saved_registers) + X86_RED_ZONE;
}

/* rdx points at the value, which starts with the function's address. */
uint64_t arch_read_go_callee(const void *registers)
{
	return *(const uint64_t *)((const struct saved_registers *)registers)->arguments[2];
}

uint64_t arch_link_register(const void *registers)
{
	(void)registers;
	return 0;
}

bool arch_move_stub(const struct armed_site *site, uint8_t *stub, int64_t distance)
{
	return x86_move_stub(site, stub, distance);
}

code_bytes arch_read_code(const uint8_t *code)
{
	return code[0] | (uint64_t) * (const unaligned_u32 *)(code + 1) << 8;
}

static code_bytes branch(uint8_t opcode, uint64_t from, uint64_t to)
{
	return opcode | (uint64_t)(uint32_t)x86_displacement(from, to) << 8;
}

code_bytes arch_jump(uint64_t from, uint64_t to)
{
	return branch(X86_JUMP, from, to);
}

/* Other processors fetch each cache line whole, so only one may change. */
bool arch_can_swap_live(const struct code_patch *patch)
{
	const uint64_t change = patch->from ^ patch->to;
	const uint64_t in_first_line = X86_CACHE_LINE - patch->address % X86_CACHE_LINE;

	return in_first_line >= X86_JUMP_SIZE || !(change >> 8 * in_first_line) ||
	       !(change << (64 - 8 * in_first_line));
}

/* A thread would have to fetch the two lines at that very moment. */
bool arch_can_swap_cold(const struct code_patch *patch)
{
	(void)patch;
	return true;
}

/* Fetches see every store. */
void arch_publish_code(uint64_t address, uint64_t size)
{
	(void)address;
	(void)size;
}

/* Swaps the five bytes through eight, which lie in one cache line if the five do. */
bool arch_swap_code(const struct code_patch *patch)
{
	const uint64_t address = patch->address, from = patch->from, to = patch->to;
	const bool is_in_one_line = x86_is_in_one_line(address);
	const uint64_t last_word = (address | (X86_CACHE_LINE - 1)) - (sizeof(uint64_t) - 1);
	const uint64_t start = address < last_word || !is_in_one_line ? address : last_word;
	const unsigned shift = 8 * (unsigned)(address - start);
	const uint64_t change = (from ^ to) << shift;
	uint64_t seen = *(volatile unaligned_u64 *)start;

	/* The swap fails too when a neighbour's bytes change, so retry while ours are unchanged. */
	while ((seen >> shift & CODE_MASK) == from) {
		/* A lock across lines may be fatal. No signal can come between one store's bytes.
		 */
		if (!is_in_one_line) {
			*(volatile unaligned_u64 *)start = seen ^ change;
			return true;
		}
		/* Relaxed: the bytes publish no data, and the locked swap serialises the change. */
		if (__atomic_compare_exchange_n((uint64_t *)start, &seen, seen ^ change, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return true;
	}
	return false;
}

/* The first bytes of the instructions that assemblers and linkers pad with. */
static bool starts_padding(const uint8_t *code)
{
	return code[0] == 0x66 || code[0] == 0x90 || code[0] == X86_BREAKPOINT ||
	       (code[0] == 0x0f && code[1] == 0x1f);
}

/* Plans a branch over the function's first instruction, other than an endbr64. */
static bool plan_branch(const uint8_t *function, uint8_t opcode, void (*target)(void),
			struct code_patch *patch)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const uint8_t *code =
		function + (memcmp(function, endbr64, sizeof(endbr64)) ? 0 : sizeof(endbr64));
	const int64_t distance = (int64_t)((uint64_t)target - (uint64_t)code - X86_JUMP_SIZE);

	*patch = (struct code_patch){ .address = (uint64_t)code,
				      .from = arch_read_code(code),
				      .to = branch(opcode, (uint64_t)code, (uint64_t)target) };
	return (uint64_t)function % FUNCTION_ALIGNMENT == 0 && distance == (int32_t)distance;
}

/* The `ret`, and the padding up to the next aligned function, leave room for a jump. */
bool arch_plan_hook(const uint8_t *empty_function, void (*handler)(void), struct code_patch *patch)
{
	return plan_branch(empty_function, X86_JUMP, handler, patch) &&
	       (uint8_t)patch->from == X86_RETURN &&
	       starts_padding((const uint8_t *)patch->address + 1);
}

bool arch_plan_libc_guard(const uint8_t *function, long number, struct code_patch *patch)
{
	return plan_branch(function, X86_CALL,
			   number == SYS_execve ? x86_execve_guard : x86_mprotect_guard, patch) &&
	       patch->from == (X86_MOVE_TO_EAX | (uint64_t)number << 8) &&
	       !memcmp((const uint8_t *)patch->address + X86_JUMP_SIZE, "\x0f\x05",
		       2); /* syscall */
}
