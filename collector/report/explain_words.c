#include "collector/analysis/code_sites.h"
#include "collector/analysis/import_stretches.h"
#include "collector/report/explain.h"
#include "collector/report/names.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"
#include "formats/model/stacks.h"
#include "formats/model/system_calls.h"
#include "formats/model/waits.h"
#include "shm/os/base_name.h"

#include <ctype.h>
#include <sys/param.h>

enum {
	NAMED_PARTS = 3,
	/* A part below this share of the wall time is not worth its words. */
	SMALLEST_PART = 200,
	/* A part below this share of its topic does not stand for it. */
	TELLING_PART = 10,
	/* A share of the wall time that deserves a note. */
	NOTABLE_PART = 10,
};

struct time_report time_report_of(const struct trace_set *set)
{
	struct time_report report = { set, .explanation = explain_time(set) };

	report.topics = topics_of(&report.explanation);
	report.advice = advise_on_time(&report.explanation, report.topics);
	report.system_calls = system_call_totals_sum(set);
	report.libraries = library_totals_sum(set);
	report.imports = import_totals_sum(set);
	array_each(run, set->runs)
		report.import_runs += !!(run->flags & TRACE_IMPORTS);
	return report;
}

void time_report_free(struct time_report *report)
{
	system_call_totals_free(&report->system_calls);
	hmfree(report->libraries.map);
	arrfree(report->imports);
	arrfree(report->advice);
	topics_free(report->topics);
	explanation_free(&report->explanation);
}

char *explain_phase_name(const struct cause_key *cause)
{
	static const char *const names[] = { "exec",   "loader",      "constructors", "main",
					     "after ", "destructors", "exit" };

	return memory_format("%s%s", names[cause->phase], cause->mark ?: "");
}

static char *join_detail(const char *action, const char *subject)
{
	char *detail = NULL;

	if (action)
		text_append(&detail, " ", action);
	if (subject)
		text_append(&detail, " ", subject);
	return detail;
}

char *explain_detail(const struct cause_key *cause)
{
	char *detail = join_detail(cause->action, cause->subject);

	if (cause->found_nothing)
		text_append(&detail, " ", "(not found)");
	if (cause->constructor)
		text_append(&detail, " in ", cause->constructor);
	if (cause->import) {
		text_append(&detail, " in ", "import");
		text_append(&detail, " ", cause->import);
	}
	return detail;
}

static const char *program_of(const struct topic *topic)
{
	return topic->key.script
		       ?: topic->key.program ? base_name(topic->key.program)
					     : "a process";
}

static void append_freed(char **text, const char *separator, char *more)
{
	if (more)
		text_append(text, separator, more);
	free(more);
}

static bool is_worth_naming(const struct time_report *report, const struct topic *topic,
			    const struct topic_part *part)
{
	const bool is_telling = part->ns >= topic->ns / TELLING_PART;
	const bool is_notable = part->ns >= report->explanation.wall_ns / SMALLEST_PART;

	if (part->key == topic->caller.key)
		return false;
	if (!is_named_function(part->key))
		return is_telling && is_notable && !topic->caller.key;
	return is_notable || (is_telling && part == topic->parts);
}

static void append_parts(char **text, const struct time_report *report, const struct topic *topic)
{
	const bool has_paths =
		topic->key.kind == TOPIC_STARTING || topic->key.kind == TOPIC_PROGRAMS;
	const char *separator = topic->placed_ns > topic->ns / 2 ? ": probably " : ": ";

	if (topic->caller.key) {
		append_freed(text, ": ",
			     memory_format("%s under ", format_duration(topic->caller.ns).text));
		append_freed(text, "", name_in_brief(topic->caller.key));
		separator = "; the hottest is ";
	}
	for (size_t index = 0;
	     index < arrlenu(topic->parts) && index < (topic->caller.key ? 1 : NAMED_PARTS);
	     index++) {
		const struct topic_part *part = &topic->parts[index];

		if (!is_worth_naming(report, topic, part))
			continue;
		append_freed(text, separator,
			     name_in_brief(has_paths ? base_name(part->key) : part->key));
		separator = ", ";
		if (part->ns < topic->ns - topic->ns / SMALLEST_PART)
			text_append(text, " ", format_duration(part->ns).text);
	}
}

/* "app waits in connect_db (read 10.0.0.7:5432, 3 times)" */
static char *describe_wait(const struct topic *topic)
{
	const struct topic_key *key = &topic->key;
	const bool is_timeout =
		key->kind == TOPIC_SLEEP && key->action && !strstr(key->action, "nanosleep");
	char *text = memory_format("%s %s", program_of(topic),
				   key->kind == TOPIC_WAIT ? "waits"
				   : is_timeout		   ? "waits for a timeout"
							   : "sleeps");
	char *detail = join_detail(key->action, key->subject);

	if (is_named_function(key->function))
		append_freed(&text, " in ", name_in_brief(key->function));
	if (key->constructor && key->constructor != key->function)
		append_freed(&text, key->function ? ", under " : " in ",
			     name_in_brief(key->constructor));
	if (key->library)
		text_append(&text,
			    key->constructor ? ", a constructor of " : " in a constructor of ",
			    base_name(key->library));
	if (key->import)
		text_append(&text, " while it imports ", import_short_name(key->import));
	if (!detail)
		text_append(&text, " ", "for something unknown");
	if (topic->waits > 1)
		text_append(&detail, ", ", format_amount(topic->waits, "time", "times").text);
	if (detail)
		append_freed(&text, " ", memory_format("(%s)", detail));
	free(detail);
	return text;
}

static char *describe_computing(const struct topic *topic)
{
	const struct topic_key *key = &topic->key;

	if (!key->module || key->module == key->program)
		return memory_format("%s computes", program_of(topic));
	return memory_format("%s computes in %s", program_of(topic),
			     strcmp(key->module, AREA_JIT) ? base_name(key->module)
							   : "generated code");
}

static char *describe_starting(const struct topic *topic)
{
	const char *work = topic->key.action;

	return memory_format("%s %s", program_of(topic),
			     work == loader_searching	 ? "searches for its libraries"
			     : work == loader_relocating ? "is relocated"
			     : work == loader_binding	 ? "has its symbols bound"
							 : "is loaded and linked");
}

static char *describe_constructors(const struct topic *topic)
{
	const struct topic_key *key = &topic->key;

	if (key->library && key->library != key->program)
		return memory_format("%s runs the constructors of %s", program_of(topic),
				     base_name(key->library));
	return memory_format("%s runs %sconstructors", program_of(topic),
			     key->library ? "its own " : "");
}

static bool has_all_calls(const struct time_report *report)
{
	return report->system_calls.runs && !report->system_calls.incomplete_images;
}

static char *describe(const struct time_report *report, const struct topic *topic)
{
	const char *program = program_of(topic);

	switch (topic->key.kind) {
	case TOPIC_COMPUTING:
		return describe_computing(topic);
	case TOPIC_CALLS:
		return memory_format("%s makes system calls", program);
	case TOPIC_KERNEL:
		return memory_format("%s is in the kernel, %s", program,
				     has_all_calls(report) ? "mostly for page faults"
							   : "for calls and page faults");
	case TOPIC_SEARCHING:
		return memory_format("%s looks for files that are not there", program);
	case TOPIC_STARTING:
		return describe_starting(topic);
	case TOPIC_CONSTRUCTORS:
		return describe_constructors(topic);
	case TOPIC_IMPORTS:
		return memory_format("%s loads and runs modules", program);
	case TOPIC_ENDING:
		return memory_format("%s exits", program);
	case TOPIC_PROGRAMS:
		return memory_format("%s programs are started and ended",
				     format_count(report->explanation.started_on_path).text);
	case TOPIC_DISK:
		return memory_format("%s waits for the disk%s%s", program,
				     topic->key.subject ? " on " : "", topic->key.subject ?: "");
	case TOPIC_RUNNABLE:
		return memory_format(
			"a thread that could run waits for a processor%s",
			report->explanation.displaced_ns >
					report->explanation.wall_ns / NOTABLE_PART
				? "; the machine was busy, so record again when it is idle"
				: "");
	case TOPIC_ONSET:
		return memory_format("onset's own work");
	case TOPIC_UNKNOWN:
		return memory_format("unknown: the kernel hides the program, or records were lost");
	default:
		return describe_wait(topic);
	}
}

char *explain_topic_text(const struct time_report *report, const struct topic *topic)
{
	char *text = describe(report, topic);

	append_parts(&text, report, topic);
	/* A wait for something unknown claims nothing that could be a guess. */
	if (topic->guessed_ns - topic->placed_ns > topic->ns / 2 &&
	    (topic->key.kind != TOPIC_WAIT || topic->key.action))
		text_append(&text, " ", "(a guess)");
	return text;
}

static char *advise_on_kernel(const struct time_report *report, const struct topic *topic,
			      const char *place)
{
	if (topic->key.kind == TOPIC_CALLS)
		return memory_format("Let %s call %s less often, or for less.", program_of(topic),
				     place);
	return memory_format("%s less new memory in %s.",
			     has_all_calls(report) ? "Touch" : "Make fewer system calls, or touch",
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
			     program_of(topic),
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
				  program_of(topic));
}

static char *advise_on_constructors(const struct time_report *report, const struct topic *topic,
				    const char *place)
{
	const struct library_total total =
		library_totals_of(&report->libraries, topic->key.program, topic->key.library);
	const char *owner = topic->key.library ? base_name(topic->key.library) : program_of(topic);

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
				 program_of(topic), example)
		       : memory_format(
				 "Let %s search less: it tries %s in vain, such as %s. Shorten "
				 "its search path, put the right folder first, or keep the result.",
				 program_of(topic),
				 format_amount(arrlenu(topic->parts), "path", "paths").text,
				 example);
	free(example);
	return text;
}

static char *advise_on_topic(const struct time_report *report, const struct time_advice *advice,
			     const char *place)
{
	const struct topic *topic = advice->topic;
	const char *program = program_of(topic);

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
	return !topic->key.script && is_named_function(topic->key.function) ? topic->key.function
									    : program_of(topic);
}

char *explain_advice_text(const struct time_report *report, const struct time_advice *advice)
{
	char *place = name_in_brief(place_of(advice->topic));
	char *text = advise_on_topic(report, advice, place);

	free(place);
	return text;
}

static char *describe_polling(const char *refusal)
{
	char *text = memory_format("%s. Threads were looked at once a millisecond instead, and "
				   "page faults count as computing.",
				   refusal ?: "there were no perf events");

	*text = (char)toupper((unsigned char)*text);
	return text;
}

static void add_caveat(struct caveat **caveats, bool applies, const char *code, char *text)
{
	if (applies)
		arrput(*caveats, ((struct caveat){ code, text }));
	else
		free(text);
}

/* The module that computes the most in functions without a name, if that is notable, or NULL. */
static const char *find_nameless_module(const struct time_report *report)
{
	array_each(topic, report->topics) {
		uint64_t ns = topic->ns;

		array_each(part, topic->parts)
			ns -= is_named_function(part->key) ? part->ns : 0;
		if (topic->key.kind == TOPIC_COMPUTING && topic->key.module &&
		    ns > report->explanation.wall_ns / NOTABLE_PART && ns > topic->ns / 2)
			return topic->key.module;
	}
	return NULL;
}

static char *describe_nameless(const char *module)
{
	if (!strcmp(module, AREA_JIT))
		return memory_format("Generated code is named only if the runtime writes a perf "
				     "map, as with node "
				     "--perf-basic-prof or java -XX:+UnlockDiagnosticVMOptions "
				     "-XX:+DumpPerfMapAtExit.");
	return memory_format(
		"Most of the work in %s is in functions without a symbol. Install its debug "
		"symbols, or use a build that is not stripped, and record again.",
		base_name(module));
}

struct caveat *explain_caveats(const struct time_report *report)
{
	const struct explanation *all = &report->explanation;
	const char *nameless = find_nameless_module(report);
	struct caveat *caveats = NULL;

	add_caveat(&caveats, all->failed_runs, "failed",
		   all->runs == 1 ? memory_format("The command failed, or did not reach its goal.")
				  : memory_format("The command failed, or did not reach its goal, "
						  "in %s of the runs.",
						  format_count(all->failed_runs).text));
	add_caveat(&caveats, all->polled_runs, "no_perf_events", describe_polling(all->refusal));
	add_caveat(&caveats, all->unsampled_runs && !all->polled_runs, "no_samples",
		   memory_format("The kernel's time counts as computing, and no function is named "
				 "for either. Record with -e time."));
	add_caveat(
		&caveats, all->lost_samples, "samples_lost",
		memory_format("%s lost, so some computing has no function.",
			      format_amount(all->lost_samples, "sample was", "samples were").text));
	add_caveat(&caveats, all->lost_records, "switches_lost",
		   memory_format("%s of the kernel's records were lost, so some states are wrong. "
				 "Record again on a quieter machine.",
				 format_count(all->lost_records).text));
	add_caveat(
		&caveats, report->system_calls.incomplete_images, SYSTEM_CALLS_UNSEEN_CODE,
		memory_format(
			"Some or all system calls of %s are not counted. `onset show` says why.",
			format_amount(report->system_calls.incomplete_images, "program", "programs")
				.text));
	add_caveat(&caveats, nameless, "no_symbols", describe_nameless(nameless ?: ""));
	add_caveat(&caveats, all->has_several_commands, "several_commands",
		   memory_format("These are means over different commands."));
	add_caveat(&caveats, all->cold_runs && all->cold_runs < all->runs, "cold_and_warm",
		   memory_format("These are means over cold and warm runs."));
	add_caveat(&caveats, all->other_runs, "runs_left_out",
		   memory_format("%s without the waits of the command itself left out.",
				 format_amount(all->other_runs, "run", "runs").text));
	return caveats;
}

const struct uncounted_calls explain_uncounted_calls[] = {
	{ "loading", "those that load a program, up to its first constructor" },
	{ "inline", "those that bypass the C library" },
	{ "ending", "exits and returns from signal handlers" },
	{ 0 },
};
