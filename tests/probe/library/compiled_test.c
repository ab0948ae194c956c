#include "tests/support/harness.h"

SHELL_SUITE(probe_compiled);

#define BUILD_APP " -O2 -pthread -I$SOURCE/probe $SOURCE/tests/targets/resets.c -o app "
#define INSTRUMENTED " -finstrument-functions "
#define LIBRARY " $BUILD/libonset.a "
#define NAMES "[.processes[] | [.calls[].name] | join(\" \")] | join(\"|\")"

static void check_builds(const char *compiler)
{
	static const char *const links[] = { "",
					     "-fno-pie -no-pie",
					     "-static",
					     "-static-pie",
					     "-ffunction-sections -Wl,--gc-sections",
					     "-flto -u __cyg_profile_func_enter" };

	for (size_t index = 0; index < sizeof(links) / sizeof(*links); index++) {
		ok("%s" BUILD_APP INSTRUMENTED "%s" LIBRARY, compiler, links[index]);
		record_unharmed("./app");
		expect_text(query(NAMES), "main a b c");
		expect_text(ok("onset record -q ./app reset 2>&1 >/dev/null"), "");
		expect_text(query(NAMES), "a c b");
		expect_text(query("[.processes[0] | .probed, .notes, .calls[0].address]"),
			    ok("echo \"[true,[],$((0x$(nm app | sed -n 's/ [tT] a$//p')))]\""));
	}
}

Test(probe_compiled, gcc_s_builds_give_exact_traces_with_and_without_a_reset)
{
	check_builds("gcc");
}

Test(probe_compiled, clang_s_builds_give_exact_traces_with_and_without_a_reset)
{
	require("command -v clang-22 ld.lld-22", "clang 22");
	check_builds("clang-22 -fuse-ld=lld");
}

Test(probe_compiled, threads_children_and_crashes)
{
	ok("cc" BUILD_APP INSTRUMENTED LIBRARY "; onset record ./app threads");
	expect_text(query(NAMES), "main a b c");
	record_unharmed("./app children");
	expect_text(query(NAMES), "main a c|b|c");
	ok("cc -static" BUILD_APP INSTRUMENTED LIBRARY);
	record_unharmed("./app crash");
	expect_text(query(NAMES), "main a b c");
}

Test(probe_compiled, a_stripped_build_gives_addresses_and_other_modules_can_be_picked)
{
	ok("cc -static -s" BUILD_APP INSTRUMENTED LIBRARY "; onset record ./app");
	expect_text(query("[.processes[0].calls[].name | startswith(\"app+0x\")]"),
		    "[true,true,true,true]");
	ok("onset record --modules other ./app; onset record -e none --append ./app");
	expect_text(query(NAMES), "|");
}

Test(probe_compiled, libraries_early_calls_and_inlined_copies_are_put_down_to_the_right_function)
{
	ok("echo 'void in_library(void) {} void shared(void) {}' >lib.c;"
	   "cc -fPIC -shared" INSTRUMENTED "lib.c" LIBRARY "-o lib.so;"
	   "echo '#include <string>\nextern \"C\" { void in_library(), shared();"
	   "void (*volatile pointer)() = shared; void early() {}"
	   "__attribute__((section(\".preinit_array\"))) void (*first)() = early; }\n"
	   "int main(int n, char **a) { pointer = in_library; pointer(); shared();"
	   "return std::string(*a).size() == 0; }' >app.cc");
	for (int is_pie = 0; is_pie < 2; is_pie++) {
		ok("c++ -O2 %s" INSTRUMENTED "app.cc ./lib.so" LIBRARY "-o app; onset record ./app",
		   is_pie ? "" : "-fno-pie -no-pie");
		expect_text(query("[.processes[0].calls[] | select(.module | "
				  "test(\"/(app|lib.so)$\")) | "
				  ".name | select(startswith(\"_Z\") | not)] | join(\" \")"),
			    "early main in_library shared");
	}
}

Test(probe_compiled, more_early_calls_than_there_is_room_for_are_noted)
{
	for (int count = 511; count <= 512; count++) {
		ok("{ seq -f 'void f%%g(void) {}' %1$d; echo 'void early(void) {'; seq -f "
		   "'f%%g();' %1$d;"
		   "echo '} __attribute__((section(\".preinit_array\"))) void (*first)(void) = "
		   "early;"
		   "int main(void) {}'; } >app.c; cc app.c -o app" INSTRUMENTED LIBRARY
		   "; onset record ./app",
		   count);
		expect_text(query(".processes[0] | [.call_count, any(.notes[]; .text | "
				  "test(\"missed calls\"))]"),
			    count == 511 ? "[513,false]" : "[513,true]");
	}
}

Test(probe_compiled, a_program_keeps_hooks_of_its_own)
{
	ok("echo 'int puts(const char *); void __cyg_profile_func_exit() {}"
	   "void __cyg_profile_func_enter() { puts(\"own\"); }' >own.c; cc -c own.c;"
	   "cc" BUILD_APP INSTRUMENTED "own.o" LIBRARY "; onset record ./app | grep own");
	expect_within(query(NAMES), " main ");
}

/* The collector is this machine's. docs/compiled-probes.md says what this leaves out. */
Test(probe_compiled, aarch64_builds_record_under_an_emulator)
{
	require("command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64",
		"an AArch64 toolchain");
	ok("make -s -C $SOURCE probe BUILD=$PWD/arm CC=aarch64-linux-gnu-gcc WERROR=-Werror;"
	   "aarch64-linux-gnu-gcc" BUILD_APP INSTRUMENTED "arm/libonset.a; mv app dynamic;"
	   "aarch64-linux-gnu-gcc -static" BUILD_APP INSTRUMENTED "arm/libonset.a");
	ok("onset record qemu-aarch64 app");
	expect_text(query(NAMES), "main a b c");
	ok("onset record qemu-aarch64 app reset");
	expect_text(query(NAMES), "a c b");
	ok("onset record qemu-aarch64 -L /usr/aarch64-linux-gnu "
	   "-E LD_PRELOAD=$PWD/arm/libonset-probe.so dynamic children");
	expect_text(query(".processes |= map(select(.call_count > 0)) | " NAMES), "main a c|b|c");
	expect_text(query(".processes[0] | [program, .end]"), "[\"dynamic\",\"exit\"]");
	expect_text(query(".lost_events"), "0");
}

Test(probe_compiled, a_library_that_is_opened_again_and_again_leaves_no_rings_behind)
{
	ok("echo '#include <onset.h>\nvoid work(void) { onset_mark(\"loaded\"); }' | "
	   "cc -fPIC -shared -I$SOURCE/probe" INSTRUMENTED "-xc - -xnone" LIBRARY "-o lib.so;"
	   "echo '#include <dlfcn.h>\n#include <stdlib.h>\nint main(void) { for (int i = 0; i < "
	   "50; i++) {"
	   "void *lib = dlopen(\"./lib.so\", 2); ((void (*)(void))dlsym(lib, \"work\"))(); "
	   "dlclose(lib); }"
	   "return system(\"grep -c memfd:onset /proc/$PPID/maps >count; :\"); }' | cc -xc - -o "
	   "app;"
	   "onset compare -r 1 -i --until never ./app");
	expect_text(ok("cat count"), "0");
	ok("onset record ./app");
	expect_text(query(".processes[0].marks | length"), "50");
}
