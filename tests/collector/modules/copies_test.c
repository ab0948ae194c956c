/* Which copy is used: one that this build of the analysis made, from this module as it is now. */
#include "collector/prepared/cold_part.h"
#include "tests/support/harness.h"

SHELL_SUITE(collector_copies);

#define OWN_CACHE "export XDG_CACHE_HOME=$PWD/cache;"
#define INSTALL(folder) "mkdir " folder "; cp $BUILD/onset $BUILD/libonset-*.so " folder ";"

/* Records with the onset in `folder`, and tells whether it had to prepare. */
static bool prepares(const char *folder)
{
	const char *said = ok(OWN_CACHE "%s/onset record calls 2>&1", folder);

	expect_text(query(".processes[0] | steps"), "constructor a b c");
	return strstr(said, "one-time preparation");
}

/* Changes the build id, which follows 16 bytes of its note, and nothing else. */
static void change_build_id(const char *library)
{
	ok("objcopy -O binary -j .note.gnu.build-id %s note;"
	   "printf another | dd of=note bs=1 seek=16 conv=notrunc;"
	   "objcopy --update-section .note.gnu.build-id=note %s",
	   library, library);
}

Test(collector_copies, another_build_of_the_analysis_prepares_afresh_and_a_moved_one_does_not)
{
	ok(INSTALL("first") INSTALL("moved") INSTALL("other") "strip moved/*.so");
	change_build_id("other/libonset-prepare.so");
	cr_expect(prepares("first"));
	cr_expect_not(prepares("moved"));
	cr_expect(prepares("other"));
	cr_expect_not(prepares("other"));
	cr_expect_not(prepares("first"));
}

Test(collector_copies, builds_without_an_id_are_still_told_apart)
{
	ok(INSTALL("bare") "objcopy -R .note.gnu.build-id bare/libonset-prepare.so");
	cr_expect(prepares("bare"));
	cr_expect_not(prepares("bare"));
	ok("echo >>bare/libonset-prepare.so");
	cr_expect(prepares("bare"));
}

Test(collector_copies, the_list_calls_another_build_s_copy_stale)
{
	require("python3 -c 'import os; os.setxattr(\".\", \"user.trial\", b\"1\")'",
		"a file system with extended attributes");
	ok(INSTALL("other"));
	change_build_id("other/libonset-prepare.so");
	prepares("other");
	expect_text(ok(OWN_CACHE "onset cache --json | jq -r '.entries[].state'"), "stale");
	expect_text(ok(OWN_CACHE "other/onset cache --json | jq -r '.entries[].state'"), "current");
}

Test(collector_copies, a_recording_that_finds_its_copy_does_not_load_the_analysis)
{
	ok(INSTALL("bin"));
	cr_expect(prepares("bin"));
	/* The headers and the build id remain, but nothing that could be loaded. */
	ok("truncate -s 4096 bin/libonset-prepare.so");
	cr_expect_not(prepares("bin"));
}

Test(collector_copies, a_cold_part_is_known_by_a_whole_suffix)
{
	static const char *const parts[] = { "f.cold", "f.cold.1", "f.part.0.cold", "f.__part.2",
					     "f.eh" };
	static const char *const functions[] = { "cold",   "f.coldstart", "f.part.0",
						 "f.eh.1", "f.",	  NULL };

	for (size_t index = 0; index < sizeof(parts) / sizeof(*parts); index++)
		cr_expect(is_cold_part(parts[index]), "%s", parts[index]);
	for (size_t index = 0; index < sizeof(functions) / sizeof(*functions); index++)
		cr_expect_not(is_cold_part(functions[index]), "%s", functions[index]);
}

/* Neither has an unwind entry, so no recording can show whether it ran. */
Test(collector_copies, an_order_takes_an_unarmed_function_to_have_run_unless_it_is_a_cold_part)
{
	ok("cat >app.c <<'END'\n"
	   "#define BARE(name) __asm__(\".section .text.\" name \"; .type \" name \", @function;\" "
	   "name \": ret; .fill 15, 1, 0x90; .size \" name \", 16; .text\");\n"
	   "BARE(\"f.coldstart\") BARE(\"f.__part.1\")\n"
	   "int main(void) { __asm__(\"call f.coldstart; call f.__part.1\"); }\nEND\n"
	   "cc -ffunction-sections app.c -o app; onset record ./app");
	expect_text(ok("onset order | sed '/^#/q' | grep '^f\\.'"), "f.coldstart");
}

/* The debug file's symbol inside `inner` keeps it from being armed. */
Test(collector_copies, an_order_sees_the_debug_file_that_the_recording_saw)
{
	ok("cat >app.c <<'END'\n"
	   "__attribute__((naked)) void inner(void) { __asm__(\"nop; label: .fill 8, 1, 0x90; "
	   "ret\"); }\n"
	   "int main(void) { inner(); }\nEND\n"
	   "cc -O1 -ffunction-sections app.c -o app; objcopy --only-keep-debug app kept;"
	   "cp kept app.debug; objcopy --strip-all --add-gnu-debuglink=app.debug app; rm "
	   "app.debug;" OWN_CACHE "onset record ./app; mv kept app.debug;"
	   "XDG_CACHE_HOME=$PWD/other onset record ./app");
	expect_text(query("[.processes[0].calls[].name | select(IN(\"main\", \"inner\"))]"),
		    "[\"main\"]");
	/* This cache has a copy from before the debug file came. */
	expect_text(ok(OWN_CACHE "onset order | sed '/^#/q' | grep -x inner"), "inner");
}
