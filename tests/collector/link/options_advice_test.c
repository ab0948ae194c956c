/* What `link` says of other link options, against links that have them. */
#include "tests/support/harness.h"
#include "tests/support/programs.h"

#include <stdlib.h>

SHELL_SUITE(collector_link_options);

/* Its 100,000 pointers take 391 pages. */
static const char *advice_for(const char *flags)
{
	ok("[ -e pointers.o ] || { echo '.data; .balign 4096; .rept 100000; 1: .quad 1b, 0; .endr;"
	   ".section .note.GNU-stack' | cc -c -x assembler - -o pointers.o; }");
	return ok("onset link -- cc app.o pointers.o %s -o out 2>&1", flags);
}

static void record_program(void)
{
	build_sparse_program();
	ok("onset record ./app 10");
}

Test(collector_link_options, a_fixed_address_saves_the_faults_that_were_predicted)
{
	long saved;

	record_program();
	expect_within(advice_for("-pie"),
		      "-no-pie would drop the table, and spare each process the copying of 39");
	ok("mv out movable");
	cr_expect(!strstr(advice_for("-no-pie"), "relocation"));
	saved = strtol(ok("interleave --minor-faults 3 ::: ./movable ::: ./out | awk '{ print "
			  "int(last - $1); last = $1 }' | tail -n 1"),
		       NULL, 10);
	/* To read the table takes some more. */
	cr_expect(saved >= 380 && saved < 500, "%ld", saved);
}

Test(collector_link_options, packing_gives_the_table_that_was_predicted)
{
	const char *advice;

	require("echo 'int main(void) {}' | cc -xc - -pie "
		"-Wl,-z,pack-relative-relocs,--fatal-warnings",
		"a linker that packs relocations");
	record_program();
	expect_within(advice_for("-pie"), "from 2.3 MiB to 24.9 KiB");
	advice = advice_for("-pie -Wl,-z,pack-relative-relocs");
	expect_text(ok("size -A out | awk '$1 == \".relr.dyn\" { printf \"%%.1f\", $2 / 1024 }'"),
		    "24.9");
	cr_expect(!strstr(advice, "would shrink"), "%s", advice);
	expect_within(advice, "copying of 39");
}

Test(collector_link_options, a_library_must_stay_movable_and_a_small_table_is_no_gain)
{
	record_program();
	cr_expect(!strstr(advice_for("-shared -Wl,-Bsymbolic"), "-no-pie"));
	expect_within(ok("onset link -- cc app.o -pie -o out 2>&1"), "would add next to nothing");
	expect_text(ok("onset link -q -- cc app.o pointers.o -pie -o out 2>&1"), "");
}
