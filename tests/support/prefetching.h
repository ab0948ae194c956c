/* For the tests of prefetch lists. */
#pragma once

#include "tests/support/start_up.h"

/* Copies a build of tests/targets/reader.c to ./reader, and makes `a` and `b`, of 1,024 pages. */
static inline void place_reader(const char *suffix)
{
	require_eviction();
	ok("cp $TARGETS/reader%s reader; head -c 4M /dev/urandom | tee a >b; sync a b reader",
	   suffix);
}

/* The ranges that ./list has of `a` and `b`, in order, as in "a:5 b:7-9". */
static inline const char *listed_ranges(void)
{
	return ok("awk '$4 ~ /\\/[ab]$/ { n = split($3, range, \",\"); for (i = 1; i <= n; i++) "
		  "print substr($4, length($4)) \":\" range[i] }' list | xargs");
}

/* A shell function: `entry PAGES FILE` prints a line of a list. */
#define DEFINE_ENTRY "entry() { echo \"$(stat -c '%%s %%Y' \"$2\") $1 $PWD/$2\"; };"
/* A shell function: `evict FILE...`. */
#define DEFINE_EVICT                                                                               \
	"evict() { for file; do dd if=$file iflag=nocache count=0 status=none; done; };"
/* A shell function: `await_pages COUNT FILE` fails unless just that many come into memory. */
#define DEFINE_AWAIT_PAGES                                                                         \
	"await_pages() { for i in $(seq 1000); do if [ $(fincore -no PAGES $2) -ge $1 ]; then "    \
	"break; fi; sleep .01; done; test $(fincore -no PAGES $2) = $1; };"
#define PREFETCH_WORDS DEFINE_ENTRY DEFINE_EVICT DEFINE_AWAIT_PAGES
