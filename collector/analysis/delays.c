#include "collector/analysis/delays.h"

#include "collector/analysis/process_tree.h"
#include "formats/model/preparations.h"

#include <sys/param.h>

static void add_wait(void *context, const struct trace_event *wait)
{
	struct interval **waits = context;

	arrput(*waits, ((struct interval){ wait->time_ns, wait->time_ns + wait->duration_ns, 0 }));
}

struct interval *image_own_waits(const struct trace_image *image)
{
	struct interval *waits = NULL;

	/* Older traces have only the sum. Nearly all waits come at an image's start. */
	if (trace_has_stream(image, &preparation_events))
		preparation_events.decode(NULL, image, add_wait, &waits);
	else if (image->waited_ns)
		add_wait(&waits, &(struct trace_event){
					 .time_ns = image->start_ns,
					 .duration_ns = MIN(image->waited_ns,
							    image->end_ns - image->start_ns) });
	intervals_unite(waits);
	return waits;
}

/* Backwards through the tree, so that each image comes after its descendants. */
static void pass_upwards(struct delays *delays)
{
	struct tree_row *rows = process_tree_rows(delays->set);
	/* For each depth, those of the rows that await their parent's. */
	struct interval **pending = memory_zeroed(arrlenu(rows) + 1, sizeof(*pending));

	for (size_t index = arrlenu(rows); index--;) {
		const struct tree_row *row = &rows[index];
		struct interval *all = image_own_waits(row->image);

		intervals_add_all(&all, pending[row->depth + 1]);
		arrfree(pending[row->depth + 1]);
		intervals_unite(all);
		intervals_add_all(
			row->depth ? &pending[row->depth] : &delays->of_runs[row->image->run], all);
		delays->of_images[row->image - delays->set->images] = all;
	}
	free(pending);
	arrfree(rows);
}

struct delays delays_find(const struct trace_set *set)
{
	struct delays delays = { .set = set };
	bool has_waits = false;

	array_each(image, set->images)
		has_waits |= image->waited_ns != 0;
	if (!has_waits)
		return delays;
	delays.of_images = memory_zeroed(arrlenu(set->images), sizeof(*delays.of_images));
	delays.of_runs = memory_zeroed(arrlenu(set->runs), sizeof(*delays.of_runs));
	pass_upwards(&delays);
	for (size_t run = 0; run < arrlenu(set->runs); run++)
		intervals_unite(delays.of_runs[run]);
	return delays;
}

static void free_each(struct interval **lists, size_t count)
{
	for (size_t index = 0; lists && index < count; index++)
		arrfree(lists[index]);
	free(lists);
}

void delays_free(struct delays *delays)
{
	free_each(delays->of_images, arrlenu(delays->set->images));
	free_each(delays->of_runs, arrlenu(delays->set->runs));
}

const struct interval *delays_of(const struct delays *delays, const struct trace_image *image)
{
	return delays->of_images ? delays->of_images[image - delays->set->images] : NULL;
}

uint64_t delay_of_image(const struct delays *delays, const struct trace_image *image)
{
	return intervals_overlap(delays_of(delays, image), image->start_ns, image->end_ns);
}

uint64_t delay_of_run(const struct delays *delays, uint32_t run)
{
	return delays->of_runs ? intervals_overlap(delays->of_runs[run], 0, UINT64_MAX) : 0;
}

uint64_t undelayed_time(const struct delays *delays, const struct trace_image *image,
			uint64_t start_ns, uint64_t end_ns)
{
	return end_ns - MIN(start_ns, end_ns) -
	       intervals_overlap(delays_of(delays, image), start_ns, end_ns);
}
