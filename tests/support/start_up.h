/* For the tests of --until, --cold and compare. */
#pragma once

#include "tests/support/harness.h"

/* Builds tests/targets/server.c as ./server. */
static inline void build_server(const char *flags)
{
	ok("gcc -O1 -D_GNU_SOURCE %s -I\"$SOURCE/probe\" \"$SOURCE/tests/targets/server.c\" "
	   "\"$TARGETS/../../libonset.a\" -o server",
	   flags);
}

/* Fails unless the file lists pids, and all of those processes have ended. */
static inline void expect_all_ended(const char *pid_file)
{
	expect_text(ok("for pid in $(some cat %s); do "
		       "grep -sv ') Z' /proc/$pid/stat || true; done",
		       pid_file),
		    "");
}

/* A jq filter over out.json. */
#define exported(filter) ok("jq -cr '%s' out.json", filter)

static inline void require_eviction(void)
{
	require("head -c 8192 /dev/urandom >probe && sync probe && dd if=probe iflag=nocache "
		"count=0 && test $(fincore -no PAGES probe) = 0",
		"a temporary folder whose files can be evicted, and fincore");
}

/* LeakSanitizer needs ptrace. */
#define WITHOUT_LEAK_CHECK "ASAN_OPTIONS=detect_leaks=0 "
