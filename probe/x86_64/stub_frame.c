/* Reads a place in a stub as shm/x86_64/stubs.h lays it out. */
#include "probe/preload/arch.h"
#include "shm/x86_64/stubs.h"

enum {
	WORD = 8,
	/* Sizes of instructions. */
	PUSH = 1,
	POP = 1,
	SKIP_RED_ZONE = 5,
	REGAIN_RED_ZONE = 8,
	CALL_HANDLER = 11,
	WRITE_RETURN_ADDRESS = 12,
};

const uint8_t arch_stack_register = 7, arch_return_register = 16;

/* A stretch in which rcx is saved, with the instructions that save it and take it back. */
struct saving {
	int start, end;
};

static uint8_t stack_used_in(struct saving saving, int offset, uint8_t zone)
{
	const int push = saving.start + (zone ? SKIP_RED_ZONE : 0);
	const int pop = saving.end - POP - (zone ? REGAIN_RED_ZONE : 0);

	if (offset <= saving.start || offset >= saving.end)
		return 0;
	return offset > push && offset <= pop ? zone + WORD : zone;
}

static uint8_t stack_used_by_call(int offset)
{
	const int last_pop = 2 * PUSH + WRITE_RETURN_ADDRESS;

	return offset == 0 ? 0 : offset == PUSH || offset > last_pop ? WORD : 2 * WORD;
}

static uint64_t target_of(const uint8_t *jump)
{
	return (uint64_t)jump + X86_JUMP_SIZE + (uint64_t)(int32_t)(arch_read_code(jump) >> 8);
}

struct stub_frame arch_stub_frame(const struct armed_site *site, uint64_t site_address,
				  const uint8_t *stub, uint8_t offset)
{
	const int call = site->displaced_call, into_call = offset - call;
	const int guard_end = site->stub_size - X86_JUMP_SIZE;
	const int guard = guard_end - (SKIP_RED_ZONE + PUSH + CALL_HANDLER + POP + REGAIN_RED_ZONE);

	if (offset < site->displaced) {
		/* What lies before the landing is entered with rcx saved. Only `again` takes it
		 * back. */
		const int again_end =
			site->flags & SITE_MAY_FAULT ? site->landing - X86_JUMP_SIZE : 255;
		const struct saving saving =
			offset < site->landing ? (struct saving){ -WORD, again_end }
					       : (struct saving){ site->landing, site->displaced };

		return (struct stub_frame){ .address = site_address,
					    .stack_used =
						    stack_used_in(saving, offset, site->red_zone) };
	}
	if (site->flags & SITE_IS_GUARD && offset >= guard)
		return (struct stub_frame){ .address = target_of(stub + guard_end),
					    .stack_used = stack_used_in(
						    (struct saving){ guard, guard_end }, offset,
						    site->red_zone) };
	if (call && into_call >= 0 && into_call <= 2 * PUSH + WRITE_RETURN_ADDRESS + POP)
		return (struct stub_frame){ .address = site_address +
						       (uint64_t)(call - site->displaced),
					    .stack_used = stack_used_by_call(into_call) };
	/* A jump into the module is as good as taken. */
	if (stub[offset] == X86_JUMP && !(site->flags & SITE_SHARED_WITH_GUARD))
		return (struct stub_frame){ .address = target_of(stub + offset) };
	return (struct stub_frame){ .address = site_address + offset - site->displaced };
}
