#include "probe/preload/arming.h"

#include "probe/preload/go.h"
#include "probe/preload/hooks.h"
#include "probe/preload/own_calls.h"
#include "probe/preload/patching.h"
#include "probe/preload/restoring.h"
#include "probe/preload/stub_area.h"
#include "probe/preload/target.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <sys/mman.h>

/* Without it, a page that has once been writable would stay a mapping of its own. */
#define CODE_MAPPING (MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE)

/* Less code cannot fall into enough pieces to be worth a fault. */
#define LARGE_SEGMENT (1 << 20)

static long map_code(const struct site_table *table, uint64_t address,
		     const struct armed_segment *segment, int fd)
{
	const long result = SYS(SYS_mmap, address, segment->size, table_protection(table),
				CODE_MAPPING, fd, segment->offset);

	return result < 0 ? result : 0;
}

/*
 * On Linux 6.1, a page that was written apart from a mapping rejoins it only if the mapping had
 * a private page before. Otherwise restores could use up the process's count of mappings.
 */
static void keep_in_one_piece(uint64_t address, uint64_t size, int protection)
{
	if (size < LARGE_SEGMENT || !restoring_is_possible() ||
	    SYS(SYS_mprotect, address, size, protection | PROT_WRITE))
		return;
	SYS(SYS_madvise, address, 1, MADV_POPULATE_WRITE);
	SYS(SYS_mprotect, address, size, protection);
}

/*
 * Returns how many it has mapped. The stubs have met the same limits and policies, so a failure is
 * unlikely, and will not leave a hole.
 */
static uint32_t map_text(const struct site_table *table, const struct armed_layout *layout, int fd)
{
	uint32_t count = 0;

	for (; count < layout->segment_count; count++) {
		const struct armed_segment *segment = &layout->segments[count];

		if (map_code(table, table->bias + segment->address, segment, fd))
			break;
		if (layout->function_count)
			keep_in_one_piece(table->bias + segment->address, segment->size,
					  table_protection(table));
	}
	return count;
}

/* Once the code has a jump, its stubs must stay, whatever else fails. */
static long connect_stubs(struct site_table *table, const struct armed_layout *layout, int fd,
			  bool *has_jumps)
{
	const int64_t moved_by =
		(int64_t)((uint64_t)table->sites - table->bias - layout->stubs.address);
	long result = map_code(table, (uint64_t)table->sites, &layout->stubs, fd);
	uint32_t mapped = 0;

	if (!result && moved_by)
		result = patching_move_stubs(table, layout, moved_by);
	if (result)
		return result;
	if (!moved_by && !(layout->flags & ARMED_IN_PLACE))
		mapped = map_text(table, layout, fd);
	if (mapped < layout->segment_count)
		result = patching_write_jumps(table, layout);
	*has_jumps = mapped || table->is_in_place;
	return result;
}

enum arm_status arming_apply(struct armed_module *module, uint64_t bias, const struct reply *reply,
			     int copy_fd)
{
	const struct armed_layout *layout = &reply->layout;
	const uint64_t link_size = armed_link_size(layout->function_count);
	const struct stub_area area = { .text_start = bias + layout->segments[0].address,
					.text_end = bias + armed_code_end(layout),
					.size = link_size + layout->stubs.size };
	struct site_table *table;
	bool has_jumps = false;
	enum arm_status status;
	long result;

	if (layout->flags & ARMED_HAS_OWN_CALLS && !own_calls_prepare())
		return ARM_NO_ROOM;
	if (layout->flags & ARMED_HAS_GO && (status = go_prepare(layout)))
		return status;
	result = stub_area_reserve_at(&area, bias + layout->stubs.address - link_size);
	if (result < 0)
		result = stub_area_reserve_nearby(&area);
	if (result < 0)
		return ARM_NO_ROOM;
	table = (struct site_table *)result;
	/* A stub reads its tally before it writes it, which would be two faults for each page. */
	if (link_size > page_size())
		SYS(SYS_madvise, table, link_size, MADV_POPULATE_WRITE);
	*table = (struct site_table){ .handler = arch_stub_handler,
				      .system_call_handler = arch_system_call_handler,
				      .go_handler = arch_go_handler,
				      .go_system_call_handler = arch_go_system_call_handler,
				      .sites = (const void *)((uint8_t *)table + link_size),
				      .bias = bias,
				      .mapped_size = area.size,
				      .function_count = layout->function_count,
				      .guard_count = layout->guard_count,
				      .first_function = reply->first_function,
				      .managed_start = UINT64_MAX };
	table->extra_protection = (uint8_t)arch_expect_module(layout->flags);
	table->is_for_system_calls = layout->flags & ARMED_FOR_SYSTEM_CALLS;
	table->has_own_calls = layout->flags & ARMED_HAS_OWN_CALLS;
	if (layout->flags & ARMED_HAS_UNGUARDED_CALLS)
		restoring_stop();
	if (layout->flags & ARMED_MISSES_OWN_CALLS)
		target_expect_thread();
	if (layout->flags & ARMED_NAMES_MPROTECT)
		hook_first_libc(SYS_mprotect);
	if (layout->flags & ARMED_MAY_RESET)
		restoring_hold_back();
	result = connect_stubs(table, layout, copy_fd, &has_jumps);
	if (result) {
		if (!has_jumps)
			arming_release(table);
		return result == -EACCES || result == -EPERM ? ARM_NOT_PERMITTED : ARM_NO_ROOM;
	}
	module->text_start = area.text_start;
	module->text_end = area.text_end;
	module->table = table;
	return ARM_DONE;
}

void arming_release(struct site_table *table)
{
	SYS(SYS_munmap, table, table->mapped_size);
}
