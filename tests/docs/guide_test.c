/* Runs the commands and recipes of the README and the guides, as they stand there. */
#include "tests/support/harness.h"

#include <stdlib.h>

SHELL_SUITE(docs_guide);

/* Writes to `file` the page's fenced blocks of one language, from under matching headings. */
static void extract(const char *page, const char *headings, const char *language, const char *file)
{
	ok("awk '/^```/ { is_fenced = !is_fenced; is_wanted = is_fenced && $0 == \"```%1$s\"; next "
	   "}"
	   "!is_fenced && /^#/ { heading = $0 } is_wanted && heading ~ /%2$s/' "
	   "\"$SOURCE/docs/%3$s\" >%4$s; test -s %4$s",
	   language, headings, page, file);
}

/* Returns what they wrote to standard error. */
static const char *follow(const char *page, const char *headings)
{
	extract(page, headings, "sh", "commands");
	return ok("sh -e commands >output 2>log || { cat log; false; }; cat log");
}

static void copy_program(void)
{
	ok("cp \"$SOURCE\"/tests/workloads/words/*.c .; printf 'to be or\\nnot to be\\n' "
	   ">notes.txt");
}

/* How many functions that a run does not call lie among those that it does. It checks the run too.
 */
static long count_strangers(const char *program)
{
	expect_text(ok("onset record -q -- %s notes.txt | xargs", program), "2 be 2 to 1 not 1 or");
	ok("onset show --json --calls | jq '.processes[0] | .exe as $exe | .calls[] | "
	   "select(.module == $exe).address' | sort -n >called");
	return strtol(ok("nm -t d %s | awk 'NR == FNR { called[last = $1 + 0]; if (NR == 1) first "
			 "= last; next }"
			 "$2 ~ /^[tT]$/ && $1 + 0 > first && $1 + 0 < last && !($1 + 0 in called) "
			 "{ print $1 }' called - |"
			 "sort -u | wc -l",
			 program),
		      NULL, 10);
}

static void expect_ordered(const char *program, const char *plain)
{
	const long after = count_strangers(program), before = count_strangers(plain);

	cr_expect_lt(after * 2, before, "%s has %ld, and %s %ld", program, after, plain, before);
}

Test(docs_guide, the_commands_of_the_readme_study_the_compiler)
{
	ok("echo 'int main(void) { return 0; }' >hello.c");
	expect_within(follow("../README.md", "^# onset"), "/cc1 from 1 trace");
	expect_within(ok("cat output"), "on the critical path");
	expect_within(ok("cat output"), "collect2");
	expect_within(ok("cat output"), "By process");
	expect_within(ok("cat output"), "command 2: gcc -O2 -c hello.c");
	ok("test -s cc1.order; grep -q cc1 onset-report.html");
}

Test(docs_guide, every_link_leads_to_a_page_and_a_heading)
{
	expect_text(
		ok("cd \"$SOURCE\"; grep -oP '\\]\\(\\K[^)]+' README.md docs/*.md | while IFS=:# "
		   "read -r page file anchor; do "
		   "target=$(dirname $page)/$file; [ -n \"$file\" ] || target=$page;"
		   "if [ ! -f $target ]; then echo $page $file; continue; fi; [ -z \"$anchor\" ] "
		   "|| sed -n 's/^#\\+ //p' $target | tr "
		   "'A-Z ' a-z- | tr -cd 'a-z0-9_\\n-' | grep -x -- $anchor >/dev/null || echo "
		   "$page "
		   "$file $anchor; done;"
		   "for page in docs/*.md; do grep -qF \"($page)\" README.md || echo $page; done"),
		"");
}

Test(docs_guide, the_guide_finds_and_proves_its_fix_without_perf_events)
{
	extract("slow-start.md", ".", "sh", "commands");
	ok("deny perf sh -e commands >output 2>log");
	expect_within(ok("onset explain --rows 1 before.onset"), "launch sleeps");
	ok("onset explain --json after.onset | jq -e '.by_state.sleep == 0 and "
	   "any(.causes[]; .program | endswith(\"/cc1\"))'");
	ok("grep -E '^ +-[0-9.]+ ms .* sleep +main +sleep' output; grep -w faster output");
}

Test(docs_guide, the_commands_of_the_guide_order_a_program)
{
	const char *log;

	copy_program();
	log = follow("ordering.md", ".");
	expect_within(log, "a mean withheld start-up");
	expect_within(log, "checked in the result");
	expect_within(log, "called functions in app-next: 0 by address");
	expect_within(ok("cat output"), "command 2: ./app-ordered notes.txt");
	expect_ordered("./app-ordered", "./app");
}

Test(docs_guide, each_linker_takes_its_order_by_hand)
{
	require("command -v ld.gold && command -v ld.lld", "gold and lld");
	copy_program();
	follow("ordering.md", "^## [12]\\.");
	cr_expect(!strstr(follow("linking.md", "By hand"), "warning"));
	expect_ordered("./app-lld", "./app");
	expect_ordered("./app-gold", "./app");
	expect_ordered("./app-bfd", "./app");
}

Test(docs_guide, the_make_recipe_links_in_order_once_there_is_a_trace)
{
	copy_program();
	extract("linking.md", "## Make", "make", "Makefile");
	expect_within(follow("linking.md", "## Make"), "checked in the result");
	ok("make -q; cc *.o -o plain");
	expect_ordered("./app", "./plain");
}

static void expect_cmake_recipe_works(const char *generator)
{
	require_program("cmake");
	setenv("CMAKE_GENERATOR", generator, 1);
	copy_program();
	extract("linking.md", "## CMake", "cmake", "CMakeLists.txt");
	follow("linking.md", "## CMake");
	ok("cc $(find build -path '*app.dir*' -name '*.o' | sort -r) -o plain");
	expect_ordered("build/app", "./plain");
	expect_within(ok("touch app.onset; cmake --build build 2>&1"), "checked in the result");
}

Test(docs_guide, the_cmake_recipe_works_with_make)
{
	expect_cmake_recipe_works("Unix Makefiles");
}

Test(docs_guide, the_cmake_recipe_works_with_ninja)
{
	require_program("ninja");
	expect_cmake_recipe_works("Ninja");
}

Test(docs_guide, the_cargo_recipe_orders_the_final_program)
{
	require("cargo --version", "cargo");
	unsetenv("CARGO_TARGET_DIR");
	copy_program();
	ok("mkdir src; cp \"$SOURCE/tests/workloads/words/main.rs\" src;"
	   "printf '%%s\\n' [package] 'name = \"app\"' 'version = \"0.1.0\"' 'edition = \"2021\"' "
	   ">Cargo.toml; cargo build -q --release; cp target/release/app plain");
	follow("linking.md", "## Cargo");
	expect_ordered("target/release/app", "./plain");
}
