/* What every command does alike: help, suggestions, width, colour and closed pipes. */
#include "formats/base/containers.h"
#include "tests/support/harness.h"

SHELL_SUITE(collector_usage);

#define ALL_COMMANDS "$(onset --help | some sed -n '/^example/,$d; s/^  \\([a-z]\\+\\) .*/\\1/p')"
#define TERMINAL "python3 $SOURCE/tests/tools/terminal.py "
#define PLAIN_TERMINAL "NO_COLOR=1 " TERMINAL

static const int widths[] = { 44, 60, 80 };

/* A path that is itself wider than the terminal stays whole, so it does not count. */
static void expect_fit(const char *command, int columns)
{
	const char *widest =
		ok(PLAIN_TERMINAL "run %d %s >shown || [[ $? =~ ^(1|125)$ ]]; test -s shown;"
				  "sed -E 's|/[^ ]{%d,}||' shown | LC_ALL=C.UTF-8 wc -L",
		   columns, command, columns);

	cr_expect_leq(strtol(widest, NULL, 10), columns, "%s at %d columns:\n%s", command, columns,
		      ok("cat shown"));
}

static void record_samples(void)
{
	ok("cp $TARGETS/calls $TARGETS/calls-static $TARGETS/regions .;"
	   "onset record -e calls,faults sh -c 'onset mark a-mark-with-a-name-that-goes-on-and-on; "
	   "./calls; onset span 起動時間を測る長い名前の区間です起動時間を測る -- ./calls-static';"
	   "onset record -o before -r 3 --counters cpu,mem ./regions nested;"
	   "onset record -o after -r 3 ./regions counted; onset record -o one ./calls");
}

Test(collector_usage, every_command_has_help_with_an_example)
{
	expect_within(ok("echo " ALL_COMMANDS), "record show merge");
	ok("for c in " ALL_COMMANDS "; do onset $c --help >help; onset $c -h | cmp - help;"
	   "onset help $c | cmp - help; grep -q \"^usage: onset $c\" help;"
	   "sed '1,/^example/d' help | grep -q \"onset $c\"; test $(wc -L <help) -le 80; done");
}

Test(collector_usage, help_fits_the_terminal_and_keeps_every_word)
{
	require_program("python3");
	for (size_t index = 0; index < COUNT_OF(widths); index++) {
		char *all = memory_format("sh -c 'onset --help; for c; do onset $c -h; done' sh %s",
					  ALL_COMMANDS);

		expect_fit(all, widths[index]);
		expect_text(ok("tr -s ' \\n\\\\' ' ' <shown"),
			    ok("%s | tr -s ' \\n\\\\' ' '", all));
		free(all);
	}
}

Test(collector_usage, a_wrapped_example_still_runs)
{
	require_program("python3");
	ok("mkdir bin; for name in configure bin/make; do cp $TARGETS/calls $name; done;" TERMINAL
	   "run 44 onset mark --help | sed '1,/^example/d' >example; test $(wc -l <example) -gt 1;"
	   "PATH=$PWD/bin:$PATH sh example");
	expect_text(query("[.processes[].marks[].name]"), "[\"configured\"]");
}

Test(collector_usage, reports_and_messages_fit_the_terminal)
{
	static const char *const commands[] = {
		"onset show --calls",
		"onset show --programs",
		"onset faults --rows 2",
		"onset timers",
		"onset timers before",
		"onset diff --rows 1 before after",
		"onset compare -r 2 ./calls 'true with a long list of words that it ignores'",
		"onset order -o order one",
		"onset merge -o all before after",
		"onset record -o again ./calls-static",
		"onset record -e none,calls true",
		"onset show no-such-file",
	};

	require_program("python3");
	record_samples();
	for (size_t index = 0; index < COUNT_OF(commands); index++)
		for (size_t width = 0; width < COUNT_OF(widths); width++)
			expect_fit(commands[index], widths[width]);
	setenv("XDG_CACHE_HOME", ok("pwd"), 1);
	expect_fit("onset doctor", 80);
	expect_fit("onset cache", 44);
}

Test(collector_usage, what_a_narrow_terminal_leaves_out_is_named_and_a_pipe_gets_all)
{
	require_program("python3");
	ok("onset record calls $(seq 1000 1100)");
	expect_within(ok(TERMINAL "run 60 onset show --programs | tr '\\n' ' '"),
		      "(A wider terminal or a pipe also shows: p90, p99, max)");
	expect_within(ok(TERMINAL "run 80 onset show"), "...\n");
	expect_within(ok(TERMINAL "run 40 sh -c 'onset show | cat'"), "1099 1100\n");
	expect_within(ok(TERMINAL "run 40 sh -c 'onset show --programs | cat'"), "p99");
}

Test(collector_usage, a_mistyped_name_gets_the_nearest_one)
{
	static const char *const cases[][2] = {
		{ "recrod", "record" },
		{ "help shwo", "show" },
		{ "--verison", "--version" },
		{ "show a --jsno", "--json" },
		{ "faults -json", "--json" },
		{ "merge -txet a", "--text" },
		{ "merge --reservoir-size=3", "--temporal-profile-trace-reservoir-size" },
		{ "record --wait_all true", "--wait-all" },
		{ "record --unt x true", "--until or --until-output" },
		{ "record -e calls,fualts true", "faults" },
		{ "order --linker=glod", "gold" },
		{ "cache claer", "clear" },
	};

	for (size_t index = 0; index < COUNT_OF(cases); index++)
		expect_text(run("onset %s 2>&1 | sed -n 's/.*; did you mean \\(.*\\)?$/\\1/p'",
				cases[index][0])
				    .out,
			    cases[index][1]);
	ok("for c in " ALL_COMMANDS "; do onset $c --hlep 2>said || [[ $? =~ ^(2|125)$ ]]; grep -q "
	   "'mean --help?' said; done");
}

Test(collector_usage, a_name_that_is_far_from_all_gets_no_guess)
{
	expect_failure(run("onset frobnicate"), 2, "\"frobnicate\"\n");
	expect_failure(run("onset show --frob=1"), 2, "no option --frob\n");
	expect_failure(run("onset record -qz true"), 125, "no option -z\n");
	expect_failure(run("onset show --json=1"), 2, "--json takes no value\n");
	expect_failure(run("onset show --$(seq -s x 999)"), 2, "x999\n");
}

Test(collector_usage, colour_is_for_terminals_that_want_it)
{
	static const char *const plain[] = { "NO_COLOR=1 TERM=xterm " TERMINAL "run 80",
					     "NO_COLOR= TERM=dumb " TERMINAL "run 80",
					     "NO_COLOR= TERM=xterm" };
	static const char commands[] =
		"sh -c 'onset doctor; deny ptrace onset record calls-static; onset x'";
	const char *coloured;

	require_program("python3");
	coloured = run("NO_COLOR= TERM=xterm " TERMINAL "run 80 %s", commands).out;
	expect_within(coloured, "\033[32mworks\033[39m");
	expect_within(coloured, "\033[33monset: warning: \033[39m");
	expect_within(coloured, "\033[31monset: error: \033[39m");
	for (size_t index = 0; index < COUNT_OF(plain); index++)
		ok("exits 2 env %s %s >shown 2>&1; grep -q works shown; lacks $'\\033\\[[0-9]*m' "
		   "<shown",
		   plain[index], commands);
}

Test(collector_usage, a_closed_pipe_ends_a_command_quietly)
{
	static const char *const commands[] = {
		"--help",
		"--version",
		"record --help",
		"show --calls",
		"show --json",
		"faults",
		"timers before",
		"diff before after",
		"order one",
		"doctor",
		"cache",
		"merge --text one",
		"merge -q -o /dev/stdout one",
		"compare -r 2 --export-json - true",
		"export --format chrome -o -",
		"report -o -",
	};

	record_samples();
	for (size_t index = 0; index < COUNT_OF(commands); index++) {
		for (int is_ignored = 0; is_ignored < 2; is_ignored++) {
			/* Descriptor 4 is a pipe whose only reader has closed it. */
			const struct outcome outcome =
				run("exec 4> >(:); wait $!;"
				    "env --%s-signal=PIPE onset %s >&4",
				    is_ignored ? "ignore" : "default", commands[index]);

			cr_expect(!outcome.status || (outcome.status == 141 && !is_ignored),
				  "%s: status %d", commands[index], outcome.status);
			cr_expect(!strstr(outcome.err, "error"), "%s: %s", commands[index],
				  outcome.err);
		}
	}
}
