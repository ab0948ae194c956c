#include "collector/report/names.h"

#include "collector/analysis/module_match.h"
#include "collector/report/text.h"

#include <inttypes.h>
#include <libiberty/demangle.h>

enum {
	LONGEST_BRIEF_NAME = 60
};

static char *symbol_or_address(const struct trace_set *set, text_id symbol, text_id module,
			       uint64_t address)
{
	const char *name = trace_text(set, symbol);

	if (name)
		return memory_copy(name, strlen(name));
	return memory_format("%s+0x%" PRIx64, base_name(trace_text(set, module)), address);
}

char *name_of_function(const struct trace_set *set, const struct trace_function *function)
{
	return symbol_or_address(set, function->name, set->modules[function->module].path,
				 function->address);
}

char *name_in_source(const struct trace_set *set, const struct trace_function *function)
{
	char *symbol = name_of_function(set, function);
	char *name = text_demangle(symbol);

	free(symbol);
	return name;
}

/* Leaves "<>" of each list. An operator's name has brackets without a pair, and stays whole. */
static void drop_template_arguments(char *name)
{
	char *kept = name;
	int depth = 0;

	if (strstr(name, "operator<") || strstr(name, "operator>") || strstr(name, "->"))
		return;
	for (const char *next = name; *next; next++) {
		depth -= *next == '>' && depth;
		if (!depth)
			*kept++ = *next;
		depth += *next == '<' && (depth || (next > name && next[-1] != ':'));
	}
	*kept = '\0';
}

char *name_in_brief(const char *symbol)
{
	char *name = cplus_demangle(symbol, DMGL_AUTO), *brief;
	const char *end;

	if (name)
		drop_template_arguments(name);
	else
		name = memory_copy(symbol, strlen(symbol));
	if (strlen(name) <= LONGEST_BRIEF_NAME)
		return name;
	/* The end of a name tells more than its namespaces. */
	end = name + strlen(name) - LONGEST_BRIEF_NAME + strlen("...");
	while ((*end & 0xc0) == 0x80)
		end++;
	brief = memory_format("...%s", end);
	free(name);
	return brief;
}

char *name_of_stack(const struct trace_set *set, struct trace_stack stack)
{
	char *text = NULL;

	for (uint32_t index = stack.depth; index--;) {
		const struct trace_frame frame = stack.frames[index];
		char *name = symbol_or_address(set, frame_function(set, frame),
					       set->areas[frame.area].path, frame.address);

		text_append(&text, ";", name);
		free(name);
	}
	return text;
}

char *name_of_command(const struct trace_set *set, text_id arguments)
{
	uint8_t *line = NULL;
	char *result;

	for (const char *word = NULL; (word = trace_next_argument(set, arguments, word));) {
		char *quoted = text_quote(word);

		if (line)
			arrput(line, ' ');
		bytes_put(&line, quoted, strlen(quoted));
		free(quoted);
	}
	result = memory_copy(line, arrlenu(line));
	arrfree(line);
	return result;
}

char *name_of_image(const struct trace_set *set, const struct trace_image *image)
{
	const char *exe = trace_text(set, image->exe);

	if (image->origin == ORIGIN_FORK)
		return memory_format("(fork of %s)", exe ? base_name(exe) : "an unknown program");
	if (image->origin == ORIGIN_IMPORTED)
		return memory_format(IMPORTED_MODULE);
	if (trace_next_argument(set, image->arguments, NULL))
		return name_of_command(set, image->arguments);
	return memory_format("%s", exe ?: "(an unknown program)");
}

struct short_text format_end(const struct trace_image *image)
{
	struct short_text end = { "unknown" };

	if (image->end == END_EXIT)
		snprintf(end.text, sizeof(end.text), "exit %d", image->status);
	else if (image->end == END_SIGNAL)
		end = format_signal(image->status);
	else if (image->end == END_EXEC)
		end = (struct short_text){ "exec" };
	else if (image->end == END_RUNNING)
		end = (struct short_text){ "running" };
	return end;
}

char *name_of_region(const char *group, const char *name, const char *activity)
{
	return memory_format("%s%s%s%s%s", group ?: "", group ? "/" : "", name ?: "(no region)",
			     activity ? ": " : "", activity ?: "");
}

char *name_of_event(const struct trace_set *set, const struct trace_event *event)
{
	const struct event_label *label = &event->label;

	if (label->is_function)
		return symbol_or_address(set, label->name, label->module, label->address);
	return label->name ? name_of_region(trace_text(set, label->group),
					    trace_text(set, label->name), NULL)
			   : NULL;
}
