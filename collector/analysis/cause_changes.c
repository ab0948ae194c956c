#include "collector/analysis/cause_changes.h"

#include "collector/analysis/code_sites.h"
#include "collector/analysis/module_match.h"
#include "collector/analysis/statistics.h"

#include <xxhash.h>

enum {
	/* Smaller parts of the wall time are not tested, so that they cannot blunt the test. */
	SMALLEST_PART = 100
};

/* An entry's place in the set is that of its change in the array. */
struct numbered {
	uint64_t key;
};

/*
 * Of all that a row shows. The two sets have their own texts, and two builds often lie in two
 * folders.
 */
static uint64_t hash_key(const struct cause_key *key)
{
	const char *const texts[] = { key->program ? base_name(key->program) : NULL,
				      key->module ? base_name(key->module) : NULL,
				      key->subject ? base_name(key->subject) : NULL,
				      key->library ? base_name(key->library) : NULL,
				      key->constructor,
				      key->import,
				      key->script,
				      key->found_nothing ? "not found" : NULL,
				      key->mark,
				      key->function,
				      key->action };
	uint64_t hash = (uint64_t)key->state << 32 | key->phase;

	for (size_t index = 0; index < COUNT_OF(texts); index++)
		hash = XXH3_64bits_withSeed(texts[index] ?: "", strlen(texts[index] ?: ""), hash);
	return hash;
}

/* Leaves out what would scatter one change over many rows. */
static struct cause_key comparable(struct cause_key key)
{
	/* An import works in hundreds of the runtime's functions, and on as many files. */
	if (key.import &&
	    (key.state == STATE_CPU || key.state == STATE_KERNEL || key.state == STATE_RUNNABLE))
		return (struct cause_key){ key.state, key.phase, key.program, key.mark,
					   .import = key.outer_import };
	/* Addresses move with each build. */
	key.function = is_named_function(key.function) ? key.function : NULL;
	key.constructor = is_named_function(key.constructor) ? key.constructor : NULL;
	/* Samples find the caller of only some calls. */
	if (!key.function && key.is_system_call)
		key.module = NULL;
	return key;
}

static void add_cause(struct cause_changes *all, struct numbered **rows, int side,
		      const struct cause *cause)
{
	struct cause_key key = cause->key;
	struct cause_change *change;
	uint64_t hash;
	ptrdiff_t row;

	hash = hash_key(&key);
	row = hmgeti(*rows, hash);
	if (row < 0 || !all->changes) {
		row = arrlen(all->changes);
		hmputs(*rows, (struct numbered){ hash });
		arrput(all->changes, (struct cause_change){ 0 });
	}
	change = &all->changes[row];
	/* No one folder may get the time of several. */
	if (key.subject && change->key.subject && strcmp(key.subject, change->key.subject) != 0)
		key.subject = base_name(key.subject);
	change->key = key;
	change->ns[side] += cause->ns;
	change->counts[side] += cause->count;
	change->variances[side] += cause->variance;
	all->by_state[side][key.state] += cause->ns;
}

/* Welch's test, with the degrees of freedom of the smaller side. */
static void judge(struct cause_changes *all, double confidence)
{
	const uint64_t *runs = all->runs;
	const uint64_t least_ns = all->wall_ns[SIDE_BASE] / SMALLEST_PART;
	const uint64_t fewer =
		runs[SIDE_BASE] < runs[SIDE_CHANGE] ? runs[SIDE_BASE] : runs[SIDE_CHANGE];
	size_t tested = 0;
	double limit;

	array_each(change, all->changes)
		tested += change->ns[SIDE_BASE] > least_ns || change->ns[SIDE_CHANGE] > least_ns;
	limit = student_limit((double)fewer - 1, confidence_of_each(confidence, tested ?: 1));
	array_each(change, all->changes) {
		const double error =
			__builtin_sqrt(change->variances[SIDE_BASE] / (double)runs[SIDE_BASE] +
				       change->variances[SIDE_CHANGE] / (double)runs[SIDE_CHANGE]);

		change->is_beyond_noise = cause_change_size(change) > least_ns &&
					  (double)cause_change_size(change) > limit * error;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct cause_change *a = left, *b = right;

	return COMPARE(cause_change_size(b), cause_change_size(a))
		       ?: COMPARE(hash_key(&a->key), hash_key(&b->key));
}

static bool has_waits(const struct trace_set *set)
{
	array_each(run, set->runs)
		if (run->flags & TRACE_WAITS)
			return true;
	return false;
}

struct cause_changes cause_changes_find(const struct trace_set sets[SIDE_COUNT],
					const char *program, double confidence)
{
	struct cause_changes all = { 0 };
	struct numbered *rows = NULL;

	if (!has_waits(&sets[SIDE_BASE]) || !has_waits(&sets[SIDE_CHANGE]))
		return all;
	for (int side = 0; side < SIDE_COUNT; side++) {
		struct explanation explanation = explain_time_by(&sets[side], comparable);

		all.runs[side] = explanation.runs;
		all.wall_ns[side] = explanation.wall_ns;
		all.has_samples[side] = !explanation.polled_runs && !explanation.unsampled_runs;
		all.is_cold[side] = explanation.cold_runs;
		array_each(cause, explanation.causes)
			if (!program || module_matches(program, cause->key.program ?: "", NULL))
				add_cause(&all, &rows, side, cause);
		explanation_free(&explanation);
	}
	hmfree(rows);
	all.is_recorded = all.runs[SIDE_BASE] && all.runs[SIDE_CHANGE];
	all.knows_noise = all.runs[SIDE_BASE] > 1 && all.runs[SIDE_CHANGE] > 1;
	if (!all.is_recorded)
		arrfree(all.changes);
	if (all.knows_noise)
		judge(&all, confidence);
	array_sort(all.changes, largest_first);
	return all;
}
