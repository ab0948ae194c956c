#include "collector/analysis/census.h"

#include "collector/analysis/module_match.h"
#include "formats/base/name_set.h"

#include <sys/param.h>
#include <xxhash.h>

static uint64_t hash_of(const char *text)
{
	return XXH3_64bits(text, strlen(text));
}

uint64_t census_key_of_path(const char *path)
{
	return hash_of(base_name(path));
}

uint64_t census_key_of_module(const struct census *census, uint32_t number)
{
	const struct trace_module *module = &census->set->modules[number];

	return census_key_of_path(trace_text(census->set, module->alias ?: module->path));
}

/* Where the code is the same, an address matches a function that one side has no name for. */
static uint64_t key_of_place(const struct trace_set *set, const struct trace_function *function,
			     bool is_named)
{
	const uint64_t place[] = { set->modules[function->module].code_hash, function->address };

	return XXH3_64bits_withSeed(place, sizeof(place), is_named);
}

uint64_t census_key_of_function(const struct trace_set *set, const struct trace_function *function)
{
	return function->name ? hash_of(trace_text(set, function->name))
			      : key_of_place(set, function, false);
}

static uint64_t key_of_build(const struct trace_module *module)
{
	return module->code_hash + module->armed;
}

static void add_key(struct counted_key **keys, uint64_t key)
{
	hmputs(*keys, (struct counted_key){ key });
}

struct visibility census_visibility_of(const struct trace_set *set, uint32_t number)
{
	const struct trace_module *module = &set->modules[number];
	const bool is_measured = module->coverage.flags & COVERAGE_IS_MEASURED;

	return (struct visibility){
		.probes = module->armed || is_measured	   ? PROBE_ARMED
			  : trace_is_imported(set, number) ? PROBE_LLVM
							   : PROBE_COMPILED,
		.lacks_skipped_names = module->armed && !is_measured,
		.is_stripped = module->coverage.flags & COVERAGE_IS_STRIPPED,
	};
}

void visibility_add(struct visibility *sum, struct visibility more)
{
	sum->doubt = MAX(sum->doubt, more.doubt);
	sum->probes |= more.probes;
	sum->lacks_skipped_names |= more.lacks_skipped_names;
	sum->is_stripped |= more.is_stripped;
}

/* `codes` ends with NULL. */
static bool has_code(const struct trace_set *set, text_id reason, const char *const *codes)
{
	while (*codes && strcmp(*codes, trace_reason_code(set, reason)) != 0)
		codes++;
	return *codes;
}

/* A code that is not listed, as from a later release, is taken to hide both. */
static bool hides_calls(const struct trace_set *set, text_id note)
{
	static const char *const harmless[] = { "faults_hidden",
						"faults_refused",
						"shell_unseen",
						"seccomp",
						"other_network",
						"taken_by_vfork",
						"shared_memory_child",
						CHILDREN_UNSEEN_CODE,
						NULL };

	return !has_code(set, note, harmless);
}

static bool hides_children(const struct trace_set *set, text_id reason)
{
	static const char *const harmless[] = { "faults_hidden",
						"faults_refused",
						"taken_by_vfork",
						"shared_memory_child",
						"disarmed",
						"dlopen_unseen",
						"started_late",
						"reset_inexact",
						"calls_cut",
						"compiled_calls_lost",
						"too_many_modules",
						"not_preloaded",
						"code_replaced",
						"static",
						"only_listed",
						"seen_by_kernel",
						NULL };

	return !has_code(set, reason, harmless);
}

static enum doubt doubt_of_calls(const struct trace_set *set, const struct trace_image *image)
{
	bool is_incomplete = image->lost_events;

	array_each(note, image->notes)
		is_incomplete |= hides_calls(set, note->reason);
	return image->unprobed_reason ? DOUBT_UNPROBED
	       : is_incomplete	      ? DOUBT_INCOMPLETE
				      : DOUBT_NONE;
}

static enum doubt doubt_of_children(const struct trace_set *set, const struct trace_image *image)
{
	bool is_incomplete = image->lost_events;

	if (image->unprobed_reason && (!image->exe || hides_children(set, image->unprobed_reason)))
		return DOUBT_UNPROBED;
	array_each(note, image->notes)
		is_incomplete |= hides_children(set, note->reason);
	return is_incomplete ? DOUBT_INCOMPLETE : DOUBT_NONE;
}

static void count_program(struct census *census, const struct trace_image *image, bool has_calls)
{
	const char *path = trace_text(census->set, image->exe);
	const uint64_t key = census_key_of_path(path);
	struct counted_program *program;

	if (hmgeti(census->programs, key) < 0)
		hmputs(census->programs, ((struct counted_program){ .key = key, .path = path }));
	program = hmgetp(census->programs, key);
	program->has_calls |= has_calls;
	if (has_calls)
		program->doubt = MAX(program->doubt, doubt_of_calls(census->set, image));
}

static struct counted_module *find_module(struct census *census, struct counted_module wanted)
{
	if (hmgeti(census->modules, wanted.key) < 0)
		hmputs(census->modules, wanted);
	return hmgetp(census->modules, wanted.key);
}

static void count_module(struct census *census, struct trace_load load, text_id exe)
{
	const struct trace_set *set = census->set;
	const struct trace_module *module = &set->modules[load.module];
	struct counted_module *counted = find_module(
		census, (struct counted_module){ .key = census_key_of_module(census, load.module),
						 .path = trace_text(set, module->path),
						 .alias = trace_text(set, module->alias) });

	counted->is_program |= module->path == exe;
	if (load.untraced_reason) {
		counted->visibility.doubt = DOUBT_UNTRACED;
	} else if (!census->has_module[load.module]) {
		census->has_module[load.module] = true;
		visibility_add(&counted->visibility, census_visibility_of(set, load.module));
		add_key(&census->builds, key_of_build(module));
		array_each(hash, module->coverage.skipped_names)
			arrput(census->skipped_names, *hash);
	}
}

static void count_calls(struct census *census, const struct trace_image *image, bool *is_met)
{
	const struct trace_set *set = census->set;

	for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);) {
		const struct trace_function *function = &set->functions[reader.call.function];

		if (is_met[reader.call.function])
			continue;
		is_met[reader.call.function] = true;
		add_key(&census->calls, census_key_of_function(set, function));
		add_key(&census->calls, key_of_place(set, function, function->name));
		census->imported_probes |=
			trace_is_imported(set, function->module) ? PROBE_LLVM : 0;
	}
}

static void count_image(struct census *census, const struct trace_image *image, bool *is_met)
{
	const struct trace_run *run = &census->set->runs[image->run];
	const bool has_calls = run->flags & TRACE_CALLS;

	arrput(census->images, image);
	census->has_calls |= has_calls;
	census->has_processes |= image->origin != ORIGIN_IMPORTED;
	if (image->exe)
		count_program(census, image, has_calls);
	if (!has_calls)
		return;
	add_key(&census->pattern_lists, run->module_patterns);
	array_each(load, image->loads)
		count_module(census, *load, image->exe);
	count_calls(census, image, is_met);
}

/* A program that was probed, and yet is no module, was left out by --modules. */
static void find_left_out(struct census *census)
{
	bool is_old = false, has_library = false, lacks_program = false;
	uint64_t *traced = NULL;

	for (size_t index = 0; index < hmlenu(census->modules); index++) {
		const struct counted_module *module = &census->modules[index];

		is_old |= module->visibility.lacks_skipped_names;
		has_library |= !module->is_program;
		if (module->is_program)
			arrput(traced, census_key_of_path(module->path));
	}
	array_sort(traced, compare_uint64);
	for (size_t index = 0; index < hmlenu(census->programs); index++) {
		const struct counted_program *program = &census->programs[index];

		if (!program->has_calls || program->doubt == DOUBT_UNPROBED ||
		    (traced && bsearch(&program->key, traced, arrlenu(traced), sizeof(*traced),
				       compare_uint64)))
			continue;
		lacks_program = true;
		find_module(census, (struct counted_module){ program->key, program->path,
							     .is_program = true })
			->visibility.doubt = DOUBT_LEFT_OUT;
	}
	census->may_hide_patterns = is_old && (lacks_program || !has_library);
	arrfree(traced);
}

struct census census_take(const struct trace_set *set, const char *program)
{
	const struct trace_totals *totals = &set->totals;
	bool *is_met = memory_zeroed(arrlenu(set->functions), sizeof(*is_met));
	struct census census = { .set = set,
				 .has_module = memory_zeroed(arrlenu(set->modules), sizeof(bool)) };

	if (totals->unsampled_traces || totals->lost_images || totals->unfinished_recordings)
		census.doubt = DOUBT_INCOMPLETE;
	array_each(image, set->images) {
		census.doubt_of_programs =
			MAX(census.doubt_of_programs, doubt_of_children(set, image));
		if (!program || module_matches(program, trace_text(set, image->exe) ?: "", NULL))
			count_image(&census, image, is_met);
	}
	name_set_sort(census.skipped_names);
	find_left_out(&census);
	free(is_met);
	return census;
}

void census_free(struct census *census)
{
	arrfree(census->images);
	hmfree(census->programs);
	hmfree(census->modules);
	hmfree(census->builds);
	hmfree(census->calls);
	hmfree(census->pattern_lists);
	arrfree(census->skipped_names);
	free(census->has_module);
}

bool census_has_call(struct census *census, const struct trace_set *set,
		     const struct trace_function *function)
{
	return hmgeti(census->calls, census_key_of_function(set, function)) >= 0 ||
	       hmgeti(census->calls, key_of_place(set, function, !function->name)) >= 0;
}

bool census_has_build(struct census *census, const struct trace_module *module)
{
	return module->armed && hmgeti(census->builds, key_of_build(module)) >= 0;
}

static bool selects(const struct trace_set *set, text_id patterns,
		    const struct counted_module *library)
{
	if (!patterns)
		return !module_matches("libc.so.*", library->path, library->alias) &&
		       !module_matches("ld-linux*", library->path, library->alias);
	for (const char *pattern = NULL; (pattern = trace_next_argument(set, patterns, pattern));)
		if (module_matches(pattern, library->path, library->alias))
			return true;
	return false;
}

bool census_leaves_out(const struct census *census, const struct counted_module *library)
{
	for (size_t index = 0; index < hmlenu(census->pattern_lists); index++)
		if (!selects(census->set, (text_id)census->pattern_lists[index].key, library))
			return true;
	return false;
}
