/* Finds the name that a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

struct nearest {
	const char *word;
	size_t length;
	size_t distance;
	/* The end of a message: "; did you mean X?", or empty while no name is close. */
	char question[256];
};

struct nearest nearest_to(const char *word, size_t length);
/* `dashes` are shown with the name, and not compared. Names that are equally close are all shown.
 */
void nearest_consider(struct nearest *nearest, const char *dashes, const char *name);
