/* The figures of `faults` agree: the kernel's totals with the sample, and advice with the table. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_fault_totals);

/* ./app runs `body`, in which touch() takes 500 faults. */
static void build_toucher(const char *flags, const char *body)
{
	ok("echo 'char pages[999][4096]; touch() { int i;"
	   "madvise((long)pages & -4096, sizeof pages, 15);"
	   "for (i = 1; i <= 500; i++) pages[i][0] = 1; return 0; } %s' |"
	   "cc -w -std=gnu89 %s -xc - -o app",
	   body, flags);
}

#define FORKS_AND_WAITS "main() { return fork() ? wait(0) < 0 : touch(); }"

/* Only ./app's 500 faults are many, so a sum with them twice is far above the sample. */
static void expect_sum_just_above_sample(void)
{
	ok("onset faults >out; figure() { awk \"/$1/\"' { gsub(\",\", \"\"); print $1 }' out; };"
	   "sampled=$(figure sampled:); total=$(figure 's totals:');"
	   "test $sampled -gt 500; test $total -gt $sampled; test $total -lt $((sampled + 400))");
}

Test(collector_fault_totals, a_sum_that_lacks_some_processes_is_not_below_the_sample)
{
	require_fault_sampling();
	build_toucher("-static", FORKS_AND_WAITS);
	ok("onset record -e faults ./app; onset faults | grep 'at least: unknown for 1 process'");
	expect_sum_just_above_sample();
	expect_text(ok("onset faults --json | jq .kernel_minor"), "null");
}

Test(collector_fault_totals, a_wait_s_total_does_not_count_a_grandchild_twice)
{
	require_fault_sampling();
	build_toucher("-static", FORKS_AND_WAITS);
	ok("onset record -e faults sh -c './app; :'");
	expect_sum_just_above_sample();
}

Test(collector_fault_totals, nor_does_it_without_perf_events)
{
	build_toucher("", "main() { return touch(); }");
	ok("echo 'main(c, v) char **v; { return fork() ? wait(0) < 0 : execv(v[1], v + 1); }' |"
	   "cc -w -std=gnu89 -static -xc - -o launch;"
	   "deny perf onset record -e faults sh -c './launch ./app; :'");
	expect_text(ok("onset faults --json | jq '[.by_process[] | select(.kernel_minor > 500)] |"
		       "length'"),
		    "1");
}

Test(collector_fault_totals, a_total_has_the_faults_that_follow_the_probe_s_exit_handler)
{
	require_fault_sampling();
	/* Streams are flushed after all exit handlers. */
	build_toucher("",
		      "void *fopencookie(); struct calls { int (*all[4])(); } calls = { 0, touch };"
		      "main() { fputc(0, fopencookie(0, \"w\", calls)); return 0; }");
	ok("onset record -e faults sh -c './app; :'");
	expect_sum_just_above_sample();
}

/* Only the loader touches the constant table of ./app, but main writes to half of its data. */
static void build_with_table(void)
{
	ok("echo 'int x; int *const table[200000] = { [0 ... 199999] = &x };"
	   "int *data[200000] = { [0 ... 99999] = &x };"
	   "int main(void) { for (int i = 100000; i < 200000; i++) data[i] = &x; }' >app.c;"
	   "cc -w -pie -fPIE app.c -o app");
}

Test(collector_fault_totals, advice_on_relocations_gives_the_figures_of_the_table)
{
	require_fault_sampling();
	build_with_table();
	ok("onset record -e faults ./app; onset faults --json >out");
	expect_text(ok("jq -c 'def row(name): [.by_section[] | select((.module | "
		       "endswith(\"/app\")) and "
		       "(.section | test(name))) | .minor + .major] | add;"
		       "(.advice[0].text | [match(\"with (\\\\d+) in .data.rel.ro, (\\\\d+) in "
		       ".rela.dyn, (\\\\d+) of the (\\\\d+) in .data\")"
		       ".captures[].string | tonumber]) as $said |"
		       "[$said[0] == row(\"rel.ro\"), $said[1] == row(\"rela.dyn\"), $said[3] == "
		       "row(\"^.(data$|got)\"),"
		       " ($said[:3] | add) == .advice[0].faults]' out"),
		    "[true,true,true,true]");
}

Test(collector_fault_totals, the_loader_s_faults_count_also_where_no_probe_tells_its_phase)
{
	require_fault_sampling();
	build_with_table();
	/* A static launcher drops the probe from the environment. */
	ok("echo 'int main(void) { return execve(\"app\", (char *[]){ \"app\", 0 }, 0); }' |"
	   "cc -w -std=gnu89 -static -xc - -o launch; onset record -e faults sh -c './app; "
	   "./launch; :';"
	   "onset faults --json >out; onset faults | grep 'not probed'");
	expect_text(ok("jq '(.by_section[] | select((.module | endswith(\"/app\")) and .section == "
		       "\".data.rel.ro\")"
		       " | .minor + .major) as $row | $row > 700 and (.advice[0].text | "
		       "contains(\"with \\($row) in\"))' out"),
		    "true");
}

Test(collector_fault_totals, advice_on_order_gives_the_figures_of_the_table)
{
	require_fault_sampling();
	/* Huge pages in the page cache would map it all in a few faults. */
	ok("{ for i in $(seq 400); do echo \"__attribute__((section(\\\"$([ $i -le 300 ] && echo "
	   ".text || echo other)\\\")))"
	   " void hot$i(void) { asm(\\\"jmp 1f; .fill 70000, 1, 0x90; 1:\\\"); }\"; done;"
	   "echo 'int main(void) {'; seq -f 'hot%%g();' 400; echo '}'; } >app.c;"
	   "cc app.c -o big; dd if=big of=app bs=4096; chmod +x app; onset record -e faults ./app");
	expect_text(ok("onset faults --json | jq '(.by_section[] | select((.module | "
		       "endswith(\"/app\")) and "
		       ".section == \".text\")) as $row | .advice[0].text | "
		       "contains(\"(\\($row.minor) and \\($row.major) in .text)\")'"),
		    "true");
}

Test(collector_fault_totals, a_library_that_is_hardly_traced_is_not_called_unused_for_lack_of_calls)
{
	require_fault_sampling();
	ok("echo 'void seen(void) {}' >seen.c; echo 'void work(void) { asm(\".fill 2000, 1, "
	   "0x90\"); }"
	   "int x; int *table[20000] = { [0 ... 19999] = &x };"
	   "__attribute__((constructor)) void start(void) { work(); }' >work.c;"
	   "cc -c -fPIC " UNTRACEABLE " work.c; cc -shared -fPIC seen.c work.o -o "
	   "lib.so;"
	   "echo 'void work(void); int main(void) { work(); }' | cc -xc - -xnone -Wl,-z,now "
	   "./lib.so -o app;"
	   "onset record -e calls,faults ./app; onset faults | lacks 'barely used'");
}
