/*
 * The kernel records mappings for -e faults, but neither munmap nor mremap. Memory that realloc
 * moves into a gap would then count as the file that was there. So each gap that a file may leave
 * is mapped once more, without access, which the kernel does record.
 */
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/own_code.h"
#include "shm/os/page.h"

#include <dlfcn.h>
#include <sys/mman.h>

enum {
	MAX_MODULES = 256,
};

struct module_ranges {
	size_t count;
	struct {
		uint64_t start, end;
	} all[MAX_MODULES];
};

static bool wants_gaps(void)
{
	return recorder_wants(POOL_RECORD_FAULTS) && !sandbox_is_entered();
}

static long cover(uint64_t start, uint64_t size, int placement)
{
	return SYS(SYS_mmap, start, size, PROT_NONE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | placement, -1, 0);
}

/* Covers the range before unmapping it, since afterwards another thread could take it. */
EXPORTED int munmap(void *address, size_t size)
{
	own_code_expect_replacement((uint64_t)address, size);
	if (address && wants_gaps())
		cover((uint64_t)address, size, MAP_FIXED);
	return NEXT(munmap)(address, size);
}

/* With too many modules it keeps the last ones, since those came from dlopen and may go. */
static int add_range(struct dl_phdr_info *module, size_t size, void *context)
{
	struct module_ranges *ranges = context;
	uint64_t start = UINT64_MAX, end = 0;

	(void)size;
	for (const ElfW(Phdr) *segment = module->dlpi_phdr;
	     segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		start = segment->p_vaddr < start ? segment->p_vaddr : start;
		end = segment->p_vaddr + segment->p_memsz;
	}
	ranges->all[ranges->count % MAX_MODULES].start = page_floor(module->dlpi_addr + start);
	ranges->all[ranges->count++ % MAX_MODULES].end = module->dlpi_addr + end;
	return 0;
}

__attribute__((noinline)) static int close_and_cover(void *handle)
{
	struct module_ranges ranges;
	int result;

	ranges.count = 0;
	NEXT(dl_iterate_phdr)(add_range, &ranges);
	result = NEXT(dlclose)(handle);
	/* MAP_FIXED_NOREPLACE succeeds only where a module has been unloaded. */
	for (size_t index = 0; index < ranges.count && index < MAX_MODULES; index++) {
		const uint64_t size = ranges.all[index].end - ranges.all[index].start;
		const long address = cover(ranges.all[index].start, size, MAP_FIXED_NOREPLACE);

		if (address >= 0)
			SYS(SYS_munmap, address, size);
	}
	return result;
}

EXPORTED int dlclose(void *handle)
{
	/* Before glibc 2.34 it is in libdl, and a program without that has no handle to close. */
	if (!NEXT(dlclose))
		return -1;
	return wants_gaps() ? close_and_cover(handle) : NEXT(dlclose)(handle);
}
