#include "collector/analysis/system_call_totals.h"

#include "formats/model/system_calls.h"

static struct system_call_total *add_call(struct system_call_total **map, text_id key,
					  const struct traced_call *call)
{
	struct system_call_total *total = hmgetp_null(*map, key);

	if (!total) {
		hmputs(*map, (struct system_call_total){ .key = key });
		total = hmgetp(*map, key);
	}
	total->count++;
	total->errors += call->outcome == CALL_FAILED;
	total->ns = saturating_add(total->ns, call->duration_ns);
	return total;
}

static void add_image(struct system_call_totals *maps, const struct trace_set *set,
		      const struct trace_image *image)
{
	system_calls_each(reader, image)
	{
		const struct traced_call *call = &reader.call;
		struct system_call_total *file =
			call->path ? add_call(&maps->paths, call->path, call) : NULL;

		add_call(&maps->names, call->name, call);
		if (file && !file->function && call->stack.depth) {
			const struct code_site site = site_of_stack(set, call->stack, false);

			file->module = site.function ? site.module : NULL;
			file->function = site.function;
		}
	}
}

static bool is_incomplete(const struct trace_set *set, const struct trace_image *image)
{
	array_each(note, image->notes) {
		const char *code = trace_reason_code(set, note->reason) ?: "";

		if (!strcmp(code, SYSTEM_CALLS_UNSEEN_CODE) ||
		    !strcmp(code, INLINE_SYSTEM_CALLS_CODE))
			return true;
	}
	return image->unprobed_reason || image->lost_events;
}

static int longest_first(const void *left, const void *right)
{
	const struct system_call_total *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->key, b->key);
}

/* Frees the map. */
static struct system_call_total *sorted(struct system_call_total *map)
{
	struct system_call_total *totals = NULL;

	for (size_t index = 0; index < hmlenu(map); index++)
		arrput(totals, map[index]);
	hmfree(map);
	array_sort(totals, longest_first);
	return totals;
}

struct system_call_totals system_call_totals_sum(const struct trace_set *set)
{
	struct system_call_totals totals = { 0 };

	array_each(run, set->runs)
		totals.runs += !!(run->flags & TRACE_SYSTEM_CALLS);
	array_each(image, set->images) {
		if (!(set->runs[image->run].flags & TRACE_SYSTEM_CALLS))
			continue;
		add_image(&totals, set, image);
		totals.incomplete_images += is_incomplete(set, image);
	}
	totals.names = sorted(totals.names);
	totals.paths = sorted(totals.paths);
	return totals;
}

void system_call_totals_free(struct system_call_totals *totals)
{
	arrfree(totals->names);
	arrfree(totals->paths);
}
