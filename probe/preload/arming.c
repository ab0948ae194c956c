#include "probe/preload/arming.h"

#include "probe/preload/restoring.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <sys/mman.h>

#define CODE_PROTECTION (PROT_READ | PROT_EXEC)
/* Without it, a page that has once been writable would stay a mapping of its own. */
#define CODE_MAPPING (MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE)

#define SEARCH_STEP (INT64_C(16) << 20)

/* The link, and then the stubs. */
struct stub_area {
	uint64_t text_start, text_end;
	uint64_t size;
};

static bool in_reach(const struct stub_area *area, uint64_t start)
{
	return (int64_t)(area->text_end - start) < arch_jump_reach &&
	       (int64_t)(start + area->size - area->text_start) < arch_jump_reach;
}

static long reserve_at(const struct stub_area *area, uint64_t start)
{
	return SYS(SYS_mmap, start, area->size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED_NOREPLACE : 0),
		   -1, 0);
}

/* The planned place is taken, as after a huge reservation. Any gap in reach will do. */
static long reserve_nearby(const struct stub_area *area)
{
	long start = reserve_at(area, 0);

	if (start < 0 || in_reach(area, (uint64_t)start))
		return start;
	SYS(SYS_munmap, start, area->size);
	for (int64_t distance = 0; distance < arch_jump_reach; distance += SEARCH_STEP) {
		const int64_t places[] = {
			(int64_t)(area->text_start - area->size) - distance,
			(int64_t)area->text_end + distance,
		};

		for (int side = 0; side < 2; side++) {
			if (places[side] <= 0 || !in_reach(area, (uint64_t)places[side]))
				continue;
			start = reserve_at(area, (uint64_t)places[side]);
			if (start >= 0)
				return start;
		}
	}
	return -ENOMEM;
}

static long map_code(uint64_t address, const struct armed_segment *segment, int fd)
{
	const long result = SYS(SYS_mmap, address, segment->size, CODE_PROTECTION, CODE_MAPPING, fd,
				segment->offset);

	return result < 0 ? result : 0;
}

static long move_stubs(const struct site_table *table, uint64_t size, int64_t distance)
{
	long result = SYS(SYS_mprotect, table->sites, size, PROT_READ | PROT_WRITE);

	for (uint32_t index = 0; index < table->function_count + table->guard_count && !result;
	     index++) {
		const struct armed_site *site = &table->sites[index];

		if (!arch_move_stub(site, (uint8_t *)table->sites + site->stub, distance))
			result = -ENOMEM;
	}
	return result ?: SYS(SYS_mprotect, table->sites, size, CODE_PROTECTION);
}

static long protect_text(const struct armed_layout *layout, uint64_t bias, int protection)
{
	long result = 0;

	for (uint32_t index = 0; index < layout->segment_count && !result; index++)
		result = SYS(SYS_mprotect, bias + layout->segments[index].address,
			     layout->segments[index].size, protection);
	return result;
}

/* Slower than mapping the copy, because it writes to every page of text. */
static long patch_in_place(struct site_table *table, const struct armed_layout *layout)
{
	/* It stays executable throughout: under PR_SET_MDWE it could not become so again. */
	const long result = protect_text(layout, table->bias, CODE_PROTECTION | PROT_WRITE);

	table->is_in_place = true;
	for (uint32_t index = 0; index < table->function_count + table->guard_count && !result;
	     index++)
		site_arm(table, &table->sites[index]);
	protect_text(layout, table->bias, CODE_PROTECTION);
	return result;
}

/* The stubs are mapped, which has met the same limits and policies. So this will not leave a hole.
 */
static long map_text(const struct armed_layout *layout, uint64_t bias, int fd)
{
	for (uint32_t index = 0; index < layout->segment_count; index++) {
		const struct armed_segment *segment = &layout->segments[index];
		const long result = map_code(bias + segment->address, segment, fd);

		if (result)
			return result;
	}
	return 0;
}

static long connect_stubs(struct site_table *table, const struct armed_layout *layout, int fd)
{
	const int64_t moved_by =
		(int64_t)((uint64_t)table->sites - table->bias - layout->stubs.address);
	const long result = map_code((uint64_t)table->sites, &layout->stubs, fd);

	if (result)
		return result;
	if (moved_by)
		return move_stubs(table, layout->stubs.size, moved_by)
			       ?: patch_in_place(table, layout);
	if (layout->flags & ARMED_IN_PLACE || map_text(layout, table->bias, fd))
		return patch_in_place(table, layout);
	return 0;
}

enum arm_status arming_apply(struct armed_module *module, uint64_t bias, const struct reply *reply,
			     int copy_fd)
{
	const struct armed_layout *layout = &reply->layout;
	const struct armed_segment *last = &layout->segments[layout->segment_count - 1];
	const uint64_t link_size = armed_link_size(layout->function_count);
	const struct stub_area area = { .text_start = bias + layout->segments[0].address,
					.text_end = bias + last->address + last->size,
					.size = link_size + layout->stubs.size };
	long result = reserve_at(&area, bias + layout->stubs.address - link_size);
	struct site_table *table;

	if (result < 0)
		result = reserve_nearby(&area);
	if (result < 0)
		return ARM_NO_ROOM;
	table = (struct site_table *)result;
	/* A stub reads its tally before it writes it, which would be two faults for each page. */
	if (link_size > page_size())
		SYS(SYS_madvise, table, link_size, MADV_POPULATE_WRITE);
	*table = (struct site_table){ .handler = arch_stub_handler,
				      .sites = (const void *)((uint8_t *)table + link_size),
				      .bias = bias,
				      .mapped_size = area.size,
				      .function_count = layout->function_count,
				      .guard_count = layout->guard_count,
				      .first_function = reply->first_function,
				      .managed_start = UINT64_MAX };
	if (layout->flags & ARMED_HAS_UNGUARDED_CALLS)
		restoring_stop();
	if (layout->flags & ARMED_MAY_RESET)
		restoring_hold_back();
	result = connect_stubs(table, layout, copy_fd);
	if (result) {
		/* If some segment was mapped after all, its jumps need the stubs. */
		if (layout->segment_count == 1 || !table->is_in_place)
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
