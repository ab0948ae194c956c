#include "collector/analysis/page_count.h"

enum {
	PAGE_BYTES = 4096,
	FUNCTION_ALIGNMENT = 16, /* what GCC and clang give x86-64 functions when they optimise */
};

/* Functions that stay behind keep their spacing, somewhere beyond the ordered ones. */
#define LEFT_BEHIND (UINT64_C(1) << 48)

struct extent {
	uint64_t first_page, last_page;
};

struct placement {
	uint32_t function;
	uint32_t module;
	size_t position; /* of its name in the order */
};

static int by_position(const void *left, const void *right)
{
	const struct placement *a = left, *b = right;

	return COMPARE(a->module, b->module)	 ?:
	       COMPARE(a->position, b->position) ?:
						   COMPARE(a->function, b->function);
}

/* The new address of each called function. Each build is laid out on its own. */
static uint64_t *lay_out(const struct trace_set *set, struct start_up *start_ups, text_id *order,
			 size_t *unplaced)
{
	size_t *position = memory_zeroed(arrlenu(set->texts), sizeof(*position));
	uint64_t *addresses = memory_zeroed(arrlenu(set->functions), sizeof(*addresses));
	struct placement *placements = NULL;
	uint64_t next = 0;

	array_each(name, order)
		position[*name] = (size_t)(name - order) + 1;
	array_each(start_up, start_ups) {
		array_each(number, start_up->functions) {
			const struct trace_function *function = &set->functions[*number];

			if (addresses[*number])
				continue;
			addresses[*number] = function->address | LEFT_BEHIND;
			if (position[function->name])
				arrput(placements,
				       ((struct placement){ *number, function->module,
							    position[function->name] }));
			else
				++*unplaced;
		}
	}
	array_sort(placements, by_position);
	array_each(placement, placements) {
		if (placement != placements && placement[-1].module != placement->module)
			next = 0;
		addresses[placement->function] = next;
		next += set->functions[placement->function].size;
		next += -next % FUNCTION_ALIGNMENT;
	}
	arrfree(placements);
	free(position);
	return addresses;
}

static int by_first_page(const void *left, const void *right)
{
	return COMPARE(((const struct extent *)left)->first_page,
		       ((const struct extent *)right)->first_page);
}

/* With `addresses` NULL, the functions are where they were recorded. */
static double pages_touched(const struct trace_set *set, const struct start_up *start_up,
			    const uint64_t *addresses)
{
	struct extent *extents = NULL;
	uint64_t pages = 0, counted_end = 0;

	array_each(number, start_up->functions) {
		const struct trace_function *function = &set->functions[*number];
		const uint64_t start = addresses ? addresses[*number] : function->address;
		const uint64_t last =
			saturating_add(start, function->size ? function->size - 1 : 0);

		arrput(extents, ((struct extent){ start / PAGE_BYTES, last / PAGE_BYTES }));
	}
	array_sort(extents, by_first_page);
	array_each(extent, extents) {
		const uint64_t first =
			extent->first_page > counted_end ? extent->first_page : counted_end;

		if (extent->last_page >= first) {
			pages += extent->last_page - first + 1;
			counted_end = extent->last_page + 1;
		}
	}
	arrfree(extents);
	return (double)pages;
}

struct page_counts pages_count(const struct trace_set *set, struct start_up *start_ups,
			       text_id *order)
{
	struct page_counts counts = { 0 };
	uint64_t *addresses = lay_out(set, start_ups, order, &counts.unplaced);
	double total_weight = 0;

	array_each(start_up, start_ups)
		total_weight += (double)start_up->weight;
	array_each(start_up, start_ups) {
		const double share = (double)start_up->weight / total_weight;
		uint64_t bytes = 0, packed_pages;

		array_each(number, start_up->functions)
			bytes += set->functions[*number].size;
		packed_pages = (bytes + PAGE_BYTES - 1) / PAGE_BYTES;
		counts.before += share * pages_touched(set, start_up, NULL);
		counts.after += share * pages_touched(set, start_up, addresses);
		counts.floor += share * (double)packed_pages;
	}
	free(addresses);
	return counts;
}
