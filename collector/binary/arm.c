#include "collector/binary/arm.h"

#include "formats/base/bytes.h"
#include "shm/services.h"

#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

/* A fixed executable's stubs go below it, but not where they would hide a NULL dereference. */
#define NULL_POINTER_REACH (UINT64_C(1) << 20)
/* Failing that, as far above its heap as a jump reaches, and below ASan's shadow at 2 GiB. */
#define FIXED_STUBS_END UINT64_C(0x70000000)

static bool is_program(const struct elf_file *file)
{
	uint64_t flags;

	return file->header.e_type == ET_EXEC ||
	       (elf_file_dynamic_tag(file, DT_FLAGS_1, &flags) && flags & DF_1_PIE);
}

/* Where the link goes, for `size` bytes with the stubs. It may turn out to be out of reach. */
static uint64_t place_link(const struct elf_file *file, const struct armed_layout *layout,
			   uint64_t size)
{
	const uint64_t reach = arch_of(file)->jump_reach, code_end = armed_code_end(layout);
	const uint64_t above = MIN(FIXED_STUBS_END, layout->segments[0].address + reach) - size;
	const uint64_t farthest_below = code_end - reach;
	uint64_t lowest = FIXED_STUBS_END, highest = 0;

	array_each(segment, file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		lowest = MIN(lowest, page_floor(segment->p_vaddr));
		highest = MAX(highest, page_ceiling(segment->p_vaddr + segment->p_memsz));
	}
	/* A program that reads its mappings may take the first for its own. */
	if (layout->flags & ARMED_IN_PLACE && is_program(file) && above >= highest)
		return above;
	if (file->header.e_type == ET_EXEC)
		return lowest >= NULL_POINTER_REACH + size ? lowest - size : above;
	if (code_end > reach / 2 || size > reach / 8)
		return -size >= farthest_below ? -size : above;
	/* Moving every library's stubs by one distance keeps them apart, as the libraries are. */
	if (size <= highest)
		return -(reach / 2);
	/* These would run into the next library's. Anywhere else they are unlikely to meet any. */
	return page_floor(XXH3_64bits(&size, sizeof(size)) % (reach / 4)) - reach / 8 * 3;
}

static bool is_in_reach(const struct elf_file *file, const struct armed_layout *layout)
{
	const int64_t reach = (int64_t)arch_of(file)->jump_reach;
	const int64_t start = (int64_t)layout->stubs.address;
	const int64_t end = start + (int64_t)layout->stubs.size;
	const int64_t code_start = (int64_t)layout->segments[0].address;
	const int64_t code_end = (int64_t)armed_code_end(layout);

	return code_end - start <= reach && end - code_start <= reach &&
	       (end <= code_start || start >= code_end);
}

static void add_stub(uint8_t **stubs, const struct elf_file *file, size_t number,
		     const struct stub_request *request)
{
	const struct arch *arch = arch_of(file);
	struct armed_site record = { .address = (uint32_t)request->site.address,
				     .flags = (uint8_t)request->site.flags,
				     .red_zone = request->site.red_zone };
	uint64_t available;

	memcpy(record.original, elf_file_at(file, record.address, &available), arch->jump_size);
	arch->write_stub(stubs, file, request, &record);
	((struct armed_site *)*stubs)[number] = record;
}

static uint8_t *write_stubs(const struct elf_file *file, const struct plan *plan, uint64_t link)
{
	const size_t functions = arrlenu(plan->functions);
	const size_t table_size = (functions + arrlenu(plan->guards)) * sizeof(struct armed_site);
	uint8_t *stubs = NULL;

	(void)arraddnptr(stubs, table_size);
	bytes_put(&stubs, plan->inits, arrlenu(plan->inits));
	for (size_t index = 0; index < arrlenu(plan->guards); index++)
		add_stub(&stubs, file, functions + index,
			 &(struct stub_request){ .site = plan->guards[index], .link = link });
	for (size_t index = 0; index < functions; index++) {
		struct stub_request request = { .site = plan->functions[index].site,
						.ticket = (uint32_t)index,
						.link = link };

		if (request.site.flags & SITE_SHARED_WITH_GUARD) {
			const struct site *guard =
				site_find_guard(plan->guards, request.site.address);

			request.guard_landing =
				((struct armed_site *)
					 stubs)[functions + (size_t)(guard - plan->guards)]
					.stub;
		}
		add_stub(&stubs, file, index, &request);
	}
	return stubs;
}

uint8_t *arm_file(struct elf_file *file, const struct plan *plan, struct armed_layout *layout)
{
	const uint64_t link_size = armed_link_size((uint32_t)arrlenu(plan->functions));
	uint8_t *stubs = write_stubs(file, plan, -link_size);
	const struct armed_site *sites = (const struct armed_site *)stubs;

	layout->function_count = (uint32_t)arrlenu(plan->functions);
	layout->guard_count = (uint32_t)arrlenu(plan->guards);
	layout->flags |= plan->flags | arch_of(file)->armed_flags_of(file) |
			 (elf_file_section(file, RESET_NOTE_SECTION) ? ARMED_MAY_RESET : 0);
	layout->stubs.offset = page_ceiling(file->size);
	layout->stubs.size = page_ceiling(arrlenu(stubs));
	layout->stubs.address =
		place_link(file, layout, link_size + layout->stubs.size) + link_size;
	if (!is_in_reach(file, layout)) {
		arrfree(stubs);
		return NULL;
	}
	/* Backwards, so that a function's jump replaces that of a guard at the same site. */
	for (size_t index = layout->function_count + layout->guard_count; index--;) {
		uint64_t available;

		arch_of(file)->connect_stub(stubs + sites[index].stub,
					    elf_file_at(file, sites[index].address, &available),
					    &sites[index], layout->stubs.address);
	}
	return stubs;
}
