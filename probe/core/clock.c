#include "probe/core/clock.h"

#include "probe/core/symbols.h"

struct probe_clock probe_clock;

void probe_clock_start(const ElfW(Ehdr) * vdso)
{
	const ElfW(Phdr) *headers =
		vdso ? (const void *)((const char *)vdso + vdso->e_phoff) : NULL;

	for (int index = 0; headers && index < vdso->e_phnum; index++) {
		const uint64_t dynamic = (uint64_t)vdso + headers[index].p_offset;

		if (headers[index].p_type == PT_DYNAMIC)
			probe_clock.read = symbol_find_in(dynamic - headers[index].p_vaddr,
							  (const void *)dynamic, SYS_VDSO_CLOCK);
	}
}

void probe_clock_avoid_vdso(void)
{
	probe_clock.read = NULL;
}

bool probe_clock_align(const struct clock_frame *collector, uint64_t *time_ns)
{
	const uint64_t origin_ns = collector->origin_ns ? clock_origin(probe_clock.read) : 0;
	int64_t offset_ns = collector->offset_ns;
	uint64_t shift_ns;
	bool is_known;

	if (origin_ns == probe_clock.origin_ns)
		return true;
	/* Another origin may also mean that the wall clock was set, so only /proc can tell. */
	is_known = origin_ns == collector->origin_ns || clock_offset_read(0, &offset_ns);
	shift_ns = (uint64_t)collector->offset_ns - (uint64_t)offset_ns;
	*time_ns += shift_ns - probe_clock.shift_ns;
	probe_clock.shift_ns = shift_ns;
	probe_clock.origin_ns = is_known ? origin_ns : 0;
	return is_known;
}

uint64_t probe_clock_before_move(void)
{
	return clock_origin(probe_clock.read);
}

/* It needs no /proc, which the mount namespace of a container may have taken away by now. */
void probe_clock_after_move(uint64_t earlier_origin_ns)
{
	const uint64_t origin_ns = clock_origin(probe_clock.read);

	/* The kernel moves only a process without other threads, so no store here can race. */
	if (origin_ns == earlier_origin_ns)
		return;
	probe_clock.shift_ns += origin_ns - earlier_origin_ns;
	probe_clock.origin_ns = probe_clock.origin_ns ? origin_ns : 0;
}
