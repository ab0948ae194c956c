/* The page of `onset report` in Chromium. Each visit also fails on any error or request. */
#include "tests/support/pictures.h"

SHELL_SUITE(collector_page_browser);

#define FITS "print 'document.documentElement.scrollWidth <= document.documentElement.clientWidth' "
#define FIRST_FUNCTION "print 'texts(\"#functions td\")[0]' "
#define BAR_WIDTH(name)                                                                            \
	"all(\".span\").find(bar => bar.textContent == \"" name "\").getBoundingClientRect()."     \
	"width"

/* Gives what the steps of tests/tools/browse.py print, with "|" between the lines. */
static const char *visit(const char *files, const char *steps)
{
	require_program("chromium");
	return ok("onset report %s; "
		  "$SOURCE/tests/tools/browse.py onset-report.html %s | paste -sd '|'",
		  files, steps);
}

Test(collector_page_browser, tables_sort_and_search)
{
	ok("onset record --modules calls calls");
	expect_text(visit("",
			  "type '#functions input' 'STEP_ calls' "
			  "print 'texts(\"#functions td:first-child\").join()' "
			  "print 'texts(\"#functions footer span\")[0].split(\" in \")[0]' "
			  "click '#functions th:first-child button' " FIRST_FUNCTION
			  "click '#functions th:first-child button' " FIRST_FUNCTION
			  "print 'all(\"#functions [aria-sort]\").map(th => th.ariaSort)' "
			  "click '#functions th:nth-child(4) button' "
			  "click '#functions th:nth-child(4) button' " FIRST_FUNCTION
			  "type '#functions input' nowhere print 'all(\"#functions td\").length'"),
		    "step_constructor,step_a,step_b,step_c|4 matches|step_a|step_constructor|"
		    "[\"descending\"]|step_c|0");
}

Test(collector_page_browser, the_waterfall_shows_the_tree_and_zooms)
{
	ok("exits 1 deny ptrace onset record sh -c 'regions nested; onset mark done; calls-static; "
	   "false'");
	expect_text(
		visit("",
		      /* The shell's child waits for onset to follow it, and so has an image. */
		      "print 'texts(\".image .name\").slice(1).filter(name => name[0] != \"(\")' "
		      "print 'texts(\".span\").filter(name => name == \"g/inner\").length' "
		      "print 'texts(\".mark-name\")' "
		      "print 'texts(\".tree .badge\").filter(text => !text.endsWith(\"onset\"))' "
		      "print 'texts(\".gaps .badge\")' print 'all(\".warning a\").length' "
		      "hover .span print 'texts(\".tooltip strong\")' "
		      "note whole '" BAR_WIDTH(
			      "g/outer") "' "
					 "note ticks 'texts(\".tick\").join()' "
					 "drag .span 0.25 0.75 "
					 "print '" BAR_WIDTH(
						 "g/outer") " == "
							    "all(\".track\")[0]."
							    "getBoundingClientRect().width' "
							    "print 'texts(\".tick\").join() == "
							    "ticks' "
							    "click '[aria-label=\"Show the whole "
							    "run\"]' "
							    "print '" BAR_WIDTH(
								    "g/outer") " == whole' "
									       "type '#timeline "
									       "input' static "
									       "print "
									       "'all(\".image\")."
									       "length' "
									       "print "
									       "'texts(\".absent, "
									       "#faults .absence, "
									       "#fault-advice "
									       ".absence\")"
									       ".map(text => "
									       "text.includes(\"-e "
									       "faults\"))'"),
		"[\"regions nested\",\"onset mark done\",\"calls-static\"]|3|[\"done\"]|"
		"[\"exit 1\",\"not probed\"]|[\"not probed\"]|1|[\"g/outer\"]|true|false|"
		"true|2|[true,false,true,true]");
}

#define FACT(name)                                                                                 \
	"print 'all(\".details dt\").find(term => term.textContent == \"" name "\")"               \
	".nextSibling.textContent' "
#define COMMAND "print 'texts(\".command\")[0]' "
#define ROWS "print 'texts(\"#timeline footer span\")[0]' "

Test(collector_page_browser, the_keyboard_selects_reads_and_copies_a_process)
{
	ok("echo 'for i in $(seq 30); do calls; done; calls fail; calls-nopie \"$(seq -s, 400)\" "
	   "\"a b\"; :' >script;"
	   "onset record -e none sh script; seq -s, 400 | sed \"s/.*/calls-nopie & 'a b'/\" "
	   ">wanted");
	expect_text(visit("", ROWS
			  "focus '[aria-label=\"Show the whole run\"]' press Tab,ArrowDown " COMMAND
			  "press End,ArrowUp,ArrowUp " COMMAND FACT("End") ROWS
			  "print "
			  "'document.getElementById(document.activeElement.getAttribute(\"aria-"
			  "activedescendant\"))"
			  ".querySelector(\".name\").textContent' "
			  "note ticks 'texts(\".tick\").join()' press Enter print "
			  "'texts(\".tick\").join() == ticks' "
			  "press 0 print 'texts(\".tick\").join() == ticks' "
			  "press End,c,Tab,Enter " ROWS "focus '#programs input' press Paste "
			  "print \"document.activeElement.value == \\\"$(cat wanted)\\\"\" "
			  "focus .tree press Escape print 'all(\".command\").length'"),
		    "Rows 1 to 20 of 35|sh script|calls fail|exit 7|Rows 16 to 35 of 35|calls "
		    "fail|false|true|"
		    "35 rows|true|0");
}

#define FRAME "print 'texts(\"#flame-graph .command\")[0]' "

/* Without perf events, since the answer must not need them. */
Test(collector_page_browser, it_opens_on_the_answer_which_the_keyboard_can_follow)
{
	ok("deny perf onset explain -- sh -c 'sleep 9 & sleep 0.1; causes destructor sleep; kill "
	   "$!'");
	expect_text(
		visit("",
		      "size 390 800 theme dark print 'all(\"section\")[0].id' "
		      "print '/^causes sleeps in planted_sleep/.test(texts(\".causes li > "
		      ":last-child\")[0])' "
		      "print 'all(\".causes li\")[0].getBoundingClientRect().bottom < innerHeight' "
		      "print '/Remove or shorten/.test(texts(\".gains\"))' "
		      "print '/perf events/.test(texts(\"#causes .note\"))' "
		      "focus '[aria-label=\"Show the whole run\"]' press Tab,ArrowDown "
		      "print 'texts(\"#timeline .details strong\")[0]' " FACT(
			      "Call") "print 'texts(\"[aria-selected=true] .name\")' "
				      "note ticks 'texts(\".tick\").join()' press Enter "
				      "print 'texts(\".tick\").join() == ticks' press 0 "
				      "type '#timeline input' 'critical sleep' "
				      "print 'texts(\".image .name\").filter(name => "
				      "/^sleep/.test(name))' "
				      "focus .flame press ArrowDown " FRAME
				      "press ArrowRight " FRAME
				      "press Enter print 'texts(\".flame .program\")' press Escape "
				      "type '#flame-graph input' planted_sleep "
				      "print 'texts(\".flame .bar:not(.faded)\")' "
				      "click '#flame-graph .choice button:last-child' "
				      "print '/no samples/.test(texts(\"#flame-graph "
				      ".absence\"))' " FITS),
		"causes|true|true|true|true|causes: asleep|clock_nanosleep|"
		"[\"causes destructor sleep\"]|false|[\"sleep "
		"0.1\"]|causes|sleep|[\"all\",\"sleep\"]|"
		"[\"planted_sleep\"]|true|true");
}

Test(collector_page_browser, two_answers_name_the_cause_that_changed)
{
	ok("onset explain -r 3 -o old -- causes destructor sleep; onset explain -r 3 -o new -- "
	   "causes destructor polls");
	expect_text(
		visit("old new",
		      "print 'texts(\"#changes td\").slice(0, 4)' "
		      "print 'all(\".budget, .path, .flame\").length' "
		      "print 'all(\".lane.spans\").length > 0' focus '#timeline .order' press "
		      "Tab,Enter "
		      "print '[\".lane.spans\", \".lane.image\"].map(kind => all(kind).length)'"),
		"[\"causes: planted_sleep "
		"(clock_nanosleep)\",\"sleep\",\"destructors\",\"faster\"]|6|true|[0,2]");
}

#define NAMES "print 'texts(\".image .name\").slice(0, 2).join()' "

Test(collector_page_browser, processes_are_found_and_sorted_by_status_also_on_a_phone)
{
	ok("onset record -r 2 sh -c 'calls 7; onset mark up; calls fail; calls kill; onset mark "
	   "up; onset mark done' 2>&1");
	expect_text(visit("",
			  "size 390 800 "
			  "print 'all(\".image .amount\").every(time => time.offsetWidth > 0 && "
			  "time.getBoundingClientRect().right <= "
			  "time.parentNode.getBoundingClientRect().right)' "
			  "type '#timeline input' 'exit 7' " NAMES
			  "type '#timeline input' sigkill " NAMES
			  "type '#timeline input' failed " NAMES "type '#timeline input' ' ' "
			  "focus .order press ArrowDown,ArrowDown " NAMES
			  "click .image " COMMAND FITS "print 'texts(\"#marks td:is(:first-child, "
			  ":nth-last-child(-n+2))\").join()'"),
		    "true|calls fail|calls kill|calls fail,calls kill|calls fail,calls kill|calls "
		    "fail|true|"
		    "up,2,4,done,2,2");
}

Test(collector_page_browser, a_page_lists_its_functions_and_a_search_sees_only_what_is_shown)
{
	ok("mkdir hidden; cp $TARGETS/calls hidden; onset record --modules calls hidden/calls");
	expect_text(visit("",
			  "focus '.map [tabindex]' press ArrowRight "
			  "print 'texts(\".map td:first-child\").filter(name => "
			  "/^step_/.test(name)).join()' "
			  "print 'all(\".frame\").filter(frame => frame.offsetWidth).length' "
			  "type '#functions input' hidden print 'all(\"#functions td\").length' "
			  "type '#functions input' 'hidden/ step_b' " FIRST_FUNCTION),
		    "step_constructor,step_a,step_b,step_c|1|0|step_b");
}

#define BRIGHTNESS(property)                                                                       \
	"getComputedStyle(document.body)." property ".match(/\\d+/)[0] > 128 ? \"light\" : "       \
	"\"dark\""
#define COLOURS "print '[" BRIGHTNESS("backgroundColor") "," BRIGHTNESS("color") "].join()' "
#define MAP_PIXELS "all(\"canvas\").map(canvas => canvas.toDataURL()).join()"

Test(collector_page_browser, it_follows_the_theme_and_fits_a_narrow_window)
{
	require_fault_sampling();
	ok("onset record -e calls,faults sh -c 'pages known; regions nested'");
	expect_text(
		visit("", COLOURS
		      "note light '" MAP_PIXELS "' "
		      "theme dark " COLOURS "print '" MAP_PIXELS " == light' "
		      "click '#theme' " COLOURS "print '" MAP_PIXELS " == light' "
		      "size 320 700 " FITS "click '#pages .choice button:nth-child(2)' " FITS
		      "hover '.map .strip:last-child canvas' "
		      "print 'texts(\".tooltip dd\").filter(text => /^(.bss|zeros)$/.test(text))' "
		      "print '/not every page that was used/.test(texts(\"#pages .note\"))' "
		      "click '#faults .choice button:nth-child(2)' "
		      "print 'texts(\"#faults td\").slice(0, 3)' " FITS),
		"light,dark|dark,light|false|light,dark|true|true|true|[\".bss\",\"zeros\"]|true|"
		"[\"zeros\",\"pages\",\"1,000\"]|true");
}

#define IS_SIDE_BY_SIDE                                                                            \
	"print 'all(\".waterfall\")[0].offsetTop == all(\".waterfall\")[1].offsetTop' "

Test(collector_page_browser, two_files_stand_side_by_side_on_one_scale)
{
	ok("onset record regions nested; onset record -r 10 -o before regions nested;"
	   "onset record -r 10 -o after sh -c 'regions nested 30; calls'");
	expect_text(visit("before after", IS_SIDE_BY_SIDE
			  "print 'new Set(texts(\".axis\")).size' "
			  "print 'texts(\".tile\")[0].endsWith(\"slower\")' "
			  "print 'texts(\"#changes td\").slice(0, 2)' "
			  "type '#changes input' step_c print 'texts(\"#changes td:first-child\")' "
			  "type '#regions input' outer print 'texts(\"#regions td:first-child\")' "
			  "note median 'texts(\".axis, .image\").join()' "
			  "choose '.column + .column select' last "
			  "print '[all(\".column select\")[1].value.endsWith(\"slowest\"), "
			  "texts(\".axis, .image\").join() == median]' "
			  "size 400 800 " IS_SIDE_BY_SIDE FITS),
		    "true|1|true|[\"g/inner\",\"slower\"]|[\"step_constructor\",\"step_c\"]|"
		    "[\"g/outer\",\"g/outer\"]|[true,false]|false|true");
}

Test(collector_page_browser, hostile_names_stay_text_and_the_policy_holds)
{
	record_hostile_names();
	expect_text(
		visit("",
		      "type '#functions input' onerror=alert hover .marks\\ .mark "
		      "print 'texts(\".tooltip dd\")[0]' print 'texts(\".mark-name\")[0]' "
		      "type '#functions input' '</script>' " FIRST_FUNCTION
		      "print '[all(\"img\").length, all(\"script\").length]' size 320 700 " FITS),
		HOSTILE_NAME_SPELT "|" HOSTILE_NAME_SPELT "|" HOSTILE_NAME_SPELT "|[0,2]|true");
	expect_failure(
		run("sed 's|<body>|&<script>alert(1)</script>|' onset-report.html >added.html;"
		    "$SOURCE/tests/tools/browse.py added.html open"),
		1, "Content Security Policy");
}

Test(collector_page_browser, what_was_not_recorded_names_its_flag_and_no_time_is_invented)
{
	ok("onset record -e none -o none calls");
	expect_text(visit("none $SOURCE/tests/data/llvm-18.profdata",
			  "print 'texts(\".figure\").map(text => text.split(\" → \")[1]).join()' "
			  "print 'texts(\"#functions .absence code, #regions .absence "
			  "code\").slice(0, 2)' "
			  "print 'texts(\"#functions th\")' print 'texts(\"#functions "
			  "td:first-child\")[2]' "
			  "print 'texts(\"#timeline .absence, #pages .absence\").map(text => "
			  "/LLVM/.test(text))'"),
		    "–,–,6,–,–|[\"-e calls\",\"ONSET_REGION\"]|"
		    "[\"Function\",\"Binary\",\"Order\",\"Traces\"]|main|[true,false,true]");
}

Test(collector_page_browser, a_huge_trace_opens_and_says_what_it_leaves_out)
{
	write_crowd("crowd", 100000);
	expect_text(visit("crowd",
			  "print 'performance.now() < 20000' print 'texts(\".rate .amount\")' "
			  "print '/ of the 100,001 program images are "
			  "drawn/.test(texts(\"#timeline\"))' "
			  "print '/earliest functions of 30,000/.test(texts(\"#functions\"))' "
			  "print '/more, not drawn/.test(texts(\".hidden\"))' "
			  "note scrolled 'all(\".tree\")[0].scrollTop = 1e6' "
			  "print 'all(\".tree .lane\").at(-1).getBoundingClientRect().bottom == "
			  "all(\".tree\")[0].getBoundingClientRect().bottom' "
			  "print 'all(\".tree .lane\").length < 50' "
			  "type '#timeline input' 'child 777' print 'texts(\".tree .badge\")'"),
		    "true|[\"100,001\",\"100,000\"]|true|true|true|true|true|[\"exit 1\"]");
}

Test(collector_page_browser, losses_are_at_the_top_and_refused_faults_are_not_zero)
{
	ok("deny perf onset record -e faults -o refused calls; "
	   "onset record sh -c 'calls; calls; calls; sleep .3'; head -c -40 trace.onset >cut;"
	   "onset merge -o lossy --temporal-profile-trace-reservoir-size=2 cut");
	expect_text(
		visit("refused lossy",
		      "print 'texts(\".tile\")[3]' "
		      "print '/The kernel counted [1-9]/.test(texts(\"#faults\"))' "
		      "print '/refuses perf events/.test(texts(\"#missing\"))' "
		      "print '/1 recording has no end.*a sample: 2 of/.test(texts(\".warning\"))'"),
		"Minor faults– → –could not be sampled|true|true|true");
}

#define DOUBTS                                                                                     \
	"print '/survived only in part/.test(texts(\".warning\"))' "                               \
	"print '/95% confidence/.test(texts(\".summary\"))'"

Test(collector_page_browser, runs_that_lack_their_command_get_a_warning_and_no_verdict)
{
	/* Three traces in four are children, so a sample keeps some without their shell. */
	ok("onset record -r 40 -o tree sh -c 'calls; calls; calls; true'; onset record -r 4 -o "
	   "lone calls;"
	   "onset merge -o part --temporal-profile-trace-reservoir-size=12 tree;"
	   "onset merge -o whole --temporal-profile-trace-reservoir-size=2 lone");
	expect_text(visit("tree part", DOUBTS), "true|false");
	expect_text(visit("lone whole", DOUBTS), "false|true");
}

Test(collector_page_browser, a_mean_that_takes_in_llvm_traces_says_so)
{
	ok("onset record -o own calls; onset merge own $SOURCE/tests/data/llvm-18.profdata");
	expect_within(visit("", "print 'texts(\".tile\")[2]'"), "per run or LLVM trace");
}

Test(collector_page_browser, failed_runs_give_no_verdict)
{
	ok("onset record -o good -r 5 -j 5 sleep 0.3; exits 1 onset record -o bad -r 5 sleep "
	   "nonsense");
	expect_text(visit("good bad",
			  "print 'texts(\".tile .note\")[0].replace(/^[^,]*/, \"\")' "
			  "print 'all(\".faster, .slower\").length' "
			  "print 'document.body.innerText.includes(\"95% confidence\")' "
			  "print 'texts(\"#changes .warning\").length'"),
		    ", but After failed in 5 of 5 runs|0|false|1");
}

Test(collector_page_browser, skipped_functions_and_low_coverage_are_told_as_such)
{
	ok("echo 'void big(void) { asm(\".fill 65536, 1, 0x90\"); }' >big.c;"
	   "echo 'void big(void); int main(void) { big(); }' >main.c; cc main.c big.c -o app;"
	   "onset record -o before ./app; cc -c " UNTRACEABLE " big.c;"
	   "cc main.c big.o -o app; onset record -o after ./app");
	expect_text(
		visit("before after",
		      "print 'texts(\"#changes p\")' print 'texts(\"#changes td\")' "
		      "print 'texts(\".warning\").some(text => text.includes(\"app: only 0.1%\"))' "
		      "print 'texts(\".gaps .badge\")' "
		      "print 'texts(\"#binaries td:last-child\")[1]'"),
		"[\"Nothing is known to have left start-up.\",\"1 seen only in Before may have run "
		"in both.\","
		"\"Nothing is known to have joined start-up.\"]|"
		"[\"big\",\"app\",\"skipped the function as unsafe to arm\"]|true|[\"low "
		"coverage\"]|0.1%");
}
