#include "collector/analysis/import_totals.h"

struct total_entry {
	uint64_t key; /* the program and the name */
	struct import_total value;
	/* Of the last span that counted in `ns`. One inside it with the same name must not. */
	const struct trace_image *image;
	uint32_t thread;
	uint64_t end_ns;
};

static void add_span(struct total_entry **map, const struct trace_image *image,
		     const struct trace_event *span)
{
	const uint64_t key = (uint64_t)image->exe << 32 | span->label.name;
	struct total_entry *entry = hmgetp_null(*map, key);

	if (!entry) {
		hmputs(*map, ((struct total_entry){ key, .value = { .program = image->exe,
								    .name = span->label.name } }));
		entry = hmgetp(*map, key);
	}
	entry->value.count++;
	entry->value.failures += span->variant == IMPORT_FAILED;
	entry->value.self_ns =
		saturating_add(entry->value.self_ns, (uint64_t)span->values[IMPORT_SELF_NS]);
	if (entry->image == image && entry->thread == span->thread && span->time_ns < entry->end_ns)
		return;
	entry->value.ns = saturating_add(entry->value.ns, span->duration_ns);
	entry->image = image;
	entry->thread = span->thread;
	entry->end_ns = span->time_ns + span->duration_ns;
}

static int most_self_time_first(const void *left, const void *right)
{
	const struct import_total *a = left, *b = right;

	return COMPARE(b->self_ns, a->self_ns) ?: COMPARE(a->program, b->program) ?: COMPARE(a->name, b->name);
}

struct import_total *import_totals_sum(const struct trace_set *set)
{
	struct total_entry *map = NULL;
	struct import_total *totals = NULL;

	array_each(image, set->images) {
		struct trace_event *spans = imports_of(image);

		array_each(span, spans)
			if (strcmp(trace_text(set, span->label.name), IMPORT_OF_PROBE) != 0)
				add_span(&map, image, span);
		arrfree(spans);
	}
	for (size_t index = 0; index < hmlenu(map); index++)
		arrput(totals, map[index].value);
	hmfree(map);
	array_sort(totals, most_self_time_first);
	return totals;
}
