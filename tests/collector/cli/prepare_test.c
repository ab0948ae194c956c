/* `onset prepare`. */
#include "tests/support/adversity.h"

SHELL_SUITE(collector_prepare);

#define OWN_CACHE "export XDG_CACHE_HOME=$PWD/cache;"
#define ROWS "| awk 'NR > 1 { sub(\".*/\", \"\", $5); print $1, $5 }' | sort"

Test(collector_prepare, what_it_has_prepared_is_never_waited_for)
{
	expect_text(ok(OWN_CACHE "onset prepare calls-linked $TARGETS/libplugin2.so loader" ROWS),
		    "prepared calls-linked\nprepared libplugin.so\nprepared libplugin2.so\n"
		    "prepared loader");
	ok(OWN_CACHE
	   "echo 'calls-linked; loader opens libplugin2.so' >script; onset record sh script");
	expect_text(query("[.runs[0].preparation_wait_ns, (images(\"loader\") | steps)]"),
		    "[0,\"plugin_constructor opened plugin_work\"]");
	expect_text(ok(OWN_CACHE "onset prepare calls-linked" ROWS),
		    "cached calls-linked\ncached libplugin.so");
	expect_text(ok(OWN_CACHE "onset prepare loader | awk 'NR == 2 { print $2 }'"),
		    query("library(\"loader\").armed"));
	expect_text(ok(OWN_CACHE "onset prepare -q calls 2>&1"), "");
}

Test(collector_prepare, a_plugin_brings_its_libraries_and_a_script_its_interpreter)
{
	expect_text(
		ok(OWN_CACHE
		   "echo 'int f(void) { return 1; }' | cc -xc - -shared -o plugin.node -L$TARGETS "
		   "-Wl,--no-as-needed,-rpath,$TARGETS -lplugin; echo \"#!$TARGETS/calls\" >script;"
		   "onset prepare plugin.node ./script" ROWS),
		"prepared calls\nprepared libplugin.so\nprepared plugin.node");
}

Test(collector_prepare, it_says_why_something_cannot_be_armed)
{
	const char *said =
		ok(OWN_CACHE "head -c 4096 $TARGETS/libplugin.so >cut.so;"
			     "echo 'int main(void) {}' | cc -xc - -static-pie -o pie;"
			     "onset prepare calls-static pie | lacks 'not probed';"
			     "echo 'int main(void) {}' | cc -xc - -Wl,-I,/lib/other.so -o odd;"
			     "onset prepare odd cut.so");

	expect_within(said, "odd: it uses a C library other than");
	expect_within(said, "not armed: ");
	expect_failure(run(OWN_CACHE "cp $TARGETS/calls-linked .; onset prepare ./calls-linked"), 0,
		       "cannot find all of its libraries");
}

Test(collector_prepare, a_bad_name_fails_and_the_others_are_still_prepared)
{
	static const char *const cases[][2] = {
		{ "absent", "absent: not found on PATH" }, { "./absent", "./absent: cannot find" },
		{ "notes", "notes: it is no program" },	   { "./", "./: it is no program" },
		{ "pipe", "pipe: it is no program" },	   { "x.o", "x.o: it is no program" },
	};

	ok("echo text >notes; mkfifo pipe; echo 'int x;' | cc -xc - -c -o x.o");
	for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++) {
		const struct outcome outcome =
			run(OWN_CACHE "onset prepare %s calls", cases[index][0]);

		expect_failure(outcome, 1, cases[index][1]);
		expect_within(outcome.out, "/calls");
	}
	expect_failure(run("onset prepare"), 2, "needs a program or a library");
}

Test(collector_prepare, without_room_for_a_copy_it_fails)
{
	expect_failure(run("XDG_CACHE_HOME=/dev/null TMPDIR=/dev/null onset prepare calls"), 1,
		       "cannot use the cache");
	require_private_mounts();
	expect_failure(run(IN_PRIVATE_MOUNTS "'mkdir c; mount -t tmpfs -o size=4k none c;"
					     "XDG_CACHE_HOME=$PWD/c onset prepare calls'"),
		       1, "No space left");
}
