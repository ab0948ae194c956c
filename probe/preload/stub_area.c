#include "probe/preload/stub_area.h"

#include "probe/preload/arch.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <sys/mman.h>

#define SEARCH_STEP (arch_jump_reach / 128)
/* A C library may have no other memory to start with. */
#define FIRST_HEAP_BYTES (1 << 20)

static bool in_reach(const struct stub_area *area, uint64_t start)
{
	return (int64_t)(area->text_end - start) < arch_jump_reach &&
	       (int64_t)(start + area->size - area->text_start) < arch_jump_reach;
}

static bool blocks_heap(const struct stub_area *area, uint64_t start)
{
	uint64_t heap_end;

	if (start < area->text_end)
		return false;
	heap_end = (uint64_t)SYS(SYS_brk, 0);
	return start < heap_end + FIRST_HEAP_BYTES && start + area->size > heap_end;
}

long stub_area_reserve_at(const struct stub_area *area, uint64_t start)
{
	if (blocks_heap(area, start))
		return -EEXIST;
	return SYS(SYS_mmap, start, area->size, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (start ? MAP_FIXED_NOREPLACE : 0),
		   -1, 0);
}

long stub_area_reserve_nearby(const struct stub_area *area)
{
	long start = stub_area_reserve_at(area, 0);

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
			start = stub_area_reserve_at(area, (uint64_t)places[side]);
			if (start >= 0)
				return start;
		}
	}
	return -ENOMEM;
}
