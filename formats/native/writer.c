#include "formats/native/writer.h"

#include "formats/native/keeper.h"
#include "formats/native/layout.h"

#include "formats/model/marks.h"
#include <errno.h>
#include <xxhash.h>

enum {
	/* Bounds memory, and is large enough that a write costs little more than its copy. */
	FLUSH_SIZE = 32 << 10,
	/* A cut loses at most one chunk. In a short trace that is one image, and in a long one,
	 * where the headers would add up, a few. */
	SHORT_TRACE_CHUNKS = 64,
	LONG_TRACE_CHUNK_SIZE = 4 << 10,
};

struct native_writer {
	struct native_keeper keeper;
	uint64_t position;
	uint64_t key_seed;
	uint8_t *pending; /* sealed chunks, then the open one */
	size_t open_chunk;
	uint32_t text_count, module_count, function_count, area_count, label_count, run_count;
	uint64_t owner_count;
	struct {
		XXH128_hash_t key;
		text_id value;
	} * interned;
	struct {
		text_id key;
	} * coded_reasons;	     /* a set */
	const char **kind_names;     /* an array, by their numbers in the file */
	uint8_t *events;	     /* an array: the body of the events record in the making */
	const struct trace_set *set; /* that has the names of unknown kinds, or NULL */
	int failure;
	struct error error;
};

static void open_chunk(struct native_writer *writer)
{
	writer->open_chunk = arrlenu(writer->pending);
	arraddnptr(writer->pending, sizeof(struct native_chunk_header));
}

struct native_writer *native_writer_new(struct output_file *file, uint64_t sequence)
{
	struct native_writer *writer = memory_zeroed(1, sizeof(*writer));

	native_keeper_init(&writer->keeper, file, sequence);
	open_chunk(writer);
	return writer;
}

void native_writer_free(struct native_writer *writer)
{
	if (!writer)
		return;
	native_keeper_free(&writer->keeper);
	arrfree(writer->pending);
	hmfree(writer->interned);
	hmfree(writer->coded_reasons);
	arrfree(writer->kind_names);
	arrfree(writer->events);
	free(writer);
}

static void seal_chunk(struct native_writer *writer)
{
	const size_t payload = writer->open_chunk + sizeof(struct native_chunk_header);
	const size_t size = arrlenu(writer->pending) - payload;
	struct native_chunk_header header;

	if (!size)
		return;
	if (size > NATIVE_MAX_CHUNK && !writer->failure)
		writer->failure =
			error_set(&writer->error, EFBIG,
				  "%s: one process has more than %d MiB of events, which is "
				  "the format's limit. Record fewer marks.",
				  writer->keeper.appender.file->path, NATIVE_MAX_CHUNK >> 20);
	header = native_seal_chunk(writer->keeper.sequence, writer->position++,
				   writer->pending + payload, size);
	memcpy(writer->pending + writer->open_chunk, &header, sizeof(header));
	open_chunk(writer);
}

static void write_pending(struct native_writer *writer)
{
	seal_chunk(writer);
	if (!writer->failure && writer->open_chunk)
		writer->failure = native_keeper_write(&writer->keeper, writer->pending,
						      writer->open_chunk, &writer->error);
	array_clear(writer->pending);
	open_chunk(writer);
}

int native_begin(struct native_writer *writer, struct error *error)
{
	return native_keeper_begin(&writer->keeper, error);
}

int native_flush(struct native_writer *writer, struct error *error)
{
	write_pending(writer);
	if (writer->failure)
		*error = writer->error;
	return writer->failure;
}

static void put_numbers(uint8_t **bytes, const uint64_t *numbers, size_t count)
{
	for (size_t index = 0; index < count; index++)
		bytes_put_number(bytes, numbers[index]);
}

#define PUT_IN(bytes, ...)                                                                         \
	put_numbers(bytes, (const uint64_t[]){ __VA_ARGS__ },                                      \
		    COUNT_OF(((const uint64_t[]){ __VA_ARGS__ })))
#define PUT(writer, ...) PUT_IN(&(writer)->pending, __VA_ARGS__)

static void begin_record(struct native_writer *writer, enum native_record type)
{
	if (arrlenu(writer->pending) >= FLUSH_SIZE)
		write_pending(writer);
	PUT(writer, type);
}

text_id native_write_text(struct native_writer *writer, const void *bytes, size_t size)
{
	begin_record(writer, RECORD_TEXT);
	PUT(writer, size);
	bytes_put(&writer->pending, bytes, size);
	return ++writer->text_count;
}

text_id native_intern(struct native_writer *writer, const void *bytes, size_t size)
{
	XXH128_hash_t hash;
	text_id text;

	if (!bytes)
		return NO_TEXT;
	hash = XXH3_128bits(bytes, size);
	text = hmget(writer->interned, hash);
	if (text == NO_TEXT) {
		text = native_write_text(writer, bytes, size);
		hmput(writer->interned, hash, text);
	}
	return text;
}

text_id native_intern_string(struct native_writer *writer, const char *string)
{
	return native_intern(writer, string, string ? strlen(string) : 0);
}

static void write_reason(struct native_writer *writer, text_id words, text_id code)
{
	begin_record(writer, RECORD_REASON);
	PUT(writer, words, code);
}

text_id native_intern_reason(struct native_writer *writer, const struct reason *reason)
{
	const text_id words = native_intern_string(writer, reason ? reason->words : NULL);

	if (reason && hmgeti(writer->coded_reasons, words) < 0) {
		write_reason(writer, words, native_intern_string(writer, reason->code));
		hmputs(writer->coded_reasons, (__typeof__(*writer->coded_reasons)){ words });
	}
	return words;
}

static void put_tallies(struct native_writer *writer, struct trace_tally *tallies)
{
	PUT(writer, arrlenu(tallies));
	array_each(tally, tallies)
		PUT(writer, tally->reason, tally->count);
}

static void write_coverage(struct native_writer *writer, uint32_t module,
			   const struct coverage *coverage)
{
	uint32_t previous = 0;

	begin_record(writer, RECORD_COVERAGE);
	PUT(writer, module, coverage->flags, coverage->code_bytes, coverage->covered_bytes,
	    arrlenu(coverage->skipped_names));
	array_each(hash, coverage->skipped_names) {
		PUT(writer, *hash - previous);
		previous = *hash;
	}
}

uint32_t native_write_module(struct native_writer *writer, const struct trace_module *module)
{
	begin_record(writer, RECORD_MODULE);
	PUT(writer, module->path, module->alias, module->build_id, module->code_hash,
	    module->code_size, module->armed);
	put_tallies(writer, module->skipped);
	if (module->coverage.flags)
		write_coverage(writer, writer->module_count, &module->coverage);
	return writer->module_count++;
}

uint32_t native_write_function(struct native_writer *writer, const struct trace_function *function)
{
	begin_record(writer, RECORD_FUNCTION);
	PUT(writer, function->module, function->name, function->address, function->size);
	return writer->function_count++;
}

uint32_t native_write_run(struct native_writer *writer, const struct trace_run *run)
{
	begin_record(writer, RECORD_RUN);
	PUT(writer, run->arguments, run->unix_time_ns, run->weight, run->flags);
	if (run->module_patterns) {
		begin_record(writer, RECORD_MODULE_PATTERNS);
		PUT(writer, writer->run_count, run->module_patterns);
	}
	return writer->run_count++;
}

void native_write_run_flags(struct native_writer *writer, uint32_t run, uint32_t flags)
{
	begin_record(writer, RECORD_RUN_FLAGS);
	PUT(writer, run, flags);
}

static void put_extents(struct native_writer *writer, struct trace_extent *extents)
{
	PUT(writer, arrlenu(extents));
	array_each(extent, extents)
		PUT(writer, extent->name, extent->address, extent->size, extent->is_code);
}

uint32_t native_write_area(struct native_writer *writer, const struct trace_area *area)
{
	begin_record(writer, RECORD_AREA);
	PUT(writer, area->path, area->identity, area->flags, area->relative_relocations);
	put_extents(writer, area->sections);
	put_extents(writer, area->symbols);
	return writer->area_count++;
}

uint32_t native_write_label(struct native_writer *writer, const struct trace_label *label)
{
	begin_record(writer, RECORD_LABEL);
	PUT(writer, label->name, label->description, label->group, label->group_description);
	return writer->label_count++;
}

/* Starts the body of an events record, and first declares the kind if the file lacks it. */
static void begin_events(struct native_writer *writer, const char *kind_name)
{
	size_t number = 0;

	while (number < arrlenu(writer->kind_names) &&
	       strcmp(writer->kind_names[number], kind_name) != 0)
		number++;
	if (number == arrlenu(writer->kind_names)) {
		arrput(writer->kind_names, kind_name);
		begin_record(writer, RECORD_EVENT_KIND);
		PUT(writer, strlen(kind_name));
		bytes_put(&writer->pending, kind_name, strlen(kind_name));
	}
	array_clear(writer->events);
	PUT_IN(&writer->events, number);
}

/* Writes the record: what `writer->events` holds, and then these bytes. */
static void end_events(struct native_writer *writer, const void *bytes, size_t size)
{
	begin_record(writer, RECORD_EVENTS);
	PUT(writer, arrlenu(writer->events) + size);
	bytes_put(&writer->pending, writer->events, arrlenu(writer->events));
	bytes_put(&writer->pending, bytes, size);
}

static void write_block(struct native_writer *writer, const char *kind_name, uint64_t *owner,
			const struct event_block *block)
{
	*owner = *owner ?: ++writer->owner_count;
	begin_events(writer, kind_name);
	PUT_IN(&writer->events, *owner, arrlenu(block->references));
	array_each(reference, block->references)
		PUT_IN(&writer->events, reference->table, reference->number, reference->bias);
	end_events(writer, block->bytes, arrlenu(block->bytes));
}

void native_write_full_block(struct native_writer *writer, struct trace_image *image,
			     struct stream_writer *stream)
{
	struct image_details *details;

	if (arrlen(stream->blocks) != 1 || !block_is_full(stream->blocks))
		return;
	details = trace_image_details(image);
	trace_stream(details, stream->kind, NO_TEXT);
	write_block(writer, stream->kind->name, &details->owner, stream->blocks);
	block_free(stream->blocks);
	array_clear(stream->blocks);
}

void native_write_old_blocks(struct native_writer *writer, struct trace_image *image,
			     struct stream_writer *stream, size_t held)
{
	while (arrlenu(stream->blocks) > held) {
		write_block(writer, stream->kind->name, &trace_image_details(image)->owner,
			    stream->blocks);
		block_free(stream->blocks);
		arrdel(stream->blocks, 0);
	}
}

static void write_marks(struct native_writer *writer, struct trace_mark *marks)
{
	begin_events(writer, mark_events.name);
	PUT_IN(&writer->events, arrlenu(marks));
	array_each(mark, marks)
		PUT_IN(&writer->events, mark->name, mark->time_ns);
	end_events(writer, NULL, 0);
}

static void write_calls(struct native_writer *writer, const struct packed_calls *calls)
{
	begin_events(writer, call_events.name);
	PUT_IN(&writer->events, calls->count, calls->size);
	end_events(writer, calls->bytes, calls->size);
}

/* In the form of a block, so that a release which does not know them still carries them along. */
static void write_turns(struct native_writer *writer, uint64_t *owner,
			const struct packed_calls *calls)
{
	*owner = *owner ?: ++writer->owner_count;
	begin_events(writer, call_thread_events.name);
	PUT_IN(&writer->events, *owner, 0);
	end_events(writer, calls->bytes + calls->size, calls->turns_size);
}

/* It has the form of a block, so that a release that does not know it still merges it. */
static void write_usage(struct native_writer *writer, uint64_t *owner,
			const struct image_usage *usage)
{
	*owner = *owner ?: ++writer->owner_count;
	begin_events(writer, USAGE_KIND_NAME);
	PUT_IN(&writer->events, *owner, 0, usage->cpu_certainty, usage->user_us, usage->system_us,
	       usage->peak_certainty, usage->peak_kib);
	end_events(writer, NULL, 0);
}

static bool has_usage(const struct trace_image *image)
{
	return image->usage.cpu_certainty || image->usage.peak_certainty;
}

static void write_details(struct native_writer *writer, const struct trace_image *image)
{
	const struct image_details *details = image->details ?: &(struct image_details){ 0 };
	uint64_t owner = details->owner;

	if (has_usage(image))
		write_usage(writer, &owner, &image->usage);
	if (image->calls.turns_size)
		write_turns(writer, &owner, &image->calls);
	array_each(stream, details->streams)
		array_each(block, stream->blocks)
			write_block(writer,
				    stream->kind ? stream->kind->name
						 : trace_text(writer->set, stream->unknown_name),
				    &owner, block);
	begin_record(writer, RECORD_DETAILS);
	PUT(writer, owner, details->base_ns, details->flags, details->loaded_ns, details->main_ns,
	    details->minor_total, details->major_total);
	if (details->flags & DETAILS_HAS_UNLOADING)
		PUT(writer, details->unloading_ns);
	if (details->flags & DETAILS_HAS_EXIT)
		PUT(writer, details->exit_ns);
}

void native_write_image(struct native_writer *writer, const struct trace_image *image)
{
	if (image->details || image->calls.turns_size || has_usage(image))
		write_details(writer, image);
	if (image->marks)
		write_marks(writer, image->marks);
	if (image->calls.count)
		write_calls(writer, &image->calls);
	begin_record(writer, RECORD_IMAGE);
	PUT(writer, image->key, image->run, image->pid, image->ppid, image->origin, image->end,
	    image->status, image->exe, image->arguments, image->unprobed_reason, image->start_ns,
	    image->end_ns - image->start_ns, image->waited_ns, image->lost_events);
	PUT(writer, arrlenu(image->loads));
	array_each(load, image->loads)
		PUT(writer, load->module, load->untraced_reason);
	put_tallies(writer, image->notes);
	if (writer->position < SHORT_TRACE_CHUNKS ||
	    arrlenu(writer->pending) - writer->open_chunk >= LONG_TRACE_CHUNK_SIZE)
		seal_chunk(writer);
}

int native_finish(struct native_writer *writer, const struct trace_totals *totals,
		  struct error *error)
{
	if (totals->unsampled_traces || writer->key_seed) {
		begin_record(writer, RECORD_SAMPLING);
		PUT(writer, totals->uniform_samples, writer->key_seed);
	}
	if (totals->lost_fault_records) {
		begin_record(writer, RECORD_LOST_FAULTS);
		PUT(writer, totals->lost_fault_records);
	}
	/* In a chunk of its own, it can be found without reading the records before it. */
	seal_chunk(writer);
	begin_record(writer, RECORD_END);
	PUT(writer, totals->unsampled_traces, totals->lost_images, totals->unfinished_recordings);
	return native_flush(writer, error) ?: native_keeper_settle(&writer->keeper, error);
}

int native_write_set(struct output_file *file, const struct trace_set *set, struct error *error)
{
	struct native_writer *writer = native_writer_new(file, MERGED_SEQUENCE);
	int result;

	writer->key_seed = set->key_seed;
	writer->set = set;
	/* Written in order, every entry keeps its number. */
	for (size_t text = NO_TEXT + 1; text < arrlenu(set->texts); text++)
		native_write_text(writer, set->texts[text].bytes, set->texts[text].size);
	array_each(text, set->texts)
		if (text->reason_code)
			write_reason(writer, (text_id)(text - set->texts), text->reason_code);
	array_each(module, set->modules)
		native_write_module(writer, module);
	array_each(function, set->functions)
		native_write_function(writer, function);
	array_each(area, set->areas)
		native_write_area(writer, area);
	array_each(label, set->labels)
		native_write_label(writer, label);
	array_each(run, set->runs)
		native_write_run(writer, run);
	array_each(image, set->images)
		native_write_image(writer, image);
	result = native_finish(writer, &set->totals, error);
	native_writer_free(writer);
	return result;
}
