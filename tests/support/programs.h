/* Small programs for the tests of `order` and `link`. Each leaves its objects and ./app. */
#pragma once

/*
 * app.c and app.o: f1 to f200, of about a page each but for every tenth. Each argument is a number,
 * whose multiples get called from the top down, or "pause".
 */
void build_sparse_program(void);

/* The functions of `file` that a regular expression matches, by address and on one line. */
const char *functions_by_address(const char *file, const char *pattern);

/* What `./app 10` calls. */
#define EVERY_TENTH                                                                                \
	"f200 f190 f180 f170 f160 f150 f140 f130 f120 f110 f100 f90 f80 f70 f60 f50 f40 f30 f20 "  \
	"f10"

/* Fails the test unless those lie next to each other in `file`, in that order. */
void expect_every_tenth_together(const char *file);
