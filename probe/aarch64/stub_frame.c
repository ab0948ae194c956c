/* Reads a place in a stub as shm/aarch64/stubs.h lays it out. */
#include "probe/preload/arch.h"
#include "shm/aarch64/stubs.h"

/* x30 may still hold the function's own return address, so libgcc has this column for signals. */
const uint8_t arch_stack_register = A64_STACK_POINTER, arch_return_register = 96;

enum {
	/* At the end of a guard's stub: from after the stp, up to the jump to the system call. */
	GUARD_FRAME_BYTES = 7 * A64_INSTRUCTION_SIZE,
};

static bool jumps_into_module(const struct armed_site *site, const uint8_t *stub, int place)
{
	for (int index = 0; index < ARMED_MAX_REFERENCES; index++)
		if (site->references[index] == place + A64_INSTRUCTION_SIZE)
			return a64_is_jump(a64_read(stub + place));
	return false;
}

struct stub_frame arch_stub_frame(const struct armed_site *site, uint64_t site_address,
				  const uint8_t *stub, uint8_t offset)
{
	const int place = offset - offset % A64_INSTRUCTION_SIZE;
	const bool is_past = place > site->displaced && !site->displaced_call;
	struct stub_frame frame = { .address =
					    site_address + (is_past ? A64_INSTRUCTION_SIZE : 0) };

	/* It is as good as taken. */
	if (jumps_into_module(site, stub, place)) {
		frame.address = (uint64_t)stub +
				(uint64_t)(place + a64_jump_distance(a64_read(stub + place)));
	} else if ((place > 0 && place < site->displaced) ||
		   (site->flags & SITE_IS_GUARD && place >= site->stub_size - GUARD_FRAME_BYTES)) {
		frame.stack_used = site->flags & (SITE_IS_GUARD | SITE_AFTER_SYSTEM_CALL)
					   ? A64_SHOWING_FRAME_SIZE
					   : A64_COUNTING_FRAME_SIZE;
		frame.saved_register = A64_LINK_REGISTER;
		frame.saved_place = A64_STUB_LINK_REGISTER_PLACE;
	}
	return frame;
}
