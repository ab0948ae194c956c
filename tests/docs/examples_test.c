/* Builds every C and C++ example of the docs, and runs the commands that the pages show indented.
 */
#include "tests/support/harness.h"

#include <stdlib.h>

SHELL_SUITE(docs_examples);

/* Lets pkg-config find the header and the library of this build. */
static void offer_library(void)
{
	ok("mkdir -p tree/include tree/lib/pkgconfig; cp $SOURCE/probe/onset.h tree/include;"
	   "cp $BUILD/libonset.a tree/lib; cp $BUILD/onset.pc tree/lib/pkgconfig");
	setenv("PKG_CONFIG_PATH", ok("echo $PWD/tree/lib/pkgconfig"), 1);
}

/* Writes each example to PAGE-LINE.c or PAGE-LINE.cc. */
static void extract_examples(void)
{
	ok("awk '/^```/ { name = FILENAME; gsub(/.*\\/|\\.md/, \"\", name); "
	   "suffix = /^```c$/ ? \".c\" : /^```(cc|cpp|c\\+\\+)$/ ? \".cc\" : \"\"; "
	   "file = name \"-\" FNR suffix; next } suffix { print >file }' "
	   "$SOURCE/README.md $SOURCE/docs/*.md");
}

Test(docs_examples, every_example_builds_runs_and_records_what_it_names)
{
	offer_library();
	extract_examples();
	/* The header serves both languages, so an example in C is built as C++ too. */
	ok("build() { \"$@\" -Wall -Wextra -Werror -o app $(pkg-config --cflags --libs onset); "
	   "./app;"
	   "onset record -e none ./app; onset export --format csv >events;"
	   "for name in $(some grep -oP '(?i)onset_\\w+\\([^\"]*\"\\K[^\"]+' $file); do grep -E "
	   "\"[/\\\"]$name\\\"\" events; done; };"
	   "ls regions-*.c reading-*.c; for file in *-*.c*; do build c++ $file;"
	   "if [[ $file = *.c ]]; then build cc $file; fi; done");
}

/*
 * Runs the indented commands from under the page's matching headings, with or without a "$ " before
 * them. Returns all that they wrote.
 */
static const char *follow(const char *page, const char *headings)
{
	return ok("some awk '/^```/ { is_fenced = !is_fenced } is_fenced { next } /^#/ { heading = "
		  "$0 }"
		  "heading ~ /%s/ && /^    (\\$ )?(onset|onset-wrap|onset-prefetch|cc|make|find) / "
		  "{ sub(/^ *\\$?/, \"\"); print }' $SOURCE/docs/%s >commands; . ./commands 2>&1",
		  headings, page);
}

static void build_regions_example(void)
{
	offer_library();
	extract_examples();
	ok("mv regions-*.c app.c; rm *-*.c*; cc app.c -o app $(pkg-config --cflags --libs onset)");
}

Test(docs_examples, regions)
{
	build_regions_example();
	expect_within(follow("regions.md", "^# "), "front/parse");
}

Test(docs_examples, compiled_probes)
{
	build_regions_example();
	follow("compiled-probes.md", "^# ");
	expect_text(query("[.processes[0].calls[].name]"), "[\"main\",\"parse\"]");
}

/* A project with ./configure and a Makefile. */
static void make_project(void)
{
	build_regions_example();
	ok("cp $TARGETS/calls configure; echo 'int part;' >part.c;"
	   "printf '.PHONY: all\\nall:\\n\\t$(CC) -c part.c\\n' >Makefile");
	setenv("CPATH", "tree/include", 1);
}

Test(docs_examples, reading)
{
	require_program("git");
	make_project();
	expect_within(follow("reading.md", "."), "\\_ (fork of ");
	expect_text(query("[.processes[].marks[].name]"), "[\"configured\"]");
}

Test(docs_examples, batches)
{
	const char *said;

	make_project();
	ok("printf 'calls\\n./app\\n' >tests.txt; mkdir bin real; cp $TARGETS/calls real/clangd");
	setenv("PATH", ok("echo $PWD/bin:$PWD/real:$PATH"), 1);
	setenv("HOME", ok("pwd"), 1);
	said = follow("batches.md", ".");
	expect_within(said, "100 processes");
	expect_within(said, "  configure\n");
	expect_within(ok("onset show all.onset"), "cc1");
}

Test(docs_examples, imports)
{
	follow("imports.md", "^# ");
	ok("grep -q json.decoder imports.csv");
}

Test(docs_examples, reports)
{
	ok("cp $TARGETS/calls app; onset record -o before.onset ./app;"
	   "onset record -o after.onset ./app never");
	follow("reports.md", "^# ");
	ok("grep -q step_never onset-report.html; grep -q step_a app.json; grep -q step_a "
	   "tables/calls.csv");
}

Test(docs_examples, faults)
{
	require_fault_sampling();
	ok("cp $TARGETS/calls driver");
	expect_within(follow("faults.md", "."), "By module and section");
}

Test(docs_examples, explaining)
{
	ok("echo 'int main(void) { return 0; }' >hello.c");
	expect_within(follow("explaining.md", "."), "sleep (clock_nanosleep)");
}

/* Stand-ins, of which the first server is by far the slower. */
static void make_programs_to_compare(void)
{
	ok("for name in app app-ordered driver ordered; do cp $TARGETS/calls $name; done;"
	   "serve='echo Listening on; onset mark ready; exec sleep 60';"
	   "printf '#!/bin/sh\\n%%s\\n' \"$serve\" | tee server >server-branch;"
	   "printf '#!/bin/sh\\nsleep .2; %%s\\n' \"$serve\" >server-main; chmod +x server*");
}

Test(docs_examples, comparing)
{
	make_programs_to_compare();
	expect_within(follow("comparing.md", "."), "Command 2: ./server-branch");
}

Test(docs_examples, start_ups)
{
	make_programs_to_compare();
	expect_within(follow("start-ups.md", "."), "Command 2: ./app-ordered");
}

Test(docs_examples, prefetch)
{
	ok("echo 'int main(void) { return 0; }' >hello.c");
	expect_within(follow("prefetch.md", "^# "), "still prefetched");
}

/* Without "Many machines", which needs ssh. */
Test(docs_examples, llvm)
{
	ok("mkdir raw shards; cp $SOURCE/tests/data/llvm-18.profraw raw; cp $TARGETS/calls app;"
	   "onset record -o all.onset -r 3 ./app; cp all.onset shards");
	expect_within(follow("llvm.md", "^# |Sampling"), "samples=1 seen=1");
	expect_within(ok("onset show --temporal-profile-traces app.profdata"), "step_a");
	expect_text(ok("onset show --json sample.onset | jq .samples"), "3");
}
