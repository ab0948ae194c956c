/* Whatever a program does to its own code, it gets its plain result, and the trace is honest. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_own_code);

#define STEPS_AND_NOTES ".processes[-1] | [steps, .notes[].text_code] | join(\" \")"
#define BUILD_LOOPING                                                                              \
	"cc -O2 -D_GNU_SOURCE -DLOOPING -pthread $SOURCE/tests/targets/own_code.c -o looping"
#define MDWE "awkward denies_write_execute "
#define require_mdwe() require(MDWE "true", "PR_SET_MDWE (Linux 6.3)")

static void expect_outcome(const char *command, const char *steps_and_notes)
{
	record_unharmed(command);
	expect_text(query(STEPS_AND_NOTES), steps_and_notes);
}

/* The routes on which the probe sees a call coming. */
static void expect_on_seen_routes(const char *scenario, const char *steps_and_notes)
{
	static const char *const routes[] = { "libc", "syscall", "key", "inline" };

	for (size_t index = 0; index < sizeof(routes) / sizeof(*routes); index++)
		expect_outcome(ok("echo own_code %s %s", scenario, routes[index]), steps_and_notes);
}

/* And those on which it only knows that one may come. */
static void expect_on_hidden_routes(const char *scenario, const char *steps_and_notes)
{
	ok("[ -e looping ] || " BUILD_LOOPING);
	expect_outcome(ok("echo own_code %s handle", scenario), steps_and_notes);
	expect_outcome(ok("echo ./looping %s inline", scenario), steps_and_notes);
}

Test(probe_own_code, protecting_it_or_dropping_its_pages_loses_no_call)
{
	for (const char *const *way = (const char *[]){ "protects", "discards", "contends", NULL };
	     *way; way++) {
		expect_on_seen_routes(*way, "before after");
		expect_on_hidden_routes(*way, "before after");
	}
}

Test(probe_own_code, code_that_becomes_writable_has_its_own_bytes)
{
	expect_on_seen_routes("edits", "before disarmed");
	expect_outcome("own_code edits handle", "before disarmed");
	expect_outcome("own_code edits neighbour", "before disarmed");
}

Test(probe_own_code, bytes_that_are_replaced_and_put_back_still_work)
{
	expect_on_seen_routes("mocks", "before after disarmed");
	expect_on_seen_routes("mocks_five_bytes", "before disarmed");
	ok(BUILD_LOOPING);
	expect_outcome("./looping mocks inline", "before after");
}

Test(probe_own_code, a_copy_that_is_mapped_back_keeps_recording)
{
	for (const char *const *way = (const char *[]){ "moves_copy", "maps_copy", NULL }; *way;
	     way++) {
		expect_on_seen_routes(*way, "before after code_replaced");
		expect_on_hidden_routes(*way, "before after");
	}
}

Test(probe_own_code, code_that_comes_back_without_its_jumps_is_reported)
{
	expect_on_seen_routes("maps_file", "before code_replaced");
	expect_on_hidden_routes("maps_file", "before code_replaced");
	ok("cp $TARGETS/own_code app; echo payload >>app");
	expect_outcome("./app discards libc", "before code_replaced");
}

Test(probe_own_code, no_restore_runs_into_a_seccomp_filter)
{
	expect_on_seen_routes("filters", "before after seccomp");
	expect_on_hidden_routes("filters", "before after");
}

Test(probe_own_code, a_plugin_that_is_bound_past_the_probe_may_edit_itself)
{
	ok("cat >plugin.c <<'END'\n"
	   "#include <string.h>\n"
	   "#include <sys/mman.h>\n"
	   "static int step_answer(void) { return 41; }\n"
	   "static int (*volatile answer)(void) = step_answer;\n"
	   "int plugin_answer(void) {\n"
	   "  void *page = (void *)((long)answer & -4096);\n"
	   "  mprotect(page, 4096, 7); *(char *)memchr(answer, 41, 16) = 42; mprotect(page, 4096, "
	   "5);\n"
	   "  return answer();\n"
	   "}\n"
	   "END\n"
	   "cc -O2 -shared -fPIC plugin.c -o plugin.so");
	expect_outcome("loader opens ./plugin.so", "opened disarmed");
	expect_outcome("loader deep ./plugin.so", "opened disarmed");
	expect_outcome("loader isolated ./plugin.so", "opened disarmed");
}

Test(probe_own_code, it_is_never_left_writable_or_in_pieces)
{
	expect_within(ok("onset record own_code counts_writable_code"), "0 writable");
	ok("cc -O2 -falign-functions=8192 -D_GNU_SOURCE -I$SOURCE -pthread "
	   "$SOURCE/tests/targets/own_code.c -o large");
	expect_text(ok("onset record ./large counts_writable_code"), "0 writable, 0 more mappings");
	ok("cp $TARGETS/own_code app; echo payload >>app");
	record_unharmed("./app counts_writable_code in_place");
	record_unharmed("own_code forks_meanwhile");
}

Test(probe_own_code, calls_are_recorded_where_code_may_not_be_writable)
{
	require_mdwe();
	expect_outcome(MDWE "loader opens libplugin.so", "plugin_constructor opened plugin_work");
	expect_outcome(MDWE "own_code contends libc", "before after");
	ok("cp $TARGETS/calls app; echo payload >>app");
	expect_outcome(MDWE "./app", "constructor a b c");
	expect_outcome(MDWE "loader reserved libplugin.so",
		       "plugin_constructor opened plugin_work");
}

Test(probe_own_code, a_module_that_cannot_be_patched_runs_and_is_reported)
{
	ok("cp $TARGETS/calls app; echo payload >>app");
	expect_text(ok("deny writable_code,jumps_through_proc onset record ./app"), "done");
	expect_text(query("images(\"app\").untraced_modules[0].reason_code"), "no_writable_code");
}

Test(probe_own_code, a_program_finds_what_follows_its_elf_data_through_its_mappings)
{
	ok("cat >where.c <<'END'\n"
	   "#include <stdio.h>\n"
	   "#include <string.h>\n"
	   "int print_end_of_file_at(void *address) {\n"
	   "  char line[4096], end[8] = \"\";\n"
	   "  FILE *maps = fopen(\"/proc/thread-self/maps\", \"r\"), *file = 0;\n"
	   "  for (void *low, *high; !file && fgets(line, sizeof(line), maps);)\n"
	   "    if (sscanf(line, \"%%p-%%p\", &low, &high) == 2 && low <= address && address < "
	   "high)\n"
	   "      file = fopen(strtok(strchr(line, '/'), \"\\n\"), \"r\");\n"
	   "  return fseek(file, -7, SEEK_END) || !fread(end, 7, 1, file) || puts(end) < 0;\n"
	   "}\n"
	   "END\n"
	   "cc -shared -fPIC where.c -o where.so;"
	   "echo 'int print_end_of_file_at(void *); int main() { return "
	   "print_end_of_file_at(main); }' |"
	   "cc -xc - -xnone ./where.so -o app; printf PAYLOAD >>app");
	expect_text(ok("onset record ./app"), "PAYLOAD");
	expect_text(query("[.processes[0].calls[].name] | index(\"main\") != null"), "true");
}

Test(probe_own_code, the_first_mapping_is_the_program_s_for_one_that_reads_them)
{
	ok("echo '#include <stdio.h>\nint main(void) { char line[999], *name = line;"
	   "fgets(line, 999, fopen(\"/proc/self/maps\", \"r\")); while (*name && *name++ != 47);"
	   "puts(name); }' >app.c; cc app.c -pie -fPIE -o app; cc app.c -no-pie -o fixed");
	record_unharmed("./app");
	record_unharmed("./fixed");
}

Test(probe_own_code, assembly_that_is_copied_or_known_by_its_bytes_is_left_alone)
{
	ok("cat >app.c <<'END'\n"
	   "#include <string.h>\n"
	   "#include <sys/mman.h>\n"
	   "#define BARE(name, code) void name(void); "
	   "asm(\".text; .type \" #name \", @function; \" #name \": \" code \"; .size \" #name \", "
	   ". - \" #name)\n"
	   "BARE(step_template, \"mov $7, %%eax; ret\");\n"
	   "BARE(step_return, \"mov $15, %%rax; syscall\");\n"
	   "BARE(step_called, \"mov $8, %%eax; ret\");\n"
	   "void (*volatile template)(void) = step_template;\n"
	   "int main(void) {\n"
	   "  void *copy = mmap(0, 6, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
	   "  step_called();\n"
	   "  return ((int (*)(void))memcpy(copy, template, 6))();\n"
	   "}\n"
	   "void one(void) {} void two(void) {}\n"
	   "END\n"
	   "cc app.c -o app");
	record_unharmed("./app");
	expect_text(query("[(.processes[0] | steps), .modules[0].skipped.not_movable]"),
		    "[\"called\",1]");
}
