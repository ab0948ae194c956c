/* Kinds of event in trace files: those of later releases, and the records of earlier ones. */
#include "formats/model/event_kinds.h"
#include "formats/model/faults.h"
#include "formats/native/reader.h"
#include "formats/native/writer.h"
#include "tests/support/harness.h"

#include "collector/export/csv.h"
#include "formats/model/regions.h"
#include <errno.h>

SHELL_SUITE(formats_streams);

/* No table has it, so to a reader it comes from a later release. */
static const struct event_kind nap_events = { .name = "naps" };

#define NAP_BYTES "\x02\x00\x01 any bytes \xff\xff\xff"

enum {
	NAP_BLOCKS = 2,
	NAP_BIAS = 77,
};

static text_id add_string(struct trace_set *set, const char *text)
{
	return trace_add_text(set, text, strlen(text));
}

static struct event_block block_of_every_reference(struct trace_set *set)
{
	struct trace_area area = { .path = add_string(set, "/the/area") };
	const struct trace_label label = { .name = add_string(set, "the label") };
	struct event_block block = { 0 };

	block_refer(&block,
		    (struct block_reference){ REFER_TO_TEXT, add_string(set, "the text"), 0 });
	block_refer(&block, (struct block_reference){ REFER_TO_AREA, trace_add_area(set, &area),
						      NAP_BIAS });
	block_refer(&block,
		    (struct block_reference){ REFER_TO_LABEL, trace_add_label(set, &label), 0 });
	bytes_put(&block.bytes, NAP_BYTES, sizeof(NAP_BYTES));
	return block;
}

/* Frees the set. */
static void write_one_image(const char *path, struct trace_set *set, struct trace_image *image)
{
	struct output_file file;
	struct error error;

	arrput(set->runs, ((struct trace_run){ .weight = 1 }));
	image->exe = add_string(set, "/bin/sleeper");
	image->pid = 5;
	image->end = END_EXIT;
	image->end_ns = 1000;
	trace_add_image(set, image);
	cr_assert_eq(output_open(&file, path, OUTPUT_REPLACE, &error), 0);
	cr_assert_eq(output_close(&file, native_write_set(&file, set, &error), &error), 0);
	trace_set_free(set);
}

static void write_naps(const char *path)
{
	struct trace_image image = { .key = 0 }; /* the smallest, which every sample keeps */
	struct trace_set set;

	trace_set_init(&set);
	for (int block = 0; block < NAP_BLOCKS; block++)
		trace_add_block(trace_image_details(&image), &nap_events,
				block_of_every_reference(&set));
	write_one_image(path, &set, &image);
}

static int read_file(const char *path, struct trace_set *set)
{
	FILE *input = fopen(path, "re");
	struct read_report report;
	struct error error;
	int result;

	trace_set_init(set);
	result = native_read(input, path, READ_ALL, set, &report, &error);
	fclose(input);
	return result;
}

static void expect_nap_block(const struct trace_set *set, const struct event_block *block)
{
	const struct block_reference *references = block->references;

	cr_assert_eq(arrlen(references), 3);
	cr_assert(references && references[0].table == REFER_TO_TEXT &&
		  references[1].table == REFER_TO_AREA && references[2].table == REFER_TO_LABEL);
	expect_text(trace_text(set, references[0].number), "the text");
	expect_text(trace_text(set, set->areas[references[1].number].path), "/the/area");
	cr_expect_eq(references[1].bias, NAP_BIAS);
	expect_text(trace_text(set, set->labels[references[2].number].name), "the label");
	cr_expect(arrlenu(block->bytes) == sizeof(NAP_BYTES) &&
		  !memcmp(block->bytes, NAP_BYTES, sizeof(NAP_BYTES)));
}

static void expect_naps(const char *path, int streams)
{
	struct trace_set set;

	cr_assert_eq(read_file(path, &set), 0);
	array_each(image, set.images) {
		array_each(stream, image->details ? image->details->streams : NULL) {
			if (stream->kind)
				continue;
			streams--;
			expect_text(trace_text(&set, image->exe), "/bin/sleeper");
			expect_text(trace_text(&set, stream->unknown_name), "naps");
			cr_expect_eq(arrlen(stream->blocks), NAP_BLOCKS);
			array_each(block, stream->blocks)
				expect_nap_block(&set, block);
		}
	}
	cr_expect_eq(streams, 0, "%s", path);
	trace_set_free(&set);
}

Test(formats_streams, an_unknown_kind_survives_merges_that_renumber_all_it_refers_to)
{
	write_naps("naps");
	/* The stored file comes first, and has texts, areas and labels of its own. */
	ok("onset merge -o merged.onset $SOURCE/tests/data/version-2.onset naps;"
	   "onset merge -o twice.onset merged.onset naps;"
	   "onset merge -o sample.onset --temporal-profile-trace-reservoir-size=1 merged.onset;"
	   "cp naps appended; onset record --append -o appended calls");
	expect_naps("merged.onset", 1);
	expect_naps("twice.onset", 2);
	expect_naps("sample.onset", 1);
	expect_naps("appended", 1);
}

Test(formats_streams, every_reader_says_that_it_cannot_show_an_unknown_kind)
{
	static const char *const commands[] = { "show",
						"report",
						"export --format csv",
						"export --format chrome",
						"diff trace.onset",
						"merge -o merged.onset",
						NULL };

	write_naps("trace.onset");
	for (const char *const *command = commands; *command; command++)
		expect_failure(
			run("onset %s trace.onset", *command), 0,
			"trace.onset: this onset cannot show its events of the kind \"naps\"");
	expect_within(ok("onset show"), "not shown: /bin/sleeper: events of the kind \"naps\"");
	expect_text(query(".unknown_event_kinds"), "[\"naps\"]");
	expect_text(ok("onset export --format chrome | jq -c .otherData.unknown_event_kinds"),
		    "[\"naps\"]");
	expect_within(ok("cat onset-report.html"), "\"kind\":\"not shown\"");
}

Test(formats_streams, a_known_kind_that_refers_to_the_wrong_table_is_damage)
{
	for (enum reference_table table = 0; table < REFERENCE_TABLE_COUNT; table++) {
		const struct block_reference first = { .table = table };
		struct stream_writer faults = { .kind = &fault_events };
		struct trace_image image = { 0 };
		struct trace_set set;
		struct event_block unused;

		trace_set_init(&set);
		unused = block_of_every_reference(&set);
		block_free(&unused);
		faults_put(&faults, &(struct trace_fault){ .area = first, .code_area = first });
		trace_stream(trace_image_details(&image), &fault_events, NO_TEXT)->blocks =
			faults.blocks;
		write_one_image("trace.onset", &set, &image);
		cr_expect_eq(read_file("trace.onset", &set), table == REFER_TO_AREA ? 0 : -EBADMSG);
		trace_set_free(&set);
	}
}

Test(formats_streams, each_kind_has_its_own_name_and_flag)
{
	uint32_t flags = TRACE_COUNTS_CPU | TRACE_COUNTS_MEMORY | TRACE_COUNTS_INSTRUCTIONS |
			 TRACE_COLD | TRACE_PARTLY_COLD;

	event_kinds_each(kind) {
		cr_expect_eq(event_kind_named(kind->name, strlen(kind->name)), kind);
		cr_expect_not(flags & kind->run_flag, "%s", kind->name);
		flags |= kind->run_flag;
	}
}

/* A kind that is added to the table fails this until the file that it reads has events of it. */
Test(formats_streams, every_kind_reaches_chrome_and_both_of_its_csv_tables)
{
	ok("XDG_CACHE_HOME=$PWD/cache onset record -e calls,time -o waits.onset family spawned "
	   "$TARGETS/calls;"
	   "onset record -q --append -o waits.onset forger missed;"
	   "onset record -e imports -o imports.onset /usr/bin/python3 -c pass;"
	   "onset merge -o trace.onset imports.onset $SOURCE/tests/data/version-3.onset "
	   "waits.onset;"
	   "onset export --format csv -o ./;"
	   "onset export --format chrome -o chrome.json");
	event_kinds_each(kind) {
		const char *rows = ok("tail -n +2 %s.csv | some cat | wc -l", kind->name);
		char words[256] = "", categories[256] = "";

		for (const struct event_variant *each = kind->variants; each->word; each++) {
			sprintf(words + strlen(words), "|%s", each->word);
			sprintf(categories + strlen(categories), ",\"%s\"", each->category);
		}
		expect_text(ok("grep -cE '^([^,]*,){4}\"(%s)\",' events.csv", words + 1), rows);
		expect_text(ok("jq '[.traceEvents[] | select(.cat | IN(%s))] | length' chrome.json",
			       categories + 1),
			    rows);
	}
}

/* Regions stand in for a later kind that has threads and values, and no table of its own. */
Test(formats_streams, a_table_of_plain_events_gains_the_kind_s_threads_and_values)
{
	struct csv_table *tables = csv_tables();
	FILE *output = fopen("plain.csv", "we");
	struct trace_set set;

	ok("onset record regions nested; onset export --format csv --table regions -o own.csv");
	cr_assert_eq(read_file("trace.onset", &set), 0);
	array_each(table, tables) {
		if (strcmp(table->name, "marks") != 0)
			continue;
		table->kind = &region_events;
		csv_print(output, table, &set, 0);
	}
	fclose(output);
	/* The duration, the thread and the counters, with their headings. */
	ok("cmp <(some cut -d, -f10- plain.csv | sort) "
	   "<(awk -F, -v OFS=, '{ print $11, $5, $14, $15, $16, $17, $18, $19 }' own.csv | sort)");
	trace_set_free(&set);
	arrfree(tables);
}

Test(formats_streams, a_file_of_version_2_takes_appended_runs_and_keeps_every_event)
{
	ok("cp $SOURCE/tests/data/version-2.onset trace.onset; onset export --format csv >before;"
	   "onset record --append sh -c 'regions nested; onset mark appended';"
	   "onset export --format csv >after; head -n $(wc -l <before) after | cmp - before;"
	   "grep '\"mark\",\"appended\"' after; tail -n +$(wc -l <before) after | grep "
	   "'\"region\"'");
	expect_text(ok("od -An -tu4 -j8 -N4 trace.onset | xargs"), "3");
}

Test(formats_streams, a_merge_of_an_earlier_version_changes_no_event)
{
	ok("for old in $SOURCE/tests/data/version-[12].onset; do onset merge -o new.onset $old;"
	   "cmp <(onset export --format csv $old | some cat) <(onset export --format csv "
	   "new.onset); done");
}
