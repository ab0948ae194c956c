#include "collector/analysis/order.h"

#include <xxhash.h>

/* All the functions of one name: a linker moves same-named statics together. */
struct item {
	text_id name;
	const char *spelling;
	size_t last_trace;
	uint64_t callers; /* a hash of the set of traces that call it */
	double weight;
	double weighted_rank;
	uint64_t rank;		   /* the mean, in steps coarse enough to hide rounding */
	const struct item *leader; /* the first of its group */
};

bool order_can_place(const struct trace_set *set, const struct trace_function *function)
{
	const char *name = trace_text(set, function->name);

	return name && *name && *name != '#' && !strchr(name, '\n');
}

static struct item *collect_items(const struct trace_set *set, struct start_up *start_ups)
{
	uint32_t *item_of_name = memory_zeroed(arrlenu(set->texts), sizeof(*item_of_name));
	struct item *items = NULL;

	for (size_t trace = 1; trace <= arrlenu(start_ups); trace++) {
		const struct start_up *start_up = &start_ups[trace - 1];
		const uint64_t trace_hash = XXH3_64bits(&trace, sizeof(trace));

		for (size_t rank = 0; rank < arrlenu(start_up->functions); rank++) {
			const struct trace_function *function =
				&set->functions[start_up->functions[rank]];
			struct item *item;

			if (!order_can_place(set, function))
				continue;
			if (!item_of_name[function->name]) {
				arrput(items, ((struct item){ .name = function->name,
							      .spelling = trace_text(
								      set, function->name) }));
				item_of_name[function->name] = (uint32_t)arrlenu(items);
			}
			item = &items[item_of_name[function->name] - 1];
			if (item->last_trace == trace)
				continue;
			item->last_trace = trace;
			item->callers += trace_hash;
			item->weight += (double)start_up->weight;
			item->weighted_rank += (double)start_up->weight * (double)rank;
		}
	}
	free(item_of_name);
	return items;
}

static int by_rank(const struct item *a, const struct item *b)
{
	return COMPARE(a->rank, b->rank) ?: strcmp(a->spelling, b->spelling);
}

static int by_callers(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return COMPARE(a->callers, b->callers) ?: by_rank(a, b);
}

static int by_place(const void *left, const void *right)
{
	const struct item *a = *(const struct item *const *)left;
	const struct item *b = *(const struct item *const *)right;

	return COMPARE(b->leader->weight, a->leader->weight) ?:
	       by_rank(a->leader, b->leader)		     ?:
							       by_rank(a, b);
}

text_id *order_by_groups(const struct trace_set *set, struct start_up *start_ups)
{
	struct item *items = collect_items(set, start_ups);
	const struct item **placed = NULL;
	text_id *names = NULL;

	array_each(item, items)
		item->rank = (uint64_t)(item->weighted_rank / item->weight * 1024);
	array_sort(items, by_callers);
	array_each(item, items) {
		item->leader =
			item != items && item[-1].callers == item->callers ? item[-1].leader : item;
		arrput(placed, item);
	}
	array_sort(placed, by_place);
	array_each(item, placed)
		arrput(names, (*item)->name);
	arrfree(placed);
	arrfree(items);
	return names;
}
