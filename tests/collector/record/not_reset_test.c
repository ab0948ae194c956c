/* The functions that a reset missed. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_not_reset);

#define NOT_RESET                                                                                  \
	"images(\"forger\") | [.not_reset[].name, (.notes[] | .text_code, .count), steps] | "      \
	"join(\" \")"

Test(collector_not_reset, each_is_listed_once_and_counted_in_a_note)
{
	expect_failure(run("onset record -q forger missed"), 0, "1 trace is incomplete");
	expect_text(query(NOT_RESET), "step_first step_second reset_inexact 2 third");
	expect_text(
		query(".processes[0].not_reset[0] | [(.module | endswith(\"/forger\")), .address]"),
		ok("echo \"[true,$((0x$(nm $TARGETS/forger | sed -n 's/ t step_first$//p')))]\""));
	expect_within(ok("onset show"), "onset_reset could not reset");
	expect_text(ok("onset show --calls | sed -n 's/^ *not reset  *//p'"),
		    "step_first  [forger]\nstep_second  [forger]");
	ok("mv trace.onset own; onset merge $SOURCE/tests/data/version-3.onset own");
	expect_text(query(NOT_RESET), "step_first step_second reset_inexact 2 third");
}

/* Nothing could know that a reset would come, so the hot function's site has been restored. */
Test(collector_not_reset, a_library_that_is_opened_late_resets_all_but_a_hot_function)
{
	ok("echo '#include <onset.h>\nvoid reset(void) { onset_reset(); }' |"
	   "cc -shared -fPIC -I$SOURCE/probe -xc - -xnone $BUILD/libonset.a -o lib.so;"
	   "echo '#include <dlfcn.h>\nvoid step_hot(void) {} void step_cold(void) {}"
	   "void step_before(void) {} int main(void) { step_cold(); step_before();"
	   "for (int call = 0; call < 1000000; call++) step_hot();"
	   "((void (*)(void))dlsym(dlopen(\"./lib.so\", RTLD_NOW), \"reset\"))();"
	   "step_hot(); step_cold(); }' >app.c; cc app.c -o app; onset record ./app");
	expect_text(query(".processes[0] | [.not_reset[].name, .notes[].text_code, steps] | "
			  "join(\" \")"),
		    "step_hot reset_inexact cold");
	ok("cc app.c -Wl,--no-as-needed ./lib.so -o app; onset record ./app");
	expect_text(query(".processes[0] | [.not_reset, .notes, steps]"), "[[],[],\"hot cold\"]");
}
