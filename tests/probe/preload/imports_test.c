/* `-e imports` on real interpreters, which must behave as in a plain run. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_imports);

#define PYTHON "/usr/bin/python3 "
#define require_python() require("test -x " PYTHON, "python3")
#define require_node() require_program("node")
/* From there on, Node compiles ES modules in a function that can be wrapped. */
#define HAS_RECENT_NODE                                                                            \
	"node -e 'const [a, b] = process.versions.node.split(\".\").map(Number); "                 \
	"process.exit(+!(a > 20 || a == 20 && b >= 19))'"

/* Defines $imports: the trace's, in order of start, each with the names of those around it. */
static const char *ask(const char *filter)
{
	return ok(
		"onset export --format csv --table imports | tr -d '\"' | jq -Rsrc '"
		"split(\"\\n\")[:-1] | map(split(\",\")) | .[0] as $keys | [.[1:][] | "
		"[$keys, .] | transpose | map({(.[0]): (.[1] | tonumber? // .)}) | add | "
		".name |= sub(\".*/\"; \"\")] | . as $all | map(. as $inner | .around = [$all[] | "
		"select(.image == $inner.image and .thread == $inner.thread and . != $inner and "
		".time_ns <= $inner.time_ns and .time_ns + .duration_ns >= $inner.time_ns + "
		"$inner.duration_ns) | .name]) | %s'",
		filter);
}

#define LONGEST(name) "(map(select(.name == \"" name "\")) | max_by(.duration_ns))"
#define NOTES "[.processes[].notes[].text_code]"

#define LIST_FILES "find . -type f ! -name 'trace.onset*' | sort"

static void record_imports_as_plain(const char *command)
{
	const struct outcome plain = run("%s", command);
	const char *files = ok(LIST_FILES);

	expect_same_outcome(run("onset record -q -e imports -- %s 2>trace.onset.err; s=$?; grep -v "
				"^onset: trace.onset.err >&2; rm trace.onset.err; exit $s",
				command),
			    plain);
	expect_text(ok(LIST_FILES), files);
}

static void write_python_modules(void)
{
	ok("mkdir lib; echo 'import time, inner; time.sleep(.06)' >lib/outer.py;"
	   "echo 'import time, warnings; warnings.warn(\"old\", stacklevel=2); time.sleep(.03)' "
	   ">lib/inner.py;"
	   "echo 'print(\"customised\")' >lib/sitecustomize.py; echo '1 / 0' >lib/broken.py");
}

Test(probe_imports, python_s_names_nesting_and_times_are_those_of_importtime)
{
	require_python();
	write_python_modules();
	ok("PYTHONPATH=lib onset record -q -e imports " PYTHON
	   "-X importtime -c 'import outer, json' 2>theirs;"
	   "sed -n 's/^import time: *[0-9]* | *\\([0-9]*\\) | \\( *\\)\\(.*\\)/\\1 \\2\\3/p' "
	   "theirs >listed");
	expect_text(ask("sort_by(.time_ns + .duration_ns)[] | (.around | map(\"  \") | join(\"\")) "
			"+ .name"),
		    ok("cut -d' ' -f2- listed"));
	expect_text(ask("[" LONGEST("outer") ", " LONGEST(
			    "inner") "] | [.[0].self_ns > 6e7, .[1].self_ns > 3e7, "
				     ".[0].self_ns + .[1].duration_ns <= .[0].duration_ns]"),
		    "[true,true,true]");
	ok("awk -v ours=%s '$2 == \"outer\" { near = ours / 1000 > 0.85 * $1 && ours / 1000 <= $1 "
	   "+ 1 } END { exit !near }' listed",
	   ask(LONGEST("outer") ".duration_ns"));
}

Test(probe_imports, python_keeps_its_output_files_path_and_tracebacks)
{
	require_python();
	write_python_modules();
	record_imports_as_plain("env PYTHONPATH=lib " PYTHON "-B -c 'import os, sys, outer; "
				"print(sys.path, sorted(sys.modules), [n for n in os.environ if "
				"\"PYTHON\" in n]); import broken'");
	expect_text(ask(LONGEST("broken") ".event"), "failed_import");
	/* The first two change the allocator after the probe has used it. */
	for (const char *const *flag =
		     (const char *[]){ "-X dev", "-X tracemalloc", "-I", "-S", NULL };
	     *flag; flag++) {
		expect_text(ok("onset record -q -e imports env -i " PYTHON
			       "%s -c 'import json; print(1)' 2>&1",
			       *flag),
			    "1");
		expect_text(ask(LONGEST("json.decoder") ".around"), "[\"json\"]");
	}
}

Test(probe_imports, python_s_imports_nest_as_deeply_as_in_a_plain_run)
{
	require_python();
	ok("for n in $(seq 40); do echo \"print($n); import m$((n + 1))\" >m$n.py; done;"
	   "printf '%%s\\n' 'import sys; sys.setrecursionlimit(150)' 'for _ in 1, 2:' "
	   "' try: import m1' ' except RecursionError: pass' >app.py");
	record_imports_as_plain(PYTHON "-B app.py");
}

Test(probe_imports, python_s_threads_forks_and_a_cut_keep_their_imports)
{
	require_python();
	ok("echo 'import time; print(\"up\", flush=True); time.sleep(60)' >stuck.py;"
	   "printf '%%s\\n' 'import importlib, os, threading' "
	   "'t = threading.Thread(target=importlib.import_module, args=[\"colorsys\"]); t.start(); "
	   "t.join()' "
	   "'if not os.fork(): import stringprep; os._exit(0)' 'os.wait(); "
	   "importlib.import_module(\"colorsys\"); import stuck' >app.py;"
	   "onset record -q -e imports --until-output up " PYTHON
	   "-B app.py; onset merge -o merged trace.onset; mv merged trace.onset");
	expect_text(ask("[(map(select(.name == \"colorsys\")) | map(.thread != .pid)), " LONGEST(
			    "stringprep") ".image, " LONGEST("stuck") ".duration_ns > 0]"),
		    "[[true],1,true]");
	expect_text(ok("onset export --format chrome | jq '[.traceEvents[] | select(.cat == "
		       "\"import\" and .name == \"stuck\")] | length'"),
		    "1");
}

#define SLEEP(ms) "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, " #ms ");"

Test(probe_imports, node_s_commonjs_modules_nest_in_every_process_beside_the_user_s_options)
{
	require_node();
	ok("echo 'require(\"./inner\"); require(\"./inner\"); require(\"http\");" SLEEP(
		60) "' >outer.js;"
		    "echo '" SLEEP(
			    30) "' >inner.js; echo 'console.log(\"mine\")' >mine.js; echo 'throw "
				"Error(\"no\")' >broken.js;"
				"echo 'require(\"./outer\"); console.log(process.env.NODE_OPTIONS, "
				"process.execArgv, Object.keys(require.cache), "
				"Object.getOwnPropertyNames(globalThis).join());"
				"require(\"child_process\").execFileSync(process.execPath, "
				"[\"-r\", \"./inner\", \"-p\", \"process.env.NODE_OPTIONS\"], "
				"{stdio: \"inherit\", env: {}});"
				"require(\"./broken\")' >app.js");
	record_imports_as_plain("env NODE_OPTIONS='-r ./mine.js' node app.js");
	expect_text(
		ask("[map(select(.name == \"inner.js\") | [.around, .self_ns > "
		    "3e7]), " LONGEST("outer.js") ".self_ns > 6e7, " LONGEST(
			    "node:http") ".around[-1], " LONGEST("broken.js") ".event,"
									      " " LONGEST(
										      "mine"
										      ".js") ".arou"
											     "nd]"),
		"[[[[\"app.js\",\"outer.js\"],true],[[],true]],true,\"outer.js\",\"failed_"
		"import\",[]]");
	record_imports_as_plain("node absent.js");
}

Test(probe_imports, node_s_es_modules_are_timed_each_or_the_trace_says_so)
{
	require_node();
	ok("echo 'import \"./a.mjs\"; import \"./old.cjs\"; import \"./b.mjs\"; "
	   "console.log(\"main\"); await import(\"./late.mjs\")' >main.mjs;"
	   "echo 'import \"node:fs\"; import \"./main.mjs\"; console.log(\"a\");" SLEEP(
		   30) "' >a.mjs;"
		       "echo '" SLEEP(30) "' | tee old.cjs >c.mjs;"
					  "printf 'import \"./a.mjs\"; import \"./c.mjs\";" SLEEP(
						  60) " // no newline' >b.mjs; echo 'throw "
						      "Error(\"late\")' >late.mjs");
	record_imports_as_plain("node main.mjs");
	expect_text(ask(LONGEST("main.mjs") ".duration_ns > 15e7"), "true");
	if (run(HAS_RECENT_NODE).status) {
		expect_text(query(NOTES), "[\"es_modules_joined\"]");
		return;
	}
	expect_text(query(NOTES), "[]");
	expect_text(
		ask("[" LONGEST("a.mjs") ", " LONGEST("old.cjs") ", " LONGEST("c.mjs") ", " LONGEST(
			"b.mjs") "] | "
				 "map(.around | join(\" \")) + [all(.self_ns > 3e7), .[3].self_ns "
				 "> 6e7]"),
		"[\"main.mjs\",\"main.mjs\",\"main.mjs b.mjs\",\"main.mjs\",true,true]");
	/* Of modules in a row, none lies in the one before. */
	ok("printf 'import \"./%%s.mjs\";' a b c >main.mjs");
	ok("echo '%s' | tee a.mjs b.mjs >c.mjs", SLEEP(30));
	record_imports_as_plain("node main.mjs");
	expect_text(ask("map(select(.self_ns > 29e6 and (.name | test(\"^[abc].mjs\"))) | "
			"[.name] + .around)"),
		    "[[\"a.mjs\",\"main.mjs\"],[\"b.mjs\",\"main.mjs\"],[\"c.mjs\",\"main.mjs\"]]");
}

Test(probe_imports, an_es_module_keeps_its_time_whatever_a_require_before_it_does)
{
	require_node();
	if (run(HAS_RECENT_NODE).status)
		return;
	ok("echo '%s' | tee early.mjs inner.mjs a.mjs b.mjs >c.mjs", SLEEP(20));
	ok("echo 'throw 1' >broken.mjs; echo 'import \"./inner.mjs\"' >>early.mjs;"
	   "echo 'try { require(\"./broken.mjs\") } catch {}' >catches.cjs;"
	   "echo 'require(\"./early.mjs\")' >hurries.cjs;"
	   "printf 'import \"./%%s\";' catches.cjs a.mjs hurries.cjs early.mjs b.mjs 'c.mjs?%%' "
	   ">main.mjs");
	/* Node 20.19 takes the early require for a cycle. */
	if (run("node main.mjs").status)
		return;
	ok("onset record -q -e imports node --no-warnings main.mjs");
	/* The last span of each is its evaluation. */
	expect_text(
		ask("map(select(.name | test(\"^(.|inner).mjs\"))) | group_by(.name) | "
		    "map(last | [.name, .self_ns > 19e6] + (.around | unique) | join(\" \"))[]"),
		"a.mjs true main.mjs\nb.mjs true main.mjs\nc.mjs?% true main.mjs\n"
		"inner.mjs true early.mjs hurries.cjs main.mjs");
	expect_text(ask("map(select(.name == \"hurries.cjs\").around)"), "[[\"main.mjs\"]]");
}

Test(probe_imports, a_commonjs_module_that_comes_by_import_is_listed_once)
{
	require_node();
	ok("touch old.js; echo 'import(\"./old.js\")' >app.js; onset record -q -e imports node "
	   "app.js");
	expect_text(ask("map(select(.name == \"old.js\")) | length"), "1");
	if (!run(HAS_RECENT_NODE).status)
		expect_text(query(NOTES), "[]");
}

Test(probe_imports, a_require_that_finds_nothing_gives_its_time_to_no_later_module)
{
	require_node();
	ok("touch late.js; echo 'try { require(\"absent\") } catch {} %s"
	   "new module.constructor().load(__dirname + \"/late.js\")' >app.js;"
	   "onset record -q -e imports node app.js",
	   SLEEP(50));
	expect_text(ask(LONGEST("app.js") ".self_ns > 49e6"), "true");
}

Test(probe_imports, a_worker_is_followed_or_the_trace_says_so)
{
	require_node();
	ok("touch work.js; echo 'new (require(\"worker_threads\").Worker)(\"./work.js\", "
	   "JSON.parse(process.argv[2]))' >app.js; onset record -q -e imports node app.js {}");
	expect_text(ask("any(.name == \"work.js\")"), "true");
	expect_text(query(NOTES " - [\"es_modules_joined\"]"), "[]");
	ok("onset record -q -e imports node app.js '{\"env\": {}}'");
	expect_text(query(NOTES " - [\"es_modules_joined\"]"), "[\"node_modules_unseen\"]");
}

Test(probe_imports, node_is_left_alone_where_the_script_would_change_it)
{
	require_node();
	ok("echo 'console.log(1)' >app.js; mkdir coverage;"
	   "NODE_V8_COVERAGE=coverage onset record -e imports node app.js; cat coverage/* | lacks "
	   "onset-node");
	expect_text(query(NOTES), "[\"node_modules_unseen\"]");
}

Test(probe_imports, an_installed_onset_finds_its_script_under_an_awkward_path)
{
	require_node();
	ok("echo 0 >app.js; top=$PWD; (cd $SOURCE; PREFIX=\"$top/a \\\"b\" "
	   "scripts/packaging/place-files install);"
	   "'a \"b/bin/onset' record -e imports node app.js");
	expect_text(ask("map(.name) | index(\"app.js\") != null"), "true");
}

Test(probe_imports, explain_names_the_import_that_computes_and_the_one_that_sleeps)
{
	require_python();
	ok("echo 'import inner, dozing' >outer.py; echo 'import time; time.sleep(.1)' >dozing.py;"
	   "printf 'import time\\nend = time.thread_time() + .2\\nwhile time.thread_time() < end: "
	   "sum(range(999))' >inner.py;"
	   "onset explain -r 2 -- sh -c '" PYTHON
	   "-B -c \"import outer\"; :' >text; onset explain --json >json");
	expect_text(
		ok("jq -c 'def near(ms): . > 0.85e6 * ms and . < 1.15e6 * ms;"
		   "def during(name; states): [.causes[] | select((.detail // \"\" | "
		   "endswith(\"import \" + name)) and (.state | IN(states))).ns] | add;"
		   "[(during(\"inner\"; \"cpu\", \"kernel\") | near(200)), (during(\"dozing\"; "
		   "\"sleep\") | near(100)), "
		   ".imports[0].name, (.imports[] | select(.name == \"outer\") | .ns > 3e8 and "
		   ".self_ns < .ns / 3), "
		   "any(.advice[]; .kind == \"import\" and (.text | contains(\"outer\")))]' json"),
		"[true,true,\"inner\",true,true]");
	ok("grep 'loads and runs modules: outer' text; grep 'while it imports dozing' text; grep "
	   "'%%  inner$' text");
	expect_text(ok("onset record -q -e waits calls >&2; onset explain --json | jq .imports"),
		    "null");
}

Test(probe_imports, they_have_a_track_of_their_own_beside_the_thread_s_states)
{
	require_python();
	ok("onset record -q -e time " PYTHON "-c 'import json'");
	expect_text(ok("onset export --format chrome | jq -c '.traceEvents | (map(select(.cat == "
		       "\"import\").tid) | unique) as $tids | "
		       "[(.[] | select(.tid | IN($tids[])) | select(.name == "
		       "\"thread_name\").args.name // .cat // empty)] | unique'"),
		    "[\"__metadata\",\"import\",\"imports of main thread\"]");
}

Test(probe_imports, a_python_that_comes_with_dlopen_has_its_note)
{
	ok("echo 'void Py_Initialize(void) {}' | cc -shared -fPIC -xc - -o libpython3.so; cp "
	   "libpython3.so plugin.so;"
	   "printf '%%s\\n' '#include <dlfcn.h>' 'int main(int count, char **words) {' "
	   "'void *library = dlopen(words[1], RTLD_NOW); return count > 2 ? dlclose(library) : "
	   "!library; }' | "
	   "cc -xc - -o app");
	ok("onset record -e imports -- sh -c './app ./libpython3.so close; ./app ./libpython3.so; "
	   "./app ./plugin.so; ./app libm.so.6'");
	expect_text(query(NOTES " | [length, unique]"), "[3,[\"python_imports_unseen\"]]");
}
