/* An image's first calls, and the functions that a reset missed: one line for each. */
#include "collector/analysis/module_match.h"
#include "collector/report/names.h"
#include "collector/report/show.h"
#include "formats/model/not_reset.h"

#include <inttypes.h>

enum {
	TIME_WIDTH = 13,
	THREAD_WIDTH = 9,
	GAP = 3,
	MIN_NAME_WIDTH = 24,
};

struct call_list {
	FILE *output;
	const struct trace_set *set;
	size_t room; /* for a name and its module */
	bool has_times, has_threads;
};

static void print_function(const struct call_list *list, const struct trace_event *event)
{
	char *symbol = name_of_event(list->set, event), *name = text_demangle(symbol);
	char *module =
		event->label.name && list->has_times
			? memory_format("  [%s]",
					base_name(trace_text(list->set, event->label.module)))
			: NULL;

	fprintf(list->output, "%*s", GAP, "");
	if (module && list->room >= text_width(module) + MIN_NAME_WIDTH) {
		text_print_within(list->output, name, list->room - text_width(module));
		text_print(list->output, module);
	} else {
		text_print_within(list->output, name, list->room);
	}
	fputc('\n', list->output);
	free(module);
	free(name);
	free(symbol);
}

static void print_call(void *context, const struct trace_event *call)
{
	const struct call_list *list = context;

	if (list->has_times)
		fprintf(list->output, "%10.3f ms", (double)call->time_ns / 1e6);
	else
		fprintf(list->output, "%*s", TIME_WIDTH, "");
	if (list->has_threads && call->thread)
		fprintf(list->output, "%*" PRIu32, THREAD_WIDTH, call->thread);
	else if (list->has_threads)
		fprintf(list->output, "%*s", THREAD_WIDTH, "?");
	print_function(list, call);
}

static void print_not_reset(void *context, const struct trace_event *event)
{
	const struct call_list *list = context;

	fprintf(list->output, "%*s%*s", TIME_WIDTH, "not reset", list->has_threads * THREAD_WIDTH,
		"");
	print_function(list, event);
}

void show_calls(FILE *output, const struct trace_set *set, const struct trace_image *image,
		size_t columns)
{
	const bool has_threads = image_has_thread_calls(image);
	const size_t margin = TIME_WIDTH + (has_threads ? THREAD_WIDTH : 0) + GAP;
	struct call_list list = { output, set, columns > margin ? columns - margin : 0,
				  image->origin != ORIGIN_IMPORTED, has_threads };

	if (has_threads)
		fprintf(output, "%*s\n", TIME_WIDTH + THREAD_WIDTH, "tid");
	not_reset_events.decode(set, image, print_not_reset, &list);
	call_events.decode(set, image, print_call, &list);
}
