/* Programs that were linked with a released libonset.a, under today's collector and probe. */
#include "tests/support/harness.h"

#include "shm/pool.h"

SHELL_SUITE(shm_released);

#define RELEASE "283c8f4"
#define NAMES "[.processes[] | [.calls[].name] | join(\" \")] | join(\"|\")"

static const char *const links[] = { "", "-static" };

static void build_released_library(void)
{
	require("git -C $SOURCE cat-file -e " RELEASE, "the history of the sources");
	ok("mkdir old; git -C $SOURCE archive " RELEASE " Makefile shm probe | tar -xC old;"
	   "make -s -C old CFLAGS=-O2 BUILD=build build/libonset.a");
}

static void build_app(const char *source, const char *flags, const char *link)
{
	ok("cc -O2 -D_GNU_SOURCE -pthread -Iold/probe %s %s %s old/build/libonset.a -o app", source,
	   flags, link);
}

static void expect_marks(const char *link)
{
	build_app("$SOURCE/tests/targets/marks.c", "", link);
	record_as_plain("./app few");
	expect_text(query("[.lost_events, (.processes[] | [.argv[1], .marks[0].name])]"),
		    "[0,[\"few\",\"first\"],[\"few\",\"in the child\"]]");
}

static void expect_regions(const char *link)
{
	ok("cat >regions.c <<'END'\n#include <onset.h>\n#include <sys/mman.h>\n"
	   "int main(void) { ONSET_REGION(\"outer\", \"All\", \"g\", \"Group\", 1);\n"
	   "for (int i = 0; i < 3; i++) { ONSET_REGION(\"inner\", 0, \"g\", 0, 1);\n"
	   "*(volatile char *)mmap(0, 1, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1; } }\nEND");
	build_app("regions.c", "", link);
	for (int has_counters = 0; has_counters < 2; has_counters++) {
		ok("onset record -e none --counters %s ./app", has_counters ? "cpu" : "none");
		expect_text(ok("onset timers --json | jq -c '[.. | objects | select(.name == "
			       "(\"inner\", \"outer\")) | [.name, .count, .minor_faults >= 3]] | "
			       "unique'"),
			    has_counters ? "[[\"inner\",3,true],[\"outer\",1,true]]"
					 : "[[\"inner\",3,false],[\"outer\",1,false]]");
	}
}

static void expect_first_calls(const char *link)
{
	build_app("$SOURCE/tests/targets/resets.c", "-finstrument-functions", link);
	record_unharmed("./app");
	expect_text(query(NAMES), "main a b c");
	/* Only the preloaded probe, which a dynamic program's library calls, knows the thread. */
	expect_text(query(".processes[0] | [.calls[].tid] - [%s]", *link ? "null" : ".pid"), "[]");
	record_unharmed("./app reset");
	expect_text(query(NAMES), "a c b");
}

#define AHEAD "unshare -UrT --monotonic 100000 -f "
#define MARK_AND_NOTES                                                                             \
	"images(\"app\") | [.marks[0].time_ns < 1e11, (.notes[].text_code | select(. != "          \
	"\"children_unseen\"))] | tojson"

Test(shm_released, its_times_in_a_time_namespace_are_corrected_or_noted)
{
	require(AHEAD "true", "time namespaces");
	build_released_library();
	build_app("$SOURCE/tests/targets/clocks.c", "-finstrument-functions", "-static");
	/* It waits for the number of its module, so the collector finds it alive. */
	ok("onset record " AHEAD "./app paused");
	expect_text(query(MARK_AND_NOTES), "[true]");
	ok("unshare -Ur onset record -e none sh -c 'kill -STOP $PPID; unshare -T --monotonic "
	   "100000 -f "
	   "./app paused; kill -CONT $PPID'");
	expect_text(query(MARK_AND_NOTES), "[true,\"other_clock\"]");
}

Test(shm_released, its_marks_regions_and_compiled_probes_are_recorded)
{
	build_released_library();
	for (size_t index = 0; index < sizeof(links) / sizeof(*links); index++) {
		expect_marks(links[index]);
		expect_regions(links[index]);
		expect_first_calls(links[index]);
	}
}

/* It works these out for itself, from a page size of 4 KiB. */
Test(shm_released, its_rings_lie_where_it_expects_them)
{
	const struct pool_config config = { .ring_cells = 1 << 19 };

	require("test $(getconf PAGESIZE) = 4096", "pages of 4 KiB");
	cr_expect_eq(POOL_SHARED_OFFSET, 4096);
	cr_expect_eq(pool_ring_offset(&config, 0), 40960);
	cr_expect_eq(pool_ring_offset(&config, 3), 40960 + 3 * (4096 + (8 << 20)));
}
