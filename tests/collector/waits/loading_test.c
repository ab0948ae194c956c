/* The loader's work and constructors of known length, which `onset explain` must name. */
#include "tests/support/harness.h"

#include <stdio.h>

SHELL_SUITE(collector_loading);

enum {
	PLANTED_NS = 300000000, /* as in constructors.c */
	ATTEMPTS = 5,
};

#define WITHOUT_PERF "deny perf "
/* As a user on a machine without the loader's debug file. */
#define STOCK                                                                                      \
	"unshare -Urm sh -c 'test ! -d /usr/lib/debug || mount -t tmpfs none /usr/lib/debug; "     \
	"exec \"$@\"' sh "
#define COMPILE "cc -O1 -fno-inline -D_GNU_SOURCE $SOURCE/tests/targets/constructors.c "
#define RUNNING "(.state == \"cpu\" or .state == \"kernel\")"

static void make_library(const char *name, const char *flags)
{
	ok(COMPILE "-shared -fPIC -DNAME='\"%s\"' -o lib%s.so %s", name, name, flags);
}

static void make_program(const char *name, const char *flags)
{
	ok(COMPILE "-DPROGRAM -DNAME='\"%s\"' -o %s -L. -Wl,--no-as-needed,-rpath,'$ORIGIN' %s",
	   name, name, flags);
}

static double sum_of(const char *field, const char *filter)
{
	return strtod(
		ok("jq '[0, (.causes[] | select(%s).%s)] | add' explained.json", filter, field),
		NULL);
}

static double time_of_loading(const char *prefix, const char *command)
{
	return strtod(
		ok("%s onset explain --json -- %s >explained.json; cat loaded_ns", prefix, command),
		NULL);
}

/*
 * The causes that `filter` selects must add up to the planted time. With `twin`, a command without
 * the planted work, that is the difference in the processor time which the two measure themselves.
 */
static void expect_named(const char *prefix, const char *command, const char *twin,
			 const char *filter)
{
	double found_ns = 0, planted_ns = PLANTED_NS;

	ok("touch loaded_ns");
	for (int attempt = 0;
	     attempt < ATTEMPTS && __builtin_fabs(found_ns - planted_ns) > 0.15 * planted_ns;
	     attempt++) {
		const double twin_ns = twin ? time_of_loading(prefix, twin) : 0;
		const double usual_ns = twin ? sum_of("ns", filter) : 0;
		const double own_ns = time_of_loading(prefix, command);

		planted_ns = twin ? own_ns - twin_ns : planted_ns;
		found_ns = sum_of("ns", filter) - usual_ns;
		ok("jq -e '.wall_ns == ([.causes[].ns] | add)' explained.json");
	}
	cr_expect_leq(__builtin_fabs(found_ns - planted_ns), 0.15 * planted_ns,
		      "%s%s: %.1f of %.1f ms for %s in\n" OUTPUT, prefix, command, found_ns / 1e6,
		      planted_ns / 1e6, filter, ok("jq -c '.causes[:5][]' explained.json"));
}

static const char *advice(const char *kind)
{
	return ok("jq -r '.advice[] | select(.kind == \"%s\").text' explained.json", kind);
}

#define CONSTRUCTOR_OF(file)                                                                       \
	".constructor == \"planted_constructor\" and (.library // \"\" | endswith(\"/" file "\"))"

static void expect_constructors_named(const char *prefix)
{
	make_library("early", "");
	make_library("late", "");
	make_program("app", "-learly");
	setenv("early", "loop", true);
	expect_named(prefix, "./app", NULL, CONSTRUCTOR_OF("libearly.so"));
	expect_within(advice("constructors"), "planted_constructor, a constructor of libearly.so");
	setenv("app", "loop", true);
	setenv("early", "sleep", true);
	expect_named(prefix, "./app", NULL, CONSTRUCTOR_OF("app"));
	expect_named(prefix, "./app", NULL,
		     ".state == \"sleep\" and " CONSTRUCTOR_OF("libearly.so"));
	expect_within(ok("COLUMNS=200 onset explain"),
		      "sleeps in planted_constructor, a constructor of libearly.so");
	unsetenv("app");
	setenv("early", "exit", true);
	expect_named(prefix, "./app", NULL, CONSTRUCTOR_OF("libearly.so"));
	unsetenv("early");
	setenv("late", "loop", true);
	expect_named(prefix, "./app ./liblate.so", NULL,
		     ".phase == \"main\" and " CONSTRUCTOR_OF("liblate.so"));
	setenv("early", "load:liblate.so", true);
	setenv("LD_LIBRARY_PATH", ".", true);
	expect_named(prefix, "./app", NULL, CONSTRUCTOR_OF("liblate.so"));
}

Test(collector_loading, a_slow_constructor_is_named_with_its_library)
{
	require_fault_sampling();
	expect_constructors_named("");
}

Test(collector_loading, a_slow_constructor_is_named_without_perf_events)
{
	expect_constructors_named(WITHOUT_PERF);
}

/* Links ./app with libplanted.so, and checks it at the start and through dlopen, in each way. */
static void expect_loading_named(const char *work, const char *advised)
{
	char filter[256];

	snprintf(filter, sizeof(filter), RUNNING " and (.detail // \"\" | test(\"^%s\"))", work);
	make_program("app", "-lplanted");
	make_program("twin", "");
	expect_named(WITHOUT_PERF, "./app", "./twin", filter);
	cr_expect_eq(sum_of("guessed_ns", filter), sum_of("ns", filter));
	expect_within(advice("loader"), advised);
	expect_named(WITHOUT_PERF, "./twin libplanted.so", "./twin libc.so.6", filter);
	require_fault_sampling_without_root();
	expect_named(STOCK, "./app", "./twin", filter);
	ok("COLUMNS=200 onset explain | grep '%% .*libplanted.so' | lacks 'a guess'");
	expect_named(STOCK, "./twin libplanted.so", "./twin libc.so.6", filter);
	expect_within(advice("loader"), advised);
}

Test(collector_loading, very_many_relocations_are_put_down_to_their_library)
{
	ok("printf '.data\\nhere: .rept 2000000\\n.quad here\\n.endr\\n' | "
	   "cc -shared -nostdlib -z noexecstack -x assembler - -o libplanted.so");
	expect_loading_named("relocating .*/libplanted.so",
			     "Give libplanted.so fewer than its 2,000,000 relocations");
}

Test(collector_loading, very_many_symbol_lookups_are_put_down_to_their_library)
{
	ok("seq -f 'a_name_as_long_as_those_that_templates_give_in_a_large_library_%%g' 200000 | "
	   "sed 's/.*/.data; .globl &; &: .quad &/' | "
	   "cc -shared -nostdlib -z noexecstack -x assembler - -o libplanted.so");
	expect_loading_named("binding .*/libplanted.so",
			     "Give libplanted.so fewer symbols to look up (200,000 as it loads)");
}

#define TRIES_BY_LOADER(command)                                                                   \
	"LD_DEBUG=libs " command " 2>&1 | awk '/trying file/ { n++ } /find library/ { n-- } "      \
	"END { print n }'"
#define TRIES_BY_ONSET(command)                                                                    \
	"onset explain --json -- " command " | jq '[.libraries[].failed_tries] | add'"

/* By the wall clock, since with so many calls a loaded collector looks at the threads too seldom.
 */
static void expect_search_of_dlopen_timed(const char *prefix)
{
	double share = 0;

	for (int attempt = 0; attempt < ATTEMPTS && share < 0.85; attempt++)
		share = strtod(ok("%s onset explain -- ./twin libplanted.so >/dev/null; "
				  "onset export --format csv --table loading | awk -F, -v "
				  "wall=$(cut -d' ' -f2 loaded_ns) '/\"search\"/ { sum += $10 } "
				  "END { print sum / wall }'",
				  prefix),
			       NULL);
	cr_expect(share >= 0.85 && share <= 1, "the search has %f of the dlopen", share);
}

Test(collector_loading, a_long_search_path_is_named_with_its_failed_tries)
{
	const char *filter = RUNNING " and (.detail // \"\" | startswith(\"searching for /\"))";
	const char *prefix = "LD_LIBRARY_PATH=$(cat path) ";
	char way[512];

	ok("cc -shared -x c /dev/null -o empty.so; mkdir $(seq 600); "
	   "seq -s: -f \"$PWD/%%g\" 600 >path; for n in $(seq 60); do cp empty.so lib$n.so; done; "
	   "cc -shared -x c /dev/null -o libplanted.so -L. -Wl,--no-as-needed,-rpath,'$ORIGIN' "
	   "$(seq -f -l%%g 60)");
	make_program("app", "-lplanted");
	make_program("twin", "");
	snprintf(way, sizeof(way), "%s" WITHOUT_PERF, prefix);
	expect_named(way, "env ./app", "env -u LD_LIBRARY_PATH ./app", filter);
	ok("%s onset explain --json -- ./app >explained.json", way);
	expect_within(advice("loader"), "Shorten LD_LIBRARY_PATH");
	expect_within(
		advice("loader"),
		ok("%s" TRIES_BY_LOADER("./app") " | sed 's/...$/,& paths in vain/'", prefix));
	/* No more tries than a ring holds, since the collector may get no processor meanwhile. */
	expect_search_of_dlopen_timed("LD_LIBRARY_PATH=$(cut -d: -f-300 path) " WITHOUT_PERF);
	require_fault_sampling_without_root();
	snprintf(way, sizeof(way), "%s" STOCK, prefix);
	expect_named(way, "env ./app", "env -u LD_LIBRARY_PATH ./app", filter);
	cr_expect_lt(sum_of("guessed_ns", filter), sum_of("ns", filter) / 10);
}

Test(collector_loading, failed_tries_are_the_loader_s_own_for_every_kind_of_path)
{
	static const char *const paths[] = { "", "$PWD/empty:$PWD/none:$PWD/empty/", "none::empty",
					     "$PWD/none\\;$PWD/deep:$PWD/lib", "\\$ORIGIN/lib" };

	ok("mkdir -p empty lib deep/glibc-hwcaps/x86-64-v2");
	make_library("inner", "");
	/* It needs the loader, which is never sought. */
	make_library("outer", "-L. -Wl,--no-as-needed -l:ld-linux-x86-64.so.2 -linner");
	make_program("old", "-louter -Wl,--disable-new-dtags,-rpath,$PWD/none:'${ORIGIN}/lib'");
	make_program("new", "-louter -linner -Wl,--enable-new-dtags,-rpath,$PWD/empty:$PWD/lib");
	ok("mv libinner.so libouter.so lib");
	for (size_t index = 0; index < sizeof(paths) / sizeof(*paths); index++) {
		expect_text(ok("LD_LIBRARY_PATH=%s " TRIES_BY_ONSET("./old"), paths[index]),
			    ok("LD_LIBRARY_PATH=%s " TRIES_BY_LOADER("./old"), paths[index]));
		expect_text(
			ok("LD_LIBRARY_PATH=%s " TRIES_BY_ONSET("./new libm.so.6"), paths[index]),
			ok("LD_LIBRARY_PATH=%s " TRIES_BY_LOADER("./new libm.so.6"), paths[index]));
	}
}

static void expect_unharmed(const char *command)
{
	const char *plain = ok("TELL=1 %s 2>&1", command);

	/* Only the command's own errors count, since onset may warn of lost samples. */
	expect_text(ok("TELL=1 onset record -q -e time -- sh -c 'env \"$@\" 2>&1' sh %s", command),
		    plain);
	expect_text(query(".lost_events"), "0");
}

#define CONSTRUCTORS_OF(file)                                                                      \
	"onset explain --json | jq '.libraries[] | select(.library | endswith(\"/" file            \
	"\")).constructors'"

Test(collector_loading, constructors_keep_their_order_arguments_and_caller)
{
	make_library("early", "-Wl,-init,old_style,-z,norelro");
	make_library("late", "-Wl,-z,norelro");
	make_program("app", "-learly -Wl,-z,norelro");
	expect_unharmed("./app liblate.so");
	/* Six of its own, the compiler's, and DT_INIT. */
	expect_text(ok(CONSTRUCTORS_OF("libearly.so")), "8");
	expect_text(ok(CONSTRUCTORS_OF("liblate.so")), "8");
	expect_unharmed("REPLACE=1 ./app liblate.so");
	expect_unharmed("early=load:./liblate.so ./app");
	expect_unharmed("early=fork late=fork ./app liblate.so");
	expect_unharmed("./app +./liblate.so liblate.so");
}

Test(collector_loading, failed_repeated_and_very_many_loads_do_no_harm)
{
	make_library("late", "");
	ok("echo 'extern int gone; int *user = &gone;' | cc -shared -fPIC -x c - -o libbroken.so; "
	   "for n in $(seq 530); do cp liblate.so lib$n.so; done");
	make_program("app", "");
	make_program("large", "$(seq -f -l%g 530)");
	expect_unharmed("./app $(for n in $(seq 530); do echo libbroken.so -liblate.so; done)");
	expect_text(ok(CONSTRUCTORS_OF("liblate.so")), "4240");
	expect_unharmed("./large liblate.so");
	expect_text(ok(CONSTRUCTORS_OF("liblate.so")), "8");
}

Test(collector_loading, other_recordings_have_no_such_stream)
{
	ok("onset record -q -e cpu,waits -- true");
	expect_text(ok("onset explain --json | jq .libraries"), "null");
}
