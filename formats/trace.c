#include "formats/trace.h"

#include <xxhash.h>

struct hashed_number {
	XXH128_hash_t key;
	uint32_t value;
};

struct function_place {
	uint64_t module;
	uint64_t address;
};

struct trace_index {
	struct hashed_number *texts;
	struct hashed_number *modules;
	struct {
		struct function_place key;
		uint32_t value;
	} * functions;
	struct {
		uint64_t key;
		uint32_t value;
	} * run_of_key;
};

void trace_set_init(struct trace_set *set)
{
	*set = (struct trace_set){ .index = memory_zeroed(1, sizeof(*set->index)) };
	arrput(set->texts, (struct trace_text){ 0 });
}

void trace_image_free(struct trace_image *image)
{
	arrfree(image->loads);
	arrfree(image->notes);
	arrfree(image->marks);
	free(image->calls.bytes);
	image->calls = (struct packed_calls){ 0 };
}

void trace_set_free(struct trace_set *set)
{
	array_each(text, set->texts)
		free((void *)text->bytes);
	array_each(module, set->modules)
		arrfree(module->skipped);
	array_each(image, set->images)
		trace_image_free(image);
	arrfree(set->texts);
	arrfree(set->modules);
	arrfree(set->functions);
	arrfree(set->runs);
	arrfree(set->images);
	hmfree(set->index->texts);
	hmfree(set->index->modules);
	hmfree(set->index->functions);
	hmfree(set->index->run_of_key);
	free(set->index);
}

text_id trace_add_text(struct trace_set *set, const void *bytes, size_t size)
{
	const XXH128_hash_t hash = XXH3_128bits(bytes, size);
	text_id text = hmget(set->index->texts, hash);

	if (text == NO_TEXT) {
		text = (text_id)arrlenu(set->texts);
		arrput(set->texts,
		       ((struct trace_text){ memory_copy(bytes, size), (uint32_t)size }));
		hmput(set->index->texts, hash, text);
	}
	return text;
}

uint32_t trace_add_module(struct trace_set *set, struct trace_module *module)
{
	/* The same code can be armed differently, as where only one machine has its symbols. */
	const uint64_t identity[] = { module->path, module->build_id, module->code_hash,
				      module->armed };
	const XXH128_hash_t hash = XXH3_128bits(identity, sizeof(identity));
	const struct hashed_number *known = hmgetp_null(set->index->modules, hash);
	const uint32_t number = known ? known->value : (uint32_t)arrlenu(set->modules);

	if (known) {
		set->modules[number].alias = set->modules[number].alias ?: module->alias;
		arrfree(module->skipped);
	} else {
		arrput(set->modules, *module);
		hmput(set->index->modules, hash, number);
	}
	return number;
}

uint32_t trace_add_function(struct trace_set *set, const struct trace_function *function)
{
	const struct function_place place = { function->module, function->address };
	const ptrdiff_t known = hmgeti(set->index->functions, place);
	const uint32_t number =
		known >= 0 ? set->index->functions[known].value : (uint32_t)arrlenu(set->functions);

	if (known >= 0) {
		set->functions[number].name = set->functions[number].name ?: function->name;
	} else {
		arrput(set->functions, *function);
		hmput(set->index->functions, place, number);
	}
	return number;
}

void trace_add_image(struct trace_set *set, struct trace_image *image)
{
	struct trace_index *index = set->index;
	ptrdiff_t known;

	/* The nth copy of a trace gets the nth key of one chain, however the merges are grouped. */
	while ((known = hmgeti(index->run_of_key, image->key)) >= 0 &&
	       index->run_of_key[known].value != image->run)
		image->key = XXH3_64bits(&image->key, sizeof(image->key));
	if (known < 0)
		hmput(index->run_of_key, image->key, image->run);
	arrput(set->images, *image);
}

static int compare_images(const void *left, const void *right)
{
	const struct trace_image *a = left, *b = right;

	return COMPARE(a->run, b->run)		 ?:
	       COMPARE(a->start_ns, b->start_ns) ?:
	       COMPARE(a->pid, b->pid)		 ?:
	       COMPARE(a->end_ns, b->end_ns)	 ?:
						   COMPARE(a->key, b->key);
}

void trace_sort_images(struct trace_set *set)
{
	array_sort(set->images, compare_images);
}

const char *trace_next_argument(const struct trace_set *set, text_id list, const char *previous)
{
	const struct trace_text *text = &set->texts[list];
	const char *next = previous ? previous + strlen(previous) + 1 : text->bytes;

	return next && next < text->bytes + text->size ? next : NULL;
}

void trace_tally_add(struct trace_tally **tallies, text_id reason, uint64_t count)
{
	array_each(tally, *tallies) {
		if (tally->reason == reason) {
			tally->count = saturating_add(tally->count, count);
			return;
		}
	}
	arrput(*tallies, ((struct trace_tally){ reason, count }));
}

uint64_t trace_samples(const struct trace_set *set)
{
	return hmlenu(set->index->run_of_key);
}

uint64_t trace_lost_events(const struct trace_set *set)
{
	uint64_t lost = 0;

	array_each(image, set->images)
		lost = saturating_add(lost, image->lost_events);
	return lost;
}
