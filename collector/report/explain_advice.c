/* The words of `explain`'s advice. */
#include "collector/analysis/code_sites.h"
#include "collector/analysis/go_areas.h"
#include "collector/analysis/import_stretches.h"
#include "collector/report/explain_words.h"
#include "collector/report/names.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"
#include "formats/model/waits.h"
#include "shm/os/base_name.h"

#include <sys/param.h>

static char *advise_on_kernel(const struct time_report *report, const struct topic *topic,
			      const char *place)
{
	if (topic->key.kind == TOPIC_CALLS)
		return memory_format("Let %s call %s less often, or for less.",
				     topic_program_name(topic), place);
	return memory_format("%s less new memory in %s.",
			     report_has_all_calls(report) ? "Touch"
							  : "Make fewer system calls, or touch",
			     place);
}

static char *advise_on_wait(const struct time_advice *advice, const char *place)
{
	const struct topic_key *key = &advice->topic->key;

	if (advice->kind == ADVISE_SLEEP && !strcmp(place, "sleep"))
		return memory_format("Remove or shorten the sleep, or wait for the event itself.");
	if (advice->kind == ADVISE_SLEEP)
		return memory_format(
			"Remove or shorten the %s in %s, or wait for the event itself.",
			key->action && !strstr(key->action, "nanosleep") ? "timeout" : "sleep",
			place);
	return memory_format("%s waits for %s, which nothing in this command provides. Start that "
			     "earlier, or go on without it.",
			     place, key->subject ?: key->action);
}

static char *advise_on_disk(const struct topic *topic)
{
	const char *action = topic->parts ? topic->parts->key : "";

	if (!strcmp(action, CALL_PAGE_FAULT))
		return memory_format(
			"%s is read page by page. `onset faults`, after `onset record "
			"-e faults --cold`, shows which parts, and what would cut them.",
			topic->key.subject);
	if (strstr(action, "sync"))
		return memory_format("Flush %s less often, or after the start-up.",
				     topic->key.subject);
	if (!*action || strstr(action, "read") || strstr(action, "getdents"))
		return memory_format("Read less of %s, or read it ahead in the background.",
				     topic->key.subject);
	return memory_format("Put off the %s of %s, or do it in the background.", action,
			     topic->key.subject);
}

static char *advise_on_searching(const struct time_report *report, const struct topic *topic)
{
	const struct library_total all =
		library_totals_of(&report->libraries, topic->key.program, NULL);
	const uint64_t runs = report->libraries.runs;

	if (!runs || all.failed_tries <= all.loads)
		return NULL;
	return memory_format("Shorten %s, or put the right folder first: %s tries %s in vain.",
			     all.library_path_tries >= all.failed_tries / 2
				     ? "LD_LIBRARY_PATH"
				     : "the RUNPATH or RPATH",
			     topic_program_name(topic),
			     format_amount(howmany(all.failed_tries, runs), "path", "paths").text);
}

static char *advise_on_linking(const struct time_report *report, const struct topic *topic)
{
	const char *library = topic->parts->key;
	const struct library_total total =
		library_totals_of(&report->libraries, topic->key.program, library);
	const uint64_t loads = total.loads ?: 1;

	if (topic->key.action == loader_relocating)
		return memory_format(
			"Give %s fewer than its %s: %s, or keep offsets in its tables in place of "
			"pointers.",
			base_name(library),
			format_amount(total.relocations / loads, "relocation", "relocations").text,
			library == topic->key.program ? "link it with -no-pie"
						      : "link it into a program without PIE");
	return memory_format("Give %s fewer symbols to look up (%s as it loads): build it with "
			     "-fvisibility=hidden and -Bsymbolic, or link statically.",
			     base_name(library), format_count(total.lookups / loads).text);
}

static char *advise_on_loading(const struct time_report *report, const struct topic *topic)
{
	char *text = topic->key.action == loader_searching ? advise_on_searching(report, topic)
		     : topic->key.action && topic->parts   ? advise_on_linking(report, topic)
							   : NULL;

	return text
		       ?: memory_format(
				  "Shorten the loading of %s: link fewer libraries, or link them "
				  "statically.",
				  topic_program_name(topic));
}

static char *advise_on_constructors(const struct time_report *report, const struct topic *topic,
				    const char *place)
{
	const struct library_total total =
		library_totals_of(&report->libraries, topic->key.program, topic->key.library);
	const char *owner =
		topic->key.library ? base_name(topic->key.library) : topic_program_name(topic);

	if (topic->parts && topic->parts->ns >= topic->ns / 4)
		return memory_format("Move the work of %s, a constructor of %s, to the first use.",
				     place, owner);
	if (!topic->key.library || !total.loads)
		return memory_format("Move the work of %s's constructors to the first use.", owner);
	return memory_format(
		"Move the work of %s's %s to the first use.", owner,
		format_amount(total.constructors / total.loads, "constructor", "constructors")
			.text);
}

static char *advise_on_missing_files(const struct time_report *report, const struct topic *topic,
				     const char *place)
{
	char *example = memory_format("%s", place), *text;

	array_each(file, report->system_calls.paths)
		if (trace_text(report->set, file->key) == topic->parts->key &&
		    is_named_function(file->function))
			append_freed(&example, " in ", name_in_brief(file->function));
	text = arrlen(topic->parts) == 1
		       ? memory_format(
				 "Let %s stop looking for %s, or remember that it is missing.",
				 topic_program_name(topic), example)
		       : memory_format(
				 "Let %s search less: it tries %s in vain, such as %s. Shorten "
				 "its search path, put the right folder first, or keep the result.",
				 topic_program_name(topic),
				 format_amount(arrlenu(topic->parts), "path", "paths").text,
				 example);
	free(example);
	return text;
}

static char *advise_on_topic(const struct time_report *report, const struct time_advice *advice,
			     const char *place)
{
	const struct topic *topic = advice->topic;
	const char *program = topic_program_name(topic);

	switch (advice->kind) {
	case ADVISE_DISK:
		return advise_on_disk(topic);
	case ADVISE_FUNCTION:
		if (!strncmp(place, "_PyEval_", strlen("_PyEval_")))
			return memory_format("Speed up the Python code, or put it off. `python3 -m "
					     "cProfile` names its functions.");
		if (topic->caller.key)
			return memory_format("Cut the work under %s, or put it off. The flame "
					     "graph of `onset report` divides it.",
					     place);
		return memory_format(
			"Speed up %s, call it less, or keep its result between runs.%s", place,
			is_named_function(place) ? "" : " Its debug symbols would name it.");
	case ADVISE_KERNEL:
		return advise_on_kernel(report, topic, place);
	case ADVISE_SEARCH:
		return advise_on_missing_files(report, topic, place);
	case ADVISE_LOADER:
		return advise_on_loading(report, topic);
	case ADVISE_CONSTRUCTORS:
		return advise_on_constructors(report, topic, place);
	case ADVISE_IMPORT:
		if (path_is_go(report->set, topic->key.program))
			return memory_format(
				"Have package %s do less in its init and in the values of its "
				"variables, as with sync.Once, or do without it.",
				place);
		return memory_format("Import %s only when it is needed, or have it import and do "
				     "less at its top level.",
				     place);
	case ADVISE_EXIT:
		if (topic->parts && topic->parts->key == teardown_part)
			return memory_format("Let %s hold less memory at its end, since the kernel "
					     "frees it before the exit is over.",
					     program);
		return memory_format("Let %s end sooner: skip its clean-up with _exit.", program);
	case ADVISE_PROCESSES:
		return memory_format(
			"Start fewer programs, since each takes %s: give one many inputs, or use a "
			"shell's built-ins.",
			format_duration(topic->ns / report->explanation.started_on_path).text);
	case ADVISE_PROCESSOR:
		return memory_format("Run fewer threads at once, or measure on an idle machine.");
	default:
		return advise_on_wait(advice, place);
	}
}

/* Where a reader would make the change. */
static const char *place_of(const struct topic *topic)
{
	if (topic->key.import)
		return import_short_name(topic->key.import);
	if (topic->caller.key || topic->parts)
		return topic->caller.key ?: topic->parts->key;
	return !topic->key.script && is_named_function(topic->key.function)
		       ? topic->key.function
		       : topic_program_name(topic);
}

char *explain_advice_text(const struct time_report *report, const struct time_advice *advice)
{
	char *place, *text;

	if (advice->kind == ADVISE_PREFETCH)
		return memory_format(
			"Read its files ahead: run `onset prefetch -o LIST -- COMMAND` "
			"once, and start it with `onset-prefetch LIST COMMAND`.");
	place = name_in_brief(place_of(advice->topic));
	text = advise_on_topic(report, advice, place);
	free(place);
	return text;
}
