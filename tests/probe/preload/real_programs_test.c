/* Unmodified programs of the system behave as in a plain run, and their traces are true. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_real_programs);

#define CALLGRIND                                                                                  \
	"valgrind -q --tool=callgrind --callgrind-out-file=callgrind --dump-instr=yes "            \
	"--compress-pos=no --compress-strings=no"

static void expect_true_trace(const char *command)
{
	record_unharmed(command);
	require_program("valgrind");
	/* Quiet, since Python takes another path once its standard error is past offset 0. */
	ok("export PYTHONHASHSEED=0; onset record -q %s >/dev/null; " CALLGRIND " %s >/dev/null;"
	   "audit set trace.onset callgrind; audit order trace.onset %s",
	   command, command, command);
}

static void expect_traced(const char *command)
{
	record_unharmed(command);
	expect_text(query("[([.processes[].call_count] | add > 20), .lost_events]"), "[true,0]");
}

Test(probe_real_programs, ls)
{
	expect_true_trace("ls -l /usr/share/doc/bash");
	record_unharmed("ls /no/such/file");
}

Test(probe_real_programs, bash)
{
	expect_true_trace("bash -c 'for i in {1..3}; do echo $((i * 2)); done'");
	record_unharmed("bash -c 'echo $(echo a | tr a b); (exit 3)'");
}

Test(probe_real_programs, git)
{
	require_program("git");
	ok("git init -q . && git -c user.name=a -c user.email=a@example.org commit -q "
	   "--allow-empty -m x");
	expect_true_trace("git log --stat");
}

Test(probe_real_programs, python)
{
	require_program("/usr/bin/python3");
	expect_true_trace("/usr/bin/python3 -S -c 'print(sum(range(99)))'");
	expect_traced("/usr/bin/python3 -c 'import ssl, subprocess; subprocess.run([\"calls\"])'");
}

Test(probe_real_programs, gcc_gives_a_trace_for_each_tool)
{
	expect_traced("gcc -O2 $SOURCE/tests/targets/calls.c");
	expect_text(
		query("[.processes[] | select(.start == \"exec\" and .call_count > 0) | .argv[0] | "
		      "sub(\".*[/-]\"; \"\")] | join(\" \")"),
		"gcc cc1 as collect2 ld");
	expect_text(ok("./a.out"), "done");
}

Test(probe_real_programs, a_parallel_make)
{
	ok("printf 'all: $(shell seq 24)\\n%%%%:\\n\\t@calls >/dev/null\\nMakefile: ;\\n' "
	   ">Makefile");
	expect_traced("make -j8");
	expect_text(query("[images(\"calls\") | outline] | [length, unique]"),
		    "[25,[\"exec calls exit 0: constructor a b c\"]]");
}

Test(probe_real_programs, perl)
{
	require_program("perl");
	expect_traced("perl -MPOSIX -e 'print floor(2.5), `echo hi`; fork or exit; wait'");
}

Test(probe_real_programs, openssl)
{
	require_program("openssl");
	expect_traced("openssl dgst -sha512 /etc/passwd");
	ok("onset record sh -c 'openssl genrsa -out key 2048 && openssl rsa -check -in key'");
}

Test(probe_real_programs, node)
{
	require_program("node");
	expect_traced("node -e 'console.log(require(\"child_process\").execSync(\"calls\") + "
		      "require(\"crypto\").createHash(\"md5\").digest(\"hex\"))'");
}

Test(probe_real_programs, rustc)
{
	require("rustc --version", "rustc");
	expect_traced("rustc -O $SOURCE/tests/targets/panics.rs");
	expect_text(ok("./panics"), "true");
}

Test(probe_real_programs, clang)
{
	require_program("clang");
	expect_traced("clang -O2 -S -o - $SOURCE/tests/targets/calls.c");
}

Test(probe_real_programs, java)
{
	require_program("java");
	expect_traced("java -version");
	expect_text(query("library(\"libjvm.so\") | [.armed > 1000, .untraced_reason]"),
		    "[true,null]");
}

Test(probe_real_programs, gdb)
{
	require_program("gdb");
	expect_traced("gdb -batch -ex 'info line main' $TARGETS/calls");
}
