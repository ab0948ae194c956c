#include "collector/analysis/mark_totals.h"

#include <sys/param.h>

struct mark_entry {
	text_id key;
	uint64_t count;
	uint32_t last_run;
	double *firsts; /* an array */
};

static void add_mark(struct mark_entry **map, uint32_t run, const struct trace_mark *mark)
{
	struct mark_entry *entry;

	if (hmgeti(*map, mark->name) < 0)
		hmputs(*map, ((struct mark_entry){ .key = mark->name }));
	entry = hmgetp(*map, mark->name);
	if (entry->firsts && entry->last_run == run)
		arrlast(entry->firsts) = MIN(arrlast(entry->firsts), (double)mark->time_ns);
	else
		arrput(entry->firsts, (double)mark->time_ns);
	entry->last_run = run;
	entry->count++;
}

static int earliest_first(const void *left, const void *right)
{
	const struct mark_total *a = left, *b = right;

	return COMPARE(a->first_ns.median, b->first_ns.median) ?: COMPARE(a->name, b->name);
}

struct mark_total *mark_totals_sum(const struct trace_set *set)
{
	struct mark_entry *map = NULL;
	struct mark_total *totals = NULL;

	array_each(image, set->images)
		array_each(mark, image->marks)
			add_mark(&map, image->run, mark);
	for (size_t index = 0; index < hmlenu(map); index++) {
		const struct sample firsts = { map[index].firsts, arrlenu(map[index].firsts) };

		arrput(totals, ((struct mark_total){ map[index].key, map[index].count, firsts.count,
						     sample_summarise(firsts) }));
		arrfree(map[index].firsts);
	}
	hmfree(map);
	array_sort(totals, earliest_first);
	return totals;
}
