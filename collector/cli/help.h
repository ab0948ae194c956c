/* A command's help is written as it looks at 80 columns. This takes it apart, to lay it out anew.
 */
#pragma once

#include <stdio.h>

struct help_block {
	enum help_kind {
		HELP_BLANK,
		HELP_USAGE,	/* after "usage: ", or lined up under that */
		HELP_PARAGRAPH, /* lines that are not indented */
		HELP_ITEM,	/* an indented term, two blanks, and its description */
		HELP_HEADING,	/* "example:" */
		HELP_EXAMPLE,	/* an indented command below that */
	} kind;
	char *term;
	char *text;    /* on one line; NULL if there is none */
	size_t column; /* where an item's description starts */
};

/* Returns an array. */
struct help_block *help_parse(const char *help);
void help_free(struct help_block *blocks);

/* Fits it to the terminal, or else to 80 columns. */
void help_print(FILE *output, const char *help);
