#include "tests/fuzz/exercises.h"

#include "collector/binary/prepare.h"
#include "collector/prepared/prepared.h"
#include "collector/record/image.h"
#include "collector/report/difference.h"
#include "collector/report/explain.h"
#include "collector/report/faults.h"
#include "collector/report/show.h"
#include "collector/report/timers.h"
#include "formats/native/layout.h"
#include "formats/native/reader.h"
#include "shm/x86_64/stubs.h"
#include "tests/fuzz/ordering.h"
#include "tests/fuzz/pictures.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PROMISE(condition) ((condition) ? (void)0 : abort())

enum {
	RING_CELLS = 256
};

struct small_ring {
	struct ring_control control;
	struct ring_cell cells[RING_CELLS];
};

static void fill_ring(struct small_ring *memory, struct byte_reader script)
{
	struct ring_writer ring;
	const uint8_t *step;

	ring_writer_init(&ring, memory, RING_CELLS, 1);
	while ((step = bytes_take(&script, 3))) {
		const uint8_t *bytes =
			step[0] & RING_HAS_BODY ? bytes_take(&script, step[1]) : NULL;
		struct ring_body body;

		if (!step[0])
			((uint8_t *)memory)[step[1] * 17 % sizeof(*memory)] = step[2];
		else if (!bytes)
			ring_put(&ring, step[0], step[1], step[2]);
		else if (ring_begin(&ring, &body, step[0], step[1], step[2]))
			ring_append(&body, bytes, step[1]);
	}
}

bool exercise_ring(const uint8_t *bytes, size_t size)
{
	struct output_file sink = { .path = "sink", .fd = open("/dev/null", O_WRONLY | O_CLOEXEC) };
	struct label_catalog labels = { 0 };
	struct system_call_catalog system_calls = { 0 };
	struct area_catalog areas = { 0 };
	const struct loading_context loading = { &areas, NULL };
	struct image_reader reader = { image_new(IMAGE_FROM_PROBE),
				       native_writer_new(&sink, 0),
				       NULL,
				       &labels,
				       &system_calls,
				       &loading };
	struct small_ring memory = { 0 };
	struct ring_cursor cursor = { .control = &memory.control,
				      .capacity = RING_CELLS,
				      .salt = 1 };
	uint64_t count;

	reader.catalog = module_catalog_new(NULL, reader.writer, NULL, NULL);
	areas.writer = reader.writer;
	fill_ring(&memory, (struct byte_reader){ .next = bytes, .remaining = size });
	count = ring_cursor_pending(&cursor);
	PROMISE(count <= RING_CELLS);
	ring_cursor_advance(&cursor, memory.cells, count, true, image_take_event, &reader);
	/* No function was ever armed, so no call can be real. */
	PROMISE(!reader.image->calls && cursor.position <= count);
	module_catalog_free(reader.catalog);
	native_writer_free(reader.writer);
	image_free(reader.image);
	hmfree(labels.numbers);
	area_catalog_free(&areas);
	system_call_catalog_free(&system_calls);
	close(sink.fd);
	return !cursor.damaged;
}

bool exercise_elf(const uint8_t *bytes, size_t size)
{
	const int input = memfd_create("input", MFD_CLOEXEC),
		  output = memfd_create("output", MFD_CLOEXEC);
	_Atomic uint32_t percent = 0;
	struct prepared prepared;

	PROMISE(!write_fully(input, bytes, size));
	PROMISE(!prepare_module(input, "/nowhere/module",
				COPY_FIRST_CALLS | COPY_SYSTEM_CALLS * (size & 1), output,
				&percent));
	PROMISE(!prepared_open(&prepared, output));
	for (uint32_t index = 1; index < prepared.summary.layout.function_count; index++)
		PROMISE(prepared.summary.has_compiled_probes ||
			prepared.functions[index].address - prepared.functions[index - 1].address >=
				X86_JUMP_SIZE);
	prepared_close(&prepared);
	close(input);
	close(output);
	return !prepared.summary.unarmable_reason;
}

static void reseal(uint8_t *bytes, size_t size)
{
	struct native_chunk_header header;
	size_t at = sizeof(struct native_file_header);

	for (uint64_t sequence = 0; at + sizeof(header) <= size; sequence++) {
		memcpy(&header, bytes + at, sizeof(header));
		if (header.payload_size > size - at - sizeof(header))
			return;
		header = native_seal_chunk(0, sequence, bytes + at + sizeof(header),
					   header.payload_size);
		memcpy(bytes + at, &header, sizeof(header));
		at += sizeof(header) + header.payload_size;
	}
}

static void report_faults(FILE *sink, const struct trace_set *set)
{
	struct fault_report report = { set, faults_summarise(set), NULL };

	report.advice = faults_advise(set, &report.summary);
	faults_text(sink, &report, SIZE_MAX, 80);
	faults_json(sink, &report);
	arrfree(report.advice);
	fault_summary_free(set, &report.summary);
}

static void report_regions(FILE *sink, const struct trace_set *set)
{
	struct difference difference = difference_find((struct trace_set[]){ *set, *set }, NULL);
	const struct timers *timers = &difference.timers[SIDE_BASE];
	const struct timer_report report = { set, timers, arrlenu(timers->regions), 80 };

	timers_text(sink, &report);
	timers_json(sink, &report);
	timers_llvm_table(sink, &report);
	timers_llvm_json(sink, &report);
	difference_text(sink, &difference, SIZE_MAX, 80);
	difference_json(sink, &difference);
	for (int kind = 0; kind < NEWCOMER_KIND_COUNT; kind++)
		PROMISE(!difference.newcomers.certain[kind][SIDE_BASE]);
	PROMISE(!difference.newcomers.doubtful[SIDE_CHANGE]);
	difference_free(&difference);
}

static void report_time(FILE *sink, const struct trace_set *set)
{
	struct time_report report = time_report_of(set);
	uint64_t reached_ns = 0;

	array_each(link, report.explanation.path) {
		PROMISE(link->start_ns < link->end_ns &&
			(!link->start_ns || link->start_ns == reached_ns));
		reached_ns = link->end_ns;
	}
	PROMISE(report.explanation.runs != 1 || report.explanation.wall_ns == reached_ns);
	if (report.explanation.runs) {
		explain_text(sink, &report, SIZE_MAX, 80);
		explain_json(sink, &report);
	}
	time_report_free(&report);
}

static void use_every_way(struct trace_set *set)
{
	FILE *sink = fopen("/dev/null", "we");

	trace_sort_images(set);
	show_json(sink, set, true);
	show_text(sink, set, &(struct show_options){ VIEW_TREE, true, 80 });
	show_text(sink, set, &(struct show_options){ VIEW_PROGRAMS, false, 80 });
	report_faults(sink, set);
	report_regions(sink, set);
	report_time(sink, set);
	PROMISE(exercise_ordering(set));
	PROMISE(exercise_pictures(sink, set));
	fclose(sink);
}

bool exercise_trace(const uint8_t *bytes, size_t size)
{
	char *copy = memory_copy(bytes, size);
	struct read_report report;
	struct trace_set set;
	struct error error;
	FILE *input;
	int result;

	reseal((uint8_t *)copy, size);
	input = fmemopen(copy, size, "r");
	trace_set_init(&set);
	result = native_read(input, "input", READ_ALL, &set, &report, &error);
	if (result)
		PROMISE(!strncmp(error.message, "input: ", strlen("input: ")));
	else
		use_every_way(&set);
	trace_set_free(&set);
	fclose(input);
	free(copy);
	return !result;
}
