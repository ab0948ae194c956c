/* Which files --cold finds behind a command. One that it has missed gets a warning. */
#include "tests/support/start_up.h"

SHELL_SUITE(collector_program_files);

/* Fails unless `file` is out of the page cache when ./app starts, which must not read it. */
static void expect_evicted(const char *file)
{
	const struct outcome outcome = run("chmod +x app; sync %s; cat %s >/dev/null; "
					   "onset record -q -e none --cold ./app",
					   file, file);

	cr_expect_eq(outcome.status, 0, "%s", outcome.err);
	cr_expect(!strstr(outcome.err, "static program"), "%s", outcome.err);
	expect_text(ok("fincore -nro PAGES %s", file), "0");
}

Test(collector_program_files, a_script_without_an_interpreter_line_is_a_shell_script)
{
	require_eviction();
	ok("cp $TARGETS/calls named; echo 'exit 0; ./named' >app");
	expect_evicted("named");
}

Test(collector_program_files, quotes_in_an_interpreter_line_are_ordinary_characters)
{
	require_eviction();
	ok("mkdir \"it's\"; cp /bin/sh \"it's/sh\"; cp $TARGETS/calls named; "
	   "printf '#!%%s\\nexit 0; ./named\\n' \"$PWD/it's/sh\" >app");
	expect_evicted("named");
}

Test(collector_program_files, env_splits_the_one_argument_of_an_interpreter_line)
{
	static const char *const options[] = { "-S sh -e", "-S'sh' -e", "--split-string=A=1 sh" };

	require_eviction();
	for (size_t index = 0; index < sizeof(options) / sizeof(*options); index++) {
		ok("cp $TARGETS/calls named; "
		   "printf '#!/usr/bin/env %%s\\nexit 0; ./named\\n' \"%s\" >app",
		   options[index]);
		expect_evicted("named");
	}
}

Test(collector_program_files, a_32_bit_program_has_libraries_and_no_armed_copies)
{
	struct outcome outcome;

	require_eviction();
	require("echo | cc -m32 -nostdlib -shared -xc - -o libown.so && "
		"cc -m32 -nostdlib $SOURCE/tests/targets/exit32.S -Wl,--no-as-needed,-rpath,$PWD "
		"-L. -lown -o app && { ./app; test $? = 9; }",
		"a loader for 32-bit programs");
	outcome = run("onset record --cold ./app");
	expect_failure(outcome, 9, "if an unprobed program started others");
	cr_expect(!strstr(outcome.err, "armed copies"), "%s", outcome.err);
	ok("mv app program; echo 'exit 0; ./program' >app; sed -i '1i #!/bin/sh' app");
	expect_evicted("libown.so");
}
