#include "collector/analysis/callers.h"

#include "collector/analysis/code_sites.h"

enum {
	LEAST_PART = 4,
};

/* A trail is known by 1 + the index of its innermost link. */
struct trail_link {
	struct link_key {
		uintptr_t outer; /* as wide as a pointer, since the whole is a hash key */
		const char *function;
	} key;
};

struct trail_time {
	struct trail_key {
		const char *program, *module;
		uintptr_t trail;
	} key;
	uint64_t value;
};

/* That something ran under main says nothing. */
static const char *telling_name(const struct trace_set *set, struct trace_frame frame)
{
	const char *name = trace_text(set, frame_function(set, frame));

	return is_named_function(name) && frame_is_own_code(set, frame) &&
			       strcmp(name, "main") != 0 && strcmp(name, "_start") != 0
		       ? name
		       : NULL;
}

uint32_t callers_trail_of(struct caller_tally *tally, const struct trace_set *set,
			  struct trace_stack stack)
{
	uint32_t trail = 0;

	for (uint32_t index = stack.depth - stack.guessed; index--;) {
		const struct trail_link link = { { trail,
						   telling_name(set, stack.frames[index]) } };

		if (!link.key.function)
			continue;
		hmputs(tally->links, link);
		trail = 1 + (uint32_t)hmgeti(tally->links, link.key);
	}
	return trail;
}

void callers_charge(struct caller_tally *tally, const char *program, const char *module,
		    uint32_t trail, uint64_t ns)
{
	const struct trail_key key = { program, module, trail };

	ns = saturating_add(ns, hmget(tally->times, key));
	hmput(tally->times, key, ns);
}

static void add_time(struct caller_tally *tally, struct caller_key key, uint64_t ns, size_t height)
{
	struct hot_caller *caller;

	if (hmgeti(tally->callers, key) < 0)
		hmputs(tally->callers, (struct hot_caller){ .key = key });
	caller = hmgetp(tally->callers, key);
	caller->ns = saturating_add(caller->ns, ns);
	caller->height += (double)height * (double)ns;
}

/* A function that recurses counts once. */
static void add_trail(struct caller_tally *tally, const struct trail_time *time)
{
	struct caller_key key = { time->key.program, time->key.module, NULL };
	const char *met[STACK_MAX_FRAMES];
	size_t count = 0;

	add_time(tally, key, time->value, 0);
	for (uintptr_t trail = time->key.trail; trail && count < COUNT_OF(met);
	     trail = tally->links[trail - 1].key.outer) {
		size_t place = 0;

		key.function = met[count] = tally->links[trail - 1].key.function;
		while (met[place] != key.function)
			place++;
		if (place == count)
			add_time(tally, key, time->value, count++);
	}
}

void callers_end_run(struct caller_tally *tally)
{
	for (size_t index = 0; index < hmlenu(tally->times); index++)
		add_trail(tally, &tally->times[index]);
	hmfree(tally->times);
	hmfree(tally->links);
}

static double mean_height(const struct hot_caller *caller)
{
	return caller->height / (double)(caller->ns ?: 1);
}

struct chosen_caller *callers_choose(struct caller_tally *tally, uint64_t runs)
{
	struct chosen_caller *chosen = NULL;

	for (size_t index = 0; index < hmlenu(tally->callers); index++) {
		const struct hot_caller caller = tally->callers[index];
		const struct caller_key whole = { caller.key.program, caller.key.module, NULL };
		const struct hot_caller best = hmget(chosen, whole);

		if (caller.key.function &&
		    caller.ns >= hmgets(tally->callers, whole).ns / LEAST_PART &&
		    (!best.key.function || mean_height(&caller) < mean_height(&best)))
			hmput(chosen, whole, caller);
	}
	for (size_t index = 0; index < hmlenu(chosen); index++)
		chosen[index].value.ns /= runs;
	hmfree(tally->callers);
	return chosen;
}
