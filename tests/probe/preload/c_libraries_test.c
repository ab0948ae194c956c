/* One probe serves C libraries that have more functions than this machine's, or fewer. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_c_libraries);

#define PIDFD_SPAWN " -D_GNU_SOURCE $SOURCE/tests/targets/pidfd_spawn.c "

Test(probe_c_libraries, children_of_pidfd_spawn_are_followed)
{
	if (run("cc" PIDFD_SPAWN "-o app").status)
		ok("echo 'GLIBC_2.39 { pidfd_*; };' >versions;"
		   "cc -DSTAND_IN -shared -fPIC -Wl,--version-script=versions" PIDFD_SPAWN
		   "-o new.so; cc" PIDFD_SPAWN "./new.so -o app");
	record_unharmed("./app $TARGETS/calls fail");
	expect_text(query("outlines"), "exec app exit 7\nexec calls exit 7: constructor a b c");
	record_unharmed("./app calls-static fail");
	expect_text(query("outlines"),
		    "exec app exit 7\nexec calls-static exit 7: constructor a b c");
	record_unharmed("./app missing");
	expect_text(query("outlines"), "exec app exit 127");
}

Test(probe_c_libraries, a_program_finds_no_spawn_function_that_its_c_library_lacks)
{
	require_program("musl-gcc");
	ok("cat >app.c <<'END'\n"
	   "#include <dlfcn.h>\n"
	   "#include <stdio.h>\n"
	   "void pidfd_spawn(void) __attribute__((weak));\n"
	   "int main(void) { printf(\"%%d %%d\", !pidfd_spawn, !dlsym(0, \"pidfd_spawnp\")); }\n"
	   "END\n"
	   "cc app.c -o app; musl-gcc app.c -o other");
	record_unharmed("./app");
	expect_text(ok("LD_PRELOAD=$BUILD/libonset-probe.so ./other"), "1 1");
}

Test(probe_c_libraries, only_wrappers_that_can_do_without_it_are_newer_than_glibc_2_17)
{
	expect_text(ok("nm -D --defined-only $BUILD/libonset-probe.so | awk '{ print $3 }' | sort "
		       ">ours;"
		       "nm -D --defined-only $(cc -print-file-name=libc.so.6) | "
		       "sed -nE 's/.* (.*)@GLIBC_2\\.([0-9]|1[0-7])(\\..*)?$/\\1/p' | tr -d @ | "
		       "sort -u >old; comm -23 ours old | sed '/@\\|^onset_\\|^[A-Z]/d' | xargs"),
		    "execveat pkey_mprotect");
}

/* musl lacks both, as glibc 2.26 does. */
Test(probe_c_libraries, those_wrappers_work_by_themselves)
{
	require_program("musl-gcc");
	ok("cat >app.c <<'END'\n"
	   "#include <dlfcn.h>\n"
	   "#include <fcntl.h>\n"
	   "static _Alignas(4096) char page[4096];\n"
	   "int main(int count, char **arguments, char **environment) {\n"
	   "  int (*protect)(void *, long, int, int) = dlsym(0, \"pkey_mprotect\");\n"
	   "  int (*exec)(int, char *, char **, char **, int) = dlsym(0, \"execveat\");\n"
	   "  return protect(page, 4096, 1, -1) ?:\n"
	   "    exec(AT_FDCWD, arguments[1], arguments + 1, environment, 0);\n"
	   "}\nEND\n"
	   "musl-gcc app.c -o app");
	expect_text(ok("LD_PRELOAD=$BUILD/libonset-probe.so ./app $TARGETS/calls"), "done");
}

/* Before glibc 2.34, libpthread asks to be first, wins, and calls into the C library. */
Test(probe_c_libraries, an_old_libpthread_does_not_make_the_probe_miss_constructors)
{
	ok("echo 'GLIBC_PRIVATE { __libc_pthread_init; };' >versions; "
	   "library() { cc -shared -fPIC -Wl,--no-as-needed -xc - -xnone -o \"$@\"; };"
	   "echo 'int __libc_pthread_init(int a, int b, int c) { return a + b * c; }' | "
	   "library old-libc.so -Wl,--version-script=versions;"
	   "echo 'int __libc_pthread_init(int, int, int); __attribute__((constructor)) static void "
	   "begin(void) { if (__libc_pthread_init(2, 3, 4) != 14) __builtin_trap(); }' | "
	   "library libpthread.so.0 -Wl,-z,initfirst ./old-libc.so;"
	   "echo '__attribute__((constructor)) void step_early(void) {}' | library early.so;"
	   "echo | library first.so -Wl,-z,initfirst;"
	   "build() { cc $SOURCE/tests/targets/calls.c -Wl,--no-as-needed ./early.so "
	   "./libpthread.so.0 ./old-libc.so \"$@\"; }; build -o app; build ./first.so -o beaten");
	record_unharmed("./app");
	expect_text(query(".processes | map([steps, .notes])"),
		    "[[\"early constructor a b c\",[]]]");
	record_unharmed("./beaten");
	expect_within(query(".processes[0].notes[0].text"), "another library starts first");
}
