/* An array of numbers, all 0 at first, that takes memory only near those that are used. */
#pragma once

#include "formats/base/containers.h"

enum {
	SPARSE_GROUP_SIZE = 8,
};

/* It starts as zeros. Both are arrays. */
struct sparse_numbers {
	uint32_t *group_ends; /* for each group: where it ends in `numbers`, or 0 */
	uint32_t *numbers;
};

/* The place stays valid until the next call. */
static inline uint32_t *sparse_numbers_at(struct sparse_numbers *sparse, size_t index)
{
	const size_t group = index / SPARSE_GROUP_SIZE;

	while (arrlenu(sparse->group_ends) <= group)
		arrput(sparse->group_ends, 0);
	if (!sparse->group_ends[group]) {
		for (int count = 0; count < SPARSE_GROUP_SIZE; count++)
			arrput(sparse->numbers, 0);
		sparse->group_ends[group] = (uint32_t)arrlenu(sparse->numbers);
	}
	return &sparse->numbers[sparse->group_ends[group] - SPARSE_GROUP_SIZE +
				index % SPARSE_GROUP_SIZE];
}

static inline void sparse_numbers_free(struct sparse_numbers *sparse)
{
	arrfree(sparse->group_ends);
	arrfree(sparse->numbers);
}
