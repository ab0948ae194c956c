#include "collector/cli/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	LONGEST_WORD = 63,
	SHORTEST_PART = 4, /* of a longer name that counts as a hint at it */
};

static bool is_same_letter(char typed, char known)
{
	return tolower((unsigned char)typed) == known || (typed == '_' && known == '-');
}

/* How many letters must be added, dropped, changed or swapped with their neighbour. */
static size_t edit_distance(const char *word, size_t length, const char *name, size_t name_length)
{
	size_t costs[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t row = 0; row <= length; row++) {
		for (size_t column = 0; column <= name_length; column++) {
			size_t cost = row + column;

			if (row && column) {
				cost = costs[row - 1][column - 1] +
				       !is_same_letter(word[row - 1], name[column - 1]);
				cost = MIN(cost, costs[row - 1][column] + 1);
				cost = MIN(cost, costs[row][column - 1] + 1);
			}
			if (row > 1 && column > 1 &&
			    is_same_letter(word[row - 1], name[column - 2]) &&
			    is_same_letter(word[row - 2], name[column - 1]))
				cost = MIN(cost, costs[row - 2][column - 2] + 1);
			costs[row][column] = cost;
		}
	}
	return costs[length][name_length];
}

/* SIZE_MAX for a name that is too far off to be worth a guess. */
static size_t distance_to(const char *word, size_t length, const char *name)
{
	const size_t name_length = strlen(name), tolerated = (MIN(length, name_length) + 1) / 3;
	size_t edits;

	if (!length || length > LONGEST_WORD || name_length > LONGEST_WORD)
		return SIZE_MAX;
	if (!strncmp(name, word, length))
		return length < name_length;
	edits = edit_distance(word, length, name, name_length);
	if (edits <= tolerated)
		return edits;
	/* As "reservoir-size" for the whole of LLVM's flag, or "recording" for "record". */
	if (MIN(length, name_length) >= SHORTEST_PART &&
	    (memmem(name, name_length, word, length) || memmem(word, length, name, name_length)))
		return LONGEST_WORD;
	return SIZE_MAX;
}

struct nearest nearest_to(const char *word, size_t length)
{
	return (struct nearest){ word, length, .distance = SIZE_MAX };
}

void nearest_consider(struct nearest *nearest, const char *dashes, const char *name)
{
	const size_t distance = distance_to(nearest->word, nearest->length, name);
	size_t kept;

	if (distance == SIZE_MAX || distance > nearest->distance)
		return;
	/* A further name takes the place of the question mark. */
	kept = distance == nearest->distance ? strlen(nearest->question) - 1 : 0;
	nearest->distance = distance;
	snprintf(nearest->question + kept, sizeof(nearest->question) - kept, "%s%s%s?",
		 kept ? " or " : "; did you mean ", dashes, name);
}
