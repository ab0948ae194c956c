#include "formats/native/records.h"

#include "formats/model/event_kinds.h"
#include "formats/model/faults.h"
#include "formats/model/marks.h"
#include "formats/model/preparations.h"
#include "formats/model/regions.h"
#include "formats/native/layout.h"
#include "formats/native/released_reasons.h"

#include <sys/param.h>

static uint32_t take_u32(struct native_reader *reader)
{
	return (uint32_t)bytes_take_below(&reader->bytes, UINT64_C(1) << 32);
}

static uint64_t take_u64(struct native_reader *reader)
{
	return bytes_take_number(&reader->bytes);
}

static uint32_t take_reference(struct native_reader *reader, const uint32_t *table)
{
	uint64_t number = bytes_take_below(&reader->bytes, arrlenu(table));

	return reader->bytes.failed ? 0 : table[number];
}

static text_id take_optional_text(struct native_reader *reader)
{
	return take_reference(reader, reader->sequence->texts);
}

static text_id take_text(struct native_reader *reader)
{
	text_id text = take_optional_text(reader);

	reader->bytes.failed |= text == NO_TEXT;
	return text;
}

/* Every element of a list takes at least a byte, which bounds what a bad count can allocate. */
static uint64_t take_length(struct native_reader *reader)
{
	return bytes_take_below(&reader->bytes, reader->bytes.remaining);
}

static struct trace_tally *take_tallies(struct native_reader *reader)
{
	struct trace_tally *tallies = NULL;

	for (uint64_t left = take_length(reader); left; left--) {
		struct trace_tally tally = { .reason = take_text(reader) };

		tally.count = take_u64(reader);
		arrput(tallies, tally);
	}
	return tallies;
}

static void read_text(struct native_reader *reader)
{
	uint64_t size = take_length(reader);
	const uint8_t *bytes = bytes_take(&reader->bytes, size);

	if (!reader->bytes.failed)
		arrput(reader->sequence->texts, trace_add_text(reader->set, bytes, size));
}

static void read_reason(struct native_reader *reader)
{
	const text_id words = take_text(reader), code = take_text(reader);

	if (!reader->bytes.failed)
		reader->set->texts[words].reason_code = code;
}

static void read_module(struct native_reader *reader)
{
	struct trace_module module = { .path = take_text(reader) };

	module.alias = take_optional_text(reader);
	module.build_id = take_optional_text(reader);
	module.code_hash = take_u64(reader);
	module.code_size = take_u64(reader);
	module.armed = take_u32(reader);
	module.skipped = take_tallies(reader);
	arrput(reader->sequence->modules, trace_add_module(reader->set, &module));
}

static void read_coverage(struct native_reader *reader)
{
	const uint32_t module = take_reference(reader, reader->sequence->modules);
	struct coverage coverage = { .flags = take_u32(reader) };
	uint32_t hash = 0;

	coverage.code_bytes = take_u64(reader);
	coverage.covered_bytes = take_u64(reader);
	reader->bytes.failed |= coverage.covered_bytes > coverage.code_bytes;
	for (uint64_t left = take_length(reader); left; left--) {
		hash += (uint32_t)bytes_take_below(&reader->bytes, (UINT64_C(1) << 32) - hash);
		arrput(coverage.skipped_names, hash);
	}
	if (reader->bytes.failed)
		arrfree(coverage.skipped_names);
	else
		coverage_unite(&reader->set->modules[module].coverage, coverage);
}

static void read_function(struct native_reader *reader)
{
	struct trace_function function = { .module = take_reference(reader,
								    reader->sequence->modules) };

	function.name = take_optional_text(reader);
	function.address = take_u64(reader);
	function.size = take_u32(reader);
	arrput(reader->sequence->functions, trace_add_function(reader->set, &function));
}

static struct trace_extent *take_extents(struct native_reader *reader)
{
	struct trace_extent *extents = NULL;

	for (uint64_t left = take_length(reader); left; left--) {
		struct trace_extent extent = { .name = take_text(reader) };

		extent.address = take_u64(reader);
		extent.size = take_u64(reader);
		extent.is_code = bytes_take_below(&reader->bytes, 2);
		arrput(extents, extent);
	}
	return extents;
}

static void read_area(struct native_reader *reader)
{
	struct trace_area area = { .path = take_text(reader) };

	area.identity = take_u64(reader);
	area.flags = take_u32(reader);
	area.relative_relocations = take_u64(reader);
	area.sections = take_extents(reader);
	area.symbols = take_extents(reader);
	arrput(reader->sequence->areas, trace_add_area(reader->set, &area));
}

static void read_label(struct native_reader *reader)
{
	struct trace_label label = { .name = take_text(reader) };

	label.description = take_optional_text(reader);
	label.group = take_optional_text(reader);
	label.group_description = take_optional_text(reader);
	arrput(reader->sequence->labels, trace_add_label(reader->set, &label));
}

static struct image_details *take_owner(struct native_reader *reader, uint64_t *owner)
{
	*owner = take_u64(reader);
	if (!hmget(reader->sequence->unowned, *owner))
		hmput(reader->sequence->unowned, *owner,
		      memory_zeroed(1, sizeof(struct image_details)));
	return hmget(reader->sequence->unowned, *owner);
}

static void take_turns(struct native_reader *reader)
{
	struct byte_reader turns;

	take_owner(reader, &(uint64_t){ 0 });
	bytes_take_below(&reader->bytes, 1); /* no references */
	turns = bytes_take_part(&reader->bytes, reader->bytes.remaining);
	reader->bytes.failed |= turns_count_calls(turns) == UINT64_MAX;
	bytes_put(&reader->sequence->next_turns, turns.next, turns.remaining);
}

static void apply_turns(const uint8_t *turns, struct call_reader *calls)
{
	const struct byte_reader bytes = { .next = turns, .remaining = arrlenu(turns) };

	/* A release that does not know the turns keeps them all, even when it drops calls. */
	if (turns_count_calls(bytes) == calls->remaining)
		calls_read_turns(calls, bytes.next, bytes.remaining);
	else
		calls->call.thread = UNKNOWN_THREAD;
}

static struct packed_calls take_calls(struct native_reader *reader)
{
	const uint32_t *functions = reader->sequence->functions;
	struct packed_calls stored = { .count = take_u32(reader) };
	const size_t function_count = arrlenu(functions);
	struct call_reader calls;
	size_t count = 0;

	stored.size = (uint32_t)take_length(reader);
	stored.bytes = (uint8_t *)bytes_take(&reader->bytes, stored.size);
	calls = calls_read(&stored);
	if (reader->sequence->next_turns)
		apply_turns(reader->sequence->next_turns, &calls);
	/* Each call takes at least a byte. */
	arrsetlen(reader->calls, MIN(stored.count, stored.size));
	while (calls_next(&calls) && calls.call.function < function_count)
		reader->calls[count++] =
			(struct trace_call){ functions[calls.call.function], calls.call.thread,
					     calls.call.time_ns };
	reader->bytes.failed |= count != stored.count || calls.bytes.remaining;
	if (reader->detail == READ_CALL_COUNTS)
		return (struct packed_calls){ .count = stored.count };
	return calls_pack(reader->calls, count);
}

static void take_marks(struct native_reader *reader, struct trace_image *image)
{
	for (uint64_t left = take_length(reader); left; left--) {
		struct trace_mark mark = { .name = take_text(reader) };

		mark.time_ns = take_u64(reader);
		arrput(image->marks, mark);
	}
}

/* It is no stream, and so is not in the table of kinds. */
static const struct event_kind usage_kind = { .name = USAGE_KIND_NAME };

static void take_usage(struct native_reader *reader, struct image_usage *usage)
{
	take_u64(reader);		     /* the owner */
	bytes_take_below(&reader->bytes, 1); /* the references */
	usage->cpu_certainty = (uint8_t)bytes_take_below(&reader->bytes, CERTAINTY_COUNT);
	usage->user_us = bytes_take_below(&reader->bytes, USAGE_TIME_LIMIT);
	usage->system_us = bytes_take_below(&reader->bytes, USAGE_TIME_LIMIT);
	usage->peak_certainty = (uint8_t)bytes_take_below(&reader->bytes, CERTAINTY_COUNT);
	usage->peak_kib = take_u32(reader);
}

static void read_event_kind(struct native_reader *reader)
{
	const struct byte_reader name = bytes_take_part(&reader->bytes, take_u64(reader));
	struct event_stream entry = { 0 };

	if (reader->bytes.failed)
		return;
	entry.kind = event_kind_named((const char *)name.next, name.remaining);
	if (name.remaining == strlen(call_thread_events.name) &&
	    !memcmp(name.next, call_thread_events.name, name.remaining))
		entry.kind = &call_thread_events;
	if (name.remaining == strlen(USAGE_KIND_NAME) &&
	    !memcmp(name.next, USAGE_KIND_NAME, name.remaining))
		entry.kind = &usage_kind;
	if (!entry.kind)
		entry.unknown_name = trace_add_text(reader->set, name.next, name.remaining);
	arrput(reader->sequence->kinds, entry);
}

static struct block_reference take_block_reference(struct native_reader *reader,
						   enum reference_table table)
{
	const uint32_t *const numbers[REFERENCE_TABLE_COUNT] = {
		[REFER_TO_TEXT] = reader->sequence->texts,
		[REFER_TO_AREA] = reader->sequence->areas,
		[REFER_TO_LABEL] = reader->sequence->labels,
	};
	struct block_reference reference = { .table = table,
					     .number = take_reference(reader, numbers[table]) };

	reference.bias = take_u64(reader);
	return reference;
}

/* The block has its references, and `size` bytes of events follow. */
static void finish_block(struct native_reader *reader, struct event_stream *stream,
			 struct event_block block, uint64_t size)
{
	const struct byte_reader events = bytes_take_part(&reader->bytes, size);

	if (reader->detail == READ_ALL || stream->kind == &preparation_events)
		bytes_put(&block.bytes, events.next, events.remaining);
	reader->bytes.failed |= stream->kind && !stream->kind->is_sound(&block);
	arrput(stream->blocks, block);
}

static void take_block(struct native_reader *reader, const struct event_stream *entry)
{
	struct image_details *details = take_owner(reader, &(uint64_t){ 0 });
	struct event_block block = { 0 };

	for (uint64_t left = take_length(reader); left; left--) {
		const uint64_t table = bytes_take_below(&reader->bytes, REFERENCE_TABLE_COUNT);

		arrput(block.references, take_block_reference(reader, table));
	}
	finish_block(reader, trace_stream(details, entry->kind, entry->unknown_name), block,
		     reader->bytes.remaining);
}

static void take_events(struct native_reader *reader)
{
	struct native_sequence *sequence = reader->sequence;
	struct trace_image *image = &sequence->next_image;
	const uint64_t number = bytes_take_below(&reader->bytes, arrlenu(sequence->kinds));

	if (reader->bytes.failed)
		return;
	if (sequence->kinds[number].kind == &mark_events)
		take_marks(reader, image);
	else if (sequence->kinds[number].kind == &usage_kind)
		take_usage(reader, &image->usage);
	else if (sequence->kinds[number].kind == &call_thread_events)
		take_turns(reader);
	else if (sequence->kinds[number].kind != &call_events)
		take_block(reader, &sequence->kinds[number]);
	else if (!image->calls.count)
		image->calls = take_calls(reader);
}

static void read_events(struct native_reader *reader)
{
	const struct byte_reader body = bytes_take_part(&reader->bytes, take_u64(reader));
	struct byte_reader rest = reader->bytes;

	reader->bytes = body;
	take_events(reader);
	rest.failed |= reader->bytes.failed || reader->bytes.remaining;
	reader->bytes = rest;
}

/* Version 2 had a record for each kind, whose references all went to one table. */
static void take_old_block(struct native_reader *reader, const struct event_kind *kind,
			   enum reference_table table)
{
	struct image_details *details = take_owner(reader, &(uint64_t){ 0 });
	struct event_block block = { 0 };

	for (uint64_t left = take_length(reader); left; left--)
		arrput(block.references, take_block_reference(reader, table));
	finish_block(reader, trace_stream(details, kind, NO_TEXT), block, take_u64(reader));
}

static void read_old_faults(struct native_reader *reader)
{
	take_old_block(reader, &fault_events, REFER_TO_AREA);
}

static void read_old_regions(struct native_reader *reader)
{
	take_old_block(reader, &region_events, REFER_TO_LABEL);
}

static void read_details(struct native_reader *reader)
{
	uint64_t owner;
	struct image_details *details = take_owner(reader, &owner);

	hmdel(reader->sequence->unowned, owner);
	details->base_ns = take_u64(reader);
	details->flags = take_u32(reader);
	details->loaded_ns = take_u64(reader);
	details->main_ns = take_u64(reader);
	details->minor_total = take_u64(reader);
	details->major_total = take_u64(reader);
	if (details->flags & DETAILS_HAS_UNLOADING)
		details->unloading_ns = take_u64(reader);
	if (details->flags & DETAILS_HAS_EXIT)
		details->exit_ns = take_u64(reader);
	/* Most were written only to own the usage. */
	if (!details->streams && !details->flags && !details->base_ns && !details->loaded_ns) {
		trace_details_free(details);
		details = NULL;
	}
	trace_details_free(reader->sequence->next_image.details);
	reader->sequence->next_image.details = details;
}

static void read_lost_faults(struct native_reader *reader)
{
	reader->sequence->totals.lost_fault_records = take_u64(reader);
}

static void read_run(struct native_reader *reader)
{
	struct trace_run run = { .arguments = take_optional_text(reader) };

	run.unix_time_ns = take_u64(reader);
	run.weight = take_u64(reader);
	run.flags = take_u32(reader);
	reader->bytes.failed |= !run.weight;
	arrput(reader->sequence->runs, (uint32_t)arrlenu(reader->set->runs));
	arrput(reader->set->runs, run);
}

static void read_run_flags(struct native_reader *reader)
{
	const uint32_t run = take_reference(reader, reader->sequence->runs);
	const uint32_t flags = take_u32(reader);

	if (!reader->bytes.failed)
		reader->set->runs[run].flags |= flags;
}

static void read_module_patterns(struct native_reader *reader)
{
	const uint32_t run = take_reference(reader, reader->sequence->runs);
	const text_id patterns = take_text(reader);

	if (!reader->bytes.failed)
		reader->set->runs[run].module_patterns = patterns;
}

static void read_image(struct native_reader *reader)
{
	struct trace_image image = reader->sequence->next_image;

	reader->sequence->next_image = (struct trace_image){ 0 };
	arrfree(reader->sequence->next_turns);
	image.key = take_u64(reader);
	image.run = take_reference(reader, reader->sequence->runs);
	image.pid = take_u32(reader);
	image.ppid = take_u32(reader);
	image.origin = (uint8_t)bytes_take_below(&reader->bytes, ORIGIN_COUNT);
	image.end = (uint8_t)bytes_take_below(&reader->bytes, END_COUNT);
	image.status = (uint8_t)bytes_take_below(&reader->bytes, UINT8_MAX + 1);
	image.exe = take_optional_text(reader);
	image.arguments = take_optional_text(reader);
	image.unprobed_reason = take_optional_text(reader);
	image.start_ns = take_u64(reader);
	image.end_ns =
		image.start_ns + bytes_take_below(&reader->bytes, UINT64_MAX - image.start_ns);
	image.waited_ns = take_u64(reader);
	image.lost_events = take_u64(reader);
	for (uint64_t left = take_length(reader); left; left--) {
		struct trace_load load = { .module = take_reference(reader,
								    reader->sequence->modules) };

		load.untraced_reason = take_optional_text(reader);
		arrput(image.loads, load);
	}
	image.notes = take_tallies(reader);
	arrput(reader->sequence->images, (uint32_t)arrlenu(reader->set->images));
	arrput(reader->set->images, image);
}

static void add_released_code(struct trace_set *set, text_id words)
{
	const char *code = words == NO_TEXT || set->texts[words].reason_code
				   ? NULL
				   : released_reason_code(trace_text(set, words));

	if (code) {
		const text_id number = trace_add_text(set, code, strlen(code));

		set->texts[words].reason_code = number;
	}
}

/* Before version 3 an image held its own marks and calls, and its reasons had no codes. */
static void read_old_image(struct native_reader *reader)
{
	struct trace_image *image;

	read_image(reader);
	image = &arrlast(reader->set->images);
	take_marks(reader, image);
	if (image->calls.count)
		reader->bytes.failed = true;
	else
		image->calls = take_calls(reader);
	add_released_code(reader->set, image->unprobed_reason);
	array_each(load, image->loads)
		add_released_code(reader->set, load->untraced_reason);
	array_each(note, image->notes)
		add_released_code(reader->set, note->reason);
}

void native_sequence_forget(struct native_sequence *sequence)
{
	arrfree(sequence->texts);
	arrfree(sequence->modules);
	arrfree(sequence->functions);
	arrfree(sequence->areas);
	arrfree(sequence->labels);
	arrfree(sequence->runs);
	for (size_t index = 0; index < hmlenu(sequence->unowned); index++)
		trace_details_free(sequence->unowned[index].value);
	hmfree(sequence->unowned);
	arrfree(sequence->kinds);
	trace_image_free(&sequence->next_image);
	arrfree(sequence->next_turns);
}

static void read_sampling(struct native_reader *reader)
{
	reader->sequence->totals.uniform_samples = take_u64(reader);
	reader->sequence->key_seed = take_u64(reader);
}

static void read_end(struct native_reader *reader)
{
	struct trace_totals *totals = &reader->sequence->totals;

	totals->unsampled_traces = take_u64(reader);
	totals->lost_images = take_u64(reader);
	totals->unfinished_recordings = take_u64(reader);
	reader->sequence->ended = true;
	native_sequence_forget(reader->sequence);
}

static void (*const record_readers[RECORD_LIMIT])(struct native_reader *) = {
	[RECORD_TEXT] = read_text,
	[RECORD_MODULE] = read_module,
	[RECORD_FUNCTION] = read_function,
	[RECORD_RUN] = read_run,
	[RECORD_OLD_IMAGE] = read_old_image,
	[RECORD_END] = read_end,
	[RECORD_SAMPLING] = read_sampling,
	[RECORD_AREA] = read_area,
	[RECORD_LABEL] = read_label,
	[RECORD_OLD_FAULTS] = read_old_faults,
	[RECORD_OLD_REGIONS] = read_old_regions,
	[RECORD_DETAILS] = read_details,
	[RECORD_LOST_FAULTS] = read_lost_faults,
	[RECORD_RUN_FLAGS] = read_run_flags,
	[RECORD_EVENT_KIND] = read_event_kind,
	[RECORD_EVENTS] = read_events,
	[RECORD_REASON] = read_reason,
	[RECORD_IMAGE] = read_image,
	[RECORD_COVERAGE] = read_coverage,
	[RECORD_MODULE_PATTERNS] = read_module_patterns,
};

const char *native_read_records(struct native_reader *reader)
{
	while (reader->bytes.remaining) {
		const uint64_t type = bytes_take_below(&reader->bytes, COUNT_OF(record_readers));

		if (!type || reader->sequence->ended)
			return "a chunk holds a record that does not belong there";
		reader->has_met_version_3 |= type >= RECORD_EVENT_KIND;
		record_readers[type](reader);
		if (reader->bytes.failed)
			return "a chunk holds a malformed record";
	}
	return NULL;
}
