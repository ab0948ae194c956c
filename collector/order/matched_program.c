#include "collector/order/matched_program.h"

#include "collector/order/name_index.h"

enum {
	/* For LLVM's profiles: about the mean of the functions that large programs call. */
	NOMINAL_FUNCTION_SIZE = 512,
};

/*
 * Without a binary, the build with most called functions gives the addresses. Functions that only
 * other builds have get made-up addresses from here on.
 */
#define OTHER_BUILDS_START (UINT64_C(1) << 48)

/* What a function of the set is in the program. `matches` has one for each. */
struct match {
	uint32_t *functions; /* an array */
	/* An earlier one of its name and size, whose array serves both. There may be thousands. */
	struct match *twin;
	size_t taken_in; /* the stamp of the last start-up that took its functions */
};

const char *traced_symbol(const struct trace_set *set, const struct trace_function *function)
{
	const char *name = trace_text(set, function->name), *separator;

	if (!name || !trace_is_imported(set, function->module))
		return name;
	/* Front-end instrumentation uses a colon, which Objective-C's names have too. */
	separator = strchr(name, ';') ?: strchr(name, '[') ? NULL : strrchr(name, ':');
	return separator ? separator + 1 : name;
}

bool module_is_same_build(const struct trace_set *set, const struct trace_module *module,
			  const struct program *program)
{
	const char *build_id = trace_text(set, module->build_id) ?: "";

	if (!module->code_size || strcmp(build_id, program->build_id) != 0)
		return false;
	/* A debug file has the symbols, but no code to compare. */
	return program->code_size ? program->code_hash == module->code_hash : *build_id;
}

/* An array of the numbers of the set's functions that the start-ups call. */
static uint32_t *list_called(const struct trace_set *set, struct start_up *start_ups)
{
	bool *is_listed = memory_zeroed(arrlenu(set->functions), sizeof(*is_listed));
	uint32_t *called = NULL;

	array_each(start_up, start_ups) {
		array_each(number, start_up->functions) {
			if (!is_listed[*number])
				arrput(called, *number);
			is_listed[*number] = true;
		}
	}
	free(is_listed);
	return called;
}

/*
 * Renumbers a start-up from the set's functions to the program's. `seen_in[function] == stamp`
 * marks those that it has already, since two may match the same one.
 */
static void translate(struct start_up *start_up, struct match *matches, size_t *seen_in,
		      size_t stamp)
{
	uint32_t *functions = NULL;
	size_t stage = 0;

	arrsetcap(functions, arrlenu(start_up->functions));
	for (size_t rank = 0; rank < arrlenu(start_up->functions); rank++) {
		struct match *match = &matches[start_up->functions[rank]];

		if (stage < arrlenu(start_up->stage_ends) && start_up->stage_ends[stage] == rank)
			start_up->stage_ends[stage++] = (uint32_t)arrlenu(functions);
		match = match->twin ?: match;
		if (match->taken_in == stamp)
			continue;
		match->taken_in = stamp;
		array_each(function, match->functions) {
			if (seen_in[*function] != stamp)
				arrput(functions, *function);
			seen_in[*function] = stamp;
		}
	}
	arrfree(start_up->functions);
	start_up->functions = functions;
}

/* Frees the matches. */
static void translate_all(struct matched_program *matched, const struct trace_set *set,
			  struct match *matches)
{
	size_t *seen_in = memory_zeroed(arrlenu(matched->program.functions), sizeof(*seen_in));

	for (size_t index = 0; index < arrlenu(matched->start_ups); index++)
		translate(&matched->start_ups[index], matches, seen_in, index + 1);
	for (size_t index = 0; index < arrlenu(set->functions); index++)
		arrfree(matches[index].functions);
	free(matches);
	free(seen_in);
}

static uint32_t size_difference(const struct program *program, uint32_t function, uint32_t size)
{
	const uint32_t own = program->functions[function].size;

	return !size ? 0 : own > size ? own - size : size - own;
}

/* Statics share names, and instances of a generic share stems. Their sizes tell most apart. */
static uint32_t *closest_in_size(const struct program *program, struct name_matches found,
				 uint32_t size)
{
	uint32_t least = UINT32_MAX;
	uint32_t *closest = NULL;

	for (size_t index = 0; index < found.count; index++) {
		const uint32_t function = found.first[index].function;
		const uint32_t difference = size_difference(program, function, size);

		if (difference < least) {
			least = difference;
			array_clear(closest);
		}
		if (difference == least)
			arrput(closest, function);
	}
	return closest;
}

/* Takes the functions that it finds out of the array `wanted`, and returns how many they were. */
static size_t match_names(const struct matched_program *matched, const struct trace_set *set,
			  enum name_kind kind, uint32_t *wanted, struct match *matches)
{
	const size_t count = arrlenu(wanted);
	struct {
		struct likeness {
			const struct indexed_name *name;
			uint64_t size;
		} key;
		struct match *value;
	} *twins = NULL;
	struct name_index index;
	size_t left = 0;

	if (!count)
		return 0;
	index = name_index_build(&matched->program, kind);
	array_each(number, wanted) {
		const struct trace_function *function = &set->functions[*number];
		const struct name_matches found =
			name_index_find(&index, traced_symbol(set, function));
		const struct likeness likeness = { found.first, function->size };
		struct match *match = &matches[*number];

		if (!found.count) {
			wanted[left++] = *number;
			continue;
		}
		match->twin = found.count > 1 ? hmget(twins, likeness) : NULL;
		if (match->twin)
			continue;
		match->functions = closest_in_size(&matched->program, found, function->size);
		if (found.count > 1)
			hmput(twins, likeness, match);
	}
	hmfree(twins);
	stbds_header(wanted)->length = left;
	name_index_free(&index);
	return count - left;
}

/* A function is invisible if some trace could not show it, unless another one does. */
static void settle_visibility(struct matched_program *matched, const struct trace_set *set,
			      uint32_t *called, const struct match *matches)
{
	bool has_older_trace = false;

	array_each(number, called)
		has_older_trace |= !(set->modules[set->functions[*number].module].coverage.flags &
				     COVERAGE_OF_COUNTED_STUBS);
	array_each(function, matched->program.functions)
		function->is_invisible |= function->needs_counted_stubs && has_older_trace;
	array_each(number, called)
		array_each(function, matches[*number].functions)
			matched->program.functions[*function].is_invisible = false;
}

void matched_program_from_binary(struct matched_program *matched, const struct trace_set *set,
				 const bool *module_is_chosen, struct program *program)
{
	struct match *matches = memory_zeroed(arrlenu(set->functions), sizeof(*matches));
	struct match_counts *counts = &matched->counts;
	uint32_t *called;

	*matched = (struct matched_program){ .program = *program,
					     .start_ups = start_ups_collect(set, module_is_chosen),
					     .is_whole = true,
					     .has_sizes = true };
	called = list_called(set, matched->start_ups);
	array_each(number, called) {
		const struct trace_function *function = &set->functions[*number];
		const ptrdiff_t same =
			module_is_same_build(set, &set->modules[function->module], program)
				? program_function_at(program, function->address)
				: -1;

		if (same >= 0) {
			arrput(matches[*number].functions, (uint32_t)same);
			counts->by_address++;
		} else if (traced_symbol(set, function)) {
			arrput(matched->missing, *number);
		} else {
			counts->nameless++;
		}
	}
	counts->by_name = match_names(matched, set, NAME_EXACT, matched->missing, matches);
	counts->by_stem = match_names(matched, set, NAME_STEM, matched->missing, matches);
	counts->missing = arrlenu(matched->missing);
	settle_visibility(matched, set, called, matches);
	translate_all(matched, set, matches);
	arrfree(called);
	*program = (struct program){ 0 };
}

struct listed_function {
	uint32_t number;
	uint32_t size;
	uint64_t address; /* OTHER_BUILDS_START, unless it is of the main build */
	const char *name; /* never NULL */
};

static int by_place(const void *left, const void *right)
{
	const struct listed_function *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: strcmp(a->name, b->name) ?: COMPARE(a->size, b->size);
}

/* The module with the most called functions. */
static const struct trace_module *main_build(const struct trace_set *set, uint32_t *called)
{
	size_t *counts = memory_zeroed(arrlenu(set->modules), sizeof(*counts));
	size_t best = 0;

	array_each(number, called)
		counts[set->functions[*number].module]++;
	for (size_t module = 1; module < arrlenu(set->modules); module++)
		if ((COMPARE(counts[module], counts[best])
			     ?: COMPARE(set->modules[module].code_hash,
					set->modules[best].code_hash)) > 0)
			best = module;
	free(counts);
	return &set->modules[best];
}

static struct listed_function *list_functions(const struct trace_set *set, uint32_t *called,
					      const struct trace_module *build)
{
	struct listed_function *listed = NULL;

	array_each(number, called) {
		const struct trace_function *function = &set->functions[*number];
		const bool has_address =
			build->code_size &&
			set->modules[function->module].code_hash == build->code_hash;

		arrput(listed, ((struct listed_function){
				       *number, function->size ?: NOMINAL_FUNCTION_SIZE,
				       has_address && function->address < OTHER_BUILDS_START
					       ? function->address
					       : OTHER_BUILDS_START,
				       trace_text(set, function->name) ?: "" }));
	}
	array_sort(listed, by_place);
	return listed;
}

void matched_program_from_traces(struct matched_program *matched, const struct trace_set *set,
				 const bool *module_is_chosen)
{
	struct start_up *start_ups = start_ups_collect(set, module_is_chosen);
	struct match *matches = memory_zeroed(arrlenu(set->functions), sizeof(*matches));
	uint32_t *last_of_name = memory_zeroed(arrlenu(set->texts), sizeof(*last_of_name));
	uint32_t *called = list_called(set, start_ups);
	const struct trace_module *build = main_build(set, called);
	struct listed_function *listed = list_functions(set, called, build);
	struct program *program = &matched->program;
	uint64_t beyond = OTHER_BUILDS_START;

	*matched = (struct matched_program){ .program.code_size = build->code_size,
					     .start_ups = start_ups,
					     .has_sizes = build->code_size };
	array_each(item, listed) {
		const struct trace_function *function = &set->functions[item->number];
		const bool is_placed = item->address < OTHER_BUILDS_START;
		uint32_t count = (uint32_t)arrlenu(program->functions);

		/* A function of another build is taken to be the earlier one of its name. */
		if (!is_placed && function->name && last_of_name[function->name]) {
			count = last_of_name[function->name];
		} else if (!is_placed || item == listed || item[-1].address != item->address) {
			arrput(program->functions,
			       ((struct program_function){ .address = is_placed ? item->address
										: beyond,
							   .size = item->size }));
			beyond += is_placed ? 0 : item->size;
			count++;
		}
		if (function->name && count == arrlenu(program->functions) &&
		    !arrlast(program->functions).name_count)
			program_add_name(program, traced_symbol(set, function));
		last_of_name[function->name] = count;
		arrput(matches[item->number].functions, count - 1);
	}
	translate_all(matched, set, matches);
	arrfree(listed);
	arrfree(called);
	free(last_of_name);
}

void matched_program_free(struct matched_program *matched)
{
	program_free(&matched->program);
	start_ups_free(matched->start_ups);
	arrfree(matched->missing);
	*matched = (struct matched_program){ 0 };
}
