#include "collector/analysis/topics.h"

#include "collector/analysis/code_sites.h"
#include "collector/analysis/import_stretches.h"
#include "formats/base/clock.h"
#include "formats/model/waits.h"
#include "formats/prefetch/list.h"
#include "shm/os/base_name.h"

#include <sys/param.h>

enum {
	/* Advice is given for a gain of at least this part of the wall time. */
	WORTHWHILE_PART = 20,
	MANY_PROGRAMS = 10,
	/* Where a start takes less than this for one thing, only fewer starts will help. */
	QUICK_START_NS = 2000000,
};

static const char exec_part[] = "exec";
const char teardown_part[] = "the kernel's teardown";

static struct topic_key key_on_processor(const struct cause_key *cause, const char **part)
{
	struct topic_key key = { .program = cause->program };

	if (cause->found_nothing) {
		*part = cause->subject;
		key.kind = TOPIC_SEARCHING;
		return key;
	}
	if (cause->import && cause->action != loader_searching) {
		*part = import_short_name(cause->outer_import);
		key.kind = TOPIC_IMPORTS;
		return key;
	}
	*part = cause->function ?: cause->action;
	if (is_loader_work(cause->action)) {
		const char *library = cause->library ?: cause->module;
		const bool has_own_topic = library && (cause->action == loader_searching ||
						       cause->action == loader_relocating ||
						       cause->action == loader_binding);

		*part = has_own_topic ? library : cause->action;
		key.kind = TOPIC_STARTING;
		key.action = has_own_topic ? cause->action : NULL;
		return key;
	}
	if (cause->library) {
		*part = cause->constructor;
		key.kind = TOPIC_CONSTRUCTORS;
		key.library = cause->library;
		return key;
	}
	switch (cause->phase) {
	case TIME_PHASE_EXEC:
		*part = exec_part;
		/* fall through */
	case TIME_PHASE_LOADER:
		key.kind = TOPIC_STARTING;
		break;
	case TIME_PHASE_CONSTRUCTORS:
		key.kind = TOPIC_CONSTRUCTORS;
		*part = cause->constructor ?: *part;
		break;
	case TIME_PHASE_EXIT:
		*part = cause->state == STATE_KERNEL ? teardown_part : *part;
		/* fall through */
	case TIME_PHASE_DESTRUCTORS:
		key.kind = TOPIC_ENDING;
		break;
	default:
		key.kind = cause->is_system_call	  ? TOPIC_CALLS
			   : cause->state == STATE_KERNEL ? TOPIC_KERNEL
							  : TOPIC_COMPUTING;
		key.module = cause->state == STATE_KERNEL ? NULL : cause->module;
		*part = cause->is_system_call ? cause->action : *part;
	}
	return key;
}

static struct topic_key key_of(const struct cause_key *cause, const char **part)
{
	*part = NULL;
	switch (cause->state) {
	case STATE_CPU:
	case STATE_KERNEL:
		return key_on_processor(cause, part);
	case STATE_DISK:
		*part = cause->action;
		return (struct topic_key){ TOPIC_DISK, cause->program, .subject = cause->subject };
	case STATE_SLEEP:
	case STATE_WAIT:
		return (struct topic_key){ cause->state == STATE_SLEEP ? TOPIC_SLEEP : TOPIC_WAIT,
					   cause->program,
					   cause->module,
					   cause->function,
					   cause->action,
					   cause->subject,
					   cause->action ? cause->import : NULL,
					   cause->action ? cause->library : NULL,
					   cause->action ? cause->constructor : NULL,
					   cause->script };
	default:
		return (struct topic_key){ .kind = cause->state == STATE_RUNNABLE ? TOPIC_RUNNABLE
						   : cause->state == STATE_ONSET  ? TOPIC_ONSET
										  : TOPIC_UNKNOWN };
	}
}

static int largest_part_first(const void *left, const void *right)
{
	const struct topic_part *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->key, b->key);
}

static int largest_first(const void *left, const void *right)
{
	const struct topic *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->key.kind, b->key.kind);
}

/* While it is filled, `parts` is a map. */
static void add_cause(struct topic *topic, const struct cause *cause, const char *part)
{
	const struct topic_part *known = hmgetp_null(topic->parts, part);
	/* A recorded call or a timed constructor is certain, even where its function is not. */
	const bool is_certain = topic->key.library
					? topic->key.kind == TOPIC_CONSTRUCTORS
					: cause->key.is_system_call && part != cause->key.function;
	const uint64_t unshown_ns = is_certain ? cause->placed_ns : 0;

	topic->ns += cause->ns;
	topic->guessed_ns += cause->guessed_ns - unshown_ns;
	topic->placed_ns += cause->placed_ns - unshown_ns;
	topic->waits += cause->waits_begun;
	if (part)
		hmputs(topic->parts,
		       ((struct topic_part){ part, (known ? known->ns : 0) + cause->ns }));
}

static bool is_quick_start(const struct explanation *explanation, const struct topic *topic)
{
	struct start_count *starts = explanation->starts;
	const uintptr_t kind = topic->key.kind;

	return explanation->started_on_path >= MANY_PROGRAMS && starts &&
	       (kind == TOPIC_STARTING || kind == TOPIC_CONSTRUCTORS || kind == TOPIC_ENDING) &&
	       topic->ns / (hmget(starts, topic->key.program) ?: 1) < QUICK_START_NS;
}

static void find_caller(const struct explanation *explanation, struct topic *topic)
{
	const struct caller_key key = { topic->key.program, topic->key.module, NULL };
	struct chosen_caller *callers = explanation->callers;
	struct hot_caller caller;

	/* Generated code without names has only the runtime's entry above it. */
	if (topic->key.kind != TOPIC_COMPUTING || !callers || !topic->parts)
		return;
	caller = hmget(callers, key);
	if (caller.ns / 2 > topic->parts->ns || !is_named_function(topic->parts->key))
		topic->caller =
			(struct topic_part){ caller.key.function, MIN(caller.ns, topic->ns) };
}

static struct topic finish(const struct explanation *explanation, struct topic topic)
{
	struct topic_part *map = topic.parts;

	topic.waits = (topic.waits + explanation->runs / 2) / explanation->runs;
	topic.parts = NULL;
	for (size_t index = 0; index < hmlenu(map); index++)
		arrput(topic.parts, map[index]);
	hmfree(map);
	array_sort(topic.parts, largest_part_first);
	find_caller(explanation, &topic);
	return topic;
}

struct topic *topics_of(const struct explanation *explanation)
{
	struct topic *gathered = NULL, *topics = NULL;
	struct topic starts = { .key.kind = TOPIC_PROGRAMS, .state = STATE_KERNEL };

	array_each(cause, explanation->causes) {
		const char *part;
		const struct topic_key key = key_of(&cause->key, &part);

		if (hmgeti(gathered, key) < 0)
			hmputs(gathered, ((struct topic){ .key = key, .state = cause->key.state }));
		add_cause(hmgetp(gathered, key), cause, part);
	}
	for (size_t index = 0; index < hmlenu(gathered); index++) {
		struct topic *topic = &gathered[index];

		if (!is_quick_start(explanation, topic)) {
			arrput(topics, finish(explanation, *topic));
			continue;
		}
		add_cause(&starts,
			  &(struct cause){ .ns = topic->ns,
					   .guessed_ns = topic->guessed_ns - topic->placed_ns },
			  topic->key.program);
		hmfree(topic->parts);
	}
	if (starts.ns)
		arrput(topics, finish(explanation, starts));
	hmfree(gathered);
	array_sort(topics, largest_first);
	return topics;
}

void topics_free(struct topic *topics)
{
	array_each(topic, topics)
		arrfree(topic->parts);
	arrfree(topics);
}

static uint64_t time_in_exec(const struct topic *topic)
{
	array_each(part, topic->parts)
		if (part->key == exec_part)
			return part->ns;
	return 0;
}

/* What can be left out gains all its time. What can only be made faster is taken to gain half. */
static struct time_advice advice_for(const struct explanation *explanation,
				     const struct topic *topic)
{
	const uint64_t ns = topic->ns, part_ns = topic->caller.key ? topic->caller.ns
						 : topic->parts	   ? topic->parts->ns
								   : 0;

	switch (topic->key.kind) {
	case TOPIC_SLEEP:
		return (struct time_advice){ ADVISE_SLEEP, topic, ns, ns };
	case TOPIC_WAIT:
		return (struct time_advice){ ADVISE_WAIT, topic, ns, topic->key.subject ? ns : 0 };
	case TOPIC_DISK:
		return (struct time_advice){ ADVISE_DISK, topic, ns,
					     topic->key.subject ? ns / 2 : 0 };
	case TOPIC_COMPUTING:
		return (struct time_advice){ ADVISE_FUNCTION, topic, part_ns, part_ns / 2 };
	case TOPIC_CALLS:
	case TOPIC_KERNEL:
		return (struct time_advice){ ADVISE_KERNEL, topic, part_ns, part_ns / 2 };
	case TOPIC_SEARCHING:
		return (struct time_advice){ ADVISE_SEARCH, topic, ns, ns };
	case TOPIC_STARTING:
		if (topic->key.action == loader_searching)
			return (struct time_advice){ ADVISE_LOADER, topic, ns, ns };
		/* The advice on relocating and binding is about one library. */
		if (topic->key.action)
			return (struct time_advice){ ADVISE_LOADER, topic, part_ns, part_ns / 2 };
		return (struct time_advice){ ADVISE_LOADER, topic, ns,
					     (ns - time_in_exec(topic)) / 2 };
	case TOPIC_CONSTRUCTORS:
		return (struct time_advice){ ADVISE_CONSTRUCTORS, topic, ns, ns / 2 };
	case TOPIC_IMPORTS:
		return (struct time_advice){ ADVISE_IMPORT, topic, part_ns, part_ns / 2 };
	case TOPIC_ENDING:
		return (struct time_advice){ ADVISE_EXIT, topic, ns,
					     (ns - (topic->guessed_ns - topic->placed_ns)) / 2 };
	case TOPIC_PROGRAMS:
		return (struct time_advice){ ADVISE_PROCESSES, topic, ns, ns / 2 };
	case TOPIC_RUNNABLE:
		return (struct time_advice){ ADVISE_PROCESSOR, topic, ns,
					     (ns - explanation->displaced_ns) / 2 };
	default:
		return (struct time_advice){ 0 };
	}
}

static bool is_read_from_disk(const struct cause_key *cause)
{
	const char *call = cause->action ?: CALL_PAGE_FAULT;

	return cause->state == STATE_DISK &&
	       (!strcmp(call, CALL_PAGE_FAULT) || strstr(call, "read") || strstr(call, "exec"));
}

/* Some waits remain, but the reader also takes over the kernel's work of starting the reads. */
static struct time_advice advice_to_prefetch(const struct explanation *explanation)
{
	struct time_advice advice = { .kind = ADVISE_PREFETCH };
	bool would_help = explanation->cold_runs;

	for (size_t index = 0; index < hmlenu(explanation->starts); index++)
		would_help &= strcmp(base_name(explanation->starts[index].key ?: ""),
				     PREFETCH_LAUNCHER) != 0;
	array_each(cause, explanation->causes)
		advice.ns += would_help && is_read_from_disk(&cause->key) ? cause->ns : 0;
	advice.gain_ns = advice.ns;
	return advice;
}

static int largest_gain_first(const void *left, const void *right)
{
	const struct time_advice *a = left, *b = right;

	return COMPARE(b->gain_ns, a->gain_ns) ?: COMPARE(a->kind, b->kind);
}

struct time_advice *advise_on_time(const struct explanation *explanation,
				   const struct topic *topics)
{
	const uint64_t least_ns = MAX(explanation->wall_ns / WORTHWHILE_PART, MILLISECOND);
	const struct time_advice prefetch = advice_to_prefetch(explanation);
	struct time_advice *all = NULL;

	if (prefetch.gain_ns >= least_ns)
		arrput(all, prefetch);
	array_each(topic, topics) {
		const struct time_advice advice = advice_for(explanation, topic);

		if (advice.gain_ns >= least_ns)
			arrput(all, advice);
	}
	array_sort(all, largest_gain_first);
	return all;
}
