#include "collector/report/explain_words.h"

#include "collector/analysis/code_sites.h"
#include "collector/analysis/go_areas.h"
#include "collector/analysis/import_stretches.h"
#include "collector/report/names.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"
#include "formats/model/stacks.h"
#include "formats/model/waits.h"
#include "shm/os/base_name.h"

enum {
	NAMED_PARTS = 3,
	/* A part below this share of the wall time is not worth its words. */
	SMALLEST_PART = 200,
	/* A part below this share of its topic does not stand for it. */
	TELLING_PART = 10,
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

const char *topic_program_name(const struct topic *topic)
{
	return topic->key.script
		       ?: topic->key.program ? base_name(topic->key.program)
					     : "a process";
}

void append_freed(char **text, const char *separator, char *more)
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
	char *text = memory_format("%s %s", topic_program_name(topic),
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
		return memory_format("%s computes", topic_program_name(topic));
	return memory_format("%s computes in %s", topic_program_name(topic),
			     strcmp(key->module, AREA_JIT) ? base_name(key->module)
							   : "generated code");
}

static char *describe_starting(const struct topic *topic)
{
	const char *work = topic->key.action;

	return memory_format("%s %s", topic_program_name(topic),
			     work == loader_searching	 ? "searches for its libraries"
			     : work == loader_relocating ? "is relocated"
			     : work == loader_binding	 ? "has its symbols bound"
							 : "is loaded and linked");
}

static char *describe_constructors(const struct topic *topic)
{
	const struct topic_key *key = &topic->key;

	if (key->library && key->library != key->program)
		return memory_format("%s runs the constructors of %s", topic_program_name(topic),
				     base_name(key->library));
	return memory_format("%s runs %sconstructors", topic_program_name(topic),
			     key->library ? "its own " : "");
}

bool report_has_all_calls(const struct time_report *report)
{
	return report->system_calls.runs && !report->system_calls.incomplete_images;
}

static char *describe(const struct time_report *report, const struct topic *topic)
{
	const char *program = topic_program_name(topic);

	switch (topic->key.kind) {
	case TOPIC_COMPUTING:
		return describe_computing(topic);
	case TOPIC_CALLS:
		return memory_format("%s makes system calls", program);
	case TOPIC_KERNEL:
		return memory_format("%s is in the kernel, %s", program,
				     report_has_all_calls(report) ? "mostly for page faults"
								  : "for calls and page faults");
	case TOPIC_SEARCHING:
		return memory_format("%s looks for files that are not there", program);
	case TOPIC_STARTING:
		return describe_starting(topic);
	case TOPIC_CONSTRUCTORS:
		return describe_constructors(topic);
	case TOPIC_IMPORTS:
		return memory_format(path_is_go(report->set, topic->key.program)
					     ? "%s runs the inits of packages"
					     : "%s loads and runs modules",
				     program);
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
