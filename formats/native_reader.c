#include "formats/native_reader.h"

#include "formats/native_layout.h"

#include <errno.h>

/* One writer's numbers, translated to the set's. */
struct stream {
	uint64_t key;
	uint64_t sequence;
	text_id *texts;
	uint32_t *modules;
	uint32_t *functions;
	uint32_t *runs;
	bool ended;
};

struct reader {
	struct trace_set *set;
	enum read_detail detail;
	struct stream *streams; /* a map */
	struct stream *stream;	/* of the chunk in `bytes` */
	struct byte_reader bytes;
	struct trace_call *calls;
};

static uint32_t take_u32(struct reader *reader)
{
	return (uint32_t)bytes_take_below(&reader->bytes, UINT64_C(1) << 32);
}

static uint64_t take_u64(struct reader *reader)
{
	return bytes_take_number(&reader->bytes);
}

static uint32_t take_reference(struct reader *reader, const uint32_t *table)
{
	uint64_t number = bytes_take_below(&reader->bytes, arrlenu(table));

	return reader->bytes.failed ? 0 : table[number];
}

static text_id take_optional_text(struct reader *reader)
{
	return take_reference(reader, reader->stream->texts);
}

static text_id take_text(struct reader *reader)
{
	text_id text = take_optional_text(reader);

	reader->bytes.failed |= text == NO_TEXT;
	return text;
}

/* Every element of a list takes at least a byte, which bounds what a bad count can allocate. */
static uint64_t take_length(struct reader *reader)
{
	return bytes_take_below(&reader->bytes, reader->bytes.remaining);
}

static struct trace_tally *take_tallies(struct reader *reader)
{
	struct trace_tally *tallies = NULL;

	for (uint64_t left = take_length(reader); left; left--) {
		struct trace_tally tally = { .reason = take_text(reader) };

		tally.count = take_u64(reader);
		arrput(tallies, tally);
	}
	return tallies;
}

static void read_text(struct reader *reader)
{
	uint64_t size = take_length(reader);
	const uint8_t *bytes = bytes_take(&reader->bytes, size);

	if (!reader->bytes.failed)
		arrput(reader->stream->texts, trace_add_text(reader->set, bytes, size));
}

static void read_module(struct reader *reader)
{
	struct trace_module module = { .path = take_text(reader) };

	module.alias = take_optional_text(reader);
	module.build_id = take_optional_text(reader);
	module.code_hash = take_u64(reader);
	module.code_size = take_u64(reader);
	module.armed = take_u32(reader);
	module.skipped = take_tallies(reader);
	arrput(reader->stream->modules, trace_add_module(reader->set, &module));
}

static void read_function(struct reader *reader)
{
	struct trace_function function = { .module = take_reference(reader,
								    reader->stream->modules) };

	function.name = take_optional_text(reader);
	function.address = take_u64(reader);
	function.size = take_u32(reader);
	arrput(reader->stream->functions, trace_add_function(reader->set, &function));
}

static void read_run(struct reader *reader)
{
	struct trace_run run = { .arguments = take_optional_text(reader) };

	run.unix_time_ns = take_u64(reader);
	run.weight = take_u64(reader);
	run.events = take_u32(reader);
	reader->bytes.failed |= !run.weight;
	arrput(reader->stream->runs, (uint32_t)arrlenu(reader->set->runs));
	arrput(reader->set->runs, run);
}

static struct packed_calls take_calls(struct reader *reader)
{
	const uint32_t *functions = reader->stream->functions;
	struct packed_calls stored = { .count = take_u32(reader) };
	struct call_reader calls;

	stored.size = (uint32_t)take_length(reader);
	stored.bytes = (uint8_t *)bytes_take(&reader->bytes, stored.size);
	calls = calls_read(&stored);
	array_clear(reader->calls);
	while (calls_next(&calls) && calls.call.function < arrlenu(functions))
		arrput(reader->calls,
		       ((struct trace_call){ functions[calls.call.function], calls.call.time_ns }));
	reader->bytes.failed |= arrlenu(reader->calls) != stored.count || calls.bytes.remaining;
	if (reader->detail == READ_CALL_COUNTS)
		return (struct packed_calls){ .count = stored.count };
	return calls_pack(reader->calls, arrlenu(reader->calls));
}

static void read_image(struct reader *reader)
{
	struct trace_image image = { .key = take_u64(reader) };

	image.run = take_reference(reader, reader->stream->runs);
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
								    reader->stream->modules) };

		load.problem = take_optional_text(reader);
		arrput(image.loads, load);
	}
	image.notes = take_tallies(reader);
	for (uint64_t left = take_length(reader); left; left--) {
		struct trace_mark mark = { .name = take_text(reader) };

		mark.time_ns = take_u64(reader);
		arrput(image.marks, mark);
	}
	image.calls = take_calls(reader);
	trace_add_image(reader->set, &image);
}

static void free_stream(struct stream *stream)
{
	arrfree(stream->texts);
	arrfree(stream->modules);
	arrfree(stream->functions);
	arrfree(stream->runs);
}

static void read_end(struct reader *reader)
{
	struct trace_totals *totals = &reader->set->totals;

	totals->unsampled_traces = saturating_add(totals->unsampled_traces, take_u64(reader));
	totals->lost_images = saturating_add(totals->lost_images, take_u64(reader));
	totals->unfinished_recordings =
		saturating_add(totals->unfinished_recordings, take_u64(reader));
	reader->stream->ended = true;
	free_stream(reader->stream);
}

static void (*const record_readers[])(struct reader *) = {
	[RECORD_TEXT] = read_text, [RECORD_MODULE] = read_module, [RECORD_FUNCTION] = read_function,
	[RECORD_RUN] = read_run,   [RECORD_IMAGE] = read_image,	  [RECORD_END] = read_end,
};

/* Returns what is wrong with the chunk, or NULL. */
static const char *read_chunk(struct reader *reader, const struct native_chunk_header *header,
			      const uint8_t *payload)
{
	reader->stream = hmgetp_null(reader->streams, header->stream);
	if (!reader->stream) {
		struct stream stream = { .key = header->stream };

		arrput(stream.texts, NO_TEXT);
		hmputs(reader->streams, stream);
		reader->stream = hmgetp(reader->streams, header->stream);
	}
	if (header->payload_hash != native_seal_chunk(header->stream, reader->stream->sequence++,
						      payload, header->payload_size)
					    .payload_hash)
		return "a chunk fails its checksum";
	reader->bytes = (struct byte_reader){ .next = payload, .remaining = header->payload_size };
	while (reader->bytes.remaining) {
		uint64_t kind = bytes_take_below(&reader->bytes, COUNT_OF(record_readers));

		if (!kind || reader->stream->ended)
			return "a chunk holds a record that does not belong there";
		record_readers[kind](reader);
		if (reader->bytes.failed)
			return "a chunk holds a malformed record";
	}
	return NULL;
}

static int read_chunks(struct reader *reader, FILE *input, const char *path,
		       struct read_report *report, struct error *error)
{
	uint64_t offset = sizeof(struct native_file_header);
	const char *damage = NULL;
	uint8_t *payload = NULL;

	while (!damage) {
		struct native_chunk_header header;

		report->torn_bytes = fread(&header, 1, sizeof(header), input);
		if (report->torn_bytes < sizeof(header))
			break;
		if (!native_chunk_header_is_sound(&header)) {
			damage = "a chunk's header fails its checksum";
			break;
		}
		arrsetlen(payload, header.payload_size + 1);
		report->torn_bytes += fread(payload, 1, header.payload_size, input);
		if (report->torn_bytes < sizeof(header) + header.payload_size)
			break;
		damage = read_chunk(reader, &header, payload);
		offset += damage ? 0 : report->torn_bytes;
	}
	arrfree(payload);
	if (ferror(input))
		return error_from_file(error, errno, path, "read");
	return damage ? native_damaged(error, path, offset, damage) : 0;
}

int native_read(FILE *input, const char *path, enum read_detail detail, struct trace_set *set,
		struct read_report *report, struct error *error)
{
	struct reader reader = { .set = set, .detail = detail };
	const size_t images_before = arrlenu(set->images);
	struct native_file_header header;
	size_t size = fread(&header, 1, sizeof(header), input);
	int result;

	*report = (struct read_report){ 0 };
	if (ferror(input))
		return error_from_file(error, errno, path, "read");
	result = native_check_file_header(&header, size, path, error)
			 ?: read_chunks(&reader, input, path, report, error);
	for (size_t index = 0; index < hmlenu(reader.streams); index++) {
		report->unfinished_streams += !reader.streams[index].ended;
		free_stream(&reader.streams[index]);
	}
	/* The cut may have come within a stream's very first chunk. */
	if (!report->unfinished_streams && (report->torn_bytes || !hmlenu(reader.streams)))
		report->unfinished_streams = 1;
	set->totals.unfinished_recordings =
		saturating_add(set->totals.unfinished_recordings, report->unfinished_streams);
	report->images = arrlenu(set->images) - images_before;
	hmfree(reader.streams);
	arrfree(reader.calls);
	return result;
}
