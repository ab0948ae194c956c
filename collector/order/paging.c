#include "collector/order/paging.h"

#include "collector/order/footprints.h"

enum {
	BLOCK_PAGES = 16,
	/* Bounds the memory, whatever addresses and sizes a file claims: 4 GiB of code. */
	MAX_PAGES = 1 << 20,
};

/*
 * `touched` is by page, and `mapped` by block. An entry is set if it has the number of the
 * present start-up, so they need no clearing between start-ups.
 */
struct memory {
	uint32_t *touched, *mapped;
	uint32_t start_up;
	struct file_reads reads;
	struct paging_cost cost;
};

static void touch(struct memory *memory, uint32_t page)
{
	if (memory->touched[page] == memory->start_up)
		return;
	memory->touched[page] = memory->start_up;
	memory->cost.pages++;
	memory->cost.blocks += memory->mapped[page / BLOCK_PAGES] != memory->start_up;
	memory->mapped[page / BLOCK_PAGES] = memory->start_up;
	file_reads_touch(&memory->reads, page);
	memory->cost.reads = memory->reads.major_faults;
}

static void add_share(struct paging_cost *mean, struct paging_cost cost, double share)
{
	mean->pages += share * cost.pages;
	mean->blocks += share * cost.blocks;
	mean->reads += share * cost.reads;
}

static double total_weight(const struct start_up *start_ups, size_t count)
{
	double total = 0;

	for (size_t index = 0; index < count; index++)
		total += start_up_weight(&start_ups[index]);
	return total;
}

struct paging_cost paging_cost(const struct program *program, const uint64_t *addresses,
			       const struct start_up *start_ups, size_t count,
			       struct read_ahead read_ahead)
{
	const double total = total_weight(start_ups, count);
	struct memory memory = {
		.touched = memory_zeroed(MAX_PAGES, sizeof(uint32_t)),
		.mapped = memory_zeroed(MAX_PAGES / BLOCK_PAGES, sizeof(uint32_t)),
	};
	struct paging_cost mean = { 0 };

	file_reads_init(&memory.reads, MAX_PAGES);
	for (size_t index = 0; index < count; index++) {
		file_reads_restart(&memory.reads, read_ahead);
		memory.start_up++;
		memory.cost = (struct paging_cost){ 0 };
		array_each(number, start_ups[index].functions) {
			const struct program_function *function = &program->functions[*number];
			const uint64_t start = addresses ? addresses[*number] : function->address;
			const uint64_t more =
				(start % PAGE_BYTES + (function->size ?: 1) - 1) / PAGE_BYTES;

			for (uint64_t page = 0; page <= more; page++)
				touch(&memory, (start / PAGE_BYTES + page) % MAX_PAGES);
		}
		add_share(&mean, memory.cost, start_up_weight(&start_ups[index]) / total);
	}
	free(memory.touched);
	file_reads_free(&memory.reads);
	free(memory.mapped);
	return mean;
}

static double units_for(uint64_t bytes, uint64_t unit)
{
	const uint64_t units = (bytes + unit - 1) / unit;

	return (double)units;
}

struct paging_cost paging_floor(const struct program *program, const struct start_up *start_ups,
				size_t count, struct read_ahead read_ahead)
{
	const double total = total_weight(start_ups, count);
	struct paging_cost mean = { 0 };

	for (size_t index = 0; index < count; index++) {
		uint64_t bytes = 0;

		array_each(number, start_ups[index].functions)
			bytes += program->functions[*number].size;
		add_share(&mean,
			  (struct paging_cost){
				  units_for(bytes, PAGE_BYTES),
				  units_for(bytes, PAGE_BYTES * BLOCK_PAGES),
				  units_for(bytes,
					    (uint64_t)PAGE_BYTES * read_ahead_window(read_ahead)) },
			  start_up_weight(&start_ups[index]) / total);
	}
	return mean;
}

struct cost_comparison paging_compare(const struct program *program, const uint64_t *addresses,
				      const struct start_up *start_ups, size_t count,
				      struct read_ahead read_ahead)
{
	return (struct cost_comparison){
		.before = paging_cost(program, NULL, start_ups, count, read_ahead),
		.after = paging_cost(program, addresses, start_ups, count, read_ahead),
		.floor = paging_floor(program, start_ups, count, read_ahead),
		.read_ahead = read_ahead,
	};
}
