#include "probe/preload/patching.h"

#include "probe/preload/code_writing.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Code that is open for writing: its pages are writable, or else `fd` is /proc/self/mem. */
struct open_code {
	const struct armed_segment *segments;
	uint32_t count;
	uint64_t bias;
	int protection;
	long fd;
};

static long protect(const struct open_code *code, int protection)
{
	long result = 0;

	for (uint32_t index = 0; index < code->count && !result; index++)
		result = SYS(SYS_mprotect, code->bias + code->segments[index].address,
			     code->segments[index].size, protection);
	return result;
}

static void close_code(const struct open_code *code)
{
	protect(code, code->protection);
	sys_close(code->fd);
}

/* Close it whatever the result. */
static long open_code(struct open_code *code)
{
	/* It stays executable throughout: under PR_SET_MDWE it could not become so again. */
	const long result = protect(code, code->protection | PROT_WRITE);

	code->fd = result ? code_open_proc() : -1;
	return code->fd < 0 ? result : 0;
}

static long write_code(const struct open_code *code, uint64_t address, const void *bytes,
		       size_t size)
{
	if (code->fd >= 0)
		return SYS(SYS_pwrite64, code->fd, bytes, size, address) == (long)size ? 0
										       : -EACCES;
	memcpy((void *)address, bytes, size);
	arch_publish_code(address, size);
	return 0;
}

static const struct armed_site *end_of_sites(const struct site_table *table)
{
	return table->sites + table->function_count + table->guard_count;
}

long patching_move_stubs(const struct site_table *table, const struct armed_layout *layout,
			 int64_t distance)
{
	struct open_code code = { &layout->stubs, 1, table->bias + (uint64_t)distance,
				  table_protection(table), -1 };
	long result = open_code(&code);

	for (const struct armed_site *site = table->sites; site < end_of_sites(table) && !result;
	     site++) {
		const uint64_t address = (uint64_t)table->sites + site->stub;
		uint8_t stub[UINT8_MAX];

		memcpy(stub, (const void *)address, site->stub_size);
		result = arch_move_stub(site, stub, distance)
				 ? write_code(&code, address, stub, site->stub_size)
				 : -ENOMEM;
	}
	close_code(&code);
	return result;
}

long patching_write_jumps(struct site_table *table, const struct armed_layout *layout)
{
	struct open_code code = { layout->segments, layout->segment_count, table->bias,
				  table_protection(table), -1 };
	long result = open_code(&code);

	for (const struct armed_site *site = table->sites; site < end_of_sites(table) && !result;
	     site++) {
		const uint64_t address = site_address(table, site);
		const code_bytes jump = site_jump(table, site);

		/* A guard's site may have a function's jump by now. */
		if (arch_read_code((const uint8_t *)address) != arch_read_code(site->original))
			continue;
		result = write_code(&code, address, &jump, arch_jump_size);
		table->is_in_place |= !result;
	}
	close_code(&code);
	return result;
}
