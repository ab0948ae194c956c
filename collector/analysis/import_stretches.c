#include "collector/analysis/import_stretches.h"

#include "formats/base/search.h"
#include "shm/os/base_name.h"

struct flattener {
	const struct trace_set *set;
	struct import_stretch *stretches;
	const struct trace_event **open; /* an array, the outermost first */
	uint64_t time_ns;
};

static const char *outer_name(const struct flattener *flattener)
{
	const char *name = trace_text(flattener->set, flattener->open[0]->label.name);

	/* Node's outermost module is the program. */
	if (*name == '/' && arrlen(flattener->open) > 1)
		return trace_text(flattener->set, flattener->open[1]->label.name);
	return name;
}

static void advance(struct flattener *flattener, uint64_t time_ns)
{
	if (arrlen(flattener->open) && time_ns > flattener->time_ns)
		arrput(flattener->stretches,
		       ((struct import_stretch){
			       arrlast(flattener->open)->thread, flattener->time_ns, time_ns,
			       trace_text(flattener->set, arrlast(flattener->open)->label.name),
			       outer_name(flattener) }));
	flattener->time_ns = time_ns;
}

static void close_down_to(struct flattener *flattener, size_t depth)
{
	while (arrlenu(flattener->open) > depth) {
		advance(flattener,
			arrlast(flattener->open)->time_ns + arrlast(flattener->open)->duration_ns);
		(void)arrpop(flattener->open);
	}
}

struct import_stretch *import_stretches_of(const struct trace_set *set,
					   const struct trace_image *image)
{
	struct trace_event *spans = imports_of(image);
	struct flattener flattener = { .set = set };

	array_each(span, spans) {
		close_down_to(&flattener, span->depth);
		advance(&flattener, span->time_ns);
		arrput(flattener.open, span);
	}
	close_down_to(&flattener, 0);
	arrfree(flattener.open);
	arrfree(spans);
	return flattener.stretches;
}

struct import_stretch import_stretch_at(const struct import_stretch *stretches, uint32_t thread,
					uint64_t time_ns)
{
	const size_t over = partition_point(
		each, stretches, arrlenu(stretches),
		each->thread < thread || (each->thread == thread && each->end_ns <= time_ns));

	if (over >= arrlenu(stretches) || stretches[over].thread != thread)
		return (struct import_stretch){ .end_ns = UINT64_MAX };
	if (stretches[over].start_ns > time_ns)
		return (struct import_stretch){ .end_ns = stretches[over].start_ns };
	return stretches[over];
}

const char *import_short_name(const char *name)
{
	static const char folder[] = "/node_modules/";
	const char *rest = name;

	for (const char *found; (found = strstr(rest, folder));)
		rest = found + strlen(folder);
	return rest == name && *name == '/' ? base_name(name) : rest;
}
