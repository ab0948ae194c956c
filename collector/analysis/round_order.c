#include "collector/analysis/round_order.h"

#include <xxhash.h>

void round_order_next(size_t *order, size_t count, uint64_t round, uint64_t seed)
{
	if (round % 2) {
		for (size_t index = 0; index < count / 2; index++) {
			const size_t first = order[index];

			order[index] = order[count - 1 - index];
			order[count - 1 - index] = first;
		}
		return;
	}
	/* Fisher and Yates's shuffle, from the inside out. */
	for (size_t index = 0; index < count; index++) {
		const uint64_t draw[] = { round, index };
		const size_t place = XXH3_64bits_withSeed(draw, sizeof(draw), seed) % (index + 1);

		order[index] = place == index ? index : order[place];
		order[place] = index;
	}
}
