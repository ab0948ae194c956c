#include "formats/native/layout.h"
#include "formats/native/reader.h"
#include "formats/native/writer.h"
#include "tests/fuzz/exercises.h"
#include "tests/support/harness.h"
#include "tests/support/seeded.h"

#include <sys/mman.h>
#include <unistd.h>

SHELL_SUITE(formats_native);

enum {
	IMAGES = 6,
	FUNCTIONS = 40,
};

static text_id random_text(struct trace_set *set, uint64_t *seed)
{
	const uint64_t bytes = seeded_next(seed);

	return trace_add_text(set, &bytes, 1 + seeded_below(seed, sizeof(bytes)));
}

static void expect_calls(const struct packed_calls *packed, const struct trace_call *calls,
			 size_t count)
{
	struct call_reader reader = calls_read(packed);
	size_t same = 0;

	while (same < count && calls_next(&reader) &&
	       !memcmp(&reader.call, &calls[same], sizeof(*calls)))
		same++;
	if (same < count || calls_next(&reader))
		cr_assert_fail("call %zu differs", same);
}

static void add_random_image(struct trace_set *set, uint64_t *seed)
{
	struct trace_image image = { .key = seeded_next(seed),
				     .pid = (uint32_t)seeded_next(seed),
				     .end = (uint8_t)seeded_below(seed, END_COUNT),
				     .status = (uint8_t)seeded_next(seed),
				     .exe = random_text(set, seed),
				     .arguments = random_text(set, seed),
				     .start_ns = seeded_next(seed) >> 2,
				     .lost_events = seeded_below(seed, 3) };
	struct trace_call calls[FUNCTIONS];
	const size_t count = seeded_below(seed, FUNCTIONS);
	const uint32_t threads[] = { MAIN_THREAD, (uint32_t)seeded_next(seed), 1, UNKNOWN_THREAD };
	const size_t thread_count = 1 + seeded_below(seed, COUNT_OF(threads));

	image.end_ns = image.start_ns + (seeded_next(seed) >> 2);
	for (size_t index = 0; index < count; index++)
		calls[index] = (struct trace_call){ (uint32_t)seeded_below(seed, FUNCTIONS),
						    threads[seeded_below(seed, thread_count)],
						    index << 20 | seeded_below(seed, 1 << 20) };
	image.calls = calls_pack(calls, count);
	expect_calls(&image.calls, calls, count);
	if (thread_count == 1 && image.calls.turns_size)
		cr_assert_fail("the main thread alone needs no turns");
	arrput(image.marks, ((struct trace_mark){ random_text(set, seed), seeded_next(seed) }));
	arrput(image.loads, ((struct trace_load){ 0, random_text(set, seed) }));
	trace_tally_add(&image.notes, random_text(set, seed), seeded_next(seed));
	trace_add_image(set, &image);
}

static uint8_t *bytes_of(struct trace_set *set)
{
	struct output_file file = { .path = "memory", .fd = memfd_create("trace", MFD_CLOEXEC) };
	uint8_t *bytes = NULL;
	struct error error;

	cr_assert_eq(native_write_set(&file, set, &error), 0);
	arrsetlen(bytes, (size_t)lseek(file.fd, 0, SEEK_CUR));
	cr_assert_eq(pread(file.fd, bytes, arrlenu(bytes), 0), arrlen(bytes));
	close(file.fd);
	trace_set_free(set);
	return bytes;
}

static uint8_t *random_trace(uint64_t seed)
{
	struct coverage coverage = { COVERAGE_IS_MEASURED, 9000, 2000, NULL };
	struct trace_set set;

	trace_set_init(&set);
	arrput(coverage.skipped_names, (uint32_t)seeded_below(&seed, UINT32_MAX));
	arrput(coverage.skipped_names, UINT32_MAX);
	trace_add_module(&set, &(struct trace_module){ .path = random_text(&set, &seed),
						       .armed = 9,
						       .coverage = coverage });
	for (uint64_t index = 0; index < FUNCTIONS; index++)
		trace_add_function(&set, &(struct trace_function){ 0, random_text(&set, &seed),
								   index * 64, 50 });
	arrput(set.runs, ((struct trace_run){ .weight = 3,
					      .flags = TRACE_CALLS,
					      .module_patterns = random_text(&set, &seed) }));
	for (int index = 0; index < IMAGES; index++)
		add_random_image(&set, &seed);
	set.totals = (struct trace_totals){ 1, 2, 3, 4, 5 };
	return bytes_of(&set);
}

static int read_bytes(uint8_t *bytes, size_t size, struct trace_set *set,
		      struct read_report *report)
{
	FILE *input = fmemopen(bytes, size, "r");
	struct error error;
	int result;

	trace_set_init(set);
	result = native_read(input, "memory", READ_ALL, set, report, &error);
	fclose(input);
	return result;
}

Test(formats_native, what_is_read_writes_the_same_bytes_again)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		uint8_t *first = random_trace(seed), *second;
		struct read_report report;
		struct trace_set set;

		cr_assert_eq(read_bytes(first, arrlenu(first), &set, &report), 0);
		cr_assert(report.images == IMAGES && !report.unfinished_sequences);
		second = bytes_of(&set);
		if (!first || !second)
			abort();
		cr_assert(arrlen(first) == arrlen(second) &&
			  !memcmp(first, second, arrlenu(first)));
		arrfree(first);
		arrfree(second);
	}
}

/* Such a release carries the turns along as an unknown kind, also when it drops calls. */
Test(formats_native, threads_whose_calls_an_earlier_release_has_cut_are_unknown)
{
	const struct trace_call calls[] = { { 0, 7, 10 }, { 0, MAIN_THREAD, 20 }, { 0, 8, 30 } };
	struct trace_image image = { .pid = 5, .calls = calls_pack(calls, 2) };
	const struct packed_calls all = calls_pack(calls, 3);
	struct read_report report;
	struct trace_set set;
	uint8_t *bytes;

	image.calls.bytes = realloc(image.calls.bytes, image.calls.size + all.turns_size);
	memcpy(image.calls.bytes + image.calls.size, all.bytes + all.size, all.turns_size);
	image.calls.turns_size = all.turns_size;
	free(all.bytes);
	trace_set_init(&set);
	trace_add_module(&set, &(struct trace_module){ .path = trace_add_text(&set, "app", 3) });
	trace_add_function(&set, &(struct trace_function){ 0 });
	arrput(set.runs, ((struct trace_run){ .weight = 1, .flags = TRACE_CALL_THREADS }));
	trace_add_image(&set, &image);
	bytes = bytes_of(&set);
	cr_assert_eq(read_bytes(bytes, arrlenu(bytes), &set, &report), 0);
	expect_calls(&set.images[0].calls,
		     (struct trace_call[]){ { 0, UNKNOWN_THREAD, 10 }, { 0, UNKNOWN_THREAD, 20 } },
		     2);
	trace_set_free(&set);
	arrfree(bytes);
}

Test(formats_native, a_cut_at_any_byte_gives_the_whole_chunks_and_is_noticed)
{
	uint8_t *bytes = random_trace(1);
	uint64_t images = 0;

	for (size_t size = sizeof(struct native_file_header); size < arrlenu(bytes); size++) {
		struct read_report report;
		struct trace_set set;

		if (read_bytes(bytes, size, &set, &report) || report.unfinished_sequences != 1 ||
		    report.images - images > 1)
			cr_assert_fail("cut at %zu", size);
		images = report.images;
		trace_set_free(&set);
	}
	cr_expect_eq(images, IMAGES);
	arrfree(bytes);
}

Test(formats_native, a_flip_of_any_byte_is_an_error)
{
	uint8_t *bytes = random_trace(2);

	for (size_t at = 0; at < arrlenu(bytes); at++) {
		struct read_report report;
		struct trace_set set;

		bytes[at] ^= (uint8_t)(1 << at % 8);
		if (!read_bytes(bytes, arrlenu(bytes), &set, &report))
			cr_assert_fail("flip at %zu", at);
		bytes[at] ^= (uint8_t)(1 << at % 8);
		trace_set_free(&set);
	}
	arrfree(bytes);
}

Test(formats_native, a_missing_chunk_is_an_error)
{
	uint8_t *bytes = random_trace(3);
	struct native_chunk_header first;
	struct read_report report;
	struct trace_set set;

	memcpy(&first, bytes + sizeof(struct native_file_header), sizeof(first));
	arrdeln(bytes, sizeof(struct native_file_header), sizeof(first) + first.payload_size);
	cr_expect_neq(read_bytes(bytes, arrlenu(bytes), &set, &report), 0);
	trace_set_free(&set);
	arrfree(bytes);
}

Test(formats_native, nonsense_behind_a_valid_checksum_upsets_nothing)
{
	int accepted = 0;

	for (uint64_t round = 0, seed = 4; round < 1500; round++) {
		uint8_t *bytes = random_trace(round % 10);

		for (int flips = 0; flips < 3; flips++)
			bytes[seeded_below(&seed, arrlenu(bytes))] = (uint8_t)seeded_next(&seed);
		accepted += exercise_trace(bytes, arrlenu(bytes));
		arrfree(bytes);
	}
	cr_expect(accepted > 0 && accepted < 1500, "both outcomes must come up: %d", accepted);
}

/* Later releases may add fields, and reword the notes and advice. */
static void expect_stored_values(const char *command, const char *trace, const char *json)
{
	ok("onset %s $SOURCE/tests/data/%s >now.json;"
	   "jq -e --slurpfile old $SOURCE/tests/data/%s '. as $now | $old[0] | "
	   "[paths(scalars) as $p | getpath($p) == ($now | getpath($p))] | length > 50 and all' "
	   "now.json",
	   command, trace, json);
}

Test(formats_native, a_stored_file_of_version_1_opens_whole)
{
	expect_stored_values("show --json --calls", "version-1.onset", "version-1.json");
}

Test(formats_native, a_stored_file_of_version_2_opens_whole)
{
	expect_stored_values("show --json --calls", "version-2.onset", "version-2.json");
	expect_stored_values("faults --json", "version-2.onset", "version-2-faults.json");
	expect_stored_values("timers --json", "version-2.onset", "version-2-timers.json");
}

Test(formats_native, a_stored_file_of_version_3_opens_whole)
{
	expect_stored_values("show --json --calls", "version-3.onset", "version-3.json");
	expect_stored_values("faults --json", "version-3.onset", "version-3-faults.json");
	expect_stored_values("timers --json", "version-3.onset", "version-3-timers.json");
}

/* It is of `--modules app`, whose step_skipped has no unwind entry. One run missed its goal. */
Test(formats_native, a_stored_file_of_version_3_keeps_its_coverage_and_patterns)
{
	expect_stored_values("show --json --calls", "version-3-coverage.onset",
			     "version-3-coverage.json");
	ok("echo 'void step_skipped(void) {} int main(void) { step_skipped(); }' >app.c;"
	   "cc app.c -Wl,--no-as-needed $TARGETS/libplugin.so -o app; onset record ./app");
	expect_text(ok("onset diff --json $SOURCE/tests/data/version-3-coverage.onset trace.onset |"
		       "jq -c '[.uncertain[] | select(.name == \"step_skipped\" or .kind == "
		       "\"library\") | .reason_code]'"),
		    "[\"left_out\",\"skipped\"]");
}
