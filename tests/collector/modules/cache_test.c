/* Preparation, naming and the cache. */
#include "tests/fuzz/exercises.h"
#include "tests/support/adversity.h"
#include "tests/support/seeded.h"

#include <stdio.h>

SHELL_SUITE(collector_cache);

#define OWN_CACHE "export XDG_CACHE_HOME=$PWD/cache;"
#define WAITED ".runs[0].preparation_wait_ns > 0"

Test(collector_cache, the_second_run_finds_the_copy_and_the_first_is_flagged)
{
	expect_failure(run(OWN_CACHE "onset record calls"), 0, "one-time preparation");
	ok(OWN_CACHE "onset record calls 2>&1 | lacks preparation");
	expect_text(ok("stat -c %%a cache/onset cache/onset/*"), "700\n600");
}

Test(collector_cache, a_binary_that_changes_without_a_new_build_id_is_prepared_again)
{
	expect_text(ok("cp -p $TARGETS/calls app; sed s/done/DONE/ app >patched;"
		       "onset record sh -c './app; cat patched >app; touch -r $TARGETS/calls app; "
		       "./app'"),
		    "done\nDONE");
}

Test(collector_cache, a_binary_that_is_rebuilt_or_deleted_during_a_batch_keeps_its_names)
{
	ok("onset record sh -c 'for i in 1 2 3; do cp $TARGETS/calls app; ./app; "
	   "cp $TARGETS/threads app; ./app jump; rm app; done'");
	expect_text(query("[images(\"app\") | steps] | [length, unique]"),
		    "[6,[\"constructor a b c\",\"jumper landed\"]]");
}

Test(collector_cache, a_library_that_is_replaced_after_loading_is_left_alone)
{
	/* An IFUNC resolver runs after the loader has opened the library and before the probe. */
	ok("cp $TARGETS/libplugin.so .; cp $TARGETS/exceptions other; cat >app.c <<'END'\n"
	   "int plugin_answer(void);\n"
	   "static void *resolve(void) { long result; __asm__ volatile(\"syscall\" : "
	   "\"=a\"(result) : "
	   "\"a\"(82), \"D\"(\"other\"), \"S\"(\"libplugin.so\") : \"rcx\", \"r11\"); return "
	   "resolve; }\n"
	   "void renames(void) __attribute__((ifunc(\"resolve\")));\n"
	   "void (*volatile keep)(void) = renames;\n"
	   "int main(void) { return plugin_answer() != 42; }\nEND\n"
	   "cc app.c -o app -L. -lplugin -Wl,-rpath,$PWD; onset record ./app");
	expect_within(query(".processes[0].untraced_modules[0].reason"),
		      "replaced after it was loaded");
}

Test(collector_cache, an_entry_that_is_cut_short_or_writable_by_others_is_not_used)
{
	static const char *const harms[] = { "truncate -s 9000", "chmod o+w" };

	for (int index = 0; index < 2; index++) {
		ok(OWN_CACHE "onset record calls; %s cache/onset/*; onset record calls",
		   harms[index]);
		expect_text(query("[" WAITED ", (.processes[0] | steps)]"),
			    "[true,\"constructor a b c\"]");
	}
}

Test(collector_cache, an_entry_that_was_made_from_another_build_is_not_used)
{
	expect_text(ok(OWN_CACHE "onset record threads jump >/dev/null; mv cache/onset/* other;"
				 "onset record calls; mv other cache/onset/*; onset record calls"),
		    "done\ndone");
	expect_text(query("[" WAITED ", (.processes[0] | steps)]"), "[true,\"constructor a b c\"]");
}

Test(collector_cache, clearing_it_during_a_recording_loses_nothing)
{
	ok(OWN_CACHE "onset record sh -c 'calls; rm cache/onset/*; calls'");
	expect_text(query("[images(\"calls\") | steps]"),
		    "[\"constructor a b c\",\"constructor a b c\"]");
}

Test(collector_cache, containers_that_share_it_and_have_the_same_pids_keep_their_copies_apart)
{
	require("unshare -Urpf --mount-proc true", "user namespaces");
	/* A file that has just changed is not read for a moment, so the preparations overlap. */
	ok(OWN_CACHE "for i in 1 2 3 4 5 6; do mkdir $i; (cd $i; "
		     "sed s/done/app$i/ $TARGETS/calls >app; chmod +x app; "
		     "unshare -Urpf --mount-proc onset record ./app >output) & done; wait");
	for (int index = 1; index <= 6; index++) {
		ok("cp %d/trace.onset .; grep -x app%d %d/output", index, index, index);
		expect_text(query(".processes[0] | steps"), "constructor a b c");
	}
}

Test(collector_cache, another_user_s_folder_is_refused)
{
	require_root();
	expect_failure(run(OWN_CACHE "mkdir -p cache/onset; chown 65534 cache/onset; "
				     "TMPDIR=$PWD onset record calls"),
		       0, "belongs to another user");
}

Test(collector_cache, it_is_kept_to_its_size)
{
	expect_text(ok(OWN_CACHE "for i in 1 2 3 4; do "
				 "cp $TARGETS/calls app$i; truncate -s 600k app$i; "
				 "ONSET_CACHE_MB=1 onset record ./app$i >/dev/null; done; ls "
				 "cache/onset | wc -l"),
		    "1");
}

Test(collector_cache, trimming_spares_the_copies_that_others_are_preparing)
{
	expect_text(ok(OWN_CACHE
		       "mkdir -p cache/onset; draft=cache/onset/unfinished;"
		       "truncate -s 2M $draft-1.armed $draft-2.armed;"
		       "ONSET_CACHE_MB=1 flock $draft-1.armed onset record calls >/dev/null;"
		       "ls $draft-*"),
		    "cache/onset/unfinished-1.armed");
}

Test(collector_cache, names_come_from_a_debug_file_then_dynamic_symbols_then_addresses)
{
	const char *address = ok("nm $TARGETS/calls | awk '$3 == \"step_a\" { print $1 }' | "
				 "sed 's/^0*/\"app+0x/; s/$/\"/'");

	ok("objcopy --only-keep-debug $TARGETS/calls kept; cp kept app.debug;"
	   "objcopy --strip-all --add-gnu-debuglink=app.debug $TARGETS/calls app;"
	   "objcopy --only-keep-debug $TARGETS/threads app.debug; onset record ./app");
	expect_within(query("[.processes[0].calls[].name]"), address);
	ok("mkdir .debug; mv kept .debug/app.debug; onset record ./app");
	expect_text(query(".processes[0] | steps"), "constructor a b c");
	ok("strip $TARGETS/libplugin.so -o lib.so; onset record --modules lib.so loader opens "
	   "./lib.so");
	expect_text(query("[.processes[0].calls[].name | select(startswith(\"lib.so+0x\") | not)]"),
		    "[\"plugin_answer\"]");
}

Test(collector_cache, a_binary_without_section_headers_gives_the_same_addresses)
{
	const char *expected;

	ok("onset record calls");
	expected = query("[.processes[0].calls[].address]");
	ok("cp $TARGETS/calls app; zero() { dd if=/dev/zero of=app bs=1 seek=$1 count=$2 "
	   "conv=notrunc; };"
	   "zero 40 8; zero 60 4; onset record ./app");
	expect_text(query("[.processes[0].calls[].address]"), expected);
}

Test(collector_cache, a_mangled_binary_never_upsets_the_preparation)
{
	static uint8_t original[1 << 16], bytes[sizeof(original)];
	FILE *file = fopen(ok("strip -g $TARGETS/entries -o app; echo app"), "re");
	const size_t size = fread(original, 1, sizeof(original), file);
	uint64_t seed = 5;
	int armed = 0;

	fclose(file);
	for (int round = 0; round < 1500; round++) {
		memcpy(bytes, original, size);
		/* Every other round aims at the headers, where a change does most. */
		for (int flips = 0; flips < 8; flips++)
			bytes[seeded_below(&seed, round % 2 ? size : 800)] =
				(uint8_t)seeded_next(&seed);
		armed += exercise_elf(bytes, round % 50 ? size : seeded_below(&seed, size));
	}
	cr_expect(armed > 0 && armed < 1500, "both outcomes must come up: %d", armed);
}

#define STATES                                                                                     \
	"onset cache --json | jq -c '[.entries[] | [(.source // \"\" | sub(\".*/\"; \"\")), "      \
	".state]] | sort'"

Test(collector_cache, the_list_says_what_each_copy_was_made_from_and_which_are_stale)
{
	require("python3 -c 'import os; os.setxattr(\".\", \"user.trial\", b\"1\")'",
		"a file system with extended attributes");
	expect_within(ok(OWN_CACHE "onset cache"), "0 B in 0 prepared binaries");
	ok(OWN_CACHE "for name in kept changed gone; do cp $TARGETS/calls $name; "
		     "onset record ./$name; done; rm gone; echo >>changed");
	expect_text(ok(OWN_CACHE STATES),
		    "[[\"changed\",\"stale\"],[\"gone\",\"stale\"],[\"kept\",\"current\"]]");
	expect_text(ok(OWN_CACHE "onset cache --json | jq .size_bytes"),
		    ok("cat cache/onset/* | wc -c"));
	ok(OWN_CACHE "onset cache list | grep -E \"KiB .* current  $PWD/kept$\"");
	expect_failure(run(OWN_CACHE "onset cache clear --stale"), 0, "removed 2 prepared");
	expect_text(ok(OWN_CACHE STATES), "[[\"kept\",\"current\"]]");
}

Test(collector_cache, clearing_removes_only_what_onset_wrote_and_no_longer_writes)
{
	expect_text(
		ok(OWN_CACHE
		   "onset record calls >/dev/null; cd cache/onset; hex=$(printf %%032d 1);"
		   "touch notes.txt mine.armed; ln -s notes.txt $hex.armed; mkdir ${hex/1/2}.armed;"
		   "echo locked >unfinished-1.armed; : >unfinished-2.armed;"
		   "echo abandoned >unfinished-3.armed; touch -d yesterday unfinished-4.armed;"
		   "flock unfinished-1.armed onset cache clear;"
		   "rm $hex.armed; rmdir ${hex/1/2}.armed; ls; rm unfinished-*"),
		"mine.armed\nnotes.txt\nunfinished-1.armed\nunfinished-2.armed");
	expect_failure(run(OWN_CACHE "onset record calls"), 0, "one-time preparation");
	expect_text(query(".processes[0] | steps"), "constructor a b c");
	expect_failure(run(OWN_CACHE "onset cache clear calls"), 2, "takes no names");
	expect_failure(run(OWN_CACHE "onset cache --stale"), 2, "--stale with clear");
	expect_text(ok(OWN_CACHE "onset cache --json | jq '.entries | length'"), "1");
}

#define CALLS_OF_APP "[images(\"app\") | steps] | unique"

Test(collector_cache, tracing_goes_on_when_the_cache_is_deleted_during_a_recording)
{
	ok(OWN_CACHE "cp $TARGETS/calls app; onset record sh -c 'rm -r cache; ./app; rm -r cache;"
		     "./app; mv cache gone; rm -r gone/onset/*; ./app'");
	expect_text(query(CALLS_OF_APP), "[\"constructor a b c\"]");
}

Test(collector_cache, a_copy_whose_draft_is_deleted_is_prepared_again)
{
	require_injection();
	ok(OWN_CACHE "cp $TARGETS/calls app;" INJECT "/^renameat:error=ENOENT:when=1 -f -b execve "
		     "onset record -o t ./app; mv t trace.onset");
	expect_text(query(CALLS_OF_APP), "[\"constructor a b c\"]");
}

Test(collector_cache, an_onset_whose_path_needs_a_link_does_not_miss_the_cache_either)
{
	expect_text(ok(OWN_CACHE
		       "mkdir 'a b'; cp $BUILD/onset $BUILD/*.so 'a b'; cp $TARGETS/calls app;"
		       "TMPDIR=$PWD 'a b/onset' record -q sh -c 'rm -r cache; ./app' 2>&1"),
		    "done");
	expect_text(query(CALLS_OF_APP), "[\"constructor a b c\"]");
}

Test(collector_cache, without_flock_only_an_old_draft_counts_as_abandoned)
{
	expect_text(ok(OWN_CACHE "mkdir -p cache/onset; cd cache/onset; echo >unfinished-1.armed;"
				 "touch -d yesterday unfinished-2.armed;"
				 "deny flock onset cache clear >/dev/null; ls"),
		    "unfinished-1.armed");
}
