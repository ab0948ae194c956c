#include "tests/support/harness.h"

SHELL_SUITE(collector_faults);

#define ASK(filter)                                                                                \
	ok("onset faults --json | jq -cr 'def count: .minor + .major;"                             \
	   "def in(list; test): [list[] | select(test) | count] | add // 0;"                       \
	   "def of(symbol): in(.by_function; .name == symbol); " filter "'")

Test(collector_faults, known_pages_show_in_their_section_symbol_and_phase)
{
	static const char *const programs[] = { "pages-static", "pages-nopie", "pages" };

	require_fault_sampling();
	for (size_t index = 0; index < sizeof(programs) / sizeof(*programs); index++) {
		ok("cp $TARGETS/%s app; onset record -e faults ./app known; rm app",
		   programs[index]);
		expect_text(ASK("[of(\"zeros\"), of(\"data\"), of(\"early\"), .lost]"),
			    "[1000,300,50,0]");
		expect_text(
			ASK("[(in(.by_section; .section == \".bss\" and (.module | "
			    "endswith(\"/app\"))) - 1050,"
			    "in(.by_section; .section == \".data\" and (.module | "
			    "endswith(\"/app\"))) - 300,"
			    "in(.by_section; .section == \"[anon]\") - 200,"
			    "in(.by_instruction; .name == \"touch\") - 1550,"
			    "in(.by_phase; .mark == \"half\") - 500) | . >= 0 and . < 30] | all"),
			"true");
		expect_text(ASK("[count, in(.by_section, .by_phase, .by_process; true) / 3] | "
				"unique | length"),
			    "1");
		expect_text(ASK(".kernel_minor + .kernel_major - count - .probe_faults | . > 0 and "
				". < 50"),
			    "true");
	}
	expect_text(ASK("[.by_phase[] | [.phase, (count / 50 | floor)]][1:3]"),
		    "[[\"constructors\",1],[\"main\",20]]");
	expect_within(ok("onset faults"), "Nothing is worth doing");
}

Test(collector_faults, they_survive_merging_and_sampling)
{
	require_fault_sampling();
	ok("onset record -o a -e faults -r 3 pages known; onset record -o b -e faults pages-nopie "
	   "known;"
	   "onset record -o c calls; onset merge b c a");
	expect_text(ASK("[of(\"zeros\"), .runs]"), "[4000,4]");
	ok("onset merge --temporal-profile-trace-reservoir-size=2 b a");
	expect_text(ASK("[of(\"zeros\"), .runs]"), "[2000,2]");
}

/* On one processor the kernel switches straight from the collector to each command. */
Test(collector_faults, every_run_of_a_batch_is_sampled)
{
	require_fault_sampling();
	ok("taskset -c $(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status) onset record "
	   "-e faults -r 20 pages known");
	expect_text(ASK("[of(\"zeros\"), .runs]"), "[20000,20]");
}

Test(collector_faults, the_programs_that_onset_runs_for_itself_stay_out)
{
	require_fault_sampling();
	ok("cp $TARGETS/pages app; onset record -e calls,faults --cold -r 2 --until-output x env "
	   "./app known");
	expect_text(query("[.processes[].exe | sub(\".*/\"; \"\")] | join(\" \")"),
		    "env app env app");
}

Test(collector_faults, every_process_has_its_own_with_the_kernel_s_total)
{
	require_fault_sampling();
	record_unharmed("sh -c 'pages family; pages-static known; exec env pages known'");
	ok("onset record -e faults sh -c 'pages family; pages-static known; exec env pages known'");
	expect_text(ASK("[.by_process[] | [(.exe | sub(\".*/\"; \"\")), (count / 500 | floor), "
			"(.kernel_minor - .minor | . >= 0 and . < 150)]] | sort"),
		    "[[\"pages\",0,true],[\"pages\",2,true],[\"pages\",3,true],[\"pages-static\",3,"
		    "true]]");
}

Test(collector_faults, a_static_program_s_children_are_seen_without_any_probe)
{
	require_fault_sampling();
	ok("echo 'char pages[999][4096]; int main(void) { if (fork()) return wait(0) < 0;"
	   "madvise((void *)((long)pages & -4096), sizeof pages, MADV_NOHUGEPAGE);"
	   "for (int i = 1; i <= 500; i++) pages[i][0] = 1; }' | cc -include sys/mman.h -include "
	   "sys/wait.h -include unistd.h -static -xc - -o app;"
	   "onset record -e faults ./app");
	expect_text(ASK("[of(\"pages\"), [.by_process[].exe | endswith(\"/app\")]]"),
		    "[500,[true,true]]");
	expect_text(query("[.processes[1] | .start, .probed, .ppid] == [\"fork\", false, "
			  ".processes[0].pid]"),
		    "true");
	expect_text(query(".samples"), "1");
}

Test(collector_faults, memory_that_moves_into_a_gap_is_not_the_file_that_was_there)
{
	require_fault_sampling();
	ok("echo 'const char big[8 << 20] = { 1 };' | cc -shared -fPIC -xc - -o lib.so");
	for (int is_library = 0; is_library < 2; is_library++) {
		ok("onset record -e faults pages moved ./lib.so %s", is_library ? "library" : "");
		expect_text(ASK("[in(.by_section; .module | endswith(\"lib.so\")) < 20, "
				"(in(.by_section; .section == \"[anon]\") / 100 | floor)]"),
			    "[true,10]");
	}
}

Test(collector_faults, where_the_kernel_refuses_it_names_the_setting_and_gives_totals)
{
	expect_failure(
		run("deny perf onset record -q -e faults sh -c 'pages known; pages family; :'"), 0,
		"kernel.perf_event_paranoid");
	expect_text(ASK("[.minor, .lost, .by_section, [.by_process[] | .minor, (.kernel_minor / "
			"500 | floor)]]"),
		    "[null,null,[],[null,3,null,2,null,0,null,0]]");
	expect_within(ok("onset faults"), "kernel.perf_event_paranoid");
	expect_failure(run("onset record calls; onset faults"), 1, "Record with -e faults");
}

Test(collector_faults, lost_records_are_counted)
{
	require_fault_sampling();
	expect_failure(run("onset record -q -e faults pages flood stopped"), 0,
		       "fault records were lost");
	expect_text(ASK("of(\"zeros\") + .lost - 200000 | . >= 0 and . < 100"), "true");
	expect_within(ok("onset faults"), "lost to a full buffer");
	ok("onset record --no-io-uring -e faults pages flood");
	expect_text(ASK("of(\"zeros\") + .lost - 200000 | . >= 0 and . < 100"), "true");
}

Test(collector_faults, what_follows_the_goal_is_left_out)
{
	require_fault_sampling();
	ok("onset record -e faults --until ready pages serve");
	expect_text(ASK("[of(\"zeros\"), of(\"data\"), (.kernel_minor / 100 | floor)]"),
		    "[1000,0,11]");
	ok("onset record -e faults --until ready pages serve busily");
	/* The faults while the total is being read can fall on either side. */
	expect_text(ASK("[of(\"zeros\"), ((.kernel_minor - .minor) / (env.ONSET_TEST_SLOWNESS // 1 "
			"| tonumber) | . > -50 and . < 100)]"),
		    "[1000,true]");
}

Test(collector_faults, with_calls_the_faults_in_code_are_the_module_s_and_the_report_says_so)
{
	require_fault_sampling();
	ok("onset record -e calls,faults pages known");
	expect_text(ASK("[of(\"zeros\"), in(.by_section; .module | test(\"armed\")), .with_calls]"),
		    "[1000,0,true]");
	expect_within(ok("onset faults"), "First calls were recorded too");
}

Test(collector_faults, recording_calls_adds_none_to_the_program_s_code)
{
	const char *in_code[2];

	require_fault_sampling();
	/* Each of these has a page to itself, and becomes hot. */
	ok("for n in $(seq 200); do echo \"void f$n(void) { sum += $n; }\"; done >functions;"
	   "{ echo 'volatile int sum;'; cat functions; echo 'int main() { for (int n = 9999; n--;) "
	   "{';"
	   "seq -f 'f%%g();' 200; echo '} }'; } | cc -O1 -fno-inline -falign-functions=4096 -xc - "
	   "-o app");
	for (int with_calls = 0; with_calls < 2; with_calls++) {
		ok("onset record -e %sfaults ./app", with_calls ? "calls," : "");
		in_code[with_calls] = ASK("in(.by_section; .section == \".text\" and (.module | "
					  "endswith(\"/app\")))");
	}
	cr_expect_lt(strtol(in_code[1], NULL, 10), strtol(in_code[0], NULL, 10) + 30, "%s and %s",
		     in_code[0], in_code[1]);
	expect_text(ASK(".probe_faults >= 200"), "true");
}

Test(collector_faults, a_program_that_the_kernel_hides_is_named)
{
	require_fault_sampling();
	require_root();
	ok("cp $TARGETS/calls-static app; chown 65534 app; chmod u+s app; onset record -e faults "
	   "sh -c './app; :'");
	expect_within(ok("onset show"), "no page faults were sampled in it");
}

#define KINDS ASK("[.advice[] | .kind] | sort | join(\" \")")

Test(collector_faults, advice_on_relocations_goes_away_when_it_is_followed)
{
	require_fault_sampling();
	ok("echo 'int x; int *const table[200000] = { [0 ... 199999] = &x };"
	   "int main(int n) { return *table[n]; }' >app.c; cc -w -pie -fPIE app.c -o app;"
	   "onset record -e faults ./app");
	expect_text(KINDS, "relocations");
	expect_within(ASK(".advice[0].text"), "pack-relative-relocs would shrink the 4.6 MiB");
	ok("cc -w -no-pie -fno-pie app.c -o app; onset record -e faults ./app");
	expect_text(KINDS, "nothing");
}

Test(collector_faults, advice_on_scattered_code_goes_away_when_it_is_followed)
{
	require_fault_sampling();
	require_program("ld.lld");
	/* Huge pages in the page cache would map it all in a few faults. */
	ok("{ for i in $(seq 400); do echo \"void hot$i(void) {} void cold$i(void) "
	   "{ __asm__(\\\".fill 70000, 1, 0x90\\\"); }\"; done; echo 'int main(void) {';"
	   "seq -f 'hot%%g();' 400; echo '}'; } >app.c; seq -f hot%%g 400 >order; cc "
	   "-ffunction-sections -c app.c;"
	   "cc app.o -o big; dd if=big of=app bs=4096; chmod +x app; onset record -e faults ./app");
	expect_text(KINDS, "order");
	expect_within(ASK(".advice[0].text"), "That would save about");
	/* The same faults are a small part of a longer run, and of one with many others. */
	ok("onset record -e faults sh -c './app; sleep 1'");
	expect_text(KINDS, "nothing");
	ok("onset record -e faults sh -c './app; for i in $(seq 25); do pages known; done'");
	expect_text(KINDS, "nothing");
	ok("echo 'asm(\".section .go.buildinfo, \\\"aw\\\"; .byte 0\");' | cc -xc - -xnone app.o "
	   "-o big;"
	   "dd if=big of=app bs=4096; onset record -e faults ./app");
	expect_text(KINDS, "nothing");
	ok("cc app.o -fuse-ld=lld -Wl,--symbol-ordering-file=order -o app; onset record -e faults "
	   "./app");
	expect_text(KINDS, "nothing");
}

Test(collector_faults, a_library_is_called_unused_only_if_it_is)
{
	require_fault_sampling();
	ok("echo 'void work(void) { __asm__(\".fill 300000, 1, 0x90\"); }"
	   "int x, *table[500000] = { [0 ... 499999] = &x };"
	   "__attribute__((destructor)) void leave(void) { work(); }' | cc -shared -fPIC -xc - -o "
	   "lib.so;"
	   "echo 'void work(void); int main(int n) { if (n > 1) work(); }' | cc -w -xc - -xnone "
	   "./lib.so -o app");
	for (int has_calls = 0; has_calls < 2; has_calls++) {
		ok("onset record -e faults%s ./app", has_calls ? ",calls" : "");
		expect_within(ASK(".advice[0].text"), "lib.so is loaded but barely used");
		expect_text(ASK("[.by_phase[].phase] | last"), "destructors");
		ok("onset record -e faults%s ./app work", has_calls ? ",calls" : "");
		expect_text(KINDS, "nothing");
	}
}

Test(collector_faults, advice_is_ranked_by_its_gain_for_each_run)
{
	require_fault_sampling();
	ok("for size in 200000 600000; do echo \"int x; int *const table[$size] = { [0 ... $size - "
	   "1] = &x };"
	   "int main(int n) { return *table[n]; }\" | cc -w -pie -fPIE -xc - -o app$size; done;"
	   "onset record -r 3 -e faults sh -c './app200000; ./app600000'");
	expect_text(ASK("[.advice[] | .module[-6:], (.gain_ns > 5e5 and .gain_ns < 1e7)] | join(\" "
			"\")"),
		    "600000 true 200000 true");
}
