/* For the tests of `report` and `export`. */
#pragma once

#include "tests/support/harness.h"

/* Tries to leave its place in HTML, JSON, CSV and a terminal. It has no single quote. */
#define HOSTILE_NAME                                                                               \
	"=cmd()</script><img src=x onerror=alert(1)><!--{{data}}\",\n\033[31m\xc2\x9b\xff\xc3\xa9"
/* How the page and CSV spell it. */
#define HOSTILE_NAME_SPELT                                                                         \
	"=cmd()</script><img src=x "                                                               \
	"onerror=alert(1)><!--{{data}}\",\\x0a\\x1b[31m\\xc2\\x9b\\xff\xc3\xa9"

/* Records it as a program, a function, an argument, a mark and a region, and sets $NAME to it. */
void record_hostile_names(void);
/* Fails unless the file is UTF-8 without control characters, but for newlines. */
void expect_plain_text(const char *file);

/* Writes a trace of one run: a shell, and `count` children with 30,000 long commands and functions.
 */
void write_crowd(const char *path, uint32_t count);
/* The one child of the crowd that fails. It is also the shortest. */
#define CROWD_FAILURE "child 777"
